#include "compiler/passes/legalize/complex_math.h"

#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/composites/bits.h"
#include "runtime/float_format.h"

namespace tangram::passes {
namespace {

using ir::Value;
using enum ir::OpKind;

Parts choose(Value condition, const Parts& a, const Parts& b) {
  return {select(condition, a.re, b.re), select(condition, a.im, b.im)};
}

Parts number_like(const Parts& z, double number) {
  return {full_like(z.re, number), full_like(z.re, 0)};
}
Parts negated(const Parts& z) { return {-z.re, -z.im}; }
Parts plus(const Parts& z, double number) { return {z.re + number, z.im}; }
Value is_zero(const Parts& z) { return equal(z.re, 0) & equal(z.im, 0); }

// -i f(iz): from a hyperbolic function to its circular twin, and back.
Parts rotated(Parts (*f)(const Parts&), const Parts& z) {
  const Parts w = f({-z.im, z.re});
  return {w.im, -w.re};
}

// A factor that is exactly zero stays so, even if the other has overflowed.
Value scaled(Value factor, Value scale) { return select(equal(factor, 0), factor, factor * scale); }

Parts operator*(const Parts& z, Value scale) { return {z.re * scale, z.im * scale}; }

// Whether a sum of the parts' sizes could overflow.
Value is_huge(const Parts& z) {
  const double limit = std::ldexp(1.0, FloatFormat::of(z.re.dtype()).bias() - 1);
  return greater(abs(z.re), limit) | greater(abs(z.im), limit);
}

Value taxicab_size(const Parts& z) { return abs(z.re) + abs(z.im); }

// Whether the parts are subnormal, so that work on them would lose digits. 2^kLift cures that.
Value is_tiny(const Parts& z) {
  return less(taxicab_size(z), std::ldexp(1.0, 1 - FloatFormat::of(z.re.dtype()).bias()));
}
constexpr int kLift = 56;

Value either(Value condition, double on_true, double on_false, const Parts& model) {
  return select(condition, on_true, full_like(model.re, on_false));
}

Parts multiply(const Parts& a, const Parts& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// Smith's method, which squares nothing.
Parts divide(const Parts& a, const Parts& b) {
  const Value is_flat = greater(abs(b.re), abs(b.im)) | equal(b.im, 0);
  const Value is_lifted = (is_tiny(a) | is_tiny(b)) & less(taxicab_size(a) + taxicab_size(b), 1);
  const Value scale =
      select(is_huge(a) | is_huge(b), 0.5, either(is_lifted, std::ldexp(1.0, kLift), 1, a));
  const Parts top = choose(is_flat, a, {a.im, -a.re}) * scale;
  const Parts bottom = choose(is_flat, b, {b.im, -b.re}) * scale;
  const Value slope = select(equal(bottom.im, 0), 0, bottom.im / bottom.re);
  const Value size = bottom.re + bottom.im * slope;
  return {(top.re + top.im * slope) / size, (top.im - top.re * slope) / size};
}

Parts exp(const Parts& z) {
  // The magnitude may overflow where the parts do not.
  constexpr double kShift = 32;
  const Value is_large = greater(z.re, 2 * kShift);
  const Value size = exp(z.re - either(is_large, kShift, 0, z));
  return Parts{size * cos(z.im), scaled(sin(z.im), size)} *
         either(is_large, std::exp(kShift), 1, z);
}

Parts expm1(const Parts& z) {
  const Value half = sin(0.5 * z.im);
  return {ir::apply(Expm1, {z.re}) * cos(z.im) - 2 * (half * half), exp(z).im};
}

// log|z|, given |z|² - 1 in a form that is accurate where it is small.
Value log_of_size(const Parts& z, Value excess) {
  const Parts tame = z * select(is_huge(z), 0.5, either(is_tiny(z), std::ldexp(1.0, kLift), 1, z));
  const Value exponent = select(is_huge(z), 1, either(is_tiny(z), -kLift, 0, z));
  const Value far = log(hypot(tame.re, tame.im)) + exponent * std::numbers::ln2;
  return select(less(abs(excess), 0.75), 0.5 * log1p(excess), far);
}

Parts log(const Parts& z) {
  const Value large = maximum(abs(z.re), abs(z.im));
  const Value small = minimum(abs(z.re), abs(z.im));
  return {log_of_size(z, (large - 1) * (large + 1) + small * small), atan2(z.im, z.re)};
}

Parts log1p(const Parts& z) {
  return {log_of_size(plus(z, 1), z.re * (z.re + 2) + z.im * z.im), atan2(z.im, z.re + 1)};
}

Parts sqrt(const Parts& z) {
  // Scaled by an even power of two, away from whichever end of the range is nearer.
  const Value is_big = greater(taxicab_size(z), 1);
  const Parts tame = z * either(is_big, 0x1p-2, 0x1p56, z);
  const Value large =
      sqrt(0.5 * (abs(tame.re) + hypot(tame.re, tame.im))) * either(is_big, 2, 0x1p-28, z);
  const Value ratio = select(equal(large, 0), 0, abs(z.im) / (2 * large));
  const Value small =
      select(equal(abs(z.im), std::numeric_limits<double>::infinity()), large, ratio);
  const Value is_left = less(z.re, 0);
  return {select(is_left, small, large), copysign(select(is_left, large, small), z.im)};
}

Parts pow(const Parts& z, const Parts& w) {
  const Parts power =
      choose(is_zero(z) & greater(w.re, 0), number_like(z, 0), exp(multiply(w, log(z))));
  return choose(is_zero(w), number_like(z, 1), power);
}

Parts sinh(const Parts& z) { return {sinh(z.re) * cos(z.im), scaled(sin(z.im), cosh(z.re))}; }
Parts cosh(const Parts& z) { return {cosh(z.re) * cos(z.im), scaled(sin(z.im), sinh(z.re))}; }

// This and the inverse functions follow Kahan, "Branch cuts for complex elementary functions".
Parts tanh(const Parts& z) {
  const Value t = ir::apply(Tan, {z.im});
  const Value secant = 1 + t * t;
  const Value s = sinh(z.re);
  const Value divisor = 1 + secant * (s * s);
  const Parts near = {secant * sqrt(1 + s * s) * s / divisor, t / divisor};
  const Parts far = {sign(z.re), 4 * t / secant * exp(-2 * abs(z.re))};
  return choose(greater(abs(z.re), 19), far, near);
}

Parts asin(const Parts& z) {
  const Parts a = sqrt(plus(negated(z), 1));
  const Parts b = sqrt(plus(z, 1));
  return {atan2(z.re, a.re * b.re - a.im * b.im), ir::apply(Asinh, {a.re * b.im - a.im * b.re})};
}

Parts acos(const Parts& z) {
  const Parts a = sqrt(plus(negated(z), 1));
  const Parts b = sqrt(plus(z, 1));
  return {2 * atan2(a.re, b.re), ir::apply(Asinh, {b.re * a.im - b.im * a.re})};
}

Parts acosh(const Parts& z) {
  const Parts a = sqrt(plus(z, -1));
  const Parts b = sqrt(plus(z, 1));
  return {ir::apply(Asinh, {a.re * b.re + a.im * b.im}), 2 * atan2(a.im, b.re)};
}

Parts atanh(const Parts& z) {
  const Value x = abs(z.re);
  const Value distance = hypot(1 - x, z.im);
  // Beside the pole, the quotient would overflow.
  const Value is_near = less(distance, 1e-10);
  const Value size = select(is_near, 0.5 * log(hypot(1 + x, z.im)) - 0.5 * log(distance),
                            0.25 * log1p(4 * (x / distance) / distance));
  return {copysign(size, z.re), 0.5 * atan2(z.im, 0.5 * ((1 - x) * (1 + x) - z.im * z.im))};
}

Parts extremum(ir::OpKind comparison, const Parts& a, const Parts& b) {
  const Value wins = compare_parts(comparison, a, b) & equal(b.im, b.im);
  return choose(wins | is_nan(a.re) | is_nan(a.im), a, b);
}

}  // namespace

Parts apply_to_parts(ir::OpKind kind, const Parts& a, const Parts& b) {
  switch (kind) {
    case Add: return {a.re + b.re, a.im + b.im};
    case Sub: return {a.re - b.re, a.im - b.im};
    case Mul: return multiply(a, b);
    case Div: return divide(a, b);
    case Pow: return pow(a, b);
    case Max: return extremum(Ge, a, b);
    case Min: return extremum(Le, a, b);
    case Neg: return negated(a);
    case Conj: return {a.re, -a.im};
    case Exp: return exp(a);
    case Expm1: return expm1(a);
    case Log: return log(a);
    case Log1p: return log1p(a);
    case Sqrt: return sqrt(a);
    case Rsqrt: return divide(number_like(a, 1), sqrt(a));
    case Logistic: {
      // The exponential that cannot overflow.
      const Value is_left = less(a.re, 0);
      const Parts decay = exp(choose(is_left, a, negated(a)));
      return divide(choose(is_left, decay, number_like(a, 1)), plus(decay, 1));
    }
    case Sin: return rotated(sinh, a);
    case Cos: return cosh({-a.im, a.re});
    case Tan: return rotated(tanh, a);
    case Sinh: return sinh(a);
    case Cosh: return cosh(a);
    case Tanh: return tanh(a);
    case Asin: return asin(a);
    case Acos: return acos(a);
    case Atan: return rotated(atanh, a);
    case Asinh: return rotated(asin, a);
    case Acosh: return acosh(a);
    case Atanh: return atanh(a);

    default: return {};
  }
}

Value compare_parts(ir::OpKind comparison, const Parts& a, const Parts& b) {
  return select(equal(a.re, b.re), ir::apply(comparison, {a.im, b.im}),
                ir::apply(comparison, {a.re, b.re}));
}

}  // namespace tangram::passes
