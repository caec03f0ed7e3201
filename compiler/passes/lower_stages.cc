#include "compiler/passes/lower_stages.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <ranges>

#include "compiler/ir/indexing.h"
#include "compiler/passes/expression.h"
#include "compiler/passes/in_place.h"
#include "compiler/passes/products.h"
#include "compiler/passes/scatters.h"
#include "compiler/passes/small_matrices.h"
#include "compiler/passes/staging.h"

namespace tangram::passes {
namespace {

using ir::Op;
using ir::pick;
using ir::Value;
using enum ir::OpKind;
using Order = Dependence::Order;

constexpr int64_t kLongRow = 256;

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

class StageLowering {
 public:
  StageLowering(ir::Function function, const Carries& carries)
      : staging_(choose_stages(function, carries)) {
    const ir::Values arguments = values_of(function.arguments());
    for (int64_t i = 0; i < std::ssize(arguments); ++i)
      buffers_[arguments[i]] = add_buffer(arguments[i], Home::kArgument, i);

    // A result is computed in its place, unless it lives somewhere else already.
    const ir::Values results = ir::values_of(function.results());
    std::vector<std::pair<Value, int64_t>> copies;
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      const Value value = without_reshapes(results[i]);
      const auto carry = std::ranges::find(carries, i, &Carry::result);
      const bool is_carried = carry != carries.end();
      if (is_empty(value.shape()) || (is_carried && value == arguments[carry->operand])) continue;
      const int64_t buffer = add_buffer(value, Home::kResult, i);
      if (is_carried) program_.buffers[buffer].replaces = carry->operand;
      if (!value.producer()) {
        copy(value, buffer, std::identity());
      } else if (is_table(value) || !buffers_.try_emplace(value, buffer).second) {
        copies.emplace_back(value, buffer);
      }
    }

    for (Op op : with_readers_first(function.ops())) {
      if (is_step(op)) {
        lower_step(op);
      } else if (staging_.stages.contains(op.result()) && !is_empty(op.result().shape())) {
        lower(op);
      }
    }
    for (const auto& [value, buffer] : copies) copy(value, buffer, std::identity());
    hand_over_memory(program_, handovers_);
  }

  Nests take() && { return std::move(program_); }

 private:
  static bool is_table(Value value) { return value.is(Constant) && !splat_of(value); }

  Domain domain_of(Value value, bool may_collapse = true) const {
    const Ints shape = value.type().sizes();
    // A few long rows, such as coordinates, then share their loop with each row's neighbours.
    if (shape.size() == 2 && shape[0] <= kShortExtent && shape[1] >= kLongRow)
      return Domain(shape, Ints{0});
    const bool collapses =
        may_collapse && product(shape) > kMaxUnrolled && staging_.contiguous.contains(value);
    const int64_t first_unrolled = collapses ? value.rank() : first_unrolled_axis(shape);
    return Domain(shape, first_unrolled);
  }

  int64_t add_buffer(Value value, Home home, int64_t position) {
    const Stage& stage = staging_.stages.at(value);
    // Unrolled axes go outermost, so that each copy of the body reads and writes whole vectors.
    const Ints outermost = stage.row_major ? Ints() : domain_of(value).unrolled;
    program_.buffers.push_back({
        .dtype = value.dtype(),
        .shape = value.type().sizes(),
        .order = ir::join(outermost, ir::other_axes(value.rank(), outermost)),
        .home = home,
        .position = position,
        .reason = stage.reason,
        .location = value.producer() ? value.producer().location() : ir::Location(),
    });
    return std::ssize(program_.buffers) - 1;
  }

  int64_t buffer_for(Value stage) {
    if (!buffers_.contains(stage)) buffers_[stage] = add_buffer(stage, Home::kWorkspace, 0);
    return buffers_.at(stage);
  }

