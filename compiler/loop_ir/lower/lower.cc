#include "compiler/loop_ir/lower/lower.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <ranges>

#include "compiler/composites/indexing.h"
#include "compiler/loop_ir/lower/expression.h"
#include "compiler/loop_ir/lower/materialization.h"
#include "compiler/loop_ir/lower/matmuls.h"
#include "compiler/loop_ir/lower/small_matrices.h"
#include "compiler/loop_ir/optimize/in_place.h"
#include "compiler/target/cost_model.h"

namespace tangram::loop_ir {
namespace {

using ir::Op;
using ir::OpKind;
using ir::pick;
using ir::Value;

using Order = Dependent::Order;

// The elements of a shape as loops over some axes, and copies of the body for the others.
struct Domain {
  Ints shape;
  Ints unrolled;
  Ints extents;
  Indices indices;  // Zero on the unrolled axes.

  Domain(const Ints& sizes, int64_t first_unrolled)
      : Domain(sizes, ir::axes_between(first_unrolled, std::ssize(sizes))) {}

  Domain(Ints sizes, const Ints& short_axes) : shape(std::move(sizes)) {
    Ints looped;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] > 1) (ir::contains(short_axes, axis) ? unrolled : looped).push_back(axis);
    }
    extents = pick(shape, looped);
    indices.assign(shape.size(), Index::constant(0, std::ssize(looped)));
    for (int64_t loop = 0; loop < std::ssize(looped); ++loop) indices[looped[loop]].steps[loop] = 1;
  }
};

class Lowering {
 public:
  Lowering(ir::Function function, const Carries& carries, const TargetInfo& target)
      : target_(target), materialization_(choose_materialized(function, carries, target)) {
    const ir::Values arguments = values_of(function.arguments());
    for (int64_t i = 0; i < std::ssize(arguments); ++i)
      buffers_[arguments[i]] = add_buffer(arguments[i], StorageClass::kArgument, i);

    // A result is computed in its place, unless it lives somewhere else already.
    const ir::Values results = ir::values_of(function.results());
    std::vector<std::pair<Value, int64_t>> copies;
    std::vector<std::optional<int64_t>> replaced(results.size());
    for (const Carry& carry : carries) replaced[carry.result] = carry.operand;
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      const Value value = without_reshapes(results[i]);
      const std::optional<int64_t> argument = replaced[i];
      if (is_empty(value.shape()) || (argument && value == arguments[*argument])) continue;
      const int64_t buffer = add_buffer(value, StorageClass::kResult, i);
      block_.buffers[buffer].replaces = argument;
      if (!value.producer()) {
        copy(value, buffer, std::identity());
      } else if (is_table(value) || !buffers_.try_emplace(value, buffer).second) {
        copies.emplace_back(value, buffer);
      }
    }

