// A linear_map that inverts a known operator. Its derivative and its transpose are such maps again,
// so it has derivatives of any order, and none goes through the solver.

#ifndef COMPILER_AD_LINEAR_SOLVE_H_
#define COMPILER_AD_LINEAR_SOLVE_H_

#include <absl/status/statusor.h>

#include "compiler/ir/control.h"

namespace tangram::ad {

// x -> A·x and b -> A⁻¹·b, on one tensor. Derivatives follow what `apply` captures.
struct Inversion {
  ir::Bound apply;
  ir::Bound solve;
};

// A⁻¹·b. Each region gives with_tangent(x, b − A·x), where x is its solver's answer under a mark.
absl::StatusOr<ir::Values> linear_solve(ir::Value b, const Inversion& forward,
                                        const Inversion& transposed);

bool is_linear_solve(ir::Op op);

// A function of the op's operands and its result x, whose tangent at a fixed x is db − dA·x.
absl::StatusOr<ir::Graph> residual_of_solve(ir::Op op);

}  // namespace tangram::ad

#endif  // COMPILER_AD_LINEAR_SOLVE_H_
