// Words for the matrices in a tensor's last two axes. The operands have been checked (see
// matrix_rules.h), and have one batch.

#ifndef COMPILER_COMPOSITES_MATRICES_H_
#define COMPILER_COMPOSITES_MATRICES_H_

#include "compiler/ir/callee.h"
#include "compiler/ir/matrix_types.h"
#include "compiler/ir/op_builders.h"

namespace tangram::ir {

inline Extent rows_of(Value a) { return a.shape()[a.rank() - 2]; }
inline Extent columns_of(Value a) { return a.shape().back(); }
inline DType widest_of(DType dtype) { return is_complex(dtype) ? DType::c128 : DType::f64; }
// The type of `a`, with matrices of another size.
Type resized(Value a, const Extent& rows, const Extent& columns);
// Refuses a `size` for which square matrices, in the batch of `a`, would be too large.
absl::Status check_square_size(Value a, const Extent& size);

Value matmul(Value a, Value b);
Value transposed(Value a);
inline Value adjoint(Value a) { return conj(transposed(a)); }
inline Value hermitian_part(Value a) { return a * 0.5 + adjoint(a) * 0.5; }

// Bool matrices: where `row comparison column` holds, for a comparison such as Ge.
Value where_row(OpKind comparison, const Shape& shape);
inline Value identity(const Type& type) {
  return convert(where_row(OpKind::Eq, type.shape), type.dtype);
}
// `a` where that holds, and zero elsewhere, even if `a` has NaN there.
Value part_where_row(OpKind comparison, Value a);
Value diagonal_of(Value a);
// Matrices of `shape`, whose element (i, j) is v[i], or v[j].
Value by_row(Value v, const Shape& shape);
Value by_column(Value v, const Shape& shape);
// Each of `scalars`, repeated along the further axes of `shape`.
inline Value for_each_matrix(Value scalars, const Shape& shape) {
  return broadcast_in_dim(scalars, shape, all_axes(scalars.rank()));
}
// Each matrix times its own scalar, and each column times its own factor. Those may be real.
Value times_each(Value a, Value scalars);
Value scaled_columns(Value a, Value factors);
// That of each matrix's elements, without a derivative.
Value largest_size(Value a);
// Row i of the result is row order[i] of `a`.
Value rows_in_order(Value a, Value order);
// The first rows and columns of `a`, or it with zeros after them.
Value with_size(Value a, const Extent& rows, const Extent& columns);

// The results of a callee such as kLu. `eps` is for kSvd and kEigh.
Values factorize(std::string_view callee, Value a, double eps = 0);

struct Triangle {
  bool lower = true;
  bool unit = false;  // The diagonal counts as ones.
};
// That which a call of a triangular solve reads.
Triangle triangle_of(const OpSpec& call);
// a⁻¹·b and b·a⁻¹, for that triangle of `a`.
Value solve_left(Value a, Triangle triangle, Value b);
Value solve_right(Value b, Value a, Triangle triangle);
// a⁻¹·b, from the results of Lu on `a`.
Value solve_with_lu(const Values& lu, Value b);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_MATRICES_H_
