#ifndef COMPILER_CODEGEN_MATH_POLYNOMIAL_H_
#define COMPILER_CODEGEN_MATH_POLYNOMIAL_H_

#include <absl/functional/function_ref.h>

#include <vector>

#include "compiler/codegen/code.h"

namespace tangram::codegen {

using Wide = long double;

// Σ first · ratio(1) ⋯ ratio(k): power series, which do not cancel near 0 as closed forms do.
template <typename Ratio>
Wide series(Wide first, Ratio ratio) {
  Wide sum = 0;
  for (int k = 1; k < 40; first *= ratio(static_cast<Wide>(k++))) sum += first;
  return sum;
}

class Polynomial {
 public:
  // Interpolates `f` at the Chebyshev points of [low, high], which is within a small factor of the
  // best fit. It takes microseconds, so the source states each function and holds no tables.
  static Polynomial fit(absl::FunctionRef<long double(long double)> f, long double low,
                        long double high, int degree);

  Reg operator()(Reg x) const;

 private:
  std::vector<double> coefficients_;  // Of 1, x, x², …
};

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_MATH_POLYNOMIAL_H_
