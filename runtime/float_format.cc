#include "runtime/float_format.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tangram {
namespace {

constexpr int kSign = 0x8000;

int infinity_in(FloatFormat format) {
  return ((1 << format.exponent_bits) - 1) << format.fraction_bits;
}

}  // namespace

uint16_t encode_half(double value, DType dtype) {
  const FloatFormat format = FloatFormat::of(dtype);
  const int sign = std::signbit(value) ? kSign : 0;
  if (std::isnan(value)) return sign | infinity_in(format) | 1 << (format.fraction_bits - 1);

  const int exponent = std::max(std::ilogb(value), 1 - format.bias());
  if (exponent > format.bias()) return sign | infinity_in(format);
  // The leading one of the significand, and any carry out of it, add to the exponent's field.
  const double significand =
      std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
  return sign |
         (((exponent + format.bias() - 1) << format.fraction_bits) + static_cast<int>(significand));
}

double decode_half(uint16_t bits, DType dtype) {
  using Limits = std::numeric_limits<double>;
  const FloatFormat format = FloatFormat::of(dtype);
  const int magnitude = bits & ~kSign;
  const int field = std::max(magnitude >> format.fraction_bits, 1);
  double value = std::ldexp(magnitude - ((field - 1) << format.fraction_bits),
                            field - format.bias() - format.fraction_bits);
  if (magnitude >= infinity_in(format)) {
    value = magnitude == infinity_in(format) ? Limits::infinity() : Limits::quiet_NaN();
  }
  return bits & kSign ? -value : value;
}

}  // namespace tangram
