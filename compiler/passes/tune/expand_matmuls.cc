#include <algorithm>
#include <string>

#include "compiler/ir/op_builders.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/tune/tune.h"
#include "compiler/target/cost_model.h"

namespace tangram::passes {
namespace {

using ir::concat;
using ir::Op;
using ir::pick;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

int64_t count_along(Value x, const Ints& axes) { return product(pick(x.type().sizes(), axes)); }

// A matmul as a broadcast multiply and a sum, which fuse with their neighbours.
Value expand_matmul(Op op, const Values& operands, const TargetInfo& target) {
  if (op.kind() != DotGeneral) return {};
  const auto [lhs, rhs] = matmul_operands(operands[0], operands[1], ir::DotAxes::of(op.spec()));
  if (is_worth_blocking(lhs, rhs, target)) return {};
  ir::Builder& builder = ir::Builder::current();
  const std::string label = op.location().label();
  builder.set_location(
      op.location().labelled(label + (label.empty() ? "" : ", ") + "small or thin matmul"));

  // Loop in the order in which the larger operand is stored. The other's own axes go innermost,
  // where they reuse its elements, unless that would leave a contiguous axis of the result outside.
  const bool lhs_leads = lhs.value.type().element_count() >= rhs.value.type().element_count();
  const MatmulOperand& large = lhs_leads ? lhs : rhs;
  const MatmulOperand& small = lhs_leads ? rhs : lhs;
  const int64_t added = std::ssize(small.free);
  const bool append =
      lhs_leads || count_along(small.value, small.free) <= target.unrolling.short_extent;
  int64_t insertion = append ? large.value.rank() : 0;
  while (std::ranges::count(large.batch, insertion) > 0) ++insertion;

  ir::Shape shape = large.value.shape();
  const ir::Shape extra = pick(small.value.shape(), small.free);
  shape.insert(shape.begin() + insertion, extra.begin(), extra.end());
  Ints large_axes = ir::all_axes(large.value.rank());
  for (int64_t& axis : large_axes) axis += axis >= insertion ? added : 0;
  Ints small_free = ir::all_axes(added);
  for (int64_t& axis : small_free) axis += insertion;
  const Ints batch = pick(large_axes, large.batch);
  const Ints large_free = pick(large_axes, large.free);
  const Ints contracting = pick(large_axes, large.contracting);
  const Ints small_axes =
      pick(concat(batch, contracting, small_free),
           ir::inverse_permutation(concat(small.batch, small.contracting, small.free)));

  const Value repeated = broadcast_in_dim(large.value, shape, large_axes);
  const Value total = sum(repeated * broadcast_in_dim(small.value, shape, small_axes), contracting);
  Ints order =
      lhs_leads ? concat(batch, large_free, small_free) : concat(batch, small_free, large_free);
  for (int64_t& axis : order) {
    axis -= std::ranges::count_if(contracting, [axis](int64_t gone) { return gone < axis; });
  }
  return transpose(total, order);
}

}  // namespace

absl::StatusOr<ir::Graph> expand_matmuls(ir::Function function, const TargetInfo& target) {
  return rewrite(
      function, [&](Op op, const Values& operands) { return expand_matmul(op, operands, target); });
}

}  // namespace tangram::passes
