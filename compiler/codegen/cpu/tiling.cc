#include "compiler/codegen/cpu/tiling.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "compiler/passes/arena.h"

namespace tangram::cpu {
namespace {

using passes::Buffer;
using passes::ceil_div;
using passes::Group;
using passes::Nest;

// Instructions below which handing work to another thread costs more than it saves.
constexpr double kParallelWork = 60'000;
// What a tile touches should stay in the cache between its nests.
constexpr int64_t kTileBytes = 64 << 10;
// Also the most terms that a sum takes before it starts on a new accumulator.
constexpr int64_t kTileElements = 16 << 10;
// Enough that a thread which starts late, or is interrupted, holds nobody up.
constexpr int64_t kBlocksPerThread = 8;
// A sum over more rows than this is blocked even on one thread.
constexpr int64_t kLongSum = 1024;
// BLAS packs the whole of one factor for each piece of the other, so pieces are few.
constexpr int64_t kProductRowMultiple = 16;

double work_of(const Nest& nest, const Machine& machine) {
  const int64_t element_bytes = std::max<int64_t>(size_of(nest.nodes.back().dtype), 4);
  const double vectors = static_cast<double>(element_bytes) / machine.vector_bytes;
  double work = nest.product ? vectors : vectors * nest.cost();
  if (nest.order() == passes::Dependence::Order::kOneByOne) work /= vectors;
  if (nest.sort) work *= nest.sort->length * std::log2(nest.sort->count + 1.0);
  for (int64_t extent : nest.extents) work *= extent;
  return work;
}

Tiling split_product(const Nest& nest, int64_t threads) {
  const auto [batch_loops, row_loops, column_loops] = nest.product.value();
  const std::span extents(nest.extents);
  Tiling tiling{.outer = {extents.begin(), extents.begin() + batch_loops}, .threads = threads};
  const int64_t longer = std::max(product(extents.subspan(batch_loops, row_loops)),
                                  product(extents.subspan(batch_loops + row_loops, column_loops)));
  const int64_t pieces = threads / std::gcd(threads, product(tiling.outer));
  tiling.outer.push_back(longer);
  tiling.rows = passes::round_up(ceil_div(longer, pieces), kProductRowMultiple);
  tiling.blocks = tiling.tiles();
  return tiling;
}

int64_t tiles_wanted(const Group& group, const std::vector<Buffer>& buffers) {
  absl::flat_hash_set<int64_t> seen;
  int64_t bytes = 0;
  int64_t elements = 0;
  for (const Nest& nest : group.nests) {
    if (!nest.product) elements = std::max(elements, product(nest.extents));
    Nest::for_each_access(nest, [&](const passes::Access& access, DType) {
      if (seen.insert(access.buffer).second) bytes += buffers[access.buffer].byte_size();
    });
  }
  return std::max(ceil_div(bytes, kTileBytes), ceil_div(elements, kTileElements));
}

// Each block has its own copy of the sums that span tiles.
int64_t choose_blocks(const Group& group, const std::vector<Buffer>& buffers,
                      const Tiling& tiling) {
  int64_t blocks = tiling.threads == 1 ? 1 : tiling.threads * kBlocksPerThread;
  for (const Nest& nest : group.nests) {
    const int64_t rows = product(tiling.outer);
    for (const passes::Output& output : nest.outputs) {
      if (!spans_tiles(output, tiling.depth()) || rows <= kLongSum) continue;
      blocks = std::max(blocks, static_cast<int64_t>(std::sqrt(rows) / 4));
    }
  }
  for (const Nest& nest : group.nests) {
    for (const passes::Output& output : nest.outputs) {
      if (!spans_tiles(output, tiling.depth())) continue;
      const int64_t terms = product(nest.extents) / product(buffers[output.access.buffer].shape);
      blocks = std::min(blocks, std::max(tiling.threads, terms / 16));
    }
  }
  return std::min(blocks, tiling.tiles());
}

}  // namespace

int64_t Tiling::tiles() const {
  return outer.empty() ? 1 : product(outer) / outer.back() * ceil_div(outer.back(), rows);
}

bool spans_tiles(const passes::Output& output, int64_t depth) {
  return output.reduction && std::ranges::any_of(ir::all_axes(depth), [&](int64_t loop) {
           return passes::axis_of_loop(output.access, loop) < 0;
         });
}

Tiling choose_tiling(const Group& group, const std::vector<Buffer>& buffers,
                     const Machine& machine) {
  double work = 0;
  for (const Nest& nest : group.nests) work += work_of(nest, machine);
  const int64_t threads = work >= kParallelWork ? machine.threads : 1;
  const Nest& first = group.nests[0];
  const std::span shared = std::span(first.extents).first(group.depth);
  if (group.nests.size() == 1 && first.product && product(shared) < threads * kBlocksPerThread) {
    return threads == 1 ? Tiling() : split_product(first, threads);
  }

  const int64_t wanted =
      std::max(tiles_wanted(group, buffers), threads == 1 ? 1 : threads * kBlocksPerThread);
  Tiling tiling;
  while (tiling.depth() < group.depth && product(tiling.outer) < wanted) {
    tiling.outer.push_back(shared[tiling.depth()]);
  }
  if (tiling.outer.empty()) return tiling;
  // A power of two, so that whole vectors fit.
  tiling.rows = static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(product(tiling.outer) / wanted, 1))));
  tiling.threads = threads;
  tiling.blocks = choose_blocks(group, buffers, tiling);
  tiling.threads = std::min(threads, tiling.blocks);
  return tiling;
}

}  // namespace tangram::cpu
