#include "compiler/ir/scaling.h"

#include <cmath>

#include "runtime/float_format.h"

namespace tangram::ir {
namespace {

double least_normal(DType dtype) { return std::ldexp(1.0, 1 - FloatFormat::of(dtype).bias()); }

// That of `size`, such that its negation is a normal number's too. For 0 it is 0.
Value exponent_of(Value size) {
  const FloatFormat format = FloatFormat::of(size.dtype());
  const Value field = bitcast(size, signed_of(size_of(size.dtype()))) >> format.fraction_bits;
  const Value exponent = minimum(field - format.bias(), format.bias() - 1);
  return select(greater(size, 0), exponent, 0);
}

// For the exponent of a normal number. One less gives 0.
Value power_of_two(Value exponent, DType dtype) {
  const FloatFormat format = FloatFormat::of(dtype);
  const Value field = convert(exponent, signed_of(size_of(dtype))) + format.bias();
  return bitcast(field << format.fraction_bits, dtype);
}

}  // namespace

Value largest_part(Value x) {
  x = stop_gradient(x);
  const Value real_size = abs(real(x));
  return is_complex(x.dtype()) ? maximum(real_size, abs(imag(x))) : real_size;
}

Value is_normal(Value x) {
  const Value size = largest_part(x);
  const Value is_small = less(size, least_normal(size.dtype()));
  return is_finite(size) & logical_not(is_small);
}

// It negates the exponent where that lies, since AVX2 has no signed shift or minimum of i64.
Value unit_scale(Value size) {
  const FloatFormat format = FloatFormat::of(size.dtype());
  const double most = std::ldexp(1.0, format.bias() - 1);
  const Value bits = bitcast(select(greater(size, 0), select(less(size, most), size, most), 1),
                             signed_of(size_of(size.dtype())));
  const auto field = [&](int value) { return std::ldexp(value, format.fraction_bits); };
  return bitcast(field(2 * format.bias()) - (bits & field(2 * format.bias() + 1)), size.dtype());
}

Value rescaled(Value x, Value scale) {
  const Value real_part = real(x) * scale;
  return is_complex(x.dtype()) ? complex(real_part, imag(x) * scale) : real_part;
}

ScaledPoint::ScaledPoint(Value first, Value second) {
  const Value first_size = largest_part(first);
  scale = unit_scale(maximum(first_size, largest_part(second)));
  a = first * scale;
  b = second * scale;
  const Value first_square = a * a;
  square = first_square + b * b;
}

std::array<Value, 2> ScaledPoint::direction() const {
  const Value length = sqrt(select(equal(square, 0), 1, square));
  return {a / length, b / length};
}

Scaled Scaled::of(Value x) {
  const Value size = largest_part(x);
  const DType dtype = size.dtype();
  const int digits = FloatFormat::of(dtype).fraction_bits;
  const Value is_small = less(size, least_normal(dtype));
  const Value is_subnormal = is_small & greater(size, 0);
  const Value lift = select(is_subnormal, std::ldexp(1.0, digits), full_like(size, 1));
  const Value exponent = exponent_of(size * lift);
  const Value lifted = rescaled(x, lift);
  return {rescaled(lifted, power_of_two(-exponent, dtype)),
          convert(select(is_subnormal, exponent - digits, exponent), DType::i64)};
}

Scaled Scaled::normalized() const {
  const Value size = largest_part(mantissa);
  const Value excess = convert(exponent_of(size), DType::i64);
  return {rescaled(mantissa, unit_scale(size)), exponent + excess};
}

std::array<Value, 2> Scaled::factors() const {
  const DType dtype = real_of(mantissa.dtype());
  const int bias = FloatFormat::of(dtype).bias();
  // A power that is 0 must not meet an infinite mantissa, and none is infinite, to meet a 0.
  const Value limited = minimum(maximum(exponent, -2 * bias), 2 * bias);
  const Value total = select(is_finite(mantissa), limited, 0);
  const Value half = total >> 1;
  return {rescaled(mantissa, power_of_two(half, dtype)), power_of_two(total - half, dtype)};
}

Value Scaled::value() const {
  const auto [first, second] = factors();
  return rescaled(first, second);
}

Scaled operator*(const Scaled& a, const Scaled& b) {
  return {a.mantissa * b.mantissa, a.exponent + b.exponent};
}

Scaled padded_with_ones(const Scaled& x, int64_t axis, int64_t size) {
  return x.moved([&](Value part, double fill) {
    return pad_axis(part, Array::scalar(part.dtype(), fill), axis, 0,
                    size - part.shape()[axis].size());
  });
}

}  // namespace tangram::ir
