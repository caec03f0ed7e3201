#include "compiler/codegen/cpu/tiling.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "compiler/support/integers.h"

namespace tangram::cpu {
namespace {

using loop_ir::Buffer;
using loop_ir::Group;
using loop_ir::Nest;

// These two bound the rounding error of a sum. It starts a new accumulator with each tile, which
// has at most so many elements, and one over more rows is cut into blocks even on one thread.
constexpr int64_t kTileElements = 16 << 10;
constexpr int64_t kLongSum = 1024;

double work_of(const Nest& nest, const TargetInfo& target) {
  const int64_t element_bytes = std::max<int64_t>(size_of(nest.nodes.back().dtype), 4);
  const double vectors = static_cast<double>(element_bytes) / target.vector_bytes;
  // A small matmul spends about as long on its loads as on its multiply-adds.
  double work = nest.is_matmul() ? 2 * vectors : vectors * nest.cost();
  if (nest.order() == loop_ir::Dependent::Order::kOneByOne) work /= vectors;

  for (int64_t extent : nest.extents) work *= extent;
  return work;
}

// Whether a matmul's loop moves the left operand, the right one, and the result.
std::array<bool, 3> role_of(const Nest& nest, int64_t loop) {
  return {nest.varies(0, loop), nest.varies(1, loop),
          axis_of_loop(nest.outputs[0].access, loop) >= 0};
}

// Each tile packs the right operand again, or adds to the whole result, so it needs enough rows or
// terms to pay for that.
int64_t most_tiles_for_matmul(const Nest& nest, int64_t depth, const CpuSchedule& schedule) {
  const auto count_like = [&](int64_t model, int64_t first) {
    int64_t count = 1;
    for (int64_t loop = first; loop < nest.loops(); ++loop)
      count *= role_of(nest, loop) == role_of(nest, model) ? nest.extents[loop] : 1;
    return count;
  };
  int64_t tiles = 1;
  for (int64_t loop = 0; loop < depth; ++loop) {
    const int64_t alike = count_like(loop, loop);
    const int64_t repeated = nest.iterations(loop) / alike;
    int64_t fewest = 1;
    for (const auto& [from_elements, rows] : schedule.matmul_rows)
      fewest = repeated >= from_elements ? rows : fewest;
    const bool is_batch = role_of(nest, loop) == std::array{true, true, true};
    if (!is_batch && alike / fewest < nest.extents[loop])
      return tiles * std::max<int64_t>(alike / fewest, 1);
    tiles *= nest.extents[loop];
  }
  return tiles;
}

// Whether a nest reads a transpose: along `loop` in memory, and across it in its last loop.
bool reads_across(const Nest& nest, int64_t loop) {
  return !nest.is_matmul() && loop < nest.loops() - 1 &&
         std::ranges::any_of(
             nest.nodes,
             [&](const loop_ir::Node& node) {
               const loop_ir::Indices& at = node.access.indices;
               return at.size() > 1 && at.back().is_counter(loop) &&
                      at[at.size() - 2].is_counter(nest.loops() - 1);
             });
}

bool writes_along(const Nest& nest, int64_t loop) {
  return std::ranges::any_of(nest.outputs, [&](const loop_ir::Output& output) {
    return nest.is_matmul()
               ? axis_of_loop(output.access, loop) + 1 == std::ssize(output.access.indices)
               : loop == nest.loops() - 1;
  });
}

// Whether most of the work has no loops but the tiled ones.
bool runs_across_rows(const Group& group, int64_t depth) {
  double balance = 0;
  for (const Nest& nest : group.nests) {
    const double work = static_cast<double>(nest.iterations(depth)) * nest.cost();
    balance += nest.loops() == depth ? work : -work;
  }
  return balance > 0;
}

int64_t tiles_wanted(const Group& group, const std::vector<Buffer>& buffers,
                     const CpuSchedule& schedule) {
  absl::flat_hash_set<int64_t> seen;
  int64_t bytes = 0;
  int64_t elements = 0;
  for (const Nest& nest : group.nests) {
    if (!nest.is_matmul()) elements = std::max(elements, nest.iterations());
    Nest::for_each_access(nest, [&](const loop_ir::Access& access, DType) {
      if (seen.insert(access.buffer).second) bytes += buffers[access.buffer].byte_size();
    });
  }
  return std::max(ceil_div(bytes, schedule.tile_bytes), ceil_div(elements, kTileElements));
}

int64_t updates_in(const Nest& nest) {
  return nest.iterations() *
         std::ranges::count_if(nest.outputs, &loop_ir::Output::is_scatter_reduction);
}

// How often the tiles add to one element of `output` in memory.
int64_t rows_summed(const Nest& nest, const loop_ir::Output& output, const Tiling& tiling) {
  int64_t rows = 1;
  for (int64_t loop = 0; loop < tiling.depth(); ++loop) {
    if (axis_of_loop(output.access, loop) >= 0) continue;
    const bool is_in_lanes = loop == nest.loops() - 1 && !output.update;
    rows *= is_in_lanes ? ceil_div(tiling.outer[loop], tiling.rows) : tiling.outer[loop];
  }
  return rows;
}

// Each block has its own copy of the sums that span tiles.
int64_t choose_blocks(const Group& group, const std::vector<Buffer>& buffers, const Tiling& tiling,
                      const CpuSchedule& schedule) {
  int64_t blocks = tiling.threads == 1 ? 1 : tiling.threads * schedule.blocks_per_thread;
  for (const Nest& nest : group.nests) {
    for (const loop_ir::Output& output : nest.outputs) {
      const int64_t rows = rows_summed(nest, output, tiling);
      if (!spans_tiles(output, tiling.depth()) || rows <= kLongSum) continue;
      // About as many as each has rows, so that neither the blocks nor their sum are long.
      blocks = std::max(blocks, static_cast<int64_t>(std::sqrt(rows) / 4));
    }
  }
  for (const Nest& nest : group.nests) {
    for (const loop_ir::Output& output : nest.outputs) {
      if (!spans_tiles(output, tiling.depth())) continue;
      const int64_t total = product(buffers[output.access.buffer].shape);
      const int64_t terms = nest.iterations() / total;
      blocks = std::min(blocks,
                        std::max(tiling.threads,
                                 terms / (nest.is_matmul() ? schedule.fewest_matmul_terms_per_block
                                                           : schedule.fewest_terms_per_block)));
      // The copies should not outweigh the updates.
      if (output.is_scatter_reduction())
        blocks = std::min(blocks, ceil_div(updates_in(nest), total));
    }
  }
  return std::min(blocks, tiling.tiles());
}

}  // namespace

int64_t Tiling::tiles() const {
  return outer.empty() ? 1 : product(outer) / outer.back() * ceil_div(outer.back(), rows);
}

bool spans_tiles(const loop_ir::Output& output, int64_t depth) {
  if (output.is_scatter_reduction()) return true;
  return output.reduction && std::ranges::any_of(ir::all_axes(depth), [&](int64_t loop) {
           return loop_ir::axis_of_loop(output.access, loop) < 0;
         });
}

Tiling choose_tiling(const Group& group, const std::vector<Buffer>& buffers,
                     const TargetInfo& target) {
  const CpuSchedule& schedule = target.cpu_schedule;
  double work = 0;
  for (const Nest& nest : group.nests) work += work_of(nest, target);
  const int64_t threads = work >= schedule.parallel_work ? target.threads : 1;
  const std::span shared = std::span(group.nests[0].extents).first(group.depth);
  int64_t wanted = std::max(tiles_wanted(group, buffers, schedule),
                            threads == 1 ? 1 : threads * schedule.blocks_per_thread);
  bool has_matmuls = false;
  for (const Nest& nest : group.nests) {
    if (!nest.is_matmul()) continue;
    has_matmuls = true;
    wanted = std::min(
        wanted, std::max(most_tiles_for_matmul(nest, group.depth, schedule) / threads, int64_t{1}) *
                    threads);
  }
  Tiling tiling;
  while (tiling.depth() < group.depth && product(tiling.outer) < wanted) {
    tiling.outer.push_back(shared[tiling.depth()]);
  }
  if (tiling.outer.empty()) return tiling;
  // A power of two, so that whole vectors fit.
  tiling.rows = static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(product(tiling.outer) / wanted, 1))));
  if (std::ranges::any_of(group.nests,
                          [&](const Nest& nest) { return reads_across(nest, tiling.depth() - 1); }))
    tiling.rows = std::max(
        tiling.rows,
        std::min<int64_t>(schedule.line_elements, std::bit_floor<uint64_t>(tiling.outer.back())));
  if (!has_matmuls && runs_across_rows(group, tiling.depth())) {
    const int64_t each = product(tiling.outer) / (threads * schedule.blocks_per_thread);
    // Long code pays for its calls with a vector or two, and has more scratch than the cache.
    const int64_t fewest = std::ranges::any_of(group.nests, &Nest::is_in_order)
                               ? target.vector_bytes / size_of(DType::f32)
                               : schedule.fewest_rows_in_lanes;
    tiling.rows = std::max(tiling.rows, std::min<int64_t>(fewest, std::bit_floor<uint64_t>(each)));
  }

  if (has_matmuls && tiling.rows >= schedule.fewest_even_rows) {
    const int64_t pieces = ceil_div(wanted, product(tiling.outer) / tiling.outer.back());
    const int64_t even = ceil_div(tiling.outer.back(), pieces);
    int64_t unit = std::min<int64_t>(tiling.rows / 2, schedule.even_rows);
    // With one tile each, two threads would wait for the larger of 256 and 138 rows. Only vectors
    // need round numbers.
    const bool cuts_vectors = std::ranges::any_of(
        group.nests, [&](const Nest& nest) { return writes_along(nest, tiling.depth() - 1); });
    while (wanted <= threads && !cuts_vectors && unit > schedule.fewest_even_rows &&
           round_up(even, unit) > even + even / 16)
      unit /= 2;
    tiling.rows = round_up(even, unit);
  }
  tiling.threads = threads;
  tiling.blocks = choose_blocks(group, buffers, tiling, schedule);
  tiling.threads = std::min(threads, tiling.blocks);
  return tiling;
}

}  // namespace tangram::cpu
