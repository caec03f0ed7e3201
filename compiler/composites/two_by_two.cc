#include "compiler/composites/two_by_two.h"

#include <cmath>
#include <limits>

#include "compiler/composites/element_matrix.h"
#include "compiler/composites/matrix_functions.h"
#include "runtime/float_format.h"

namespace tangram::ir {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Value size_of_products(const ElementMatrix& x) {
  return abs(x(0, 0) * x(1, 1)) + abs(x(0, 1) * x(1, 0));
}

// Each product has two uses, so that neither is fused into the difference, and equal ones cancel.
Value plain_determinant(const ElementMatrix& x) {
  return select(is_finite(size_of_products(x)), x(0, 0) * x(1, 1) - x(0, 1) * x(1, 0), kNan);
}

// With its elements so much smaller, no product overflows.
double shrinking_factor(DType dtype) {
  return std::ldexp(1, FloatFormat::of(dtype).bias() / 2 + 3);
}

Value determinant_value(Value a) {
  const ElementMatrix given = ElementMatrix::of(a);
  const auto unless_in_range = [&](double factor) {
    return select(is_finite(size_of_products(given)), 1, full_like(given(0, 0), factor));
  };
  const Value down = unless_in_range(1 / shrinking_factor(a.dtype()));
  const Value up = unless_in_range(shrinking_factor(a.dtype()));
  return plain_determinant(given.mapped([&](Value x) { return x * down; })) * up * up;
}

// An element that overflows as it is scaled up belongs to an inverse that overflows too.
Value inverse_value(Value a) {
  const FloatFormat format = FloatFormat::of(a.dtype());
  const double least_exact = std::ldexp(1, 2 - format.bias() + format.fraction_bits);
  const double growing_factor = std::ldexp(1, (format.bias() + 3 * format.fraction_bits) / 2 + 2);
  const ElementMatrix given = ElementMatrix::of(a);
  const Value size = size_of_products(given);
  const Value scale =
      select(less(size, least_exact), growing_factor,
             select(is_finite(size), 1, full_like(size, 1 / shrinking_factor(a.dtype()))));
  const ElementMatrix x = given.mapped([&](Value element) { return element * scale; });
  const Value determinant = plain_determinant(x);
  return ElementMatrix(2, {x(1, 1), -x(0, 1), -x(1, 0), x(0, 0)})
      .mapped([&](Value cofactor) { return cofactor / determinant * scale; })
      .tensor();
}

}  // namespace

bool is_two_by_two(Value a) {
  return rows_of(a) == 2 && is_float(a.dtype()) && a.type().is_static() && !is_empty(a.shape());
}

absl::StatusOr<Value> two_by_two_determinant(Value a) {
  return with_derivative(
      {a}, [](const Values& own) { return determinant_value(own[0]); },
      [](const Values& own) {
        const ElementMatrix x = ElementMatrix::of(own[0]);
        const ElementMatrix d = ElementMatrix::of(own[2]);
        // A failure is NaN in the derivative too.
        const Value one = select(is_nan(own[1]), kNan, full_like(own[1], 1));
        return Values{
            (x(1, 1) * d(0, 0) + x(0, 0) * d(1, 1) - x(1, 0) * d(0, 1) - x(0, 1) * d(1, 0)) * one};
      });
}

absl::StatusOr<Value> two_by_two_inverse(Value a) {
  return with_derivative(
      {a}, [](const Values& own) { return inverse_value(own[0]); },
      [](const Values& own) { return Values{-matmul(own[1], matmul(own[2], own[1]))}; });
}

}  // namespace tangram::ir
