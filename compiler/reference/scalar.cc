#include "compiler/reference/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>

#include "runtime/float_format.h"

namespace tangram::reference {
namespace {

using ir::OpKind;
using ir::OpSpec;
using enum ir::OpKind;
using Wide = long double;
using WideComplex = std::complex<Wide>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <typename Number>
bool compare(OpKind kind, Number a, Number b) {
  switch (kind) {
    case Eq: return a == b;
    case Ne: return a != b;
    case Lt: return a < b;
    case Le: return a <= b;
    case Gt: return a > b;
    default: return a >= b;
  }
}

// The functions that real and complex numbers share.
template <typename Number>
Number analytic(OpKind kind, Number x) {
  switch (kind) {
    case Exp: return std::exp(x);
    case Log: return std::log(x);
    case Sin: return std::sin(x);
    case Cos: return std::cos(x);
    case Tan: return std::tan(x);
    case Sinh: return std::sinh(x);
    case Cosh: return std::cosh(x);
    case Tanh: return std::tanh(x);
    case Asin: return std::asin(x);
    case Acos: return std::acos(x);
    case Atan: return std::atan(x);
    case Asinh: return std::asinh(x);
    case Acosh: return std::acosh(x);
    case Atanh: return std::atanh(x);
    case Logistic: return Number(1) / (Number(1) + std::exp(-x));
    case Sqrt: return std::sqrt(x);
    case Rsqrt: return Number(1) / std::sqrt(x);
    default: std::abort();  // An op of the dialect has no meaning here.
  }
}

// ---- Floats

// NaN wins, and +0 is above -0.
double maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return kNan;
  if (a == b) return std::signbit(a) ? b : a;
  return std::max(a, b);
}

// By bisection.
Wide erf_inv(Wide y) {
  const Wide size = std::abs(y);
  if (!(size < 1)) return size == 1 ? y * kInfinity : kNan;
  Wide low = size / 2;
  Wide high = std::min<Wide>(7 * size, 7);
  for (int step = 0; step < 70; ++step) {
    const Wide x = (low + high) / 2;
    const bool is_below = size < 0.5 ? std::erf(x) < size : std::erfc(x) > 1 - size;
    (is_below ? low : high) = x;
  }
  return std::copysign(low, y);
}

// The series Σ 1 / (x + k)ⁿ⁺¹, with Euler and Maclaurin's estimate of its tail.
Wide polygamma(int64_t order, Wide x) {
  const auto n = static_cast<Wide>(order);
  if (x < 0) {
    const Wide part = x - std::floor(x);
    if (!(part > 0)) return order % 2 == 1 && part == 0 ? kInfinity : kNan;
    const Wide mirrored = polygamma(order, 1 - x) - polygamma(order, std::ceil(x) - x);
    return polygamma(order, part) + (order % 2 == 0 ? mirrored : -mirrored);
  }
  constexpr int kTerms = 400;
  const auto term = [&](Wide y) { return __builtin_powil(1 / y, static_cast<int>(order) + 1); };
  const Wide y = std::abs(x) + kTerms;
  const Wide second = (n + 2) * (n + 3) / (y * y);
  const Wide third = second * (n + 4) * (n + 5) / (y * y);
  Wide sum = order == 0 ? -std::log(y) : __builtin_powil(1 / y, static_cast<int>(order)) / n;
  sum += term(y) * (0.5L + (n + 1) / y * (1 / 12.0L - second / 720 + third / 30240));
  for (int k = kTerms - 1; k >= 0; --k) sum += term(std::abs(x) + k);
  return (order % 2 == 0 ? -1 : 1) * std::tgamma(n + 1) * sum;
}

double next_after(double from, double to, DType dtype) {
  if (std::isnan(from) || std::isnan(to)) return kNan;
  if (from == to) return to;
  const FloatFormat format = FloatFormat::of(dtype);
  if (std::isinf(from)) {
    return std::copysign(std::ldexp(2 - std::ldexp(1.0, -format.fraction_bits), format.bias()),
                         from);
  }
  // The gap is that of the side on which the neighbour lies.
  const int exponent = std::max(std::ilogb(std::nextafter(from, to)), 1 - format.bias());
  const double next =
      from + std::copysign(std::ldexp(1.0, exponent - format.fraction_bits), to - from);
  return next == 0 ? std::copysign(0.0, from) : next;
}

double reduce_precision(const OpSpec& spec, double x, DType dtype) {
  const FloatFormat own = FloatFormat::of(dtype);
  const FloatFormat target{std::min<int>(spec.get(ir::attr::exponent_bits), own.exponent_bits),
                           std::min<int>(spec.get(ir::attr::fraction_bits), own.fraction_bits)};
  if (!std::isfinite(x)) return x;
  const int unit = std::max(std::ilogb(x), 1 - own.bias()) - target.fraction_bits;
  const double scaled = std::ldexp(x, -unit);
  // With no fraction, the last bit, which a tie makes even, is the exponent's.
  const bool rounds_down =
      target.fraction_bits == 0 && std::abs(scaled) == 1.5 && (unit + own.bias()) % 2 == 0;
  x = std::ldexp(rounds_down ? std::trunc(scaled) : std::nearbyint(scaled), unit);
  if (target.exponent_bits == own.exponent_bits) return x;
  if (std::ilogb(x) > target.bias()) return std::copysign(kInfinity, x);
  return std::ilogb(x) < 1 - target.bias() ? std::copysign(0.0, x) : x;
}

Wide on_floats(const OpSpec& spec, double a, double b, DType dtype) {
  if (ir::info(spec.kind).form == ir::Form::Compare) return compare(spec.kind, a, b);
  switch (spec.kind) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Div: return a / b;
    case Rem: return std::fmod(a, b);
    case Pow: return std::pow(a, b);
    case Max: return maximum(a, b);
    case Min: return -maximum(-a, -b);
    case Hypot: return std::hypot(a, b);
    case Atan2: return std::atan2(a, b);
    case NextAfter: return next_after(a, b, dtype);
    case Neg: return -a;
    case Abs: return std::abs(a);
    case Sign: return a == 0 || std::isnan(a) ? a : std::copysign(1.0, a);
    case Floor: return std::floor(a);
    case Ceil: return std::ceil(a);
    case Round: return std::nearbyint(a);
    case ReducePrecision: return reduce_precision(spec, a, dtype);
    case Expm1: return std::expm1(a);
    case Log1p: return std::log1p(a);
    case Cbrt: return std::cbrt(Wide{a});
    case Erf: return std::erf(a);
    case Erfc: return std::erfc(Wide{a});
    case ErfInv: return erf_inv(a);
    case Lgamma: {
      int sign = 0;  // std::lgamma would store it in a global.
      return lgammal_r(a, &sign);
    }
    case Polygamma: return polygamma(spec.get(ir::attr::order), a);
    case IsFinite: return std::isfinite(a);
    case Logistic: return analytic<Wide>(spec.kind, a);
    default: return analytic(spec.kind, a);
  }
}