  void lower(Op op) {
    const Value value = op.result();
    if (is_table(value)) {
      buffers_[value] = add_buffer(value, Home::kConstant, std::ssize(program_.constants));
      program_.constants.push_back(op.elements());
      return;
    }
    const int64_t buffer = buffer_for(value);
    if (product_written_as(op)) {
      program_.nests.push_back(product_nest(op, buffers_));
    } else if (ir::is_matrix_op(op.kind())) {
      program_.nests.push_back(small_matrix_nest(op, staging_, buffers_));
    } else if (ir::is_scatter(op.kind())) {
      lower_scatter(op, buffer);
    } else if (ir::is_cumulative(op.kind())) {
      lower_running_total(op, buffer);
    } else if (op.kind() == Argsort) {
      lower_sort(op, buffer);
    } else if (ir::is_reduction(op.kind()) && !is_short_reduction(op)) {
      lower_reduction(op, buffer);
    } else if (!is_written_in_parts(op)) {
      write(domain_of(value), [&](ExpressionWriter& writer, const Indices& at) {
        return Output{writer.compute(op, at), {buffer, at}};
      });
    } else if (op.kind() == Pad) {
      lower_pad(op, buffer);
    } else {
      lower_concatenation(op, buffer);
    }
  }

  // Adds a nest with one output for each unrolled element of the domain.
  void write(const Domain& domain,
             absl::FunctionRef<Output(ExpressionWriter&, const Indices&)> output_at) {
    Nest nest{.extents = domain.extents};
    ExpressionWriter writer(staging_, buffers_, nest);
    for_each_unrolled(domain.shape, domain.unrolled, domain.indices,
                      [&](const Indices& at) { nest.outputs.push_back(output_at(writer, at)); });
    program_.nests.push_back(std::move(nest));
  }

  void copy(Value value, int64_t buffer, absl::FunctionRef<Indices(Indices)> destination) {
    write(domain_of(value), [&](ExpressionWriter& writer, const Indices& at) {
      return Output{writer.read(value, at), {buffer, destination(at)}};
    });
  }

  void lower_concatenation(Op op, int64_t buffer) {
    const int64_t axis = op.spec().integer("axis");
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
    write(Domain(kept, first_unrolled_axis(kept)), [&](ExpressionWriter& writer, Indices from) {
      Indices to;
      for (size_t axis = 0; axis < from.size(); ++axis) {
        to.push_back(from[axis].scaled(placements[axis].step).shifted(placements[axis].start));
        from[axis].offset += placements[axis].first;
      }
      return Output{writer.read(op.input(), from), {buffer, to}};
    });
    program_.nests.back().overwrites = true;
  }

  void lower_reduction(Op op, int64_t buffer) {
    const Ints kept = ir::other_axes(op.input().rank(), op.ints("axes"));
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
    while (!staging_.stages.contains(source) && source.is(Reshape))
      source = source.producer().input();
    if (staging_.stages.contains(source))
      handovers_.push_back({std::ssize(program_.nests), buffers_.at(source), buffer});
    copy(value, buffer, std::identity());
  }

