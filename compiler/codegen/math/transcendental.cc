#include "compiler/codegen/math/transcendental.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/codegen/math/polynomial.h"

namespace tangram::codegen {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr Wide kLn2 = std::numbers::ln2_v<Wide>;

// The largest (m - 1)² / (m + 1)² for m in [√½, √2].
constexpr Wide kMaxLogSquare = 0.02944L;

// Most arguments of erf are smaller, and need no exponential.
constexpr double kErfNear = 2;
constexpr double kErfMiddle = kErfNear * kErfNear / 2;

// What the code below knows of a floating-point type.
struct Format {
  DType dtype;
  int fraction_bits;
  int bias;
  double erf_is_one;    // From here on, to the last bit.
  double large_angle;   // From here on, three parts of π/2 are not enough.
  Polynomial exp_tail;  // (exp(r) - 1 - r) / r²
  Polynomial log_tail;  // (2 atanh(s) - 2s) / s³, in s²
  Polynomial sin_tail;  // (sin(r) - r) / r³, in r²
  Polynomial cos_tail;  // (cos(r) - 1) / r², in r²
  Polynomial erf_near;  // erf(x) / x - 1, in x² - kErfMiddle, up to kErfNear
  Polynomial erfc_far;  // erfc(x) exp(x²), in (x - 2) / (x + 2), from kErfNear

