// Inline code for f32 and f64, scalar or vector, within 3 ULP of the true value, and with C's
// results for zeros, infinities, NaN and subnormal numbers.

#ifndef COMPILER_CODEGEN_MATH_TRANSCENDENTAL_H_
#define COMPILER_CODEGEN_MATH_TRANSCENDENTAL_H_

#include "compiler/codegen/code.h"

namespace tangram::codegen {

Reg exp(Reg x);
// For an `x` whose square is finite.
Reg exp_of_minus_square(Reg x);
Reg expm1(Reg x);
Reg log(Reg x);
Reg log1p(Reg x);
Reg pow(Reg x, Reg y);
Reg sin(Reg x);
Reg cos(Reg x);
Reg tan(Reg x);
Reg tanh(Reg x);
Reg erf(Reg x);

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_MATH_TRANSCENDENTAL_H_