  void lower_step(Op op) {
    const auto slot_of = [&](Value value, bool by_rows) {
      if (is_empty(value.shape())) return Step::Slot();
      const int64_t buffer = buffer_for(without_reshapes(value));
      return Step::Slot{
          buffer, by_rows ? program_.buffers[buffer].byte_size() / value.shape()[0].size() : 0};
    };
    const ir::Values operands = op.operands();
    const ir::Values results = op.results();
    if (std::ranges::all_of(results, [](Value x) { return is_empty(x.shape()); })) return;
    const bool is_scan = op.kind() == Scan;
    const Carries carries = carries_of(op);
    const int64_t first_stack =
        is_scan ? std::ssize(operands) - std::ssize(op.roles().inputs) : std::ssize(operands);

    Step step{op.spec(), op.location(), types_of(operands)};
    for (size_t i = 0; i < results.size(); ++i)
      step.results.push_back(slot_of(results[i], is_scan && i >= carries.size()));
    for (int64_t i = 0; i < std::ssize(operands); ++i) {
      const auto carry = std::ranges::find(carries, i, &Carry::operand);
      step.arguments.push_back(carry == carries.end() ? slot_of(operands[i], i >= first_stack)
                                                      : step.results[carry->result]);
      if (carry != carries.end() && !is_empty(operands[i].shape()))
        start_from(operands[i], step.arguments[i].buffer);
    }
    const auto buffers_in = [](const std::vector<Step::Slot>& slots) {
      Ints buffers = ir::each(slots, &Step::Slot::buffer);
      std::erase(buffers, -1);
      return buffers;
    };
    const Ints read = buffers_in(step.arguments);
    Ints written = buffers_in(step.results);
    if (op.kind() == Require) {
      step.condition = step.arguments[1];
    } else if (op.kind() == Switch) {
      step.condition = step.arguments.back();
      step.arguments.pop_back();
    } else if (op.kind() == While) {
      step.condition = {written.emplace_back(std::ssize(program_.buffers))};
      program_.buffers.push_back(
          {.dtype = DType::boolean, .shape = {}, .order = {}, .reason = "a loop's condition"});
    }

    std::vector<Nests> regions;
    for (ir::Function region : op.regions()) {
      const bool is_test = op.kind() == While && !regions.empty();
      regions.push_back(StageLowering(region, is_test ? Carries() : carries).take());
    }
    program_.nests.push_back(Nest::placeholder(read, written));
    program_.nests.back().step = std::ssize(program_.steps);
    program_.steps.push_back(std::move(step));
    program_.regions.push_back(std::move(regions));
  }

  // Copies the input, and then applies the updates to the copy.
  void lower_scatter(Op op, int64_t buffer) {
    const bool is_total = is_long_scatter(op.spec(), op.operands()) && is_splat(op.input(), 0);
    if (!is_total) start_from(op.input(), buffer);
    const auto indexing = ir::Indexing::of(op.spec());
    const Ints shape = op.operand(1).type().sizes();
    const bool last_wins = op.kind() == ScatterSet && !indexing.unique;
    const Domain domain(shape, last_wins ? std::ssize(shape) : first_unrolled_axis(shape));
    write(domain,
          [&](ExpressionWriter& writer, const Indices& at) { return writer.update(op, at); });
    if (is_total) {
      for (Output& output : program_.nests.back().outputs) output.update.value().is_total = true;
      return;
    }

    int64_t free_loops = 0;
    for (int64_t axis = 0; axis < std::ssize(shape) && keeps_apart(indexing, axis, shape); ++axis) {
      free_loops += shape[axis] > 1;
    }
    Nest& nest = program_.nests.back();
    nest.overwrites = true;
    nest.dependence = {std::min(free_loops, nest.loops()),
                       last_wins ? Order::kRowMajor : Order::kAny};
  }

  void lower_running_total(Op op, int64_t buffer) {
    const Ints shape = op.result().type().sizes();
    const Domain domain(shape, std::ssize(shape));
    write(domain, [&](ExpressionWriter& writer, const Indices& at) {
      return Output{writer.compute(op, at), {buffer, at}};
    });
    const Ints& steps = domain.indices[op.spec().integer("axis")].steps;
    const int64_t loop = std::ranges::find(steps, 1) - steps.begin();
    program_.nests.back().dependence = {
        loop, loop + 1 == std::ssize(steps) ? Order::kOneByOne : Order::kRowMajor};
  }

  void lower_sort(Op op, int64_t buffer) {
    Ints rows = op.input().type().sizes();
    const int64_t length = std::exchange(rows.back(), 1);
    write(Domain(rows, std::ssize(rows)), [&](ExpressionWriter& writer, const Indices& at) {
      return Output{writer.read(op.input(), at), {buffer, at}};
    });
    Nest& nest = program_.nests.back();
    nest.sort = {length, op.spec().integer("count")};
    nest.dependence = {nest.loops(), Order::kOneByOne};
  }

  Staging staging_;
  ir::ValueMap<int64_t> buffers_;
  std::vector<Handover> handovers_;
  Nests program_;
};

}  // namespace

Nests lower_stages(ir::Function function) { return StageLowering(function, {}).take(); }

}  // namespace tangram::passes
