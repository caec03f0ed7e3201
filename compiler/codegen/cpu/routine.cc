#include "compiler/codegen/cpu/routine.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "compiler/support/integers.h"

namespace tangram::cpu {
namespace {

using loop_ir::Index;
using loop_ir::Nest;
using loop_ir::Output;
using Order = loop_ir::Dependent::Order;

// Of a sum of floats in one vector, whose rounding error grows with their number. A tile has more
// only where a matmul has made it large.
constexpr int64_t kMostTerms = 32 << 10;

int64_t registers_per_value(const Nest& nest, const CpuSchedule& schedule) {
  const int64_t reductions = std::ranges::count_if(
      nest.outputs, [](const Output& output) { return output.reduction.has_value(); });
  // Such updates and scans are written out lane by lane.
  if (nest.order() == Order::kOneByOne ||
      std::ranges::any_of(nest.outputs, [&](const Output& output) {
        return output.update && output.update->offset &&
               nest.varies(*output.update->offset, nest.loops() - 1);
      }))
    return 1;
  for (const CpuSchedule::Interleaving& own : schedule.interleavings) {
    if (nest.cost() <= own.most_cost && reductions <= own.most_reductions) return own.registers;
  }
  return 1;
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
  for (const loop_ir::Node& node : nest.nodes) {
    if (is_float(node.dtype) || node.kind == loop_ir::Node::Kind::kLoad) {
      bytes = std::max(bytes, size_of(node.dtype));
    }
  }
  return bytes;
}

// Instructions for each element, if `loop` runs `lanes` at a time.
double cost_along(const Nest& nest, int64_t loop, int64_t lanes, const CpuSchedule& schedule) {
  auto cost = static_cast<double>(nest.cost());
  const auto is_moved = [&](std::optional<int64_t> offset) {
    return offset && nest.varies(*offset, loop);
  };
  for (const loop_ir::Node& node : nest.nodes) {
    if (node.kind != loop_ir::Node::Kind::kLoad) continue;
    const int64_t step = node.index().steps[loop];
    if (step < -1 || step > 2 || (node.access.indexed_from && is_moved(node.operands[0]))) {
      cost += schedule.strided_lane_cost * lanes;
    } else if (step == -1 || step == 2) {
      cost += schedule.shuffle_cost;
    }
  }
  for (const Output& output : nest.outputs) {
    const int64_t step = output.access.indices[0].steps[loop];
    if (output.update ? step != 1 || is_moved(output.update->offset) : step != 0 && step != 1)
      cost += schedule.strided_lane_cost * lanes;
  }
  const int64_t extent = nest.extents[loop];
  cost *= ceil_div(extent, lanes);
  for (const Output& output : nest.outputs) {
    if (output.reduction && output.access.indices[0].steps[loop] == 0)
      cost += schedule.lane_fold_cost;
  }
  return cost / extent;
}

// The few iterations that are better run for each vector: those of a sum, which then stays in a
// register, or those that use up the cache lines of a strided load.
Ints loops_inside(const Nest& nest, const Ints& extents, int64_t first, int64_t along,
                  const CpuSchedule& schedule) {
  const auto sums_along = [](const Output& output, int64_t loop) {
    return output.reduction && output.access.indices[0].steps[loop] == 0;
  };
  if (nest.is_dependent() || std::ranges::any_of(nest.outputs, [&](const Output& output) {
        return output.update || sums_along(output, along);
      }))
    return {};
  Ints inside;
  for (int64_t loop = first; loop < nest.loops(); ++loop) {
    const auto is_read_across = [&](const loop_ir::Node& node) {
      return node.kind == loop_ir::Node::Kind::kLoad && node.index().steps[loop] == 1 &&
             node.index().steps[along] > schedule.prefetched_streams;
    };
    if (loop != along &&
        extents[loop] * product(ir::pick(extents, inside)) <= schedule.prefetched_streams &&
        (std::ranges::any_of(nest.outputs,
                             [&](const Output& output) { return sums_along(output, loop); }) ||
         std::ranges::any_of(nest.nodes, is_read_across)))
      inside.push_back(loop);
  }
  return inside;
}

// Chooses how a nest that is no matmul runs within a tile.
class Scheduler {
 public:
  Scheduler(Routine& routine, const Tiling& tiling, const TargetInfo& target)
      : routine_(routine),
        nest_(routine.nest),
        tiling_(tiling),
        schedule_(target.cpu_schedule),
        first_(std::max<int64_t>(routine.depth - 1, 0)),
        native_lanes_(target.vector_bytes / widest_element(nest_)),
        wanted_lanes_(native_lanes_ * registers_per_value(nest_, schedule_)) {}

