// Each elementwise rule over the whole range of each type, with tangents of every size, against its
// closed form in long double.

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <ostream>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using X = const Tensor&;
using Real = long double;
using Complex = std::complex<Real>;

constexpr Real kOne = 1;
constexpr Real kErfSlope = 2 * std::numbers::inv_sqrtpi_v<Real>;

struct Range {
  Real least;  // Subnormal.
  Real least_normal;
  Real most;
  Real tolerance;
};

Range range_of(DType dtype) {
  switch (real_of(dtype)) {
    case DType::f16: return {0x1p-24, 0x1p-14, 65504, 0x1p-10};
    case DType::bf16: return {0x1p-133, 0x1p-126, 0x1.fep127, 0x1p-7};
    case DType::f32: return {0x1p-149, 0x1p-126, 0x1.fffffep127, 2e-5};
    default: return {0x1p-1074, 0x1p-1022, 0x1.fffffffffffffp1023, 3e-13};
  }
}

enum class Tails {
  kRelative,
  kAsFarAsTheValue,  // The slope leaves the range, of f32 or f64, with the function itself.
  kAbsolute,
};

struct Row {
  const char* name;
  std::function<Tensor(X)> function;
  // Each is null where the function takes no such numbers. NaN marks a point to leave out.
  std::function<Real(Real)> real_slope;
  std::function<Complex(Complex)> complex_slope = nullptr;
  Tails tails = Tails::kRelative;
  std::function<Complex(Complex)> complex_value = nullptr;  // For one with branch cuts.
};

std::ostream& operator<<(std::ostream& out, const Row& row) { return out << row.name; }

Real only_if(bool is_inside, Real slope) { return is_inside ? slope : NAN; }

// Σ 1 / (x + k)ⁿ for x > 0, with the integral of the tail.
Real inverse_powers(Real x, int n) {
  constexpr int kTerms = 2000;
  const Real far = x + kTerms;
  Real total = std::pow(far, -n) * (far / (n - 1) + 0.5L + n / (12 * far));
  for (int k = kTerms - 1; k >= 0; --k) total += __builtin_powil(x + k, -n);
  return total;
}

Real digamma(Real x) {
  constexpr int kTerms = 2000;
  const Real far = x + kTerms;
  Real total = std::log(far) - (0.5L + 1 / (12 * far)) / far;
  for (int k = kTerms - 1; k >= 0; --k) total -= 1 / (x + k);
  return total;
}

Real erf_inv_slope(Real x) {
  const Real size = std::abs(x);
  Real y = 0;
  for (int step = 0; step < 60; ++step)
    y += (std::erfc(y) - (1 - size)) * std::exp(y * y) / kErfSlope;
  return only_if(size < 1, std::exp(y * y) / kErfSlope);
}

Real tanh_gelu_slope(Real x) {
  const Real scale = std::numbers::sqrt2_v<Real> * kErfSlope;
  const Real u = scale * (x + 0.044715L * x * x * x);
  const Real bell = 1 / (2 + 2 * std::cosh(u));
  return 1 / (1 + std::exp(-u)) + x * bell * scale * (1 + 3 * 0.044715L * x * x);
}

Row power_row(const char* name, double y, Tails tails = Tails::kRelative) {
  return {name, [y](X x) { return tg::pow(x, y); },
          [y](Real x) { return only_if(x != 0 || y >= 1, y * std::pow(x, y - kOne)); },
          [y](Complex z) { return Real{y} * std::pow(z, y - kOne); }, tails};
}

template <typename Slope>
Row analytic_row(const char* name, Tensor (*function)(const tg::Operand&), Slope slope,
                 Tails tails = Tails::kRelative) {
  return {name, function, slope, slope, tails};
}

template <typename Slope>
Row cut_row(const char* name, Tensor (*function)(const tg::Operand&), Slope slope,
            Complex (*value)(const Complex&), Real low = -HUGE_VALL, Real high = HUGE_VALL) {
  return {name,  function,         [=](Real x) { return only_if(low < x && x < high, slope(x)); },
          slope, Tails::kRelative, value};
}

