#include "compiler/loop_ir/lower/materialization.h"

#include <algorithm>
#include <ranges>

#include "compiler/loop_ir/lower/matmuls.h"
#include "compiler/loop_ir/lower/small_matrices.h"
#include "compiler/loop_ir/nest.h"
#include "compiler/support/integers.h"
#include "compiler/target/cost_model.h"

namespace tangram::loop_ir {
namespace {

using ir::Op;
using ir::Value;
using enum ir::OpKind;

// These bound the depth to which lowering a value recurses, and how often it repeats a part.
constexpr int64_t kMaxDepth = 128;
constexpr int64_t kMaxCopies = 64;

int64_t terms_of(Op reduction) {
  return product(ir::pick(reduction.input().type().sizes(), reduction.get(ir::attr::axes)));
}

int64_t repeats_of(Op op) {
  if (op.kind() != BroadcastInDim && op.kind() != Gather) return 1;
  return is_view(op)
             ? ceil_div(op.result().type().element_count(), op.input().type().element_count())
             : 1;
}

ir::Values distinct_operands(Op op) {
  absl::flat_hash_set<Value> seen;
  ir::Values operands = op.operands();
  std::erase_if(operands, [&](Value operand) { return !seen.insert(operand).second; });
  return operands;
}

// The values that no cost model may decline.
void add_required(ir::Function function, const std::vector<Op>& ops, const TargetInfo& target,
                  ir::ValueMap<Materialized>& materialized) {
  const auto require = [&](Value value, std::string_view reason, bool row_major) {
    materialized.try_emplace(value, reason).first->second.row_major |= row_major;
  };
  for (const ir::Parameter& argument : function.arguments())
    require(argument.value, "argument", true);
  for (const ir::Parameter& result : function.results()) {
    require(without_reshapes(result.value), "result", true);
  }
  for (Op op : ops) {
    if (is_step(op, target)) {
      // What it writes over is computed straight into the result.
      const Ints copied = ir::map(carries_of(op), &Carry::operand);
      const ir::Values operands = op.operands();
      for (Value operand : pick(operands, ir::other_axes(std::ssize(operands), copied)))
        require(without_reshapes(operand), "read by a loop, a branch or a call", true);
      for (Value result : op.results())
        require(result, "result of a loop, a branch or a call", true);
    }
    if (is_small_matrix_call(op, target)) {
      require(op.result(), "small factorization", false);
      for (Value operand : op.operands())
        require(StridedView::of(operand, target).source, "read by a small factorization", false);
    }
    if (op.kind() == Constant && !splat_of(op.result())) require(op.result(), "constant", true);
    if (ir::is_reduction(op.kind()) && !is_short_reduction(op, target)) {
      require(op.result(), "reduction", false);
    }
    if (is_written_in_parts(op, target)) require(op.result(), "written in parts", false);
    if (joins_axes(op)) require(op.input(), "a reshape joins its axes", true);
    if (repeats_of(op) >= target.layouts.repeats_worth_packing && op.input().is(Transpose)) {
      require(op.input(), "packed for a broadcast", true);
    }
    if (op.kind() == Gather && !is_view(op))
      require(gathered_view(op, target).source, "read by indices", true);
    // Each window would test for the padding again.
    if (op.kind() == Gather && repeats_of(op) > 1 && op.input().is(Pad))
      require(op.input(), "padded for windows", false);
    if (ir::is_scatter(op.kind())) require(op.result(), "scattered into", true);
    if (ir::is_cumulative(op.kind())) require(op.result(), "prefix scan", true);

    const Op dot = matmul_written_as(op, target);
    if (!dot) continue;
    if (op.kind() != DotGeneral) materialized.erase(dot.result());
    require(op.result(), "matmul", true);
    for (Value source : matmul_sources(op, target)) require(source, "a matmul's operand", true);
  }
}

// A part that is read from a value which is then updated is set aside, so that the update need not
// copy the whole.
void add_early_reads(ir::Function function, const std::vector<Op>& ops, const Carries& carries,
                     ir::ValueMap<Materialized>& materialized) {
  const ir::Values arguments = values_of(function.arguments());
  ir::ValueSet writable;
  for (const Carry& carry : carries) writable.insert(arguments[carry.operand]);
  ir::ValueSet updated;
  for (Op op : ops) {
    for (const Carry& carry : carries_of(op)) {
      const Value old = without_reshapes(op.operand(carry.operand));
      if (writable.contains(old) || (old.producer() && materialized.contains(old)))
        updated.insert(old);
    }
  }
  for (Op op : ops) {
    if ((op.kind() != Gather && op.kind() != Slice) ||
        !updated.contains(without_reshapes(op.input())))
      continue;
    if (2 * op.result().type().element_count() <= op.input().type().element_count())
      materialized.try_emplace(op.result(), "read before an update");
  }
}

// How often each element would be computed if its value were not materialized: 1, or 2 for more.
ir::ValueMap<int64_t> count_evaluations(const std::vector<Op>& ops,
                                        const ir::ValueMap<Materialized>& materialized) {
  ir::ValueMap<int64_t> evaluations;
  for (Op op : std::views::reverse(ops)) {
    const bool passes_uses_on = is_view(op) && !materialized.contains(op.result());
    const int64_t each = (passes_uses_on ? evaluations[op.result()] : 1) * repeats_of(op);
    for (Value operand : distinct_operands(op)) {
      evaluations[operand] = std::min<int64_t>(evaluations[operand] + each, 2);
    }
  }
  return evaluations;
}

std::optional<int64_t> short_seam_of(Op op, const Materialization& materialization) {
  const Ints shape = op.result().type().sizes();
  const auto is_short = [&](int64_t axis) {
    return shape[axis] > 1 && shape[axis] <= materialization.target.unrolling.short_extent;
  };
  if (op.kind() == Concatenate && is_short(op.get(ir::attr::axis))) return op.get(ir::attr::axis);
  for (int64_t axis = 0; op.kind() == Pad && axis < std::ssize(shape); ++axis) {
    if (is_short(axis) && op.input().shape()[axis] == 1) return axis;
  }
  if (!ir::is_elementwise(op.kind())) return std::nullopt;
  for (Value operand : op.operands()) {
    const auto found = materialization.seams.find(operand);
    if (found != materialization.seams.end() && !materialization.values.contains(operand))
      return found->second;
  }
  return std::nullopt;
}

// As the gradient of a model's few parameters does. Every lane would work out each scalar.
bool mixes_scalars_with_a_vector(Op concatenation, const TargetInfo& target) {
  const ir::Type type = concatenation.result().type();
  const auto is_computed_scalar = [](Value part) {
    const Op op = without_reshapes(part).producer();
    return part.type().element_count() == 1 && op && ir::is_elementwise(op.kind());
  };
  return type.shape.size() == 1 && type.element_count() > target.unrolling.short_extent &&
         type.byte_size() <= 4 * target.vector_bytes &&
         std::ranges::any_of(concatenation.operands(), is_computed_scalar);
}

}  // namespace

bool is_short_reduction(Op op, const TargetInfo& target) {
  const Ints shape = op.input().type().sizes();
  return are_unrolled(ir::pick(shape, op.get(ir::attr::axes)), shape, target);
}

bool is_written_in_parts(Op op, const TargetInfo& target) {
  if (op.kind() == Concatenate) {
    return std::ssize(op.operands()) > target.materialization.most_selected_parts ||
           mixes_scalars_with_a_vector(op, target);
  }
  return op.kind() == Pad && op.get(ir::attr::interior) != Ints(op.result().rank(), 0);
}

Materialization choose_materialized(ir::Function function, const Carries& carries,
                                    const TargetInfo& target) {
  std::vector<Op> ops = function.ops();
  std::erase_if(ops, [](Op op) {
    return std::ranges::all_of(op.results(), [](Value x) { return is_empty(x.shape()); });
  });
  Materialization materialization{target, {}, {}, {}};
  add_required(function, ops, target, materialization.values);
  add_early_reads(function, ops, carries, materialization.values);
  ir::ValueMap<int64_t> evaluations = count_evaluations(ops, materialization.values);
  for (const ir::Parameter& argument : function.arguments())
    materialization.contiguous.insert(argument.value);

  struct Expression {
    int64_t cost = 1;  // That of a materialized value: one load.
    int64_t depth = 0;
    int64_t copies = 1;  // The most of any part: concatenating x and x writes x out twice.
  };
  ir::ValueMap<Expression> expressions;
  for (Op op : ops) {
    if (is_step(op, target)) {
      for (Value result : op.results()) materialization.contiguous.insert(result);
      continue;
    }
    const Value value = op.result();
    const ir::OpKind kind = op.kind();
    const ir::Values operands = distinct_operands(op);
    const auto is_contiguous = [&](Value x) { return materialization.contiguous.contains(x); };
    if (kind == Constant || matmul_written_as(op, target) || ir::is_scatter(kind) ||
        ir::is_cumulative(kind) || value.type().element_count() == 1 ||
        (kind == BroadcastInDim && op.input().rank() == 0) ||
        (ir::is_elementwise(kind) && std::ranges::all_of(operands, is_contiguous))) {
      materialization.contiguous.insert(value);
    }
    if (const std::optional<int64_t> seam = short_seam_of(op, materialization))
      materialization.seams[value] = *seam;
    if (materialization.values.contains(value)) continue;

    Expression expression{.cost = is_view(op) || kind == Constant ? 0 : info(kind).cost};
    for (Value operand : operands) {
      expression.cost += expressions[operand].cost;
      expression.depth = std::max(expression.depth, expressions[operand].depth + 1);
      const int64_t uses = kind == Concatenate ? std::ranges::count(op.operands(), operand) : 1;
      expression.copies = std::max(expression.copies, uses * expressions[operand].copies);
    }
    if (ir::is_reduction(kind)) expression.cost *= terms_of(op);

    const bool is_shared = evaluations[value] > 1;
    if (is_shared && expression.cost > target.materialization.cheap_cost) {
      materialization.values[value] = {"used more than once"};
    } else if (expression.cost > target.materialization.most_cost || expression.depth > kMaxDepth ||
               expression.copies > kMaxCopies) {
      materialization.values[value] = {"ends a long expression"};
    } else {
      expressions[value] = expression;
      if (kind == Mul && !is_shared && is_float(value.dtype()))
        materialization.contractible.insert(value);
    }
  }
  return materialization;
}

}  // namespace tangram::loop_ir