    for (Op op : with_readers_first(function.ops(), target_)) {
      if (is_step(op, target_)) {
        lower_step(op);
      } else if (materialization_.values.contains(op.result()) && !is_empty(op.result().shape())) {
        lower(op);
      }
    }
    for (const auto& [value, buffer] : copies) copy(value, buffer, std::identity());
    hand_over_memory(block_, handovers_);
  }

  Block take() && { return std::move(block_); }

 private:
  static bool is_table(Value value) { return value.is(OpKind::Constant) && !splat_of(value); }

  Nest& last_nest() { return std::get<Nest>(block_.statements.back()); }

  Domain domain_of(Value value, bool may_collapse = true) const {
    const Ints shape = value.type().sizes();
    // A few long rows, such as coordinates, then share their loop with each row's neighbours.
    if (shape.size() == 2 && shape[0] <= target_.unrolling.short_extent &&
        shape[1] >= target_.unrolling.long_row)
      return Domain(shape, Ints{0});
    const bool collapses = may_collapse && product(shape) > target_.unrolling.most_copies &&
                           materialization_.contiguous.contains(value);
    const int64_t first_unrolled = collapses ? value.rank() : first_unrolled_axis(shape, target_);
    Ints unrolled = ir::axes_between(first_unrolled, value.rank());
    const auto seam = materialization_.seams.find(value);
    if (seam != materialization_.seams.end() && seam->second < first_unrolled &&
        product(shape) >= target_.unrolling.long_row &&
        product(pick(shape, unrolled)) * shape[seam->second] <= target_.unrolling.most_copies)
      unrolled.push_back(seam->second);
    return Domain(shape, unrolled);
  }

  int64_t add_buffer(Value value, StorageClass storage_class, int64_t position) {
    const Materialized& materialized = materialization_.values.at(value);
    // Unrolled axes go outermost, so that each copy of the body reads and writes whole vectors.
    const Ints outermost = materialized.row_major ? Ints() : domain_of(value).unrolled;
    block_.buffers.push_back({
        .dtype = value.dtype(),
        .shape = value.type().sizes(),
        .order = ir::concat(outermost, ir::other_axes(value.rank(), outermost)),
        .storage_class = storage_class,
        .position = position,
        .reason = materialized.reason,
        .location = value.producer() ? value.producer().location() : ir::Location(),
    });
    return std::ssize(block_.buffers) - 1;
  }

  int64_t buffer_for(Value value) {
    if (!buffers_.contains(value)) buffers_[value] = add_buffer(value, StorageClass::kWorkspace, 0);
    return buffers_.at(value);
  }

  void lower(Op op) {
    const Value value = op.result();
    if (is_table(value)) {
      buffers_[value] = add_buffer(value, StorageClass::kConstant, std::ssize(block_.constants));
      block_.constants.push_back(op.elements());
      return;
    }
    const int64_t buffer = buffer_for(value);
    if (matmul_written_as(op, target_)) {
      block_.statements.emplace_back(matmul_nest(op, buffers_, target_));
    } else if (op.kind() == OpKind::CustomCall) {
      block_.statements.emplace_back(small_matrix_nest(op, materialization_, buffers_));
    } else if (ir::is_scatter(op.kind())) {
      lower_scatter(op, buffer);
    } else if (ir::is_cumulative(op.kind())) {
      lower_prefix_scan(op, buffer);

    } else if (ir::is_reduction(op.kind()) && !is_short_reduction(op, target_)) {
      lower_reduction(op, buffer);
    } else if (!is_written_in_parts(op, target_)) {
      write(domain_of(value), [&](ExpressionWriter& writer, const Indices& at) {
        return Output{writer.compute(op, at), {buffer, at}};
      });
    } else if (op.kind() == OpKind::Pad) {
      lower_pad(op, buffer);
    } else {
      lower_concatenation(op, buffer);
    }
  }

  // Adds a nest with one output for each unrolled element of the domain.
  void write(const Domain& domain,
             absl::FunctionRef<Output(ExpressionWriter&, const Indices&)> output_at) {
    Nest nest{.extents = domain.extents};
    ExpressionWriter writer(materialization_, buffers_, nest);
    for_each_unrolled(domain.shape, domain.unrolled, domain.indices,
                      [&](const Indices& at) { nest.outputs.push_back(output_at(writer, at)); });
    block_.statements.emplace_back(std::move(nest));
  }

  void copy(Value value, int64_t buffer, absl::FunctionRef<Indices(Indices)> destination) {
    write(domain_of(value), [&](ExpressionWriter& writer, const Indices& at) {
      return Output{writer.read(value, at), {buffer, destination(at)}};
    });
  }

  void lower_concatenation(Op op, int64_t buffer) {
    const int64_t axis = op.get(ir::attr::axis);
    int64_t start = 0;
    for (Value part : op.operands()) {
      copy(part, buffer, [&](Indices at) {
        at[axis].offset += start;
        return at;
      });
      start += part.shape()[axis].size();
    }
  }

  // Fills everything, and then overwrites the places of the input's elements.
  void lower_pad(Op op, int64_t buffer) {
    write(domain_of(op.result()), [&](ExpressionWriter& writer, const Indices& at) {
      return Output{writer.read(op.operand(1), {}), {buffer, at}};
    });
    Ints kept = op.input().type().sizes();
    std::vector<ir::PadPlacement> placements;
    for (int64_t& size : kept) {
      placements.push_back(ir::PadPlacement::of(op.spec(), std::ssize(placements), size));
      size = placements.back().count;
    }
    if (product(kept) == 0) return;
    write(Domain(kept, first_unrolled_axis(kept, target_)), [&](ExpressionWriter& writer,
                                                                Indices from) {
      Indices to;
      for (size_t axis = 0; axis < from.size(); ++axis) {
        to.push_back(from[axis].scaled(placements[axis].step).shifted(placements[axis].start));
        from[axis].offset += placements[axis].first;
      }
      return Output{writer.read(op.input(), from), {buffer, to}};
    });
    last_nest().overwrites = true;
  }

  void lower_reduction(Op op, int64_t buffer) {
    const Ints kept = ir::other_axes(op.input().rank(), op.get(ir::attr::axes));
    Domain domain = domain_of(op.input(), /*may_collapse=*/op.result().type().element_count() == 1);
    const auto is_reduced = [&](int64_t axis) { return std::ranges::count(kept, axis) == 0; };
    Ints unrolled_terms;
    std::ranges::copy_if(domain.unrolled, std::back_inserter(unrolled_terms), is_reduced);
    std::erase_if(domain.unrolled, is_reduced);
    write(domain, [&](ExpressionWriter& writer, const Indices& at) {
      int64_t total = -1;
      for_each_unrolled(domain.shape, unrolled_terms, at, [&](const Indices& term_at) {
        const int64_t term = writer.read(op.input(), term_at);
        total = total < 0 ? term : writer.combine(combiner_of(op.kind()), total, term);
      });
      return Output{total, {buffer, pick(at, kept)}, op.kind()};
    });
  }

  // Copies what an op is about to write over into its result. That may turn out not to be needed.
  void start_from(Value value, int64_t buffer) {
    Value source = value;
    while (!materialization_.values.contains(source) && source.is(OpKind::Reshape))
      source = source.producer().input();
    if (materialization_.values.contains(source))
      handovers_.push_back({std::ssize(block_.statements), buffers_.at(source), buffer});
    copy(value, buffer, std::identity());
  }

  // Its slots, and the copies that it will update in place.
  Step start_step(Op op, const Carries& carries) {
    const auto slot_of = [&](Value value, bool by_rows) {
      if (is_empty(value.shape())) return Slot();
      const int64_t buffer = buffer_for(without_reshapes(value));
      return Slot{buffer,
                  by_rows ? block_.buffers[buffer].byte_size() / value.shape()[0].size() : 0};
    };
    const ir::Values operands = op.operands();
    const ir::Values results = op.results();
    const bool is_scan = op.kind() == OpKind::Scan;
    const int64_t first_scanned =
        std::ssize(operands) - (is_scan ? std::ssize(op.roles().inputs) : 0);
    Step step{{}, {}, op.location()};
    for (size_t i = 0; i < results.size(); ++i)
      step.results.push_back(slot_of(results[i], is_scan && i >= carries.size()));
    Ints updates(operands.size(), -1);
    for (const Carry& carry : carries) updates[carry.operand] = carry.result;
    for (int64_t i = 0; i < std::ssize(operands); ++i) {
      step.arguments.push_back(updates[i] < 0 ? slot_of(operands[i], i >= first_scanned)
                                              : step.results[updates[i]]);
      if (updates[i] >= 0 && !is_empty(operands[i].shape()))
        start_from(operands[i], step.arguments[i].buffer);
    }
    return step;
  }

  void lower_step(Op op) {
    if (std::ranges::all_of(op.results(), [](Value x) { return is_empty(x.shape()); })) return;
    const Carries carries = carries_of(op);
    const Step step = start_step(op, carries);
    const ir::Types types = types_of(op.operands());
    block_.statements.push_back([&]() -> Statement {
      switch (op.kind()) {
        case OpKind::CustomCall: return Call{step, op.spec(), types};
        case OpKind::Print: return Print{step, op.get(ir::attr::message), ir::all_after(types, 1)};
        case OpKind::Require: return Require{step, op.get(ir::attr::message)};
        default: return lower_control(op, step, carries);
      }
    }());
  }

  // The one place where a scan, a while loop and a switch get their form for every target.
  Control lower_control(Op op, const Step& step, const Carries& carries) {
    Control control{step, Once(), {}, {}};
    if (op.kind() == OpKind::Scan) {
      control.flow = For{op.get(ir::attr::length), op.get(ir::attr::reverse) != 0};
    } else if (op.kind() == OpKind::Switch) {
      control.flow = Switch();
      control.condition = control.arguments.back();
      control.arguments.pop_back();
    } else if (op.kind() == OpKind::While) {
      control.flow = While();
      control.condition = {std::ssize(block_.buffers)};
      block_.buffers.push_back(
          {.dtype = DType::boolean, .shape = {}, .order = {}, .reason = "a loop's condition"});
    }
    for (ir::Function region : op.regions()) {
      const bool is_test = op.kind() == OpKind::While && !control.regions.empty();
      control.regions.push_back(Lowering(region, is_test ? Carries() : carries, target_).take());
    }
    return control;
  }

  // Copies the input, and then applies the updates to the copy.
  void lower_scatter(Op op, int64_t buffer) {
    const bool is_summed_apart =
        is_long_scatter(op.spec(), op.operands(), target_) && is_splat(op.input(), 0);
    if (!is_summed_apart) start_from(op.input(), buffer);
    const auto indexing = ir::Indexing::of(op.spec());
    const Ints shape = op.operand(1).type().sizes();
    const bool last_wins = op.kind() == OpKind::ScatterSet && !indexing.unique;
    const Domain domain(shape, last_wins ? std::ssize(shape) : first_unrolled_axis(shape, target_));
    write(domain,
          [&](ExpressionWriter& writer, const Indices& at) { return writer.update(op, at); });
    if (is_summed_apart) {
      for (Output& output : last_nest().outputs) output.update.value().is_reduction = true;
      return;
    }

    int64_t free_loops = 0;
    for (int64_t axis = 0; axis < std::ssize(shape) && keeps_apart(indexing, axis, shape); ++axis) {
      free_loops += shape[axis] > 1;
    }
    Nest& nest = last_nest();
    nest.overwrites = true;
    nest.form =
        Dependent{std::min(free_loops, nest.loops()), last_wins ? Order::kRowMajor : Order::kAny};
  }

  void lower_prefix_scan(Op op, int64_t buffer) {
    const Ints shape = op.result().type().sizes();
    const Domain domain(shape, std::ssize(shape));
    write(domain, [&](ExpressionWriter& writer, const Indices& at) {
      return Output{writer.compute(op, at), {buffer, at}};
    });
    const Ints& steps = domain.indices[op.get(ir::attr::axis)].steps;
    const int64_t loop = std::ranges::find(steps, 1) - steps.begin();
    last_nest().form =
        Dependent{loop, loop + 1 == std::ssize(steps) ? Order::kOneByOne : Order::kRowMajor};
  }

  const TargetInfo& target_;
  Materialization materialization_;
  ir::ValueMap<int64_t> buffers_;
  std::vector<Handover> handovers_;
  Block block_;
};

}  // namespace

Block lower_to_loops(ir::Function function, const TargetInfo& target) {
  return Lowering(function, {}, target).take();
}

}  // namespace tangram::loop_ir
