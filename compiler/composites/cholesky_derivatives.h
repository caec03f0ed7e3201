// The linear maps between the changes of a matrix and of its Cholesky factor `l`.

#ifndef COMPILER_COMPOSITES_CHOLESKY_DERIVATIVES_H_
#define COMPILER_COMPOSITES_CHOLESKY_DERIVATIVES_H_

#include <string_view>

#include "compiler/composites/matrices.h"

namespace tangram::ir {

// By products and triangular solves. Each is the other's adjoint.
Value cholesky_tangent(Value da, Value l);
Value cholesky_cotangent(Value dl, Value l);

// The same as callees, for real matrices. On the CPU each takes only 2n³/3 operations.
inline constexpr std::string_view kCholeskyTangent = "cholesky_tangent";
inline constexpr std::string_view kCholeskyCotangent = "cholesky_cotangent";
Value with_root(std::string_view callee, Value change, Value l);

// Without the mark of part_where_row, since legalize-calls comes after the marks are dropped.
Value lower_triangle(Value a);
// Weights that keep the lower triangle, and half the diagonal.
Value lower_half(const Type& type);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_CHOLESKY_DERIVATIVES_H_