std::vector<Row> rows() {
  using enum Tails;
  const auto asin_slope = [](auto x) { return kOne / std::sqrt((kOne - x) * (kOne + x)); };
  const auto secant_square = [](auto cosine) { return kOne / cosine / cosine; };
  return {
      analytic_row(
          "exp", tg::exp, [](auto x) { return std::exp(x); }, kAsFarAsTheValue),
      analytic_row("expm1", tg::expm1, [](auto x) { return std::exp(x); }),
      analytic_row(
          "sin", tg::sin, [](auto x) { return std::cos(x); }, kAsFarAsTheValue),
      analytic_row(
          "cos", tg::cos, [](auto x) { return -std::sin(x); }, kAsFarAsTheValue),
      analytic_row(
          "sinh", tg::sinh, [](auto x) { return std::cosh(x); }, kAsFarAsTheValue),
      analytic_row(
          "cosh", tg::cosh, [](auto x) { return std::sinh(x); }, kAsFarAsTheValue),
      analytic_row("tan", tg::tan, [=](auto x) { return secant_square(std::cos(x)); }),
      analytic_row(
          "tanh", tg::tanh, [=](auto x) { return secant_square(std::cosh(x)); }, kAbsolute),
      analytic_row(
          "logistic", tg::logistic,
          [=](auto x) { return secant_square(2.0L * std::cosh(x / 2.0L)); }, kAbsolute),
      cut_row(
          "log", tg::log, [](auto x) { return kOne / x; }, std::log<Real>, 0),
      cut_row(
          "log10", tg::log10, [](auto x) { return std::numbers::log10e_v<Real> / x; },
          std::log10<Real>, 0),
      cut_row(
          "log1p", tg::log1p, [](auto x) { return kOne / (kOne + x); }, nullptr, -1),
      cut_row(
          "sqrt", tg::sqrt, [](auto x) { return 0.5L / std::sqrt(x); }, std::sqrt<Real>, 0),
      cut_row(
          "rsqrt", tg::rsqrt, [](auto x) { return -0.5L / std::sqrt(x) / x; },
          [](const Complex& z) { return kOne / std::sqrt(z); }, 0),
      cut_row("asin", tg::asin, asin_slope, std::asin<Real>, -1, 1),
      cut_row(
          "acos", tg::acos, [=](auto x) { return -asin_slope(x); }, std::acos<Real>, -1, 1),
      cut_row(
          "atan", tg::atan, [](auto x) { return kOne / (kOne + x * x); }, std::atan<Real>),
      cut_row(
          "asinh", tg::asinh, [](auto x) { return kOne / std::sqrt(kOne + x * x); },
          std::asinh<Real>),
      cut_row(
          "acosh", tg::acosh,
          [](auto x) { return kOne / std::sqrt(x - kOne) / std::sqrt(x + kOne); }, std::acosh<Real>,
          1),
      cut_row(
          "atanh", tg::atanh, [](auto x) { return kOne / (kOne - x) / (kOne + x); },
          std::atanh<Real>, -1, 1),
      power_row("inverse", -1),
      power_row("inverse_square", -2),
      power_row("inverse_root", -0.75),
      power_row("root", 0x1p-7),
      power_row("square", 2, kAsFarAsTheValue),
      power_row("cube", 3, kAsFarAsTheValue),
      {"exponent", [](X y) { return tg::pow(1024, y); },
       [](Real y) { return std::log(1024.0L) * std::pow(1024.0L, y); }, nullptr, kAsFarAsTheValue},
      {"reciprocal", [](X x) { return 1 / x; }, [](Real x) { return only_if(x != 0, -1 / x / x); },
       [](Complex z) { return -kOne / z / z; }, kAsFarAsTheValue},
      {"cbrt", tg::cbrt, [](Real x) { return only_if(x != 0, 1 / (3 * std::cbrt(x * x))); }},
      {"erf", tg::erf, [](Real x) { return kErfSlope * std::exp(-x * x); }},
      {"erfc", tg::erfc, [](Real x) { return -kErfSlope * std::exp(-x * x); }},
      {"erf_inv", tg::erf_inv, erf_inv_slope},
      {"lgamma", tg::lgamma, [](Real x) { return only_if(x > 0, digamma(x)); }},
      {"digamma", tg::digamma, [](Real x) { return only_if(x > 0, inverse_powers(x, 2)); }, nullptr,
       kAsFarAsTheValue},
      {"trigamma", [](X x) { return tg::polygamma(1, x); },
       [](Real x) { return only_if(x > 0, -2 * inverse_powers(x, 3)); }, nullptr, kAsFarAsTheValue},
      {"hypot", [](X x) { return tg::hypot(x, 1); }, [](Real x) { return x / std::hypot(x, 1); }},
      {"hypot_of_equals", [](X x) { return tg::hypot(x, x); },
       [](Real x) { return x == 0 ? 0 : 2 * x / std::hypot(x, x); }},
      {"atan2_by_rise", [](X y) { return tg::atan2(y, 1); },
       [](Real y) { return 1 / (1 + y * y); }},
      {"atan2_by_run", [](X x) { return tg::atan2(1, x); },
       [](Real x) { return -1 / (1 + x * x); }},
      {"remainder", [](X x) { return tg::remainder(4096, x); },
       [](Real x) { return (std::fmod(4096.0L, x) - 4096) / x; }},
      {"gelu", [](X x) { return tg::gelu(x); },
       [](Real x) {
         const Real u = x / std::numbers::sqrt2_v<Real>;
         return (std::erfc(-u) + u * kErfSlope * std::exp(-u * u)) / 2;
       },
       nullptr, kAsFarAsTheValue},
      {"tanh_gelu", [](X x) { return tg::gelu(x, {.approximate = true}); }, tanh_gelu_slope,
       nullptr, kAsFarAsTheValue},
  };
}

