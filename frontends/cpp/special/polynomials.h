#ifndef FRONTENDS_CPP_SPECIAL_POLYNOMIALS_H_
#define FRONTENDS_CPP_SPECIAL_POLYNOMIALS_H_

#include <absl/functional/function_ref.h>

#include <vector>

#include "tangram/ops.h"

namespace tangram::special {

using Wide = long double;

// Of 1, x, x², …. There are at least two.
using Coefficients = std::vector<double>;

Tensor polynomial(const Coefficients& coefficients, const Tensor& x);
// (p(x) − p(y)) / (x − y), which does not cancel as x nears y.
Tensor divided_difference(const Coefficients& coefficients, const Tensor& x, const Tensor& y);

// Interpolates a function on [0, 1] at Chebyshev points, so the source states the function and
// holds no table.
class ChebyshevFit {
 public:
  ChebyshevFit(absl::FunctionRef<Wide(Wide)> f, int degree);

  Tensor operator()(const Tensor& x) const;

 private:
  std::vector<double> weights_;  // Of T₀, T₁, …
};

}  // namespace tangram::special

#endif  // FRONTENDS_CPP_SPECIAL_POLYNOMIALS_H_
