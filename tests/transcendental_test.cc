// The generated transcendentals stay within 3 ULP of long double's, and have C's special values.

#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <random>

#include "tests/support.h"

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

template <typename T, typename Exact>
void expect_accurate(const char* name, tg::Tensor (*function)(const tg::Operand&), Exact exact) {
  const std::vector<T> inputs = samples<T>(1);
  const tg::Tensor result = tg::jit(function)(tg::view(inputs));
  const std::span<const T> outputs = result.data<T>();
  double worst = 0;
  T worst_input = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double error = ulp_error(outputs[i], exact(static_cast<Wide>(inputs[i])));
    if (error > worst) std::tie(worst, worst_input) = std::pair(error, inputs[i]);
  }
  std::cout << name << ": " << worst << " ULP\n";
  EXPECT_LE(worst, kMaxUlp) << name << " at " << std::hexfloat << worst_input;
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
  const tg::Tensor result = tg::jit(tg::pow)(tg::view(bases), tg::view(exponents));
  double worst = 0;
  for (size_t i = 0; i < bases.size(); ++i) {
    const double error = ulp_error(result.data<T>()[i], powl(bases[i], exponents[i]));
    ASSERT_LE(error, kMaxUlp) << std::hexfloat << bases[i] << " ^ " << exponents[i];
    worst = std::max(worst, error);
  }
  std::cout << "pow: " << worst << " ULP\n";
}

}  // namespace
