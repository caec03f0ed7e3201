// Derivatives across the jumps in an ODE's rate: each is the closed form, or else NaN.

#include <tangram/ode.h>

#include <cmath>
#include <functional>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;
using Rate = std::function<Tensor(X p, X t, X y)>;

// The value and the gradient of the sum of the state at t = 2.
auto total_of(const Rate& rate_for, X initial) {
  return compiled(tg::value_and_grad([=](X p) {
    const auto rate = [&](X t, X y) { return rate_for(p, t, y); };
    return tg::sum(tg::solve_ode(rate, initial, tensor({0.0, 2.0})).end_state);
  }));
}

Tensor slope_of(const Rate& rate, X p) { return total_of(rate, tensor(0.0))(p).second; }

testing::AssertionResult is_all_nan(X x) {
  return testing::AssertionResult(tg::all(tg::is_nan(x)).item<bool>()) << x;
}

Tensor until(X s, X t) { return tg::convert(t < s, t.dtype()); }

TEST(OdeJump, MayMoveWithASavedTime) {
  // y′ = y before s, and 2 after. At s itself it is the one or the other.
  for (const tg::OdeMethod method : {tg::OdeMethod::dormand_prince, tg::OdeMethod::rodas}) {
    const auto solved = [&](X s) {
      const auto rate = [&](X t, X y) {
        return tg::select(method == tg::OdeMethod::rodas ? t <= s : t < s, y, 2);
      };
      return tg::solve_ode(rate, tensor(1.0), tg::stack({0.0, s, 2.0}), {.method = method}).states;
    };
    const auto exact = [](X s) { return tg::stack({1.0, tg::exp(s), tg::exp(s) + 2 * (2 - s)}); };
    const auto slopes = compiled(tg::jacrev(solved));
    for (const double s : {0.1, 0.3, 0.7, 1.0, 1.3})
      EXPECT_TRUE(close_in_norm(slopes(tensor(s)), tg::jacrev(exact)(tensor(s)), 1e-5)) << s;
  }
}

TEST(OdeJump, AtASavedTimeHasSecondDerivatives) {
  const auto solved = [](X s) {
    const auto rate = [&](X t, X y) { return tg::select(t < s, y, t); };
    return tg::solve_ode(rate, tensor(1.0), tg::stack({0.0, s, 2.0})).states;
  };
  EXPECT_TRUE(close_in_norm(compiled(tg::jacfwd(tg::jacfwd(solved)))(tensor(0.7)),
                            tensor({0.0, std::exp(0.7), std::exp(0.7) - 1}), 1e-5));
}

TEST(OdeJump, MayComeWithAnEvent) {
  // y′ = 1 before the time x₀ and below the level x₁. The solve ends at the time x₂ or level x₃.
  const auto slopes = compiled(tg::jacrev([](X x) {
    const auto rate = [&](X t, X y) { return tg::select((t < x[0]) & (y < x[1]), 1.0, 0.25); };
    const auto event = [&](X t, X y) { return tg::stack({t - x[2], y - x[3]}); };
    const auto solution = tg::solve_ode_until(rate, event, tensor(0.0), tensor({0.0, 2.0}));
    return tg::stack({solution.end_time, solution.end_state});
  }));
  const auto along = [&](X x, X direction) { return tg::matvec(slopes(x), direction); };
  for (const double s : {0.3, 0.7, 1.0}) {
    SCOPED_TRACE(s);
    EXPECT_TRUE(
        close(along(tensor({s, 9., s, 9.}), tensor({1., 0., 1., 0.})), tg::ones({2}), 1e-5));
    EXPECT_TRUE(
        close(along(tensor({9., s, 9., s}), tensor({0., 1., 0., 1.})), tg::ones({2}), 1e-5));
    // The event comes just after the jump, within its step, or just before it.
    EXPECT_TRUE(close_in_norm(slopes(tensor({s, 9., s + 1e-10, 9.}))[1],
                              tensor({0.75, 0., 0.25, 0.}), 1e-5));
    EXPECT_TRUE(
        close_in_norm(slopes(tensor({s, 9., s - 1e-10, 9.}))[1], tensor({0., 0., 1., 0.}), 1e-5));
  }
}

TEST(OdeJump, EndsASlideUnderDryFriction) {
  const auto slopes = compiled(tg::grad([](X x) {
    const auto rate = [&](X, X speed) { return -x[0] * tg::sign(speed); };
    return tg::solve_ode_until(
               rate, [](X, X speed) { return speed; }, x[1], tensor({0.0, 9.0}))
        .end_time;
  }));
  for (const double speed : {0.3, 1.0, 1.7})
    EXPECT_TRUE(close(slopes(tensor({2.0, speed})), tensor({-speed / 4, 0.5}), 1e-5)) << speed;
}