  double rounded(Wide value) const {
    return Array::scalar(dtype, static_cast<double>(value)).real(0);
  }
  // Adding this to a small number rounds it to an integer, which the low bits then hold.
  double rounder() const { return std::ldexp(1.5, fraction_bits); }
  double min_normal() const { return std::ldexp(1.0, 1 - bias); }
  int64_t bits_of(double value) const {
    return dtype == DType::f32 ? std::bit_cast<int32_t>(static_cast<float>(value))
                               : std::bit_cast<int64_t>(value);
  }
};

Format make_format(DType dtype) {
  const auto either = [&](auto for_f32, auto for_f64) {
    return dtype == DType::f32 ? for_f32 : for_f64;
  };
  const auto exp_tail = [](Wide r) { return series(0.5L, [=](Wide k) { return r / (k + 2); }); };
  const auto log_tail = [](Wide z) {
    return series(2 / 3.0L, [=](Wide k) { return z * (2 * k + 1) / (2 * k + 3); });
  };
  const auto sin_tail = [](Wide z) {
    return series(-1 / 6.0L, [=](Wide k) { return -z / ((2 * k + 2) * (2 * k + 3)); });
  };
  const auto cos_tail = [](Wide z) {
    return series(-0.5L, [=](Wide k) { return -z / ((2 * k + 1) * (2 * k + 2)); });
  };
  const auto erf_near = [](Wide offset) {
    const Wide x = std::sqrt(offset + kErfMiddle);
    return std::erf(x) / x - 1;
  };
  const auto erfc_far = [](Wide t) {
    const Wide x = 2 * (1 + t) / (1 - t);
    return std::erfc(x) * std::exp(x * x);
  };
  const double erf_is_one = either(4.0, 6.0);
  constexpr Wide kMaxAngleSquare = 0.62L;  // A little over (π/4)².
  return {
      .dtype = dtype,
      .fraction_bits = either(23, 52),
      .bias = either(127, 1023),
      .erf_is_one = erf_is_one,
      .large_angle = either(1e4, 1e9),
      .exp_tail = Polynomial::fit(exp_tail, -kLn2 / 2, kLn2 / 2, either(5, 10)),
      .log_tail = Polynomial::fit(log_tail, 0, kMaxLogSquare, either(2, 6)),
      .sin_tail = Polynomial::fit(sin_tail, 0, kMaxAngleSquare, either(2, 5)),
      .cos_tail = Polynomial::fit(cos_tail, 0, kMaxAngleSquare, either(3, 6)),
      .erf_near = Polynomial::fit(erf_near, -kErfMiddle, kErfMiddle, either(9, 17)),
      .erfc_far = Polynomial::fit(erfc_far, (kErfNear - 2) / (kErfNear + 2),
                                  (erf_is_one - 2) / (erf_is_one + 2), either(3, 10)),
  };
}

const Format& format_of(Reg x) {
  static const auto* const f32 = new Format(make_format(DType::f32));
  static const auto* const f64 = new Format(make_format(DType::f64));
  return x.dtype() == DType::f32 ? *f32 : *f64;
}

// One instruction each, and NaN passes.
Reg at_most(Reg x, double limit) { return select(limit < x, limit, x); }
Reg at_least(Reg x, double limit) { return select(limit > x, limit, x); }

// exp(x) = 2ⁿ (1 + fraction).
struct Exponential {
  Reg biased;  // An integer whose low bits are n + the chosen bias.
  Reg fraction;
};

// `x_low`, if given, extends the precision of `x`.
Exponential reduce_exp(Reg x, int bias, Reg x_low = {}) {
  const Format& format = format_of(x);
  const double rounder = format.rounder() + bias;
  const Reg shifted = fma(x, number_like(x, std::numbers::log2e), rounder);
  const Reg n = shifted - rounder;
  const double ln2_high = format.rounded(kLn2);
  Reg r = fma(n, static_cast<double>(ln2_high - kLn2), fma(n, -ln2_high, x));
  if (x_low) r = r + x_low;
  return {bitcast(shifted), fma(r * r, format.exp_tail(r), r)};
}

Reg power_of_two(Reg biased, const Format& format) {
  return bitcast(biased << format.fraction_bits);
}

// For an `x` whose result is a normal number.
Reg exp_in_range(Reg x) {
  const Format& format = format_of(x);
  const auto [biased, fraction] = reduce_exp(x, format.bias);
  const Reg scale = power_of_two(biased, format);
  return fma(scale, fraction, scale);
}

Reg exp_extended(Reg x, Reg x_low) {
  const Format& format = format_of(x);
  // Some processors take a hundred cycles to underflow, so a certain zero is never computed.
  const Reg is_zero = x < -(format.bias + format.fraction_bits) * std::numbers::ln2;
  x = select(is_zero, 0, at_most(x, (format.bias + 2) * std::numbers::ln2));
  // 2ⁿ in two factors, since it may itself be out of range.
  const auto [biased, fraction] = reduce_exp(x, 2 * format.bias, x_low);
  const Reg half = biased >> 1;
  const Reg first = power_of_two(half, format);
  return select(is_zero, 0, fma(first, fraction, first) * power_of_two(biased - half, format));
}

// x = 2^exponent · mantissa, with the mantissa in [√½, √2), for a positive finite x.
struct Factored {
  Reg exponent;
  Reg mantissa;
};

Factored factor(Reg x) {
  const Format& format = format_of(x);
  const int shift = format.fraction_bits;
  const Reg is_subnormal = x < format.min_normal();
  Reg bits = bitcast(select(is_subnormal, x * std::ldexp(1.0, shift), x));
  const int64_t lowest = format.bits_of(std::sqrt(0.5));
  bits = bits + integer_like(bits, format.bits_of(1) - lowest);
  const Reg fraction = bits & integer_like(bits, (int64_t{1} << shift) - 1);
  const Reg field = bitcast((bits >> shift) | integer_like(bits, format.bits_of(format.rounder())));
  const double origin = format.rounder() + format.bias;
  return {field - select(is_subnormal, origin + shift, number_like(x, origin)),
          bitcast(fraction + integer_like(bits, lowest))};
}

// ln 2 in two parts, the first so short that its product with an exponent is exact.
std::pair<double, double> split_ln2(const Format& format) {
  const int kept_bits = format.dtype == DType::f32 ? 15 : 40;
  const Wide high = std::ldexp(std::floor(std::ldexp(kLn2, kept_bits)), -kept_bits);
  return {static_cast<double>(high), static_cast<double>(kLn2 - high)};
}

// log(x) + correction, where the correction, if given, is tiny.
Reg corrected_log(Reg x, Reg correction) {
  const Format& format = format_of(x);
  const auto [exponent, mantissa] = factor(x);
  // With f = m - 1 and s = f / (2 + f), log(m) = 2 atanh(s) = f - s (f - s² tail(s²)).
  const Reg f = mantissa - 1;
  const Reg s = f / (2 + f);
  const Reg z = s * s;
  const auto [ln2_high, ln2_low] = split_ln2(format);
  const Reg small = correction ? fma(exponent, ln2_low, correction) : exponent * ln2_low;
  const Reg result = fma(exponent, ln2_high, f + fma(s, fma(z, format.log_tail(z), -f), small));
  // LLVM would make one test of both bounds, at ten times the cost.
  const Reg special = select(x == 0, -kInfinity, number_like(x, kNan));
  return select(x < kInfinity, select(x > 0, result, special), x);
}

// A number as an unevaluated sum.
struct TwoPart {
  Reg high;
  Reg low;
};

// Exact if `larger` is zero or has the larger exponent.
TwoPart exact_sum(Reg larger, Reg smaller) {
  const Reg sum = larger + smaller;
  return {sum, (larger - sum) + smaller};
}

TwoPart exact_product(Reg a, Reg b) {
  const Reg product = a * b;
  return {product, fma(a, b, -product)};
}

// log(x) to 64 bits or so, for a positive finite f64: pow multiplies its error by up to 745.
TwoPart extended_log(Reg x) {
  static const auto* const tail = new Polynomial(Polynomial::fit(
      [](Wide z) { return series(0.4L, [=](Wide k) { return z * (2 * k + 3) / (2 * k + 5); }); }, 0,
      kMaxLogSquare, 7));
  const auto [exponent, mantissa] = factor(x);
  const Reg f = mantissa - 1;
  const TwoPart divisor = exact_sum(number_like(x, 2), f);
  const Reg reciprocal = 1 / divisor.high;
  const Reg s = f * reciprocal;
  const Reg s_low = fma(-s, divisor.low, fma(-s, divisor.high, f)) * reciprocal;

  // log(m) = 2s + s³ (2/3 + s² tail(s²)), and s_low adds 2 s_low / (1 - s²).
  const TwoPart square = exact_product(s, s);
  const TwoPart cube = exact_product(square.high, s);
  constexpr double kTwoThirds = 2.0 / 3;
  const TwoPart rest = exact_sum(number_like(x, kTwoThirds), square.high * (*tail)(square.high));
  const TwoPart term = exact_product(cube.high, rest.high);
  Reg low = fma(cube.high, rest.low + static_cast<double>(2 / 3.0L - kTwoThirds), term.low);
  low = fma(fma(square.low, s, cube.low), rest.high, low);
  low = fma(s_low + s_low, fma(square.high, square.high + 1, 1), low);

  const auto [ln2_high, ln2_low] = split_ln2(format_of(x));
  const TwoPart log_mantissa = exact_sum(s + s, term.high);
  const TwoPart total = exact_sum(exponent * ln2_high, log_mantissa.high);
  return exact_sum(total.high, fma(exponent, ln2_low, low + log_mantissa.low) + total.low);
}

// xʸ for x ≥ 0 or NaN, but for the cases that are 1 by definition.
Reg pow_of_magnitude(Reg x, Reg y) {
  if (x.dtype() == DType::f32) {
    return cast(exp(cast(y, DType::f64) * log(cast(x, DType::f64))), DType::f32);
  }
  const TwoPart logarithm = extended_log(x);
  const Reg high = select(x == 0, -kInfinity, select(x < kInfinity, logarithm.high, x));
  const TwoPart power = exact_product(y, high);
  const Reg low = fma(y, logarithm.low, power.low);
  return exp_extended(power.high, select(abs(power.high) < 1000, low, number_like(x, 0)));
}

// x = n · π/2 + r, for an x that is not large.
struct Angle {
  Reg quadrant;  // Its low bits are those of n.
  Reg sine;      // Of r.
  Reg cosine;
};

Angle reduce_angle(Reg x) {
  const Format& format = format_of(x);
  const double rounder = format.rounder();
  const Reg shifted = fma(x, number_like(x, 2 * std::numbers::inv_pi), rounder);
  const Reg n = shifted - rounder;

  // π/2 to 160 bits, cut again into three parts of this format.
  Wide rest = 1.5707963267948966;
  Reg r = x;
  for (const Wide next : {6.123233995736766e-17, -1.4973849048591698e-33, 0.0}) {
    const double part = format.rounded(rest);
    r = fma(n, -part, r);
    rest = rest - part + next;
  }

  const Reg z = r * r;
  return {bitcast(shifted), fma(r * z, format.sin_tail(z), r), fma(z, format.cos_tail(z), 1)};
}

// `result`, but the C library's where `x` is large.
Reg unless_large(Reg x, Reg result, const std::string& library_function) {
  const Reg is_large = abs(x) > format_of(x).large_angle;
  const auto from_library = [&] {
    const std::string name = library_function + (x.dtype() == DType::f32 ? "f" : "");
    const Regs exact =
        for_loop(integer(0), integer(x.lanes()), 1, {result}, [&](Reg lane, const Regs& all) {
          return Regs{insert(call(name, {extract(x, lane)}, x.dtype()), all[0], lane)};
        });
    return select(is_large, exact[0], result);
  };
  return if_else(seldom_any(is_large), from_library, result);
}

// sin(x + quarter_turns · π/2). A sine and a cosine of one angle share all but the last steps.
Reg shifted_sine(Reg x, int quarter_turns, const std::string& library_function) {
  const auto [own, sine, cosine] = reduce_angle(x);
  const Reg quadrant = own + quarter_turns;
  const Reg magnitude = select((quadrant & 1) == 0, sine, cosine);
  const Reg sign = (quadrant & 2) << static_cast<int>(8 * size_of(x.dtype()) - 2);
  return unless_large(x, bitcast(binary(ir::OpKind::Xor, bitcast(magnitude), sign)),
                      library_function);
}

}  // namespace

