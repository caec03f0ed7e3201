// Special functions, composed from the op builders. They take floats, and are computed in f64.

#ifndef COMPILER_COMPOSITES_SPECIAL_H_
#define COMPILER_COMPOSITES_SPECIAL_H_

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// a·b + c without the rounding of the product. The sum may be off by one rounding more than a
// processor's would be.
Value fused_multiply_add(Value a, Value b, Value c);

// Σ (q + k)⁻ˢ over k = 0, 1, …. It is infinite at a pole, and NaN where it is not real.
Value hurwitz_zeta(Value s, Value q);
// For whole orders that are known only at run time. Any other gives NaN.
Value polygamma_of_orders(Value orders, Value x);
// exp(−|x|)·I(x), for the modified Bessel function of the order 0 or 1.
Value scaled_bessel_i(int64_t order, Value x);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_SPECIAL_H_