  void collapse_loops() {
    for (int64_t loop = nest_.loops() - 2; loop >= first_; --loop) {
      const int64_t inner = nest_.extents[loop + 1];
      if (!nest_.can_merge_loops(loop) || most_lanes(loop, inner) < wanted_lanes_ ||
          is_long_sum(nest_, tile_extents(), {loop, loop + 1}))
        continue;
      if (loop < routine_.depth) routine_.row_length = inner;
      nest_.merge_loops(loop);
    }
  }

  void choose_vectors() {
    const auto cost = [&](int64_t loop) {
      return cost_along(nest_, loop, std::min(native_lanes_, most_lanes(loop, routine_.row_length)),
                        schedule_);
    };
    int64_t& along = routine_.along = nest_.loops() - 1;
    const bool is_free =
        nest_.order() == Order::kAny && !is_long_sum(nest_, tile_extents(), {along});
    for (int64_t loop = along - 1; loop >= first_ && is_free; --loop) {
      if (cost(loop) < schedule_.outer_loop_share * cost(along)) along = loop;
    }
    const auto covering = static_cast<int64_t>(std::bit_ceil<uint64_t>(nest_.extents[along]));
    routine_.lanes = std::min({wanted_lanes_, covering, most_lanes(along, routine_.row_length)});
  }

  void order_loops() {
    const Ints inside = loops_inside(nest_, tile_extents(), first_, routine_.along, schedule_);
    for (int64_t loop = first_; loop < nest_.loops(); ++loop) {
      if (loop != routine_.along && !ir::contains(inside, loop)) routine_.order.push_back(loop);
    }
    routine_.order = ir::concat(routine_.order, Ints{routine_.along}, inside);
  }

  void place_accumulators() {
    const Ints extents = tile_extents();
    int64_t& outermost = routine_.outermost_accumulator;
    while (routine_.order[outermost] != routine_.along &&
           is_long_sum(nest_, extents, ir::all_after(routine_.order, outermost)))
      ++outermost;
    for (Output& output : nest_.outputs) {
      const std::span outside = std::span(routine_.order).first(routine_.accumulator_level(output));
      output.accumulates |= output.reduction && std::ranges::any_of(outside, [&](int64_t loop) {
                              return output.access.indices[0].steps[loop] == 0;
                            });
    }
  }

 private:
  // A vector must not straddle two tiles.
  int64_t most_lanes(int64_t loop, int64_t row_length) const {
    const int64_t tile = tiling_.rows * row_length;
    return loop < routine_.depth ? tile & -tile : std::numeric_limits<int64_t>::max();
  }

  Ints tile_extents() const {
    Ints extents = nest_.extents;
    if (routine_.depth > 0)
      extents[first_] = std::min(extents[first_], tiling_.rows * routine_.row_length);
    return extents;
  }

  Routine& routine_;
  Nest& nest_;
  const Tiling& tiling_;
  const CpuSchedule& schedule_;
  int64_t first_;  // The outermost loop that the routine runs itself.
  int64_t native_lanes_;
  int64_t wanted_lanes_;
};

// A prefix scan's nest reads each total back from memory. With that in a register instead, the
// terms are computed in vectors, and combined in the same order.
void keep_total_in_register(Routine& routine) {
  Nest& nest = routine.nest;
  Output& output = nest.outputs[0];
  const Ints choice = nest.nodes[output.node].operands;  // See ExpressionWriter::prefix_scan.
  output.reduction = ir::reduction_by(nest.nodes[choice[1]].op);
  output.node = choice[2];
  nest.drop_unused_nodes();
  routine.keeps_prefixes = true;
}

}  // namespace

int64_t Routine::accumulator_level(const Output& output) const {
  int64_t level = std::ssize(order);
  if (keeps_prefixes) return level - 1;
  while (output.reduction && level > outermost_accumulator &&
         output.access.indices[0].steps[order[level - 1]] == 0) {
    --level;
  }
  return level;
}

Routine schedule(Nest nest, int64_t pointers, const Tiling& tiling, const TargetInfo& target) {
  Routine routine{.nest = std::move(nest), .pointers = pointers, .depth = tiling.depth()};
  if (routine.nest.is_matmul()) {
    for (int64_t loop = routine.nest.loops() - 2; loop >= routine.depth; --loop) {
      if (routine.nest.can_merge_loops(loop)) routine.nest.merge_loops(loop);
    }
    routine.blocking = choose_blocking(routine.nest, tiling, target);
  } else if (routine.nest.loops() > 0) {
    if (routine.nest.order() == Order::kOneByOne) keep_total_in_register(routine);
    Scheduler scheduler(routine, tiling, target);
    if (!routine.keeps_prefixes) scheduler.collapse_loops();
    scheduler.choose_vectors();
    scheduler.order_loops();
    scheduler.place_accumulators();
  }
  return routine;
}

}  // namespace tangram::cpu
