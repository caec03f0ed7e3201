#include "frontends/cpp/special/polynomials.h"

#include <cmath>
#include <numbers>
#include <utility>

namespace tangram::special {

Tensor polynomial(const Coefficients& coefficients, const Tensor& x) {
  Tensor total = coefficients.back() * x;
  for (size_t k = coefficients.size() - 2; k > 0; --k) total = (total + coefficients[k]) * x;
  return total + coefficients[0];
}

Tensor divided_difference(const Coefficients& coefficients, const Tensor& x, const Tensor& y) {
  Tensor at_x = zeros_like(x) + coefficients.back();
  Tensor difference = at_x;
  for (size_t k = coefficients.size() - 2; k > 0; --k) {
    at_x = at_x * x + coefficients[k];
    difference = difference * y + at_x;
  }
  return difference;
}

ChebyshevFit::ChebyshevFit(absl::FunctionRef<Wide(Wide)> f, int degree) {
  const int count = degree + 1;
  std::vector<Wide> sums(count);
  for (int j = 0; j < count; ++j) {
    const Wide t = std::cos(std::numbers::pi_v<Wide> * (j + 0.5L) / count);
    const Wide value = f((1 + t) / 2);
    Wide before = t;
    Wide chebyshev = 1;
    for (Wide& sum : sums) {
      sum += value * chebyshev;
      before = std::exchange(chebyshev, 2 * t * chebyshev - before);
    }
  }
  for (const Wide sum : sums) weights_.push_back(static_cast<double>(2 * sum / count));
  weights_[0] /= 2;
}

// By Clenshaw's recurrence.
Tensor ChebyshevFit::operator()(const Tensor& x) const {
  const Tensor twice = 4 * x - 2;
  Tensor later = zeros_like(x);
  Tensor next = later + weights_.back();
  for (size_t k = weights_.size() - 2; k > 0; --k)
    later = std::exchange(next, twice * next + (weights_[k] - later));
  return weights_[0] + (0.5 * twice * next - later);
}

}  // namespace tangram::special