TEST(OdeJump, IsFollowedInTheSlopeOfARelu) {
  // y = c + (2 − c/2).
  const Rate rate = [](X c, X, X y) {
    return 2 - tg::grad([](X x) { return tg::relu(x); })(y - c);
  };
  EXPECT_TRUE(close(slope_of(rate, tensor(0.7)), tensor(0.5), 1e-5));
}

TEST(OdeJump, IsFollowedInASignBit) {
  const Rate rate = [](X s, X t, X) {
    return tg::select(tg::bitcast(s - t, DType::i64) < 0, -1.0, 1.0);
  };
  EXPECT_TRUE(close(slope_of(rate, tensor(0.7)), tensor(2.0), 1e-5));
}

TEST(OdeJump, IsFollowedInASignOfSinglePrecision) {
  const auto total = total_of([](X s, X t, X) { return tg::sign(t - s); }, tensor(0.F));
  for (const float s : {0.3F, 0.5F, 0.7F, 1.F, 1.9F})
    EXPECT_TRUE(close(total(tensor(s)).second, tensor(-2.F), 1e-4)) << s;
}

TEST(OdeJump, GivesNanIfItsCauseIsHidden) {
  const Rate sorted = [](X s, X t, X) {
    return tensor({1.0, 0.0})[tg::argsort(tg::stack({t, s}))][0];
  };
  const Rate rounded = [](X s, X t, X) { return tg::reduce_precision(t + s, 8, 1); };
  const Rate divided = [](X s, X t, X) { return (t - s) / tg::abs(t - s); };
  const Rate cut = [](X s, X t, X) { return tg::imag(tg::log(tg::complex(tensor(-1.0), t - s))); };
  for (const Rate& rate : {sorted, rounded, divided, cut}) {
    const auto [value, slope] = total_of(rate, tensor(0.0))(tensor(0.7));
    EXPECT_TRUE(std::isfinite(value.item()));
    EXPECT_TRUE(is_all_nan(slope));
  }
  // The search lands on the sign's zero, which parts the jump in two.
  const Rate in_a_loop = [](X s, X t, X) {
    return tg::fold([&](X sum, X own) { return sum + tg::sign(t - own); }, tensor(0.F), s);
  };
  EXPECT_TRUE(is_all_nan(total_of(in_a_loop, tensor(0.F))(tensor({0.7F, 5.F})).second));
}

TEST(OdeJump, IsNotTakenForAnotherThatItMeets) {
  const auto total = total_of([](X p, X t, X) { return until(p, t); }, tg::zeros({16}));
  const Tensor apart = tg::linspace(0.2, 1.7, 16);
  EXPECT_TRUE(close(total(apart).second, tg::ones({16}), 1e-5));
  for (int i = 0; i < 16; ++i) {
    for (int j = 0; j < i; ++j)
      EXPECT_TRUE(is_all_nan(total(tg::scatter(apart, i, apart[j])).second)) << i << ' ' << j;
  }
}

TEST(OdeJump, DoesNotHideASmallerOneInItsStep) {
  const Rate rate = [](X s, X t, X) { return until(tensor(0.7), t) + 0.2 * until(s, t); };
  const Tensor slope = slope_of(rate, tensor(0.7 + 1e-9));
  EXPECT_TRUE(is_all_nan(slope) || close(slope, tensor(0.2), 1e-5)) << slope;
}

TEST(OdeJump, MayHaveSeveralCausesThatMoveAsOne) {
  const Rate rate = [](X s, X t, X) { return until(s, t) + 2 * until(3 * s, 3 * t); };
  EXPECT_TRUE(close(slope_of(rate, tensor(0.7)), tensor(3.0), 1e-5));
}

TEST(OdeJump, MayShareItsStepIfAllAreFixedInTime) {
  const auto solved = [](X times) {
    const auto rate = [](X t, X) { return tg::sum(until(tensor({0.7, 0.7 + 1e-9}), t)) + 1; };
    return tg::solve_ode(rate, tensor(0.0), times).end_state;
  };
  EXPECT_TRUE(close(compiled(tg::grad(solved))(tensor({0.0, 2.0})), tensor({-3.0, 1.0}), 1e-5));
}

TEST(OdeJump, IsFollowedOnlyInTimeIfTheRateHasNoForwardMode) {
  const auto clipped =
      tg::custom_vjp([](X x) { return x; }, [](X, X, X ct) { return tg::minimum(ct, 100); });
  const Rate in_the_test = [&](X p, X t, X) { return p[0] * until(p[1], clipped(t)); };
  const Rate in_the_value = [&](X p, X t, X y) {
    return clipped(p[0] + 0 * y) * until(p[1], t) * until(tensor(1.5), t);
  };
  for (const auto& [rate, span] : {std::pair(in_the_test, 2.0), std::pair(in_the_value, 1.5)}) {
    const auto total = total_of(rate, tensor(0.0));
    EXPECT_TRUE(close(total(tensor({3.0, 9.0})).second, tensor({span, 0.0}), 1e-5));
    EXPECT_TRUE(is_all_nan(total(tensor({3.0, 0.7})).second));
  }
}

}  // namespace
