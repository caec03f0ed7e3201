#ifndef COMPILER_CODEGEN_POLYNOMIAL_H_
#define COMPILER_CODEGEN_POLYNOMIAL_H_

#include <absl/functional/function_ref.h>

#include <vector>

#include "compiler/codegen/code.h"

namespace tangram::codegen {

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

#endif  // COMPILER_CODEGEN_POLYNOMIAL_H_
