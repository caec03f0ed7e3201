#include "compiler/codegen/cpu/routine.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "compiler/passes/arena.h"

namespace tangram::cpu {
namespace {

using passes::ceil_div;
using passes::Index;
using passes::Nest;
using passes::Output;
using Order = passes::Dependence::Order;

// Instructions for each lane of an access that is not contiguous, and for folding a vector's lanes.
constexpr double kStridedLaneCost = 1.5;
constexpr double kLaneFoldCost = 8;
// For a load that runs backwards, or takes every other element.
constexpr double kShuffleCost = 3;
// More streams of memory than this are not prefetched.
constexpr int64_t kLoopsInside = 32;
// Of a sum of floats in one vector, whose rounding error grows with their number. A tile has more
// only where a product has made it large.
constexpr int64_t kMostTerms = 32 << 10;

// Several registers for each value hide the latency of dependent instructions, as long as the
// values fit in the registers that there are.
int64_t registers_per_value(const Nest& nest) {
  const int64_t reductions = std::ranges::count_if(
      nest.outputs, [](const Output& output) { return output.reduction.has_value(); });
  // Updates may have to be written out lane by lane.
  if (std::ranges::any_of(nest.outputs, [](const Output& output) {
        return output.update && output.update->offset;
      }))
    return 1;
  if (nest.cost() <= 32 && reductions <= 2) return 4;
  return nest.cost() <= 400 && reductions <= 8 ? 2 : 1;
}

// Whether a sum of floats runs over all these loops, and they are too long for one accumulator.
bool is_long_sum(const Nest& nest, const Ints& extents, const Ints& loops) {
  return product(ir::pick(extents, loops)) > kMostTerms &&
         std::ranges::any_of(nest.outputs, [&](const Output& output) {
           return output.reduction == ir::OpKind::ReduceSum &&
                  is_float(nest.nodes[output.node].dtype) &&
                  ir::pick(output.access.indices[0].steps, loops) == Ints(loops.size(), 0);
         });
}

int64_t widest_element(const Nest& nest) {
  int64_t bytes = 4;
  for (const passes::Node& node : nest.nodes) {
    if (is_float(node.dtype) || node.kind == passes::Node::Kind::kLoad) {
      bytes = std::max(bytes, size_of(node.dtype));
    }
  }
  return bytes;
}

// Instructions for each element, if `loop` runs `lanes` at a time.
double cost_along(const Nest& nest, int64_t loop, int64_t lanes) {
  auto cost = static_cast<double>(nest.cost());
  const auto is_moved = [&](std::optional<int64_t> offset) {
    return offset && nest.varies(*offset, loop);
  };
  for (const passes::Node& node : nest.nodes) {
    if (node.kind != passes::Node::Kind::kLoad) continue;
    const int64_t step = node.index().steps[loop];
    if (step < -1 || step > 2 || (node.access.indexed_from && is_moved(node.operands[0]))) {
      cost += kStridedLaneCost * lanes;
    } else if (step == -1 || step == 2) {
      cost += kShuffleCost;
    }
  }
  for (const Output& output : nest.outputs) {
    const int64_t step = output.access.indices[0].steps[loop];
    if (output.update ? step != 1 || is_moved(output.update->offset) : step != 0 && step != 1)
      cost += kStridedLaneCost * lanes;
  }
  const int64_t extent = nest.extents[loop];
  cost *= ceil_div(extent, lanes);
  for (const Output& output : nest.outputs) {
    if (output.reduction && output.access.indices[0].steps[loop] == 0) cost += kLaneFoldCost;
  }
  return cost / extent;
}

// The few iterations that are better run for each vector: those of a sum, which then stays in a
// register, or those that use up the cache lines of a strided load.
Ints loops_inside(const Nest& nest, const Ints& extents, int64_t first, int64_t along) {
  const auto sums_along = [](const Output& output, int64_t loop) {
    return output.reduction && output.access.indices[0].steps[loop] == 0;
  };
  if (nest.dependence || std::ranges::any_of(nest.outputs, [&](const Output& output) {
        return output.update || sums_along(output, along);
      }))
    return {};
  Ints inside;
  for (int64_t loop = first; loop < nest.loops(); ++loop) {
    const auto is_read_across = [&](const passes::Node& node) {
      return node.kind == passes::Node::Kind::kLoad && node.index().steps[loop] == 1 &&
             node.index().steps[along] > kLoopsInside;
    };
    if (loop != along && extents[loop] * product(ir::pick(extents, inside)) <= kLoopsInside &&
        (std::ranges::any_of(nest.outputs,
                             [&](const Output& output) { return sums_along(output, loop); }) ||
         std::ranges::any_of(nest.nodes, is_read_across)))
      inside.push_back(loop);
  }
  return inside;
}

}  // namespace

int64_t Routine::accumulator_level(const Output& output) const {
  int64_t level = std::ssize(order);
  while (output.reduction && level > outermost_total &&
         output.access.indices[0].steps[order[level - 1]] == 0) {
    --level;
  }
  return level;
}

Routine schedule(Nest nest_to_run, int64_t pointers, const Tiling& tiling, const Machine& machine) {
  Routine routine{.nest = std::move(nest_to_run), .pointers = pointers, .depth = tiling.depth()};
  Nest& nest = routine.nest;
  if (nest.product) {
    for (int64_t loop = nest.loops() - 2; loop >= routine.depth; --loop) {
      if (nest.can_merge_loops(loop)) nest.merge_loops(loop);
    }
    routine.blocking = choose_blocking(nest, tiling, machine);
  }
  if (nest.product || nest.extents.empty()) return routine;

  // A vector must not straddle two tiles.
  const int64_t first = std::max<int64_t>(routine.depth - 1, 0);
  const auto most_lanes = [&](int64_t loop, int64_t row_length) {
    const int64_t tile = tiling.rows * row_length;
    return loop < routine.depth ? tile & -tile : std::numeric_limits<int64_t>::max();
  };
  const auto tile_extents = [&] {
    Ints extents = nest.extents;
    if (routine.depth > 0)
      extents[first] = std::min(extents[first], tiling.rows * routine.row_length);
    return extents;
  };
  const int64_t native = machine.vector_bytes / widest_element(nest);
  const int64_t wanted = native * registers_per_value(nest);
  for (int64_t loop = nest.loops() - 2; loop >= first; --loop) {
    const int64_t inner = nest.extents[loop + 1];
    if (!nest.can_merge_loops(loop) || most_lanes(loop, inner) < wanted ||
        is_long_sum(nest, tile_extents(), {loop, loop + 1}))
      continue;
    if (loop < routine.depth) routine.row_length = inner;
    nest.merge_loops(loop);
  }

  const auto cost = [&](int64_t loop) {
    return cost_along(nest, loop, std::min(native, most_lanes(loop, routine.row_length)));
  };
  // An outer loop has to be clearly better, since it leaves the order in which memory is laid out.
  int64_t along = nest.loops() - 1;
  for (int64_t loop = along - 1; loop >= first && nest.order() == Order::kAny; --loop) {
    if (cost(loop) < 0.8 * cost(along)) along = loop;
  }
  const Ints extents = tile_extents();
  const Ints inside = loops_inside(nest, extents, first, along);
  for (int64_t loop = first; loop < nest.loops(); ++loop) {
    if (loop != along && !ir::contains(inside, loop)) routine.order.push_back(loop);
  }
  routine.order = ir::join(routine.order, Ints{along}, inside);
  routine.along = along;
  while (routine.order[routine.outermost_total] != along &&
         is_long_sum(nest, extents, ir::all_after(routine.order, routine.outermost_total)))
    ++routine.outermost_total;
  const auto covering = static_cast<int64_t>(std::bit_ceil<uint64_t>(nest.extents[along]));
  routine.lanes = std::min({wanted, covering, most_lanes(along, routine.row_length)});
  if (nest.order() == Order::kOneByOne) routine.lanes = 1;

  for (Output& output : nest.outputs) {
    const std::span outside = std::span(routine.order).first(routine.accumulator_level(output));
    output.accumulates |= output.reduction && std::ranges::any_of(outside, [&](int64_t loop) {
                            return output.access.indices[0].steps[loop] == 0;
                          });
  }
  return routine;
}

}  // namespace tangram::cpu
