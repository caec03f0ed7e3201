// Scaling by powers of two, which rounds nothing, to keep intermediate values in range. All of it
// is for f32, f64 and complex numbers. A scale has no derivative.

#ifndef COMPILER_IR_SCALING_H_
#define COMPILER_IR_SCALING_H_

#include <array>

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// The larger magnitude of the two parts. It has no derivative.
Value largest_part(Value x);
// Neither zero, subnormal, infinite nor NaN.
Value is_normal(Value x);

// A power of two that takes `size` into [1, 4), or a subnormal one to where its square is normal.
// For 0 it is 1.
Value unit_scale(Value size);
// Multiplies each part by a real number.
Value rescaled(Value x, Value scale);

// The point (a, b) times `scale`, such that `square`, its squared length, is in range.
struct ScaledPoint {
  ScaledPoint(Value first, Value second);
  // Of the length 1, or zero.
  std::array<Value, 2> direction() const;

  Value scale, a, b, square;
};

// mantissa · 2^exponent, with an exponent of i64.
struct Scaled {
  // With the mantissa's larger part in [1, 4), unless it is zero or not finite.
  static Scaled of(Value x);
  Scaled normalized() const;

  // Two factors on one side of 1: a product with either lies between its other factor and the
  // product with both. The second is real.
  std::array<Value, 2> factors() const;
  Value value() const;

  // `move` rearranges elements. It gets the number to fill a gap with.
  template <typename Move>
  Scaled moved(Move move) const {
    return {move(mantissa, 1), move(exponent, 0)};
  }

  Value mantissa;
  Value exponent;
};

// Not normalized.
Scaled operator*(const Scaled& a, const Scaled& b);

// With ones after it, up to `size` along a static axis.
Scaled padded_with_ones(const Scaled& x, int64_t axis, int64_t size);

}  // namespace tangram::ir

#endif  // COMPILER_IR_SCALING_H_
