// The generated transcendentals stay within 3 ULP of long double's, and have C's special values.

#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <random>

#include "tests/support/support.h"

namespace {

using Wide = long double;

constexpr double kMaxUlp = 3;
constexpr int kSamplesPerRange = 20'000;

template <typename T>
double ulp_error(T actual, Wide exact) {
  using Limits = std::numeric_limits<T>;
  const T rounded = static_cast<T>(exact);
  if (std::isnan(rounded) || std::isnan(actual))
    return std::isnan(rounded) == std::isnan(actual) ? 0 : HUGE_VAL;
  if (std::signbit(actual) != std::signbit(rounded)) return HUGE_VAL;
  if (actual == rounded && (std::isinf(rounded) || exact == 0)) return 0;
  if (exact == 0) return HUGE_VAL;
  const int exponent =
      std::clamp(std::ilogb(exact), Limits::min_exponent - 1, Limits::max_exponent);
  return static_cast<double>(std::abs(actual - exact) /
                             std::ldexp(1.0L, exponent + 1 - Limits::digits));
}

template <typename T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  for (const T value : {T(0), Limits::denorm_min(), Limits::min(), T(0.5), T(1), T(2), T(2.5), T(3),
                        T(1e10), Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {value, -value});
  }
  return values;
}

template <typename T>
std::vector<T> samples(uint64_t seed) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  std::mt19937_64 random(seed);
  std::vector<T> values = special_values<T>();
  for (int i = 0; i < kSamplesPerRange; ++i) {
    values.push_back(std::bit_cast<T>(static_cast<Bits>(random())));
    for (const double limit : {1e-3, 0.4, 1.5, 7.0, 40.0, 110.0, 750.0, 2e4, 2e9}) {
      values.push_back(static_cast<T>(std::uniform_real_distribution(-limit, limit)(random)));
    }
    values.push_back(static_cast<T>(std::uniform_real_distribution(0.7, 1.45)(random)));
    // Near the zeros of sine and cosine, reducing the argument cancels most of its bits.
    values.push_back(static_cast<T>(i * std::numbers::pi_v<Wide> / 2));
    values.push_back(static_cast<T>((random() % 600'000'000) * std::numbers::pi_v<Wide> / 2));
  }
  return values;
}

template <typename T>
void expect_worst(const char* name, const std::vector<T>& inputs,
                  const std::function<double(size_t)>& error_at) {
  double worst = 0;
  T worst_input = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double error = error_at(i);
    if (!(error <= worst))
      std::tie(worst, worst_input) = std::pair(std::isnan(error) ? HUGE_VAL : error, inputs[i]);
  }
  std::cout << name << ": " << worst << " ULP\n";
  EXPECT_LE(worst, kMaxUlp) << name << " at " << worst_input << ", " << std::hexfloat
                            << worst_input;
}

template <typename T, typename Exact>
void expect_accurate(const char* name, tg::Tensor (*function)(const tg::Operand&), Exact exact) {
  const std::vector<T> inputs = samples<T>(1);
  const std::vector<T> outputs = compiled(function)(tg::view(inputs)).template to_vector<T>();
  expect_worst(name, inputs, [&](size_t i) {
    return ulp_error(outputs[i], exact(static_cast<Wide>(inputs[i])));
  });
}

template <typename T>
class Transcendental : public testing::Test {};
using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(Transcendental, Floats);

TYPED_TEST(Transcendental, OfOneArgument) {
  expect_accurate<TypeParam>("exp", tg::exp, expl);
  expect_accurate<TypeParam>("expm1", tg::expm1, expm1l);
  expect_accurate<TypeParam>("log", tg::log, logl);
  expect_accurate<TypeParam>("log1p", tg::log1p, log1pl);
  expect_accurate<TypeParam>("sin", tg::sin, sinl);
  expect_accurate<TypeParam>("cos", tg::cos, cosl);
  expect_accurate<TypeParam>("tanh", tg::tanh, tanhl);
  expect_accurate<TypeParam>("erf", tg::erf, erfl);
  expect_accurate<TypeParam>("logistic", tg::logistic,
                             [](Wide x) { return 1 / (1 + std::exp(-x)); });
  expect_accurate<TypeParam>("rsqrt", tg::rsqrt, [](Wide x) { return 1 / std::sqrt(x); });
}

TYPED_TEST(Transcendental, InverseAndHyperbolic) {
  expect_accurate<TypeParam>("tan", tg::tan, tanl);
  expect_accurate<TypeParam>("asin", tg::asin, asinl);
  expect_accurate<TypeParam>("acos", tg::acos, acosl);
  expect_accurate<TypeParam>("atan", tg::atan, atanl);
  expect_accurate<TypeParam>("sinh", tg::sinh, sinhl);
  expect_accurate<TypeParam>("cosh", tg::cosh, coshl);
  expect_accurate<TypeParam>("asinh", tg::asinh, asinhl);
  expect_accurate<TypeParam>("acosh", tg::acosh, acoshl);
  expect_accurate<TypeParam>("atanh", tg::atanh, atanhl);
  expect_accurate<TypeParam>("cbrt", tg::cbrt, cbrtl);
}

// By Newton's method, from the value that is being checked.
Wide exact_erf_inv(Wide x, Wide guess) {
  if (!(std::abs(x) < 1)) return std::abs(x) == 1 ? x * HUGE_VAL : NAN;
  Wide y = std::abs(guess);
  for (int step = 0; step < 3; ++step) {
    const Wide excess = y < 0.5 ? std::erf(y) - std::abs(x) : (1 - std::abs(x)) - std::erfc(y);
    y -= excess * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi_v<Wide>);
  }
  return std::copysign(y, x);
}

