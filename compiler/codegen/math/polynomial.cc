#include "compiler/codegen/math/polynomial.h"

#include <cmath>
#include <numbers>

namespace tangram::codegen {

Polynomial Polynomial::fit(absl::FunctionRef<long double(long double)> f, long double low,
                           long double high, int degree) {
  const int count = degree + 1;
  std::vector<long double> points(count);
  std::vector<long double> terms(count);
  for (int i = 0; i < count; ++i) {
    const long double angle = std::numbers::pi_v<long double> * (i + 0.5L) / count;
    points[i] = (high + low) / 2 - (high - low) / 2 * std::cos(angle);
    terms[i] = f(points[i]);
  }
  // Newton's divided differences, and then his form multiplied out.
  for (int order = 1; order < count; ++order) {
    for (int i = degree; i >= order; --i) {
      terms[i] = (terms[i] - terms[i - 1]) / (points[i] - points[i - order]);
    }
  }
  for (int factor = degree - 1; factor >= 0; --factor) {
    for (int i = factor; i < degree; ++i) terms[i] -= points[factor] * terms[i + 1];
  }
  Polynomial polynomial;
  polynomial.coefficients_.assign(terms.begin(), terms.end());
  return polynomial;
}

Reg Polynomial::operator()(Reg x) const {
  const int64_t count = std::ssize(coefficients_);
  const auto horner = [&](Reg power, int64_t first, int64_t stride) {
    int64_t i = first + (count - 1 - first) / stride * stride;
    Reg sum = number_like(x, coefficients_[i]);
    while ((i -= stride) >= 0) sum = fma(sum, power, coefficients_[i]);
    return sum;
  };
  if (count <= 6) return horner(x, 0, 1);
  // Even and odd terms apart: two chains of half the latency.
  const Reg square = x * x;
  const Reg odd = horner(square, 1, 2);
  return fma(odd, x, horner(square, 0, 2));
}

}  // namespace tangram::codegen