// ---- Complex numbers

WideComplex on_complex(OpKind kind, WideComplex a, WideComplex b) {
  const auto compared = [&](OpKind how) {
    return a.real() == b.real() ? compare(how, a.imag(), b.imag())
                                : compare(how, a.real(), b.real());
  };
  if (ir::info(kind).form == ir::Form::Compare) return compared(kind);
  constexpr Wide kTwo = 2;
  switch (kind) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul:
      return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
    case Div: return a / b;
    case Pow:
      if (b == Wide{0}) return 1;
      return a == Wide{0} && b.real() > 0 ? 0 : std::exp(b * std::log(a));
    case Max:
    case Min:
      if (std::isnan(a.real()) || std::isnan(a.imag())) return a;
      return compared(kind == Max ? Ge : Le) && !std::isnan(b.imag()) ? a : b;
    case Neg: return -a;
    case Conj: return std::conj(a);
    case Imag: return a.imag();
    case Expm1:
      return std::abs(a) < 1 ? kTwo * std::exp(a / kTwo) * std::sinh(a / kTwo)
                             : std::exp(a) - Wide{1};
    case Log1p:
      return std::abs(a) < 0.5 ? kTwo * std::atanh(a / (kTwo + a)) : std::log(Wide{1} + a);
    default: return analytic(kind, a);
  }
}

