#include "compiler/codegen/cuda/emit_phase.h"

#include <algorithm>

#include "compiler/codegen/nodes.h"
#include "compiler/support/integers.h"
#include "compiler/support/status.h"

namespace tangram::cuda {
namespace {

using codegen::integer;
using codegen::Place;
using loop_ir::Access;
using loop_ir::Node;
using loop_ir::Output;

class PhaseEmitter {
 public:
  PhaseEmitter(const Phase& phase, const Kernel& kernel, const Position& at, const Regs& pointers,
               const GpuSchedule& schedule)
      : phase_(phase),
        nest_(phase.nest),
        at_(at),
        pointers_(pointers),
        schedule_(schedule),
        threads_(kernel.team_threads()),
        blocks_(kernel.team == Team::kGrid ? kernel.blocks : 1),
        thread_(counters_of(at.thread, Ints{kernel.teams, threads_})[1]),
        block_(kernel.team == Team::kGrid ? at.block : integer(0)),
        spread_(phase.spread(kernel.team, threads_, schedule)) {
    for (const Output& output : nest_.outputs) {
      if (output.reduction) reductions_.push_back(&output);
    }
  }

  absl::Status emit() {
    reductions_.empty() ? emit_elements() : emit_reductions();
    return status_;
  }

 private:
  // One iteration. A thread makes several at once.
  struct Trip {
    Regs counters;
    Reg counts = {};  // If there is one and it is false, the trip only repeats another's loads.
    Regs values = {};
  };

  // ---- Loops

  // `outer`, and `number` as the counters of the loops from there up to `limit`.
  Regs entered(const Regs& outer, Reg number, int64_t limit) const {
    const std::span extents = std::span(nest_.extents).first(limit).subspan(outer.size());
    return ir::concat(outer, counters_of(number, extents));
  }

  // Runs the body for each `step`th number from `first` on, which is below `step`, of the loops
  // that `outer` has no counters for. Returns `sums`, with the terms added.
  Regs emit_trips(const Regs& outer, Reg is_active, Reg first, int64_t step, const Regs& sums) {
    const int64_t count = phase_.count_between(std::ssize(outer), nest_.loops());
    const int64_t at_once = phase_.overlapped(ceil_div(count, step), schedule_);
    const Reg limit = select(is_active, integer(count), integer(0));
    return for_loop(first, limit, step * at_once, sums, [&](Reg number, const Regs& before) {
      std::vector<Trip> trips = {{entered(outer, number, nest_.loops())}};
      for (int64_t i = 1; i < at_once; ++i) {
        const Reg own = number + integer(i * step);
        const Reg counts = count % (step * at_once) == 0 ? Reg() : own < integer(count);
        trips.push_back(
            {entered(outer, counts ? select(counts, own, number) : own, nest_.loops()), counts});
      }
      return emit_body(trips, before);
    });
  }

  void emit_elements() {
    const Reg first = (block_ * integer(threads_) + thread_) * integer(phase_.vector);
    const int64_t step = blocks_ * threads_ * phase_.vector;
    if (phase_.serial_count() == 1) {
      emit_trips(at_.row, at_.has_row, first, step, {});
      return;
    }
    for_loop(first, integer(phase_.parallel_count()), step, {}, [&](Reg number, const Regs&) {
      return emit_trips(entered(at_.row, number, phase_.first_serial), at_.has_row, integer(0), 1,
                        {});
    });
  }

  // A team takes `width` reductions at a time. Its threads all stay in step, even those past the
  // last.
  void emit_reductions() {
    const auto [lanes, lane_step] = spread_;
    const int64_t width = threads_ / lanes;
    const Regs own = lane_step == 1 ? counters_of(thread_, Ints{width, lanes})
                                    : counters_of(thread_, Ints{lanes, width});
    const Reg column = own[lane_step == 1 ? 0 : 1];
    const Reg lane = own[lane_step == 1 ? 1 : 0];
    const Ints pieces = {phase_.splits, ceil_div(phase_.parallel_count(), width)};
    for_loop(block_, integer(product(pieces)), blocks_, {}, [&](Reg piece, const Regs&) {
      const Regs digits = counters_of(piece, pieces);
      const Reg split = digits[0];
      const Reg number = digits[1] * integer(width) + column;
      const Reg is_active = at_.has_row & (number < integer(phase_.parallel_count()));
      const Regs counters = entered(at_.row, number, phase_.first_serial);
      const Regs identities = ir::map(reductions_, [&](const Output* output) {
        return codegen::constant(identity_of(output->reduction.value(), dtype_of(*output)));
      });
      const Regs sums = emit_trips(counters, is_active, split * integer(lanes) + lane,
                                   lanes * phase_.splits, identities);
      for (size_t i = 0; i < sums.size(); ++i) {
        const Output& output = *reductions_[i];
        write_reduction(output, sums[i], is_active & (lane == 0),
                        place_of(output.access, dtype_of(output), counters, split));
      }
      return Regs();
    });
  }

  // ---- Outputs

  DType dtype_of(const Output& output) const { return nest_.nodes[output.node].dtype; }

  // Lanes meet by shuffles within a warp, and warps in shared memory, in a fixed order.
  void write_reduction(const Output& output, Reg sum, Reg is_writer, const Place& place) const {
    const DType dtype = dtype_of(output);
    const int64_t span = spread_.lanes * spread_.lane_step;
    int64_t distance = spread_.lane_step;
    for (; distance < std::min(span, kWarp); distance *= 2)
      sum = emit_combination(nest_, output, sum, exchange(sum, distance));
    const auto slot = [&](int64_t ahead) {
      return Place{advance(at_.partial_results, at_.thread + integer(ahead), dtype), dtype};
    };
    const bool spans_warps = distance < span;
    if (spans_warps) {
      store(slot(0), sum);
      barrier();
    }
    when(is_writer, [&] {
      for (int64_t ahead = distance; ahead < span; ahead += distance)
        sum = emit_combination(nest_, output, sum, load(slot(ahead)));
      store(place, sum);
    });
    if (spans_warps) barrier();
  }

