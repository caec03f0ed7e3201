// Special functions, composed from the op builders. They take floats, and are computed in f64.

#ifndef COMPILER_COMPOSITES_SPECIAL_H_
#define COMPILER_COMPOSITES_SPECIAL_H_

#include <array>

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// B₂, B₄, …
inline constexpr std::array kBernoulli = {1. / 6,       -1. / 30,      1. / 42, -1. / 30,
                                          5. / 66,      -691. / 2730,  7. / 6,  -3617. / 510,
                                          43867. / 798, -174611. / 330};

// a·b + c without the rounding of the product. The sum may be off by one rounding more than a
// processor's would be.
Value fused_multiply_add(Value a, Value b, Value c);

// Σ (q + k)⁻ˢ over k = 0, 1, …. It is infinite at a pole, and NaN where it is not real.
Value hurwitz_zeta(Value s, Value q);
// The same in f64 for q > 0, continued from s > 1 down to about s = −1.
Value zeta_of_positive(Value s, Value q);
// For whole orders that are known only at run time. Any other gives NaN.
Value polygamma_of_orders(Value orders, Value x);
// The modified Bessel function I(x) of the order 0 or 1, and exp(−|x|)·I(x).
Value bessel_i(int64_t order, Value x);
Value scaled_bessel_i(int64_t order, Value x);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_SPECIAL_H_
