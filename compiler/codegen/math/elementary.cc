// The algebraic, inverse trigonometric and hyperbolic functions of special.h.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/codegen/math/polynomial.h"
#include "compiler/codegen/math/special.h"
#include "compiler/codegen/math/transcendental.h"
#include "runtime/float_format.h"

namespace tangram::codegen {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// From here on, 1 is lost beside x², and exp(-x) beside exp(x).
constexpr double kDwarfsOne = 1e9;
constexpr double kDwarfsReciprocal = 22;

// (atan(t) - t) / t³, in t², up to t = 1/2.
const Polynomial& atan_tail(DType dtype) {
  const auto fit = [](int degree) {
    const auto tail = [](Wide z) {
      return series(-1 / 3.0L, [=](Wide k) { return -z * (2 * k + 1) / (2 * k + 3); });
    };
    return new Polynomial(Polynomial::fit(tail, 0, 0.25L, degree));
  };
  static const Polynomial* const f32 = fit(5);
  static const Polynomial* const f64 = fit(12);
  return dtype == DType::f32 ? *f32 : *f64;
}

// A power of two that brings `x` far enough from both ends of the range to be squared.
Reg taming_scale(Reg x) {
  const int bias = FloatFormat::of(x.dtype()).bias();
  const double far = std::ldexp(1.0, bias / 3);
  const double scale = std::ldexp(1.0, 3 * bias / 4);
  return select(x > far, 1 / scale, select(x < 1 / far, scale, number_like(x, 1)));
}

// exp(x) / 2, which is finite a little longer than exp(x).
Reg half_exp(Reg x) {
  const double limit = FloatFormat::of(x.dtype()).bias() * std::numbers::ln2;
  const double shift = 32;
  const Reg is_large = x > limit;
  return exp(select(is_large, x - shift, x)) *
         select(is_large, std::exp(shift) / 2, number_like(x, 0.5));
}

// log(1 + small), or log(2x) for a large x.
Reg log_of_sum(Reg x, Reg small) {
  const Reg is_large = x > kDwarfsOne;
  return log1p(select(is_large, x - 1, small)) +
         select(is_large, std::numbers::ln2, number_like(x, 0));
}

}  // namespace

Reg hypot(Reg a, Reg b) {
  const Reg x = abs(a);
  const Reg y = abs(b);
  const Reg scale = taming_scale(select(x > y, x, y));
  const Reg u = x * scale;
  const Reg v = y * scale;
  return select((x == kInfinity) | (y == kInfinity), kInfinity, sqrt(fma(u, u, v * v)) / scale);
}

// An estimate, and one step of Newton's method.
Reg cbrt(Reg x) {
  const Reg size = abs(x);
  const Reg root = exp(log(size) * (1 / 3.0));
  const Reg better = fma(size / (root * root) - root, 1 / 3.0, root);
  return select((size > 0) & (size < kInfinity), copysign(better, x), x);
}

Reg atan2(Reg y, Reg x) {
  x = splat(x, y.lanes());
  y = splat(y, x.lanes());
  const Reg is_steep = abs(y) > abs(x);
  const Reg large = select(is_steep, abs(y), abs(x));
  const Reg small = select(is_steep, abs(x), abs(y));
  // Above a slope of 1/2, the angle is measured from the diagonal; the difference is exact.
  const Reg is_diagonal = (small + small > large) | (small == kInfinity);
  const Reg scale = select(large > 1, 0.5, number_like(x, 1));
  const Reg top = select(is_diagonal, (small - large) * scale, small);
  const Reg bottom = select(is_diagonal, fma(small, scale, large * scale), large);
  const Reg t = select(small == large, 0, top / bottom);
  const Reg z = t * t;
  const Reg rest = fma(t * z, atan_tail(x.dtype())(z), t);

  // The angle is eighths · π/4 ± rest.
  const Reg is_left = bitcast(x) < 0;
  Reg eighths = cast(is_diagonal, x.dtype());
  eighths = select(is_steep, 2 - eighths, eighths);
  eighths = select(is_left, 4 - eighths, eighths);
  const Reg offset = select(binary(ir::OpKind::Xor, is_steep, is_left), -rest, rest);
  constexpr Wide kEighth = std::numbers::pi_v<Wide> / 4;
  const double high = Array::scalar(x.dtype(), static_cast<double>(kEighth)).real(0);
  return copysign(fma(eighths, high, fma(eighths, static_cast<double>(kEighth - high), offset)), y);
}

Reg asin(Reg x) { return atan2(x, sqrt(fma(-x, x, 1))); }

Reg acos(Reg x) { return atan2(sqrt(fma(-x, x, 1)), x); }

Reg sinh(Reg x) {
  const Reg size = abs(x);
  const Reg growth = expm1(size);
  const Reg usual = 0.5 * (growth + growth / (growth + 1));
  const Reg is_large = size > kDwarfsReciprocal;
  return copysign(
      if_else(
          seldom_any(is_large), [&] { return select(is_large, half_exp(size), usual); }, usual),
      x);
}

Reg cosh(Reg x) {
  const Reg half = half_exp(abs(x));
  return half + 0.25 / half;
}

Reg asinh(Reg x) {
  const Reg size = abs(x);
  return copysign(log_of_sum(size, fma(size, size / (1 + sqrt(fma(size, size, 1))), size)), x);
}

Reg acosh(Reg x) {
  const Reg excess = x - 1;
  return select(x < 1, kNan, log_of_sum(x, excess + sqrt(fma(excess, excess, excess + excess))));
}

Reg atanh(Reg x) {
  const Reg size = abs(x);
  const Reg twice = size + size;
  return select(size > 1, kNan, copysign(0.5 * log1p(fma(twice, size / (1 - size), twice)), x));
}

}  // namespace tangram::codegen