Reg exp(Reg x) {
  // Both ways give the same bits, and the second has half the latency.
  const double limit = (format_of(x).bias - 3) * std::numbers::ln2;
  return if_else(seldom_any(abs(x) > limit), [&] { return exp_extended(x, {}); }, exp_in_range(x));
}

Reg exp_of_minus_square(Reg x) {
  const TwoPart square = exact_product(-x, x);
  return exp_extended(square.high, square.low);
}

Reg expm1(Reg x) {
  const Format& format = format_of(x);
  const Reg clamped = at_least(at_most(x, (format.bias + 2) * std::numbers::ln2 - 0.5), -64);
  // Half of 2ⁿ, which stays finite as long as the result does.
  const auto [biased, fraction] = reduce_exp(clamped, format.bias - 1);
  const Reg half = power_of_two(biased, format);
  return select(abs(x) < 4 * format.min_normal(), x, 2 * fma(half, fraction, half - 0.5));
}

Reg log(Reg x) { return corrected_log(x, {}); }

Reg log1p(Reg x) {
  const Reg sum = 1 + x;
  return select(sum == 1, x, corrected_log(sum, (x - (sum - 1)) / sum));
}

Reg pow(Reg x, Reg y) {
  x = splat(x, y.lanes());
  y = splat(y, x.lanes());
  const Reg magnitude = abs(x);
  const Reg power = pow_of_magnitude(magnitude, y);
  const Reg is_whole = trunc(y) == y;
  const Reg is_odd = is_whole & (trunc(y * 0.5) != y * 0.5);
  const Reg is_complex = (x < 0) & (x > -kInfinity) & ~is_whole;
  const Reg is_one = (y == 0) | (x == 1) | ((x == -1) & (abs(y) == kInfinity));
  return select(is_one, 1, select(is_complex, kNan, select(is_odd, copysign(power, x), power)));
}

