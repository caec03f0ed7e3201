#include "compiler/ir/matrix_functions.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>
#include <string>

#include "compiler/ir/control.h"
#include "compiler/ir/indexing.h"

namespace tangram::ir {
namespace {

using enum OpKind;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// A function of `inputs` with a rule, which takes the inputs, the result and the inputs' tangents.
absl::StatusOr<Value> with_derivative(const Values& inputs,
                                      absl::FunctionRef<Value(const Values&)> f, Body rule) {
  TG_ASSIGN_OR_RETURN(
      const Values y,
      with_rule(CustomJvp, inputs, [&](const Values& own) { return Values{f(own)}; }, rule));
  return y[0];
}

Value scaled_columns(Value a, Value factors) {
  return a * by_column(convert(factors, a.dtype()), a.shape());
}
Value product_of(Value v) { return reduce(ReduceProd, v, {v.rank() - 1}); }

Value sign_of_swaps(const Values& lu) {
  const Value pivots = lu[1];
  return product_of(select(equal(pivots, iota(pivots.type(), pivots.rank() - 1)), 1,
                           full(pivots.type().with(lu[0].dtype()), -1)));
}

Value determinant_from(const Values& lu) {
  return sign_of_swaps(lu) * product_of(diagonal_of(lu[0]));
}

// Rounding seldom leaves a pivot exactly zero, and a subnormal determinant has few digits.
Value is_all_but_singular(const Values& lu, Value determinant) {
  const Value pivots = abs(diagonal_of(lu[0]));
  const Ints along = {pivots.rank() - 1};
  const Value noise = reduce(ReduceMax, pivots, along) * (64 * epsilon_of(pivots.dtype()));
  const Value has_lost_pivot = less(reduce(ReduceMin, pivots, along), noise);
  const double least_normal = pivots.dtype() == DType::f32 ? std::numeric_limits<float>::min()
                                                           : std::numeric_limits<double>::min();
  return has_lost_pivot | less(abs(determinant), least_normal);
}

// At any rank. It is NaN to differentiate, since repeated singular values would make that wrong.
Value adjugate_by_svd(Value a) {
  const Values svd = factorize(Svd, stop_gradient(a));
  const Value others =
      product_of(select(where_row(Eq, a.shape()), 1, by_column(svd[1], a.shape())));
  const Value phase = determinant_from(factorize(Lu, matmul(svd[0], svd[2])));
  const Value adjugate = matmul(scaled_columns(adjoint(svd[2]), others), adjoint(svd[0])) *
                         for_each_matrix(phase, a.shape());
  return with_tangent(adjugate, a * kNaN);
}

// Exactly zero where the projection keeps the whole space, since its rounding would be magnified.
Value complement_of(Value projection, Value is_cut) {
  const Value rest = identity(projection.type()) - projection;
  if (rows_of(projection) != is_cut.shape().back()) return rest;
  return select(for_each_matrix(reduce(ReduceMax, is_cut, {is_cut.rank() - 1}), rest.shape()), rest,
                0);
}

// The (13, 13) Padé approximant, which is exact to rounding for a 1-norm of up to kPadeNorm.
constexpr double kPadeNorm = 5.37;
absl::StatusOr<Value> pade_exponential(Value a) {
  constexpr int kDegree = 13;
  std::array<double, kDegree + 1> c = {1};
  for (int k = 1; k <= kDegree; ++k)
    c[k] = c[k - 1] * (kDegree - k + 1) / (k * (2 * kDegree - k + 1));
  const Value a2 = matmul(a, a);
  const Value a4 = matmul(a2, a2);
  const Value a6 = matmul(a4, a2);
  const auto every_other_from = [&](int first) {
    const auto three_from = [&](int k) { return c[k] * a2 + c[k + 2] * a4 + c[k + 4] * a6; };
    const Value low = c[first] * identity(a.type()) + three_from(first + 2);
    return low + matmul(a6, three_from(first + 8));
  };
  const Value even = every_other_from(0);
  const Value odd = matmul(a, every_other_from(1));
  return solve(even - odd, even + odd);
}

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
  const Values lu = factorize(Lu, a);
  return with_derivative(
      {a, b}, [&](const Values& own) { return solve_with_lu(each(lu, stop_gradient), own[1]); },
      [&](const Values& own) {
        return Values{solve_with_lu(lu, own[4] - matmul(own[3], own[2]))};
      });
}

// d det = trace(adjugate · da).
absl::StatusOr<Value> determinant(Value a) {
  const Values lu = factorize(Lu, a);
  const Ints matrix_axes = {a.rank() - 2, a.rank() - 1};
  const auto rule = [&](const Values& own) -> absl::StatusOr<Values> {
    const Value usual = solve_with_lu(lu, identity(a.type())) * for_each_matrix(own[1], a.shape());
    const Value is_singular = is_all_but_singular(lu, own[1]) |
                              logical_not(reduce(ReduceMin, is_finite(usual), matrix_axes));
    TG_ASSIGN_OR_RETURN(const Values adjugate,
                        switch_on(any_of(is_singular), 2, [&](int64_t any_is) {
                          return Values{any_is ? select(for_each_matrix(is_singular, a.shape()),
                                                        adjugate_by_svd(own[0]), usual)
                                               : usual};
                        }));
    return Values{sum(transposed(adjugate[0]) * own[2], matrix_axes)};
  };
  return with_derivative(
      {a}, [&](const Values&) { return determinant_from(each(lu, stop_gradient)); }, rule);
}

Values signed_log_determinant(Value a) {
  const Values lu = factorize(Lu, a);
  const Value pivots = diagonal_of(lu[0]);
  return {sign_of_swaps(lu) * product_of(sign(pivots)), sum(log(abs(pivots)), {pivots.rank() - 1})};
}

// The rule is Golub and Pereyra's, for a rank that does not change.
absl::StatusOr<Value> pseudo_inverse(Value a, std::optional<double> cutoff) {
  const Values svd = factorize(Svd, stop_gradient(a));
  const Value s = svd[1];
  const Value longer =
      maximum(extent_value(rows_of(a), s.dtype()), extent_value(columns_of(a), s.dtype()));
  const Value ratio = cutoff ? full_like(s, *cutoff)
                             : broadcast_in_dim(longer * epsilon_of(s.dtype()), s.shape(), {});
  const Value largest = unreduce(reduce(ReduceMax, s, {s.rank() - 1}), s.shape(), {s.rank() - 1});
  const Value is_cut = apply(Le, {s, ratio * largest});
  const auto value = [&](const Values&) {
    return matmul(scaled_columns(adjoint(svd[2]), select(is_cut, 0, 1 / s)), adjoint(svd[0]));
  };
  return with_derivative({a}, value, [&](const Values& own) {
    const Value x = own[0];
    const Value p = own[1];
    // x·p and p·x are projections, which the singular vectors give far more accurately.
    const Value u = scaled_columns(svd[0], logical_not(is_cut));
    const Value v = scaled_columns(adjoint(svd[2]), logical_not(is_cut));
    const Value left = matmul(matmul(p, adjoint(p)), adjoint(own[2]));
    const Value right = matmul(adjoint(own[2]), matmul(adjoint(p), p));
    const Value onto_range = with_tangent(matmul(u, adjoint(u)), matmul(x, p));
    const Value onto_rows = with_tangent(matmul(v, adjoint(v)), matmul(p, x));
    const Value off_range = matmul(left, complement_of(onto_range, is_cut));
    const Value off_rows = matmul(complement_of(onto_rows, is_cut), right);
    return Values{off_range + off_rows - matmul(matmul(p, own[2]), p)};
  });
}

// By scaling and squaring, each matrix as often as its own norm needs.
absl::StatusOr<Value> matrix_exponential(Value a) {
  constexpr int64_t kMostSquarings = 32;
  const Value norm = reduce(ReduceMax, sum(abs(stop_gradient(a)), {a.rank() - 2}), {a.rank() - 2});
  const Value squarings = apply(Ceil, {log(maximum(norm / kPadeNorm, 1)) / std::numbers::ln2});
  const Value scale =
      select(greater(squarings, kMostSquarings), kNaN, 1 / apply(Round, {pow(2, squarings)}));
  TG_ASSIGN_OR_RETURN(const Value root,
                      pade_exponential(a * for_each_matrix(convert(scale, a.dtype()), a.shape())));
  const auto step = [&](const Values& own) -> absl::StatusOr<Values> {
    const Value is_due = greater(own[1], 0);
    TG_ASSIGN_OR_RETURN(
        const Values next, switch_on(any_of(is_due), 2, [&](int64_t any_is) {
          const Value chosen = for_each_matrix(is_due, a.shape());
          const Value factor = select(chosen, own[0], 0);
          return Values{any_is ? select(chosen, matmul(factor, factor), own[0]) : own[0]};
        }));
    return Values{next[0], own[1] - 1};
  };
  TG_ASSIGN_OR_RETURN(const Values results,
                      scan({root, squarings}, {}, kMostSquarings, /*reverse=*/false, step));
  return results[0];
}

// The rule is Daleckii and Krein's.
absl::StatusOr<Value> hermitian_function(Value a, OfEigenvalues f, OfEigenvalues slope) {
  const Values eigen = factorize(Eigh, a);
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