// From the least to the greatest, and closer where exponentials leave the range.
std::vector<Real> sizes_in(DType dtype) {
  const Range range = range_of(dtype);
  std::vector<Real> sizes = {0,  0.3, 1 - 0x1p-8, 1.125, 2,   3.5, 10, 12,
                             20, 28,  50,         85,    120, 700, 900};
  for (const Real power : {0.3L, 0.55L, 0.8L, 0.98L})
    sizes.insert(sizes.end(), {std::pow(range.most, power), std::pow(range.least_normal, power)});
  sizes.insert(sizes.end(), {3 * range.least, 0.9L * range.most});
  return sizes;
}

// With either sign of every part, zeros included.
std::vector<Complex> points_in(DType dtype) {
  std::vector<Complex> points;
  for (const Real size : sizes_in(dtype)) {
    for (const Real x : {size, -size}) {
      points.emplace_back(x);
      if (!is_complex(dtype)) continue;
      points.insert(points.end(), {{x, -0.0L}, {0, x}, {-0.0L, x}, {x / 2, size / 4}, {1, x}});
    }
  }
  return points;
}

Tensor tensor_of(const std::vector<Complex>& numbers, DType dtype) {
  const Tensor all =
      tg::tensor(std::vector<std::complex<double>>(numbers.begin(), numbers.end()), {-1});
  return tg::convert(is_complex(dtype) ? all : tg::real(all), dtype);
}

std::vector<Complex> numbers_of(X x) {
  const auto numbers = x.to_vector<std::complex<double>>();
  return {numbers.begin(), numbers.end()};
}

// Off the axes, to the side that the sign of a zero says.
Complex nudged(Complex z) {
  const auto off = [](Real part) { return part == 0 ? std::copysign(1e-2000L, part) : part; };
  return {off(z.real()), off(z.imag())};
}

bool agrees(Complex got, Complex right, const Range& range, Real slack = 0) {
  const Real size = std::abs(right);
  if (std::isnan(size)) return true;
  if (!std::isfinite(std::abs(got))) return size > range.most / 4;
  return std::abs(got - right) <= range.tolerance * size + 4 * range.least + slack;
}