Reg sin(Reg x) { return select(x == 0, x, shifted_sine(x, 0, "sin")); }
Reg cos(Reg x) { return shifted_sine(x, 1, "cos"); }

Reg tan(Reg x) {
  const auto [quadrant, sine, cosine] = reduce_angle(x);
  const Reg is_even = (quadrant & 1) == 0;
  const Reg ratio = select(is_even, sine, -cosine) / select(is_even, cosine, sine);
  return select(x == 0, x, unless_large(x, ratio, "tan"));
}

Reg tanh(Reg x) {
  const Format& format = format_of(x);
  const auto [biased, fraction] = reduce_exp(2 * at_most(abs(x), 20), format.bias);
  const Reg scale = power_of_two(biased, format);
  const Reg growth = fma(scale, fraction, scale - 1);  // exp(2|x|) - 1
  return copysign(growth / (growth + 2), x);
}

Reg erf(Reg x) {
  const Format& format = format_of(x);
  const Reg a = at_most(abs(x), format.erf_is_one);
  const Reg near = fma(a, format.erf_near(fma(a, a, -kErfMiddle)), a);
  const auto with_far = [&] {
    const Reg far = fma(-exp_in_range(-a * a), format.erfc_far((a - 2) / (a + 2)), 1);
    return select(a < kErfNear, near, far);
  };
  return copysign(if_else(seldom_any(a >= kErfNear), with_far, near), x);
}

}  // namespace tangram::codegen
