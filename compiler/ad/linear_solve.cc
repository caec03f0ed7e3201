#include "compiler/ad/linear_solve.h"

#include <algorithm>

#include "compiler/composites/marks.h"
#include "compiler/ir/effects.h"

namespace tangram::ad {
namespace {

using ir::Value;
using ir::Values;

bool marks_solution(ir::Op op) {
  return op.kind() == ir::OpKind::Mark && has_role(op.result(), ir::Role::kSolution);
}

Values solution_and_residual(const Inversion& inversion, Value b) {
  // With b as an operand, the mark keeps the result's type under vmap.
  const Value x = mark(inversion.solve({b})[0], b, {ir::Role::kSolution});
  return {with_tangent(x, b - inversion.apply({x})[0])};
}

}  // namespace

absl::StatusOr<Values> linear_solve(Value b, const Inversion& forward,
                                    const Inversion& transposed) {
  if (is_splat(b, 0)) return Values{b};
  return with_rule(
      ir::OpKind::LinearMap, {b},
      [&](const Values& own) { return solution_and_residual(forward, own[0]); },
      [&](const Values& own) { return solution_and_residual(transposed, own[0]); });
}

bool is_linear_solve(ir::Op op) {
  if (op.kind() != ir::OpKind::LinearMap) return false;
  const ir::Types types = types_of(op.results());
  return types.size() == 1 && types == types_of(op.roles().inputs) &&
         std::ranges::any_of(op.regions()[0].ops(), [&](ir::Op own) {
           return marks_solution(own) && own.result().type() == types[0];
         });
}

absl::StatusOr<ir::Graph> residual_of_solve(ir::Op op) {
  const ir::Function region = op.regions()[0];
  ir::Graph graph = ir::Graph::beside(region);
  ir::Builder builder(graph.add_function("residual", region.location()));
  const ir::Builder::Scope scope(builder);
  const Values operands = builder.add_arguments(region.arguments());
  const Value x = builder.add_argument(op.result().type());
  const auto copy = [&](ir::Op own, const Values& inputs) {
    const bool is_x = marks_solution(own) && own.result().type() == x.type();
    return is_x ? Values{x} : builder.clone(own, inputs);
  };
  TG_ASSIGN_OR_RETURN(const Values results, interpret(region, operands, copy));
  TG_RETURN_IF_ERROR(builder.finish_unnamed(results));
  erase_effects(graph.entry());
  graph.entry().erase_unused_ops();
  return graph;
}

}  // namespace tangram::ad
