#include "compiler/composites/matrices.h"

#include <utility>

#include "compiler/composites/indexing.h"
#include "compiler/composites/marks.h"

namespace tangram::ir {

using enum OpKind;

Type resized(Value a, const Extent& rows, const Extent& columns) {
  return {a.dtype(), concat(first_of(a.shape(), a.rank() - 2), Shape{rows, columns})};
}

absl::Status check_square_size(Value a, const Extent& size) {
  const Type square = resized(a, size, size);
  if (const absl::Status status = validate(square); !status.ok())
    return error("cannot make square factors: {}", status.message());
  return check_matrix(square);
}

Value matmul(Value a, Value b) {
  const Ints batch = all_axes(a.rank() - 2);
  return dot_general(a, b, {batch, batch, {a.rank() - 1}, {b.rank() - 2}});
}

Value transposed(Value a) {
  return transpose(a, concat(all_axes(a.rank() - 2), Ints{a.rank() - 1, a.rank() - 2}));
}

Value where_row(OpKind comparison, const Shape& shape) {
  const Type type{DType::i32, shape};
  return apply(comparison, {iota(type, type.rank() - 2), iota(type, type.rank() - 1)});
}

Value part_where_row(OpKind comparison, Value a) {
  return choose(where_row(comparison, a.shape()), a, zeros_like(a));
}

Value diagonal_of(Value a) {
  const int64_t last = a.rank() - 2;
  return diagonal(a, concat(all_axes(last + 1), Ints{last}), first_of(a.shape(), last + 1));
}

Value by_row(Value v, const Shape& shape) { return unreduce(v, shape, {v.rank()}); }
Value by_column(Value v, const Shape& shape) { return unreduce(v, shape, {v.rank() - 1}); }

Value times_each(Value a, Value scalars) {
  return a * for_each_matrix(convert(scalars, a.dtype()), a.shape());
}

Value scaled_columns(Value a, Value factors) {
  return a * by_column(convert(factors, a.dtype()), a.shape());
}

Value largest_size(Value a) {
  return maximum(reduce(ReduceMax, abs(stop_gradient(a)), {a.rank() - 2, a.rank() - 1}), 0);
}

Value rows_in_order(Value a, Value order) {
  return take_along_axis(a, by_row(order, a.shape()), a.rank() - 2);
}

Value with_size(Value a, const Extent& rows, const Extent& columns) {
  return pad_to(pad_to(a, a.rank() - 2, rows), a.rank() - 1, columns);
}

Values factorize(std::string_view callee, Value a, double eps) {
  OpSpec spec = call_spec(callee);
  if (callee == kSvd || callee == kEigh) spec.attributes.emplace_back(attr::eps, eps);
  return Builder::current().create_call(spec, {a}).value();
}

Triangle triangle_of(const OpSpec& call) {
  return {call.get(attr::lower) != 0, call.get(attr::unit) != 0};
}

Value solve_left(Value a, Triangle triangle, Value b) {
  const OpSpec spec =
      call_spec(kTriangularSolve, {{attr::lower, triangle.lower}, {attr::unit, triangle.unit}});
  return Builder::current().create_call(spec, {b, a}).value()[0];
}

Value solve_right(Value b, Value a, Triangle triangle) {
  const Value flipped = transposed(a);
  return transposed(solve_left(flipped, {!triangle.lower, triangle.unit}, transposed(b)));
}

Value solve_with_lu(const Values& lu, Value b) {
  return solve_left(lu[0], {.lower = false},
                    solve_left(lu[0], {.unit = true}, rows_in_order(b, lu[2])));
}

}  // namespace tangram::ir
