// What is built on the factorizations. Several have a rule of their own, which holds where that of
// their factors would not.

#ifndef COMPILER_COMPOSITES_MATRIX_FUNCTIONS_H_
#define COMPILER_COMPOSITES_MATRIX_FUNCTIONS_H_

#include <absl/functional/function_ref.h>
#include <optional>
#include "compiler/composites/matrices.h"
#include "compiler/ir/control.h"

namespace tangram::ir {

// The spacing of the numbers just above 1.
double epsilon_of(DType dtype);
// What a factorization's rounding leaves of a zero, relative to the matrix. It takes the greater of
// the numbers of rows and columns, as a float of the matrix's precision.
Value rounding_error(Value longer_side);

// A function of `inputs` with a rule, which takes the inputs, the result and the inputs' tangents.
absl::StatusOr<Value> with_derivative(const Values& inputs,
                                      absl::FunctionRef<Value(const Values&)> f, Body rule);
// Zeros, like `a`, whose derivatives in it are NaN from an order on, where a formula stops holding.
// There is one order for each matrix, and 0 means none.
Value zero_until_order(Value a, Value orders);

struct SolveForm {
  Triangle triangle;
  bool left = true;
  bool transpose = false;
  bool conjugate = false;
};
// op(a)⁻¹·b, or b·op(a)⁻¹. It checks its operands.
absl::StatusOr<Value> triangular_solve(Value a, Value b, const SolveForm& form);

// Where each of so many rows comes from, after row i has changed places with row pivots[i], in
// turn.
absl::StatusOr<Value> order_after_swaps(Value pivots, int64_t rows);

absl::StatusOr<Value> solve(Value a, Value b);
absl::StatusOr<Value> determinant(Value a);
// The determinant's sign or phase, and the logarithm of its size.
Values signed_log_determinant(Value a);
// Singular values of up to `cutoff` times the largest count as zero.
absl::StatusOr<Value> pseudo_inverse(Value a, std::optional<double> cutoff);
absl::StatusOr<Value> least_squares(Value a, Value b, std::optional<double> cutoff);
absl::StatusOr<Value> matrix_exponential(Value a);

// V·f(Λ)·Vᴴ for the Hermitian part of `a`. `f` and `slope`, its derivative, are elementwise; they
// give complex numbers only if `a` has those.
using OfEigenvalues = absl::FunctionRef<Value(Value)>;
absl::StatusOr<Value> hermitian_function(Value a, OfEigenvalues f, OfEigenvalues slope);
// With zeros for those that only rounding has made negative.
Value without_negative_noise(Value eigenvalues);

// `factor`. A call that needs it fails if its diagonal has a zero, a NaN or an infinity.
Value validate_nonsingular(Value factor);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_MATRIX_FUNCTIONS_H_