void sweep(const Row& row, DType dtype, tg::Target target) {
  const Range range = range_of(dtype);
  const Range working = range_of(is_half(dtype) ? DType::f32 : dtype);
  const Real far = std::pow(range.most, 0.7L);
  const std::vector<Complex> scales = {1, -far, 1 / far};
  const Tensor x = tensor_of(points_in(dtype), dtype);
  const Tensor seeds = tensor_of(scales, dtype);
  const auto both_modes = [&](X at, X seed) {
    const Tensor all = tg::repeat(at, seed.size());
    const Tensor d = tg::tile(seed, {at.size()});
    const auto [y, dy] = tg::jvp(row.function, all, d);
    return std::vector{y, dy, tg::conj(tg::vjp(row.function, all).second(d))};
  };
  const std::vector<Tensor> results = tg::jit(both_modes, {.target = target})(x, seeds);
  const std::vector<Complex> points = numbers_of(x);
  const std::vector<Complex> tangents = numbers_of(seeds);
  const std::vector<Complex> values = numbers_of(results[0]);
  const std::vector<Complex> forward = numbers_of(results[1]);
  const std::vector<Complex> reverse = numbers_of(results[2]);

  for (size_t i = 0; i < values.size(); ++i) {
    const Complex z = points[i / tangents.size()];
    const Complex tangent = tangents[i % tangents.size()];
    const Complex slope =
        is_complex(dtype) ? row.complex_slope(nudged(z)) : row.real_slope(z.real());
    const auto where = [&] {
      return testing::Message() << name_of(dtype) << " at " << z << " by " << tangent;
    };
    // At a pole or a branch point, only the nudge makes it finite.
    if (is_complex(dtype) && std::abs(slope) > 1e900L) continue;
    if (is_complex(dtype) && row.complex_value && z != Complex()) {
      ASSERT_TRUE(agrees(values[i], row.complex_value(z), range)) << where() << ": " << values[i];
    }
    const Real size = std::abs(values[i]);
    const bool is_in_range = working.least_normal < size && size < working.most;
    const bool has_left = z != Complex() && !is_in_range;
    const bool is_wider_inside =
        dtype == DType::f16 && std::abs(std::log(std::abs(slope))) < std::log(working.most) / 2;
    if (row.tails == Tails::kAsFarAsTheValue && has_left && !is_wider_inside) continue;
    const Real slack =
        row.tails == Tails::kAbsolute ? working.tolerance / 50 * std::abs(tangent) : 0;
    const Complex right = slope * tangent.real();
    ASSERT_TRUE(agrees(forward[i], right, range, slack))
        << where() << ": " << forward[i] << " in forward mode, not " << right;
    ASSERT_TRUE(agrees(reverse[i], right, range, slack))
        << where() << ": " << reverse[i] << " in reverse mode, not " << right;
  }
}

class Slopes : public testing::TestWithParam<Row> {};

TEST_P(Slopes, LeaveTheRangeOnlyWithTheirResult) {
  for (const DType dtype :
       {DType::f64, DType::f32, DType::f16, DType::bf16, DType::c128, DType::c64}) {
    if (is_complex(dtype) && !GetParam().complex_slope) continue;
    for (const tg::Target target : {compiled_target(), tg::Target::reference})
      sweep(GetParam(), dtype, target);
  }
}

// Against differences of the closed form. A complex one steps along the cut, if it is on one.
TEST_P(Slopes, AreDifferentiableAgain) {
  const Row& row = GetParam();
  const auto slope = [&](X x) { return tg::jvp(row.function, x, tg::ones_like(x)).second; };
  const auto both_modes = [&](X x) {
    const Tensor ones = tg::ones_like(x);
    return std::pair(tg::jvp(slope, x, ones).second, tg::conj(tg::vjp(slope, x).second(ones)));
  };
  for (const DType dtype : {DType::f64, DType::c128}) {
    if (is_complex(dtype) && !row.complex_slope) continue;
    std::vector<Complex> points = {-2.7, -0.7, 0.3, 2.7};
    if (is_complex(dtype)) points.insert(points.end(), {{-2.7, -0.0L}, {-0.0L, 2.7}, {0.5, -1.5}});
    const Tensor x = tensor_of(points, dtype);
    const auto [forward, reverse] = tg::jit(both_modes, {.target = tg::Target::reference})(x);
    points = numbers_of(x);
    for (size_t i = 0; i < points.size(); ++i) {
      const Complex step = points[i].real() == 0 ? Complex(0, 1e-7) : Complex(1e-7);
      const auto at = [&](Complex z) {
        return is_complex(dtype) ? row.complex_slope(z) : row.real_slope(z.real());
      };
      const Complex z = nudged(points[i]);
      const Complex right = (at(z + step) - at(z - step)) / (2.0L * step);
      for (X got : {forward, reverse}) {
        EXPECT_TRUE(agrees(numbers_of(got)[i], right, {1e-11, 0, HUGE_VALL, 1e-9}))
            << points[i] << ": " << got << ", not " << right;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Of, Slopes, testing::ValuesIn(rows()), testing::PrintToStringParamName());

}  // namespace