TYPED_TEST(Transcendental, ErrorFunctions) {
  using T = TypeParam;
  expect_accurate<T>("erfc", tg::erfc, erfcl);

  std::vector<T> inputs = samples<T>(1);
  for (int i = 0; i < kSamplesPerRange; ++i)
    inputs.push_back(static_cast<T>(1 - std::exp(-37.0 * i / kSamplesPerRange)));
  const std::vector<T> outputs = compiled(tg::erf_inv)(tg::view(inputs)).template to_vector<T>();
  expect_worst("erf_inv", inputs, [&](size_t i) {
    return ulp_error(outputs[i], exact_erf_inv(inputs[i], outputs[i]));
  });
}

// Below 0 the terms of the reflection cancel, so the error counts against the largest of them.
TYPED_TEST(Transcendental, Lgamma) {
  using T = TypeParam;
  const std::vector<T> inputs = samples<T>(1);
  const std::vector<T> outputs = compiled(tg::lgamma)(tg::view(inputs)).template to_vector<T>();
  expect_worst("lgamma", inputs, [&](size_t i) {
    const Wide exact = lgammal(inputs[i]);
    if (!(inputs[i] < 0) || !std::isfinite(exact)) return ulp_error(outputs[i], exact);
    const Wide size = std::max({std::abs(exact), lgammal(-inputs[i]), 1.0L});
    return static_cast<double>(std::abs(outputs[i] - exact) / size /
                               std::numeric_limits<T>::epsilon());
  });
}

TEST(Polygamma, HasItsClosedFormsAndAgreesWithTheSeries) {
  constexpr double kPi = std::numbers::pi;
  constexpr double kGamma = std::numbers::egamma;
  const double at_half = -kGamma - 2 * std::numbers::ln2;
  EXPECT_GIVES(tg::digamma(tg::tensor<double>({1, 0.5, 0, -2})),
               tg::tensor<double>({-kGamma, at_half, -HUGE_VAL, NAN}), 1e-15);
  // Near a zero, the error is small beside 1.
  EXPECT_GIVES(tg::digamma(-0.5) - 2, tg::tensor(at_half), 1e-15);
  EXPECT_GIVES(tg::polygamma(1, tg::tensor<double>({1, -0.5, -2})),
               tg::tensor<double>({kPi * kPi / 6, kPi * kPi / 2 + 4, HUGE_VAL}), 1e-15);
  EXPECT_GIVES(tg::polygamma(3, 0.5), tg::tensor(std::pow(kPi, 4)), 1e-15);

  const tg::Tensor x = tg::exp(uniform({500}, -3, 6, 1));
  for (const int order : {0, 1, 2, 7, 40}) {
    const auto f = [=](tg::Tensor at) { return tg::polygamma(order, at); };
    const tg::Tensor series = tg::jit(f, {.target = tg::Target::reference})(x);
    const tg::Tensor size = order == 0 ? tg::maximum(tg::abs(series), 1) : tg::abs(series);
    EXPECT_LT(tg::max(tg::abs(compiled(f)(x) - series) / size).item(), 1e-14) << order;
  }
}

TYPED_TEST(Transcendental, OfTwoArguments) {
  using T = TypeParam;
  std::vector<T> a = samples<T>(4);
  std::vector<T> b = samples<T>(5);
  for (const T first : special_values<T>()) {
    for (const T second : special_values<T>()) {
      a.push_back(first);
      b.push_back(second);
    }
  }
  const auto check = [&](const char* name,
                         tg::Tensor (*function)(const tg::Operand&, const tg::Operand&),
                         Wide (*exact)(Wide, Wide)) {
    const std::vector<T> outputs =
        compiled(function)(tg::view(a), tg::view(b)).template to_vector<T>();
    expect_worst(name, a, [&](size_t i) { return ulp_error(outputs[i], exact(a[i], b[i])); });
  };
  check("atan2", tg::atan2, atan2l);
  check("hypot", tg::hypot, hypotl);
  check("remainder", tg::remainder, fmodl);
}

TYPED_TEST(Transcendental, Pow) {
  using T = TypeParam;
  std::vector<T> bases;
  std::vector<T> exponents;
  for (const T base : special_values<T>()) {
    for (const T exponent : special_values<T>()) {
      bases.push_back(base);
      exponents.push_back(exponent);
    }
  }
  // Exponents that spread the results over the whole range of the type, and a little past it.
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  const double range = 1.1 * std::log(std::numeric_limits<T>::max());
  for (const T base : samples<T>(3)) {
    const double exponent =
        std::uniform_real_distribution(-range, range)(random) / std::log(std::abs(base));
    bases.push_back(base);
    exponents.push_back(static_cast<T>(base < 0 ? std::round(exponent) : exponent));
  }
  const tg::Tensor result = compiled(tg::pow)(tg::view(bases), tg::view(exponents));
  double worst = 0;
  for (size_t i = 0; i < bases.size(); ++i) {
    const double error = ulp_error(result.data<T>()[i], powl(bases[i], exponents[i]));
    ASSERT_LE(error, kMaxUlp) << std::hexfloat << bases[i] << " ^ " << exponents[i];
    worst = std::max(worst, error);
  }
  std::cout << "pow: " << worst << " ULP\n";
}

}  // namespace
