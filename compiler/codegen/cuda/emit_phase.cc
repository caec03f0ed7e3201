#include "compiler/codegen/cuda/emit_phase.h"

#include "compiler/codegen/nodes.h"
#include "compiler/support/integers.h"
#include "compiler/support/status.h"

namespace tangram::cuda {
namespace {

using codegen::integer;
using codegen::Place;
using loop_ir::Access;
using loop_ir::Index;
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
        threads_(kernel.team == Team::kThread ? 1 : kernel.threads),
        blocks_(kernel.team == Team::kGrid ? kernel.blocks : 1),
        thread_(kernel.team == Team::kThread ? integer(0) : at.thread),
        block_(kernel.team == Team::kGrid ? at.block : integer(0)),
        spread_(phase.spread(kernel.team, threads_, schedule)),
        counters_(at.row) {
    for (const Output& output : nest_.outputs) {
      if (output.reduction) reductions_.push_back(&output);
    }
  }

  absl::Status emit() {
    reductions_.empty() ? emit_elements() : emit_reductions();
    return status_;
  }

 private:
  // ---- Loops

  void enter_parallel(Reg number) {
    const std::span extents = std::span(nest_.extents).first(phase_.first_serial);
    counters_ = ir::concat(at_.row, counters_of(number, extents.subspan(phase_.first_parallel)));
  }

  // Returns `sums`, with the terms added.
  Regs emit_serial(Reg first, Reg limit, int64_t step, const Regs& sums) {
    const Regs outer = counters_;
    const Regs added = for_loop(first, limit, step, sums, [&](Reg number, const Regs& before) {
      counters_ = ir::concat(
          outer, counters_of(number, std::span(nest_.extents).subspan(phase_.first_serial)));
      return emit_body(before);
    });
    counters_ = outer;
    return added;
  }

  void emit_elements() {
    const Reg first = (block_ * integer(threads_) + thread_) * integer(phase_.vector);
    for_loop(first, integer(phase_.parallel_count()), blocks_ * threads_ * phase_.vector, {},
             [&](Reg number, const Regs&) {
               enter_parallel(number);
               return emit_serial(integer(0), integer(phase_.serial_count()), 1, {});
             });
  }

  // A block takes `width` reductions at a time. Its threads all stay in step, even those past the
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
      const Reg is_active = number < integer(phase_.parallel_count());
      enter_parallel(number);
      const Regs identities = ir::map(reductions_, [&](const Output* output) {
        return codegen::constant(identity_of(output->reduction.value(), dtype_of(*output)));
      });
      const Regs sums = emit_serial(split * integer(lanes) + lane,
                                    select(is_active, integer(phase_.serial_count()), integer(0)),
                                    lanes * phase_.splits, identities);
      for (size_t i = 0; i < sums.size(); ++i)
        write_reduction(*reductions_[i], sums[i], is_active & (lane == 0), split);
      return Regs();
    });
  }

  // ---- Outputs

  DType dtype_of(const Output& output) const { return nest_.nodes[output.node].dtype; }

  // Lanes meet by shuffles within a warp, and warps in shared memory, in a fixed order.
  void write_reduction(const Output& output, Reg sum, Reg is_writer, Reg split) const {
    const DType dtype = dtype_of(output);
    const int64_t span = spread_.lanes * spread_.lane_step;
    int64_t distance = spread_.lane_step;
    for (; distance < std::min(span, kWarp); distance *= 2)
      sum = emit_combination(nest_, output, sum, exchange(sum, distance));
    const auto slot = [&](int64_t ahead) {
      return Place{advance(at_.partial_results, thread_ + integer(ahead), dtype), dtype};
    };
    const bool spans_warps = distance < span;
    if (spans_warps) {
      store(slot(0), sum);
      barrier();
    }
    when(is_writer, [&] {
      for (int64_t ahead = distance; ahead < span; ahead += distance)
        sum = emit_combination(nest_, output, sum, load(slot(ahead)));
      store(place_of(output.access, dtype, split), sum);
    });
    if (spans_warps) barrier();
  }

  Reg accumulate(const Output& output, Reg sum) const {
    const Node& term = nest_.nodes[output.node];
    if (codegen::sums_products(nest_, output))
      return fma(values_[term.operands[0]], values_[term.operands[1]], sum);
    return emit_combination(nest_, output, sum, values_[output.node]);
  }

  void emit_update(const Output& output, const loop_ir::Update& update) const {
    const Place place =
        place_of(output.access, dtype_of(output), update.offset ? values_[*update.offset] : Reg());
    const auto apply = [&] {
      if (update.scatter == ir::OpKind::ScatterSet) return store(place, values_[output.node]);
      update_atomically(ir::combiner_of(update.scatter), place.pointer, place.dtype,
                        values_[output.node]);
    };
    update.condition ? when(values_[*update.condition], apply) : apply();
  }

  // All loads come before the first store, which may be to their memory.
  Regs emit_body(Regs sums) {
    values_.clear();
    for (const Node& node : nest_.nodes)
      values_.push_back(compute(node, ir::pick(values_, node.operands)));
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = accumulate(*reductions_[i], sums[i]);
    for (const Output& output : nest_.outputs) {
      if (output.update) emit_update(output, *output.update);
      if (output.is_plain()) store(place_of(output.access, dtype_of(output)), values_[output.node]);
    }
    return sums;
  }

  // ---- Values

  // A reduction's index has no steps in the loops that are not open.
  Reg evaluate(const Index& index) const { return value_of(index, counters_); }

  Place place_of(const Access& access, DType dtype, Reg offset = {}) const {
    Reg index = evaluate(access.indices[0]);
    if (offset) index = index + cast(offset, DType::i64);
    const int64_t lanes =
        phase_.vector > 1 && access.indices[0].steps.back() != 0 ? phase_.vector : 1;
    return {.pointer = advance(pointers_[access.buffer], index, dtype),
            .dtype = dtype,
            .lanes = lanes,
            .is_aligned = true};
  }

  Reg compute(const Node& node, const Regs& operands) {
    const auto zero = [&] { return codegen::constant(Array::scalar(node.dtype, 0)); };
    switch (node.kind) {
      case Node::Kind::kConstant: return codegen::constant(node.scalar());
      case Node::Kind::kIndex: return cast(evaluate(node.index()), node.dtype);
      case Node::Kind::kNonNegative: return evaluate(node.index()) >= 0;
      case Node::Kind::kMultiplyAdd: return fma(operands[0], operands[1], operands[2]);
      case Node::Kind::kLoad: {
        const Place place =
            place_of(node.access, node.dtype, node.access.indexed_from ? operands[0] : Reg());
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
  // The team, and this thread's place in it.
  int64_t threads_;
  int64_t blocks_;
  Reg thread_;
  Reg block_;
  Spread spread_;
  std::vector<const Output*> reductions_;

  Regs counters_;
  Regs values_;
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