  Reg accumulate(const Output& output, Reg sum, const Regs& values) const {
    const Node& term = nest_.nodes[output.node];
    if (codegen::sums_products(nest_, output))
      return fma(values[term.operands[0]], values[term.operands[1]], sum);
    return emit_combination(nest_, output, sum, values[output.node]);
  }

  void emit_write(const Output& output, const Trip& trip) const {
    const std::optional<loop_ir::Update>& update = output.update;
    const Reg value = trip.values[output.node];
    const Place place = place_of(output.access, dtype_of(output), trip.counters,
                                 update && update->offset ? trip.values[*update->offset] : Reg());
    const auto write = [&] {
      if (!update || update->scatter == ir::OpKind::ScatterSet) return store(place, value);
      update_atomically(ir::combiner_of(update->scatter), place.pointer, place.dtype, value);
    };
    update && update->condition ? when(trip.values[*update->condition], write) : write();
  }

  // Several trips start with the loads that wait for nothing, since a function's rare case is a
  // branch, which no load is moved across.
  void compute_values(std::vector<Trip>& trips) {
    Ints order = ir::all_axes(std::ssize(nest_.nodes));
    std::ranges::stable_partition(order, [&](int64_t i) {
      const Node& node = nest_.nodes[i];
      return trips.size() > 1 && node.kind == Node::Kind::kLoad && node.operands.empty();
    });
    for (Trip& trip : trips) trip.values.resize(order.size());
    for (int64_t i : order) {
      const Node& node = nest_.nodes[i];
      for (Trip& trip : trips)
        trip.values[i] = compute(node, ir::pick(trip.values, node.operands), trip.counters);
    }
  }

  // All loads come before the first store, which may be to their memory.
  Regs emit_body(std::vector<Trip>& trips, Regs sums) {
    compute_values(trips);
    for (const Trip& trip : trips) {
      for (size_t i = 0; i < sums.size(); ++i) {
        const Reg sum = accumulate(*reductions_[i], sums[i], trip.values);
        sums[i] = trip.counts ? select(trip.counts, sum, sums[i]) : sum;
      }
      const auto write = [&] {
        for (const Output& output : nest_.outputs) {
          if (!output.reduction) emit_write(output, trip);
        }
      };
      trip.counts ? when(trip.counts, write) : write();
    }
    return sums;
  }

  // ---- Values

  // A reduction's index has no steps in the loops that it has no counters for.
  Place place_of(const Access& access, DType dtype, const Regs& counters, Reg offset) const {
    Reg index = value_of(access.indices[0], counters);
    if (offset) index = index + cast(offset, DType::i64);
    const int64_t lanes =
        phase_.vector > 1 && access.indices[0].steps.back() != 0 ? phase_.vector : 1;
    return {.pointer = advance(pointers_[access.buffer], index, dtype),
            .dtype = dtype,
            .lanes = lanes,
            .is_aligned = true};
  }

  Reg compute(const Node& node, const Regs& operands, const Regs& counters) {
    const auto zero = [&] { return codegen::constant(Array::scalar(node.dtype, 0)); };
    switch (node.kind) {
      case Node::Kind::kConstant: return codegen::constant(node.scalar());
      case Node::Kind::kIndex: return cast(value_of(node.index(), counters), node.dtype);
      case Node::Kind::kNonNegative: return value_of(node.index(), counters) >= 0;
      case Node::Kind::kMultiplyAdd: return fma(operands[0], operands[1], operands[2]);
      case Node::Kind::kLoad: {
        const Place place = place_of(node.access, node.dtype, counters,
                                     node.access.indexed_from ? operands[0] : Reg());
        return node.guard() ? if_else(
                                  operands.back(), [&] { return load(place); }, zero())
                            : load(place);
      }
      case Node::Kind::kOp: break;
    }
    if (const Reg result = emit_op(nest_, node, operands)) return result;
    status_.Update(
        error(ErrorKind::unsupported, "tg.{} has no lowering for the GPU", ir::info(node.op).name));
    return zero();
  }

  const Phase& phase_;
  const loop_ir::Nest& nest_;
  const Position& at_;
  const Regs& pointers_;
  const GpuSchedule& schedule_;
  // The team, and this thread's place in it.
  int64_t threads_;
  int64_t blocks_;
  Reg thread_;
  Reg block_;
  Spread spread_;
  std::vector<const Output*> reductions_;
  absl::Status status_;
};

}  // namespace

Regs counters_of(Reg number, std::span<const int64_t> extents) {
  // A GPU has no division of 64 bits, even by a constant.
  if (extents.size() > 1 && product(extents) <= INT32_MAX) number = cast(number, DType::i32);
  Regs counters(extents.size());
  for (int64_t loop = std::ssize(extents) - 1; loop >= 0; --loop) {
    const Reg extent = integer_like(number, extents[loop]);
    const Reg rest =
        loop > 0 ? unsigned_binary(ir::OpKind::Div, number, extent) : integer_like(number, 0);
    counters[loop] = cast(number - rest * extent, DType::i64, /*from_unsigned=*/true);
    number = rest;
  }
  return counters;
}

absl::Status emit_phase(const Phase& phase, const Kernel& kernel, const Position& at,
                        const Regs& pointers, const GpuSchedule& schedule) {
  return PhaseEmitter(phase, kernel, at, pointers, schedule).emit();
}

}  // namespace tangram::cuda
