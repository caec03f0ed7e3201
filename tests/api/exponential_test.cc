// expm of stiff and badly scaled matrices, against closed forms.

#include <cmath>
#include <numbers>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

Tensor expm(X a) { return tg::expm(a); }

struct Case {
  Tensor a;
  Tensor power;
};

// Each element is within `tolerance` of its own size.
void expect_each(X actual, X expected, double tolerance) {
  EXPECT_TRUE(tg::all(tg::abs(actual - expected) <= tolerance * tg::abs(expected)).item<bool>())
      << actual << " is not " << expected;
}

Case triangular(double first, double coupling, double last) {
  const double corner = coupling * (std::exp(first) - std::exp(last)) / (first - last);
  return {tensor({{first, coupling}, {0.0, last}}),
          tensor({{std::exp(first), corner}, {0.0, std::exp(last)}})};
}

Case transposed(const Case& c) { return {tg::transpose(c.a), tg::transpose(c.power)}; }

Case scaled_rotation(double scale) {
  return {tensor({{0.0, scale}, {-1 / scale, 0.0}}),
          tensor({{std::cos(1), scale * std::sin(1)}, {-std::sin(1) / scale, std::cos(1)}})};
}

// With the rates 1 and 1 + `fast`, along (2, −1) and (−1, 1).
Case mixed_decay(double fast) {
  const Tensor slow_part = tensor({{2.0, 2.0}, {-1.0, -1.0}});
  return {fast * (slow_part - tg::eye(2)) - tg::eye(2), slow_part / std::numbers::e};
}

Case exchange(double rate) {
  return {rate * tensor({{-1.0, 1.0}, {3.0, -3.0}}), tensor({{0.75, 0.25}, {0.75, 0.25}})};
}

void expect_powers(const std::vector<Case>& cases, DType dtype, double tolerance) {
  for (tg::Target target : {compiled_target(), tg::Target::reference}) {
    const auto f = tg::jit(expm, {.target = target});
    for (const auto& [a, power] : cases)
      expect_each(f(tg::convert(a, dtype)), tg::convert(power, dtype), tolerance);
  }
}

TEST(Exponential, SlowRatesSurviveBesideLargeElements) {
  expect_powers({triangular(-1e12, 0, -1), triangular(-1e300, 1e299, -1), triangular(-5e4, 1, -50),
                 triangular(1, 1e9, -1), transposed(triangular(1, 1e9, -1)),
                 transposed(triangular(1, 3e4, -1)), triangular(-1e12, 1e12, -600),
                 scaled_rotation(1e4), scaled_rotation(1e9), scaled_rotation(1e200)},
                DType::f64, 1e-13);
}

TEST(Exponential, SlowRatesSurviveCancellation) {
  for (DType dtype : {DType::f64, DType::c128})
    expect_powers({mixed_decay(1e6), mixed_decay(1e12), exchange(1e12)}, dtype, 1e-9);
}

TEST(Exponential, HoldsInSinglePrecision) {
  expect_powers({triangular(-1e12, 1, -1), triangular(-500, 1, -1), scaled_rotation(1e20),
                 mixed_decay(1e6), exchange(0x1p40)},
                DType::f32, 2e-6);
}

TEST(Exponential, IsNaNWhereNoDigitsRemain) {
  const Tensor turn = tensor({{0.0, 1.0}, {-1.0, 0.0}});
  const Tensor powers = compiled(tg::vmap(expm))(
      tg::stack({turn, 1e12 * turn, 1e30 * turn, exchange(1e30).a, turn / 0}));
  expect_each(powers[0], scaled_rotation(1).power, 1e-14);
  expect_each(powers[1], std::cos(1e12) * tg::eye(2) + std::sin(1e12) * turn, 1e-9);
  EXPECT_TRUE(tg::all(tg::is_nan(powers[tg::Range{2, 5}])).item<bool>()) << powers;
}

TEST(Exponential, StiffMatrixHasDerivatives) {
  const auto total = [](X a) { return tg::sum(tg::expm(a)); };
  const auto slope = compiled(tg::grad(total));
  // Divided differences of exp.
  const double mixed = 1 / std::numbers::e / (1e12 - 1);
  expect_each(slope(triangular(-1e12, 0, -1).a),
              tensor({{0.0, mixed}, {mixed, 1 / std::numbers::e}}), 1e-12);
  // Only the slow part P is left, so the derivative is P·dA·P/e.
  const Case c = mixed_decay(1e12);
  expect_each(slope(c.a), tg::outer(tg::sum(c.power, 0), tg::sum(c.power, 1)) * std::numbers::e,
              1e-9);

  const auto corner = [](X t) { return tg::expm(t * scaled_rotation(1e9).a)[{0, 0}]; };
  const Tensor curvature =
      tg::jit(tg::hessian(corner), {.target = tg::Target::reference})(tensor(2.0));
  EXPECT_NEAR(curvature.item(), -std::cos(2), 1e-12);
}

}  // namespace
