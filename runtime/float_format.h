#ifndef RUNTIME_FLOAT_FORMAT_H_
#define RUNTIME_FLOAT_FORMAT_H_

#include <cstdint>

#include "tangram/dtype.h"

namespace tangram {

// The widths of a floating-point type's fields.
struct FloatFormat {
  int exponent_bits;
  int fraction_bits;

  static constexpr FloatFormat of(DType dtype) {
    if (is_half(dtype)) return dtype == DType::f16 ? FloatFormat{5, 10} : FloatFormat{8, 7};
    return real_of(dtype) == DType::f32 ? FloatFormat{8, 23} : FloatFormat{11, 52};
  }

  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
};

// The type in which sums of `dtype` are taken.
constexpr DType accumulator_of(DType dtype) { return is_half(dtype) ? DType::f32 : dtype; }

// To and from the bits of an f16 or a bf16. Ties round to even.
uint16_t encode_half(double value, DType dtype);
double decode_half(uint16_t bits, DType dtype);

}  // namespace tangram

#endif  // RUNTIME_FLOAT_FORMAT_H_
