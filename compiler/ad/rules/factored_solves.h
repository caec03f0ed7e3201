// A solve with both factors of an LU, Cholesky or QR factorization is a solve with the matrix
// itself. Its rule costs n² for each right-hand side, where the factors' tangents cost n³.

#ifndef COMPILER_AD_RULES_FACTORED_SOLVES_H_
#define COMPILER_AD_RULES_FACTORED_SOLVES_H_

#include <absl/functional/function_ref.h>

#include <optional>

#include "compiler/ad/tangent.h"

namespace tangram::ad {

// What the values of the function that is being linearized have become.
struct Linearizing {
  absl::FunctionRef<ir::Value(ir::Value)> primal_of;
  absl::FunctionRef<Tangent(ir::Value)> tangent_of;
};

// The tangent of `op`, if it is the triangular solve that ends such a solve.
std::optional<Tangent> linearize_factored_solve(ir::Op op, const Linearizing& values);

}  // namespace tangram::ad

#endif  // COMPILER_AD_RULES_FACTORED_SOLVES_H_
