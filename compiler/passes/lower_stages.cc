#include "compiler/passes/lower_stages.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <ranges>

#include "compiler/ir/indexing.h"
#include "compiler/passes/expression.h"
#include "compiler/passes/products.h"
#include "compiler/passes/staging.h"

namespace tangram::passes {
namespace {

using ir::Op;
using ir::pick;
using ir::Value;
using enum ir::OpKind;
using Order = Dependence::Order;

// The elements of a shape as loops over some axes, and copies of the body for the others.
struct Domain {
  Ints shape;
  Ints unrolled;
  Ints extents;
  Indices indices;  // Zero on the unrolled axes.

  Domain(Ints sizes, int64_t first_unrolled) : shape(std::move(sizes)) {
    Ints looped;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (shape[axis] > 1) (axis < first_unrolled ? looped : unrolled).push_back(axis);
    }
    extents = pick(shape, looped);
    indices.assign(shape.size(), Index::constant(0, std::ssize(looped)));
    for (int64_t loop = 0; loop < std::ssize(looped); ++loop) indices[looped[loop]].steps[loop] = 1;
  }
};

class StageLowering {
 public:
  explicit StageLowering(ir::Function function) : staging_(choose_stages(function)) {
    const std::vector<ir::Port> arguments = function.arguments();
    for (int64_t i = 0; i < std::ssize(arguments); ++i) {
      buffers_[arguments[i].value] = add_buffer(arguments[i].value, Home::kArgument, i);
    }
    // A result is computed in its place, unless it lives somewhere else already.
    const ir::Values results = ir::values_of(function.results());
    std::vector<std::pair<Value, int64_t>> copies;
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      const Value value = without_reshapes(results[i]);
      if (value.type().element_count() == 0) continue;
      const int64_t buffer = add_buffer(value, Home::kResult, i);
      if (is_table(value) || !buffers_.try_emplace(value, buffer).second) {
        copies.emplace_back(value, buffer);
      }
    }
    // A scatter that alone reads another carries on in its buffer.
    const std::vector<Op> ops = function.ops();
    for (Op op : std::views::reverse(ops)) {
      if (!ir::is_scatter(op.kind()) || !op.input().has_one_use()) continue;
      const Op earlier = op.input().producer();
      if (!earlier || !ir::is_scatter(earlier.kind())) continue;
      const int64_t buffer = buffer_for(op.result());
      buffers_[earlier.result()] = buffer;
    }

    for (Op op : ops) {
      if (staging_.stages.contains(op.result()) && op.result().type().element_count() > 0)
        lower(op);
    }
    for (const auto& [value, buffer] : copies) copy(value, buffer, std::identity());
  }

  Nests take() && { return std::move(program_); }

 private:
  static bool is_table(Value value) { return value.is(Constant) && !splat_of(value); }

  Domain domain_of(Value value, bool may_collapse = true) const {
    Ints shape = value.type().sizes();
    const bool collapses =
        may_collapse && product(shape) > kMaxUnrolled && staging_.contiguous.contains(value);
    const int64_t first_unrolled = collapses ? value.rank() : first_unrolled_axis(shape);
    return Domain(std::move(shape), first_unrolled);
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
    if (op.kind() == DotGeneral) {
      lower_product(op, buffer);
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

  // Copies the input, and then applies the updates to the copy.
  void lower_scatter(Op op, int64_t buffer) {
    const auto source = buffers_.find(op.input());
    if (source == buffers_.end() || source->second != buffer)
      copy(op.input(), buffer, std::identity());

    const auto indexing = ir::Indexing::of(op.spec());
    const Ints shape = op.operand(1).type().sizes();
    const bool last_wins = op.kind() == ScatterSet && !indexing.unique;
    const Domain domain(shape, last_wins ? std::ssize(shape) : first_unrolled_axis(shape));
    write(domain,
          [&](ExpressionWriter& writer, const Indices& at) { return writer.update(op, at); });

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

  void lower_product(Op op, int64_t buffer) {
    const auto [lhs, rhs] = factors_of(op.lhs(), op.rhs(), ir::DotAxes::of(op.spec()));
    const Ints lhs_shape = lhs.value.type().sizes();
    const Ints batch = pick(lhs_shape, lhs.batch);
    const Ints rows = pick(lhs_shape, lhs.free);
    const Ints columns = pick(rhs.value.type().sizes(), rhs.free);
    const Ints shape = ir::join(batch, rows, columns, pick(lhs_shape, lhs.contracting));
    const Domain domain(shape, std::ssize(shape));

    auto next = domain.indices.begin();
    const auto take = [&](const Ints& axes) {
      next += std::ssize(axes);
      return Indices(next - std::ssize(axes), next);
    };
    const Indices at_batch = take(batch);
    const Indices at_row = take(rows);
    const Indices at_column = take(columns);
    const Indices at_term = take(lhs.contracting);
    const auto loops_in = [](const Ints& sizes) {
      return std::ssize(sizes) - std::ranges::count(sizes, 1);
    };

    Nest nest{.extents = domain.extents,
              .product = Product{loops_in(batch), loops_in(rows), loops_in(columns)}};
    const auto load = [&](const Factor& factor, const Indices& at_free) {
      Indices at =
          pick(ir::join(at_batch, at_free, at_term),
               ir::inverse_permutation(ir::join(factor.batch, factor.free, factor.contracting)));
      const Value source = readable_source(factor).value_or(factor.value);
      for (Value view = factor.value; view != source; view = view.producer().input()) {
        at = operand_indices(view.producer(), at, nest.loops());
      }
      nest.nodes.push_back({.kind = Node::Kind::kLoad,
                            .dtype = source.dtype(),
                            .access = {buffers_.at(source), at}});
    };
    load(lhs, at_row);
    load(rhs, at_column);
    nest.outputs.push_back({0, {buffer, ir::join(at_batch, at_row, at_column)}});
    program_.nests.push_back(std::move(nest));
  }

  Staging staging_;
  ir::ValueMap<int64_t> buffers_;
  Nests program_;
};

}  // namespace

Nests lower_stages(ir::Function function) { return StageLowering(function).take(); }

}  // namespace tangram::passes