// ---- Integers

template <typename Integer>
uint64_t power(Integer base, Integer exponent) {
  if (std::cmp_less(exponent, 0) && base != 1 && std::cmp_not_equal(base, -1)) return 0;
  uint64_t result = 1;
  auto square = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
    if (bits & 1) result *= square;
  }
  return result;
}

// `Integer` is int64_t or uint64_t, and the type that it stands for has `width` bits.
template <typename Integer>
uint64_t on_integers(OpKind kind, Integer a, Integer b, uint64_t width) {
  if (ir::info(kind).form == ir::Form::Compare) return compare(kind, a, b);
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const bool is_negative = std::cmp_less(a, 0);
  const uint64_t own_bits = x << (64 - width);
  switch (kind) {
    case Add: return x + y;
    case Sub: return x - y;
    case Mul: return x * y;
    case Div:
      if (b == 0) return UINT64_MAX;
      return std::cmp_equal(b, -1) ? -x : a / b;
    case Rem:
      if (b == 0) return x;
      return std::cmp_equal(b, -1) ? 0 : a % b;
    case Pow: return power(a, b);
    case Max: return std::max(a, b);
    case Min: return std::min(a, b);
    case Neg: return -x;
    case Abs: return is_negative ? -x : x;
    case Sign: return is_negative ? UINT64_MAX : a != 0;
    case And: return x & y;
    case Or: return x | y;
    case Xor: return x ^ y;
    case Not: return width == 1 ? x ^ 1 : ~x;
    case ShiftLeft: return y < width ? x << y : 0;
    case ShiftRight: return y < width ? a >> y : -uint64_t{is_negative};
    case Popcount: return std::popcount(own_bits);
    case LeadingZeros: return std::min<uint64_t>(std::countl_zero(own_bits), width);
    default: std::abort();  // An op of the dialect has no meaning here.
  }
}

}  // namespace

double apply_to_floats(const OpSpec& spec, double a, double b, DType dtype) {
  return static_cast<double>(on_floats(spec, a, b, dtype));
}

int64_t apply_to_integers(OpKind kind, int64_t a, int64_t b, DType dtype) {
  const uint64_t width = dtype == DType::boolean ? 1 : 8 * size_of(dtype);
  return is_unsigned(dtype) ? on_integers<uint64_t>(kind, a, b, width)
                            : on_integers(kind, a, b, width);
}

void apply(const OpSpec& spec, Scalar a, Scalar b, Array& result, int64_t position) {
  const DType dtype = a.array.dtype();
  if (spec.kind == Convert || spec.kind == StopGradient || spec.kind == WithTangent ||
      spec.kind == Mark) {
    result.set_from(position, a.array, a.position);
  } else if (spec.kind == Bitcast) {
    const int64_t bytes = size_of(dtype);
    std::memcpy(result.data() + position * bytes, a.array.data() + a.position * bytes, bytes);
  } else if (spec.kind == Complex) {
    result.set_complex(position, {a.array.real(a.position), b.array.real(b.position)});
  } else if (is_complex(dtype)) {
    const WideComplex z =
        on_complex(spec.kind, a.array.complex(a.position), b.array.complex(b.position));
    result.set_complex(position, std::complex<double>(z));
  } else if (is_float(dtype)) {
    result.set_real(
        position, apply_to_floats(spec, a.array.real(a.position), b.array.real(b.position), dtype));
  } else {
    result.set_integer(position, apply_to_integers(spec.kind, a.array.integer(a.position),
                                                   b.array.integer(b.position), dtype));
  }
}

}  // namespace tangram::reference
