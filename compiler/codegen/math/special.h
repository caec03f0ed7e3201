// The functions that are built on those of transcendental.h. docs/numerics.md has their accuracy.

#ifndef COMPILER_CODEGEN_MATH_SPECIAL_H_
#define COMPILER_CODEGEN_MATH_SPECIAL_H_

#include "compiler/codegen/code.h"

namespace tangram::codegen {

Reg hypot(Reg a, Reg b);
Reg cbrt(Reg x);
Reg atan2(Reg y, Reg x);
Reg asin(Reg x);
Reg acos(Reg x);
Reg sinh(Reg x);
Reg cosh(Reg x);
Reg asinh(Reg x);
Reg acosh(Reg x);
Reg atanh(Reg x);

Reg erfc(Reg x);
Reg erf_inv(Reg x);
Reg lgamma(Reg x);
Reg polygamma(int64_t order, Reg x);

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_MATH_SPECIAL_H_
