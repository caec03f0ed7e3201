// What the rules of the factorizations share.

#ifndef COMPILER_AD_RULES_MATRIX_ALGEBRA_H_
#define COMPILER_AD_RULES_MATRIX_ALGEBRA_H_

#include <utility>

#include "compiler/ad/tangent.h"
#include "compiler/composites/matrices.h"

namespace tangram::ad {

// ---- Matrix algebra on tangents

Tangent matmul(ir::Value a, const Tangent& b);
Tangent matmul(const Tangent& a, ir::Value b);
Tangent solve_left(ir::Value a, ir::Triangle triangle, const Tangent& b);
Tangent solve_right(const Tangent& b, ir::Value a, ir::Triangle triangle);
Tangent mapped(const Tangent& a, absl::FunctionRef<ir::Value(ir::Value)> build);
Tangent adjoint(const Tangent& a);
Tangent part_where_row(ir::OpKind comparison, const Tangent& a);
Tangent real_diagonal(const Tangent& a);
// NaN where there is no derivative. In reverse mode an element that nothing uses has a cotangent of
// zero, which has to stay so, at the next order too.
Tangent undefined_where(ir::Value is_undefined, const Tangent& d);

// ---- Sizes. No rule is chosen by whether a matrix is tall or wide, unless its type says so.

bool has_block_sizes(ir::Op op);
// The numbers of rows and of columns that a factorization works on, as an i64 for each matrix.
std::pair<ir::Value, ir::Value> sizes_in(ir::Op op);
// The part of a diagonal that lies past the factors'.
ir::Value past_the_factors(ir::Op op, const ir::Shape& shape);
// What rounding leaves of a zero beside the last axis of `sizes`.
ir::Value noise_beside(ir::Value sizes, ir::Op op);

}  // namespace tangram::ad

#endif  // COMPILER_AD_RULES_MATRIX_ALGEBRA_H_
