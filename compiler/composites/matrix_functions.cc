#include "compiler/composites/matrix_functions.h"

#include <limits>
#include <string>

#include "compiler/composites/equilibration.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/origins.h"
#include "compiler/ir/scaling.h"

namespace tangram::ir {
namespace {

using enum OpKind;

// (f(wᵢ) − f(wⱼ)) / (wᵢ − wⱼ). Where rounding cannot tell that from the mean slope, it is the
// latter.
Value divided_differences(Value w, Value values, Value slopes, const Shape& shape) {
  const Value gap = convert(by_row(w, shape) - by_column(w, shape), values.dtype());
  const Value rise = by_row(values, shape) - by_column(values, shape);
  const Value slope = (by_row(slopes, shape) + by_column(slopes, shape)) * 0.5;
  const Value sizes = abs(values) + abs(w) * abs(slopes);
  const Value rounding =
      (by_row(sizes, shape) + by_column(sizes, shape)) * (8 * epsilon_of(w.dtype()));
  const Value is_close = equal(gap, 0) | less(abs(slope * gap - rise), rounding);
  return select(is_close, slope, rise / select(is_close, 1, gap));
}

}  // namespace

double epsilon_of(DType dtype) {
  return real_of(dtype) == DType::f32 ? std::numeric_limits<float>::epsilon()
                                      : std::numeric_limits<double>::epsilon();
}

// LAPACK's error grows with the root of a sum's length, within BLAS's blocks of some thousands of
// terms, and far more slowly over those. This is a few times the most that was measured.
Value rounding_error(Value longer_side) {
  const Value roundings = 8 + 4 * sqrt(minimum(longer_side, 4096)) + sqrt(longer_side) / 4;
  return roundings * epsilon_of(longer_side.dtype());
}

absl::StatusOr<Value> with_derivative(const Values& inputs,
                                      absl::FunctionRef<Value(const Values&)> f, Body rule) {
  TG_ASSIGN_OR_RETURN(
      const Values y,
      with_rule(CustomJvp, inputs, [&](const Values& own) { return Values{f(own)}; }, rule));
  return y[0];
}

// The derivative of t^(k − ½) at 0 is zero up to the order k, where it is infinite.
Value zero_until_order(Value a, Value orders) {
  const Value t = sum(real(a - stop_gradient(a)), {a.rank() - 2, a.rank() - 1});
  const Value power = maximum(convert(orders, t.dtype()) - 0.5, 0);
  return for_each_matrix(convert(0 * pow(t, power), a.dtype()), a.shape());
}

absl::StatusOr<Value> triangular_solve(Value a, Value b, const SolveForm& form) {
  TG_RETURN_IF_ERROR(check_square(a.type()));
  TG_RETURN_IF_ERROR(check_matrix(b.type()));
  const Extent shared = form.left ? rows_of(b) : columns_of(b);
  if (a.type() != resized(b, shared, shared))
    return error("cannot solve {} for {} from the {}", a.type(), b.type(),
                 form.left ? "left" : "right");
  if (form.transpose) a = transposed(a);
  if (form.conjugate) a = conj(a);
  const Triangle triangle{form.triangle.lower != form.transpose, form.triangle.unit};
  return form.left ? solve_left(a, triangle, b) : solve_right(b, a, triangle);
}

// dx = a⁻¹·(db − da·x), with the same factors.
absl::StatusOr<Value> solve(Value a, Value b) {
  if (is_qr_triangle(a)) return solve_left(a, {.lower = false}, b);
  const Value scales = row_scales(a);
  a = rescaled(a, by_row(scales, a.shape()));
  b = rescaled(b, by_row(scales, b.shape()));
  const Values lu = factorize(kLu, a);
  return with_derivative(
      {a, b}, [&](const Values& own) { return solve_with_lu(map(lu, stop_gradient), own[1]); },
      [&](const Values& own) {
        return Values{solve_with_lu(lu, own[4] - matmul(own[3], own[2]))};
      });
}

// The rule is Daleckii and Krein's.
absl::StatusOr<Value> hermitian_function(Value a, OfEigenvalues f, OfEigenvalues slope) {
  const Values eigen = factorize(kEigh, a);
  const auto value = [&](const Values&) {
    const Value v = stop_gradient(eigen[1]);
    return matmul(scaled_columns(v, f(stop_gradient(eigen[0]))), adjoint(v));
  };
  return with_derivative({a}, value, [&](const Values& own) {
    const Value v = eigen[1];
    const Value values = f(eigen[0]);
    const Value weights =
        convert(divided_differences(eigen[0], values, slope(eigen[0]), a.shape()), a.dtype());
    const Value change = matmul(adjoint(v), matmul(hermitian_part(own[2]), v));
    return Values{matmul(matmul(v, weights * change), adjoint(v))};
  });
}

Value without_negative_noise(Value eigenvalues) {
  const Ints last = {eigenvalues.rank() - 1};
  const Value largest = reduce(ReduceMax, stop_gradient(eigenvalues), last);
  const Value error = rounding_error(extent_value(eigenvalues.shape().back(), largest.dtype()));
  const Value noise =
      unreduce(largest * broadcast_in_dim(error, largest.shape(), {}), eigenvalues.shape(), last);
  return select(less(eigenvalues, 0) & greater(eigenvalues, -noise), 0, eigenvalues);
}

absl::StatusOr<Value> order_after_swaps(Value pivots, int64_t rows) {
  const int64_t last = pivots.rank() - 1;
  const Type type{pivots.dtype(), concat(first_of(pivots.shape(), last), Shape{rows})};
  const auto swap = [&](const Values& own) {
    const Value place = iota(type, last);
    const Value here = broadcast_in_dim(own[1], type.shape, {});
    const Value there = for_each_matrix(own[2], type.shape);
    const Value source =
        select(equal(place, here), there, select(equal(place, there), here, place));
    return Values{take_along_axis(own[0], source, last)};
  };
  const Extent steps = pivots.shape()[last];
  TG_ASSIGN_OR_RETURN(const Values order, scan({iota(type, last)},
                                               {iota({type.dtype, {steps}}, 0),
                                                transpose(pivots, with_first(last, last + 1))},
                                               steps, /*reverse=*/false, swap));
  return order[0];
}

Value validate_nonsingular(Value factor) {
  const Value pivots = diagonal_of(factor);
  const Value is_sound =
      reduce(ReduceMin, not_equal(pivots, 0) & is_finite(pivots), {pivots.rank() - 1});
  const Value all_are = logical_not(any_of(logical_not(is_sound)));
  const std::string message =
      "a triangular factor has a zero, a NaN or an infinity on its diagonal";
  if (is_sound.rank() == 0) return require(factor, all_are, message);
  const Ints batch = all_axes(is_sound.rank());
  const Value indices = flat_positions(is_sound.type().with(DType::i64), batch);
  return require(factor, all_are, message + ", first at the row-major batch index",
                 reduce(ReduceMin, select(is_sound, kMaxElements, indices), batch));
}

}  // namespace tangram::ir
