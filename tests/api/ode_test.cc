// The ODE solvers, against closed forms, SciPy and finite differences.

#include <dlfcn.h>
#include <tangram/ode.h>

#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::DType;
using tg::OdeMethod;
using tg::OdeStatus;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

bool is_all_nan(X x) { return tg::all(tg::is_nan(x)).item<bool>(); }
Tensor decay(X, X y) { return -y; }

// y' = −2k·t·y², for x = (k, y₀, t₀, t₁, t₂): it is neither linear nor autonomous.
Tensor bell(X x, const tg::OdeOptions& options) {
  const Tensor k = x[0];
  const auto rate = [&](X t, X y) { return -2 * k * t * y * y; };
  return tg::solve_ode(rate, x[1], x[tg::Range{2}], options).states;
}
Tensor exact_bell(X x) {
  return 1 / (1 / x[1] + x[0] * (tg::square(x[tg::Range{2}]) - tg::square(x[2])));
}
Tensor bell_inputs() { return tensor({0.7, 1.3, 0.2, 0.9, 2.0}); }

class EachMethod : public testing::TestWithParam<OdeMethod> {
 protected:
  static bool is_stiff() { return GetParam() == OdeMethod::rodas; }
  static Tensor solved_bell(X x) { return bell(x, {.method = GetParam()}); }
};
INSTANTIATE_TEST_SUITE_P(Ode, EachMethod,
                         testing::Values(OdeMethod::dormand_prince, OdeMethod::rodas),
                         [](const auto& info) { return info.index == 0 ? "explicit" : "stiff"; });

TEST_P(EachMethod, HasItsOrder) {
  // In polar form r' = r·(1 − r²) and θ' = 2t. The tolerance lets each interval be one step.
  const auto rate = [](X t, X y) {
    return y * (1 - tg::dot(y, y)) + 2 * t * tg::stack({-y[1], y[0]});
  };
  const Tensor exact = tensor({std::cos(1), std::sin(1)}) / std::sqrt(1 + 3 * std::exp(-2));
  const auto error_with = [&](int steps) {
    const auto solution =
        tg::solve_ode(rate, tensor({0.5, 0.0}), tg::linspace(0.0, 1.0, steps + 1),
                      {.method = GetParam(), .absolute_tolerance = 1e3, .first_step = 1});
    EXPECT_EQ(solution.accepted_steps.item(), steps);
    return tg::norm(solution.end_state - exact).item();
  };
  // Enough for the leading term to dominate, with an error that is still well above rounding.
  const int steps = is_stiff() ? 256 : 32;
  EXPECT_NEAR(std::log2(error_with(steps) / error_with(2 * steps)), is_stiff() ? 4 : 5, 0.15);
}

TEST_P(EachMethod, EstimatesItsErrorToItsOrder) {
  const auto steps_at = [](double tolerance) {
    const auto rate = [](X t, X y) { return tg::cos(t) * y; };
    return tg::solve_ode(rate, tensor(1.0), tensor({0.0, 30.0}), {GetParam(), tolerance, tolerance})
        .accepted_steps.item();
  };
  EXPECT_NEAR(3 / std::log10(steps_at(1e-12) / steps_at(1e-9)), is_stiff() ? 4 : 5, 0.2);
}

TEST_P(EachMethod, DifferentiatesInCapturesTheStateAndTheTimes) {
  const auto value = compiled(solved_bell);
  const auto forward = compiled(tg::jacfwd(solved_bell));
  const auto reverse = compiled(tg::jacrev(solved_bell));
  // Forwards, backwards, with a time twice, and going nowhere.
  for (X x : {bell_inputs(), tensor({0.7, 0.3, 1.5, 0.4, -1.0}), tensor({0.7, 1.3, 0.2, 1.0, 1.0}),
              tensor({0.7, 1.3, 0.5, 0.5, 0.5})}) {
    EXPECT_TRUE(close(value(x), exact_bell(x), 1e-7));
    EXPECT_TRUE(close_in_norm(forward(x), tg::jacfwd(exact_bell)(x), 1e-6));
    EXPECT_TRUE(close_in_norm(reverse(x), forward(x)));
  }
}

TEST_P(EachMethod, DifferentiatesAStateAtRest) {
  // A pendulum, from an angle, under a force of some amplitude. Both are zero.
  const auto angle = [](X x) {
    const Tensor amplitude = x[1];
    const auto rate = [&](X t, X y) {
      return tg::stack({y[1], amplitude * tg::cos(3 * t) - tg::sin(y[0])});
    };
    return tg::solve_ode(rate, tg::stack({x[0], 0.0}), tensor({0.0, 20.0}), {.method = GetParam()})
        .end_state[0];
  };
  EXPECT_TRUE(close(compiled(tg::grad(angle))(tg::zeros({2})),
                    tensor({std::cos(20), (std::cos(20) - std::cos(60)) / 8}), 1e-5));
}

TEST_P(EachMethod, FollowsADerivativeThatIsFasterThanTheState) {
  // A slow rotation sets the steps. The third element has a fast pulse of a force that is zero.
  const auto response = [](X amplitude) {
    const auto rate = [&](X t, X y) {
      const Tensor pulse = tg::exp(-4 * tg::square(t - 8)) * (1 + tg::cos(300 * t));
      return tg::stack({y[1], -y[0], amplitude * pulse});
    };
    return tg::solve_ode(rate, tensor({1.0, 0.0, 0.0}), tensor({0.0, 12.0}), {.method = GetParam()})
        .end_state[2];
  };
  EXPECT_TRUE(close(compiled(tg::grad(response))(tensor(0.0)),
                    tensor(std::sqrt(std::numbers::pi) / 2), 1e-5));
}

TEST(Ode, FollowsDerivativesThatCancelAndGivesUpWithNan) {
  const auto response = [](X a, X b, X end) {
    const auto rate = [&](X t, X) { return (a - b) * tg::cos(t); };
    return tg::solve_ode(rate, tensor(1.0), tg::stack({0.0, end})).end_state;
  };
  const auto both = compiled(tg::value_and_grad(response));
  const Tensor one = tensor(1.0);
  EXPECT_TRUE(close(both(one, one, tensor(20.0)).second, tensor(std::sin(20)), 1e-5));
  // The derivative would need more than the limit on steps, but the state does not.
  const auto [value, slope] = both(one, one, tensor(1e6));
  EXPECT_EQ(value.item(), 1);
  EXPECT_TRUE(is_all_nan(slope)) << slope;
}

// The value, the gradient in both modes, and the Hessian.
void expect_derivatives_of(const std::function<Tensor(X)>& solved,
                           const std::function<Tensor(X)>& exact, X x) {
  const auto all = [](const auto& f) {
    return [f](X at) {
      return tg::concatenate({tg::reshape(f(at), {1}), tg::grad(f)(at), tg::jacfwd(f)(at),
                              tg::flatten(tg::hessian(f)(at))});
    };
  };
  EXPECT_TRUE(close_in_norm(compiled(all(solved))(x), all(exact)(x), 1e-5));
}

TEST_P(EachMethod, FollowsAJumpThatMovesInTime) {
  // y′ = −k·y until s, and then t. The start and the end move too.
  const auto solved = [](X x) {
    const auto rate = [&](X t, X y) { return tg::select(t < x[1], -x[0] * y, t); };
    return tg::solve_ode(rate, tensor(2.0), x[tg::Range{2}], {.method = GetParam()}).end_state;
  };
  const auto exact = [](X x) {
    return 2 * tg::exp(-x[0] * (x[1] - x[2])) + 0.5 * (x[3] * x[3] - x[1] * x[1]);
  };
  expect_derivatives_of(solved, exact, tensor({0.8, 0.7, 0.1, 1.5}));
}

TEST(Ode, FollowsAJumpInTheState) {
  // y grows at the rate k up to a level, and from there by a constant.
  const auto solved = [](X x) {
    const auto rate = [&](X, X y) { return tg::select(y >= x[1], 0.3, x[0] * y); };
    return tg::solve_ode(rate, x[2], tensor({0.0, 2.0})).end_state;
  };
  const auto exact = [](X x) { return x[1] + 0.3 * (2 - tg::log(x[1] / x[2]) / x[0]); };
  expect_derivatives_of(solved, exact, tensor({1.2, 3.0, 0.5}));
}

TEST(Ode, DifferentiatesHeldInputs) {
  using Hold = std::function<Tensor(X, X)>;
  const Tensor knots = tg::linspace(0, 1, 5);
  const Tensor starts = knots[tg::Range{0, -1}];
  const Tensor ends = knots[tg::Range{1}];
  const Hold by_index = [](X u, X t) {
    return tg::gather(u, tg::convert(tg::floor(4 * t), DType::i64), {tg::OutOfRange::clamp});
  };
  const Hold by_mask = [&](X u, X t) {
    return tg::sum(tg::select((t >= starts) & (t < ends), u, 0));
  };
  const Hold in_a_loop = [&](X u, X t) {
    const auto later = [&](X held, const std::pair<Tensor, Tensor>& row) {
      return tg::select(t >= row.first, row.second, held);
    };
    return tg::fold(later, u[0], std::pair(starts, u));
  };
  const auto exact = [&](X u) {
    return tg::square(1 + tg::sum(u * (tg::exp(ends - 1) - tg::exp(starts - 1))));
  };
  for (const Hold& hold : {by_index, by_mask, in_a_loop}) {
    const auto both = compiled(tg::value_and_grad([&](X u, X times) {
      const auto rate = [&](X t, X y) { return hold(u, t) - y; };
      return tg::square(1 + tg::solve_ode(rate, tensor(0.0), times).end_state);
    }));
    for (const Tensor& u : {tensor({1.0, -2.0, 0.5, 3.0}), tg::zeros({4}), tg::ones({4})}) {
      for (const Tensor& times : {knots, tg::square(knots)})
        EXPECT_TRUE(close_in_norm(both(u, times).second, tg::grad(exact)(u), 1e-4)) << u << times;
    }
  }
}

TEST(Ode, FollowsAPeriodThatMoves) {
  // The input is on for 0.3 of each period, and the solve ends while the third is on.
  const auto solved = [](X period) {
    const auto rate = [&](X t, X) {
      return tg::select(tg::remainder(t, period[0]) < 0.3, 1.0, 0.0);
    };
    return tg::solve_ode(rate, tensor(0.0), tensor({0.0, 2.1}), {.longest_step = 0.1}).end_state;
  };
  expect_derivatives_of(solved, [](X period) { return 2.7 - 2 * period[0]; }, tensor({1.0}));
}

TEST(Ode, HasNanForItsDerivativesAtAJumpThatItCannotFollow) {
  const auto expect_nan = [](const auto& rate_for, X initial, double value) {
    const auto [actual, slope] = compiled(tg::value_and_grad([&](X p) {
      const auto rate = [&](X t, X y) { return rate_for(p, t, y); };
      return tg::sum(tg::solve_ode(rate, initial, tensor({0.0, 1.0})).end_state);
    }))(tensor({0.5, 0.5}));
    EXPECT_NEAR(actual.item(), value, 1e-5);
    EXPECT_TRUE(is_all_nan(slope)) << slope;
  };
  // Two jumps meet.
  expect_nan([](X p, X t, X) { return tg::select(t < p, 1.0, 0.0); }, tg::zeros({2}), 1);
  // The comparison is hidden in a loop.
  expect_nan(
      [](X p, X t, X) {
        return tg::fold([&](X sum, X end) { return sum + tg::select(t < end, 1.0, 0.0); },
                        tensor(0.0), p);
      },
      tensor(0.0), 1);
}

TEST(Ode, RefusesTimesThatItsStateCannotTellApart) {
  EXPECT_REFUSED(tg::solve_ode(decay, tensor(1.0f), tensor({1e9, 1e9 + 1})), "too close together");
}

TEST(Ode, RestsOnAJump) {
  const auto friction = [](X, X y) { return -tg::sign(y); };
  EXPECT_EQ(tg::solve_ode(friction, tensor(0.0), tensor({0.0, 10.0})).end_state.item(), 0);
}

TEST_P(EachMethod, HasSecondDerivatives) {
  const auto total = [](X x) { return tg::sum(solved_bell(x)); };
  const Tensor along = tensor({1.0, -2.0, 0.5, 3.0, -1.0});
  const Tensor exact = tg::hvp([](X x) { return tg::sum(exact_bell(x)); }, bell_inputs(), along);
  const auto curvature = compiled([&](X x) { return tg::hvp(total, x, along); });
  EXPECT_TRUE(close_in_norm(curvature(bell_inputs()), exact, 1e-5));
}

TEST_P(EachMethod, WorksInSinglePrecision) {
  const auto total = [](X x) { return tg::sum(solved_bell(x)); };
  const Tensor x = tg::convert(bell_inputs(), DType::f32);
  const auto [value, slope] = compiled(tg::value_and_grad(total))(x);
  const auto [exact, exact_slope] =
      tg::value_and_grad([](X at) { return tg::sum(exact_bell(at)); })(x);
  EXPECT_TRUE(close(value, exact, 1e-4));
  EXPECT_TRUE(close_in_norm(slope, exact_slope, 2e-3));
}

TEST_P(EachMethod, KeepsARejectedStepsNanOutOfTheGradient) {
  // The first steps go below zero. The loop hides that from the protection that a select gives.
  const auto end = [](X k) {
    const auto rate = [&](X, X y) {
      return -k * tg::for_loop(0, 3, [&](X, X power) { return power * tg::sqrt(y); }, tg::ones({}));
    };
    const auto solution =
        tg::solve_ode(rate, tensor(1.0), tensor({0.0, 1e3}),
                      {.method = GetParam(), .absolute_tolerance = 1e-16, .first_step = 1e3});
    return std::pair(solution.end_state, solution.rejected_steps);
  };
  const auto [slope, rejected] = compiled(tg::grad(end))(tensor(2.0));
  EXPECT_GT(rejected.item(), 3);
  EXPECT_TRUE(close(slope, tensor(-1e3 / std::pow(1001, 3)), 1e-6));  // y = (1 + k·t/2)⁻².
}

TEST_P(EachMethod, DifferentiatesAnEvent) {
  // y' = −k·y² from y₀ at t₀ meets the level c, for x = (k, y₀, t₀, c).
  const auto ending = [](X x) {
    const auto solution =
        tg::solve_ode_until([&](X, X y) { return -x[0] * y * y; }, [&](X, X y) { return y - x[3]; },
                            x[1], tg::stack({x[2], tensor(kInfinity)}), {.method = GetParam()});
    return tg::stack({solution.end_time, solution.end_state});
  };
  const auto exact = [](X x) { return tg::stack({x[2] + (1 / x[3] - 1 / x[1]) / x[0], x[3]}); };
  const Tensor x = tensor({0.7, 1.3, 0.2, 0.4});
  const auto [y, slopes] =
      compiled([&](X at) { return std::pair(ending(at), tg::jacrev(ending)(at)); })(x);
  EXPECT_TRUE(close(y, exact(x), 1e-7));
  EXPECT_TRUE(close_in_norm(slopes, tg::jacrev(exact)(x), 1e-6));
}

TEST(Ode, HasHigherDerivativesInEachMode) {
  const auto end = [](X k) {
    return tg::solve_ode([&](X, X y) { return k * y; }, tensor(1.0), tensor({0.0, 2.0})).end_state;
  };
  const Tensor k = tensor(-0.4);
  const Tensor exact = tg::exp(2 * k);
  EXPECT_TRUE(close(compiled(tg::grad(tg::grad(end)))(k), 4 * exact, 1e-6));
  EXPECT_TRUE(close(compiled(tg::grad(tg::jacfwd(end)))(k), 4 * exact, 1e-6));
  EXPECT_TRUE(close(compiled(tg::jacfwd(tg::jacfwd(tg::jacfwd(end))))(k), 8 * exact, 1e-5));
}

struct Body {
  Tensor position, velocity;
};
TANGRAM_FIELDS(Body, position, velocity);

TEST(Ode, TakesStructures) {
  using State = std::tuple<Body, std::vector<Tensor>>;
  const auto rate = [](X t, const State& state) {
    const Body& body = std::get<0>(state);
    return State({body.velocity, -body.position}, {2 * t});
  };
  const Tensor start = tensor({{1.0, 2.0}, {3.0, 4.0}});
  const auto solution =
      tg::solve_ode(rate, State({start, tg::zeros({2, 2})}, {tensor(1.0)}), tg::arange(3));
  const Tensor times = tg::reshape(tg::arange(3.0), {3, 1, 1});
  EXPECT_TRUE(close(std::get<0>(solution.states).position, start * tg::cos(times), 1e-7));
  EXPECT_TRUE(close(std::get<0>(solution.end_state).velocity, -start * std::sin(2), 1e-7));
  EXPECT_TRUE(close(std::get<1>(solution.states)[0], tensor({1.0, 2.0, 5.0})));
  EXPECT_TRUE(solution.ended_with(OdeStatus::finished).item<bool>());
  EXPECT_EQ(solution.end_time.item(), 2);
  EXPECT_EQ(solution.event.item(), -1);
}

TEST(Ode, KeepsToItsLongestStep) {
  // Free steps would pass over this pulse.
  const auto pulse = [](X t, X) { return tg::exp(-tg::square(100 * (t - 7))); };
  const auto solution =
      tg::solve_ode(pulse, tensor(0.0), tensor({0.0, 10.0}), {.longest_step = 0.02});
  EXPECT_TRUE(close(solution.end_state, tensor(std::sqrt(std::numbers::pi) / 100), 1e-7));
  EXPECT_GE(solution.accepted_steps.item(), 500);
}

TEST(Ode, GivesEachBatchElementItsOwnSteps) {
  const Tensor batch = tg::stack(
      {bell_inputs(), tensor({30.0, 1.0, 0.0, 5.0, 50.0}), tensor({0.7, 0.3, 1.5, 0.4, -1.0})});
  const auto total = [](X x) { return tg::sum(bell(x, {})); };
  const Tensor exact = tg::vmap(tg::grad([](X x) { return tg::sum(exact_bell(x)); }))(batch);
  EXPECT_TRUE(close_in_norm(compiled(tg::vmap(tg::grad(total)))(batch), exact, 1e-6));
  const auto batch_total = [&](X all) { return tg::sum(tg::vmap(total)(all)); };
  EXPECT_TRUE(close_in_norm(compiled(tg::grad(batch_total))(batch), exact, 1e-6));
}

TEST(Ode, IsDifferentiatedInASavedGraphAndRunsInALibrary) {
  const std::string graph = scratch_file("bell.mlir");
  tg::save(
      graph, [](X x) { return tg::sum(bell(x, {.method = OdeMethod::rodas})); }, bell_inputs());
  const std::string path = scratch_file("libbell.so");
  tg::Library().add("slope", tg::grad(tg::load(graph)), bell_inputs()).save(path);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  const auto slope =
      reinterpret_cast<int (*)(const void*, void*, void*)>(dlsym(library, "bell_slope"));
  const Tensor x = bell_inputs();
  std::array<double, 5> result{};
  ASSERT_EQ(slope(x.data<double>().data(), result.data(), nullptr), 0);
  EXPECT_TRUE(close_in_norm(tensor(result),
                            tg::grad([](X at) { return tg::sum(exact_bell(at)); })(x), 1e-6));
}

// ---- Stiff problems. The literals are from SciPy's Radau, at rtol = 1e-12 and atol = 1e-20.

// Of `f`'s elements in each of x's, by central differences of the fourth order.
template <typename F>
Tensor differences(const F& f, X x) {
  constexpr double kStep = 1e-4;
  std::vector<Tensor> columns;
  for (X along : tg::unstack(kStep * tg::eye(x.size()))) {
    const auto across = [&](int steps) { return f(x + steps * along) - f(x - steps * along); };
    columns.push_back((8 * across(1) - across(2)) / (12 * kStep));
  }
  return tg::stack(columns, -1);
}

template <typename F>
void expect_stiff_solution(const F& solve, X x, X expected) {
  const auto value = compiled(solve);
  const auto solution = value(x);
  EXPECT_TRUE(close(solution.states, expected, 1e-8));
  // An explicit method would take millions.
  EXPECT_LT(solution.accepted_steps.item(), 200'000);
  // Each state counts by its relative change, however small it is.
  const auto relative = [&](const tg::OdeSolution<Tensor>& own) {
    return own.states[tg::Range{1}] / expected[tg::Range{1}];
  };
  const Tensor slopes = compiled(tg::jacrev([&](X at) { return relative(solve(at)); }))(x);
  EXPECT_TRUE(
      close_in_norm(slopes, differences([&](X at) { return relative(value(at)); }, x), 1e-5));
}

TEST(StiffOde, Robertson) {
  const auto solve = [](X log_rates) {
    const Tensor k = tg::exp(log_rates);
    const auto rate = [&](X, X y) {
      const Tensor made = k[0] * y[0] - k[2] * y[1] * y[2];
      const Tensor used = k[1] * y[1] * y[1];
      return tg::stack({-made, made - used, used});
    };
    return tg::solve_ode(
        rate, tensor({1.0, 0.0, 0.0}), tensor({0.0, 0.4, 40.0, 4e5, 1e11}),
        {.method = OdeMethod::rodas, .relative_tolerance = 1e-10, .absolute_tolerance = 1e-20});
  };
  expect_stiff_solution(solve, tg::log(tensor({0.04, 3e7, 1e4})),
                        tensor({{1.0, 0.0, 0.0},
                                {0.985172113861, 3.38639537897e-05, 0.0147940221852},
                                {0.715827068719, 9.18553476456e-06, 0.284163745746},
                                {0.00493827452098, 1.98499408795e-08, 0.995061705629},
                                {2.0833401497e-08, 8.33336077033e-14, 0.999999979167}}));
}

TEST(StiffOde, VanDerPol) {
  // x = (log μ, y₀), with μ = 1000. The times span a period, with its two jumps. In those the
  // sensitivities grow a millionfold and fall back, so they need the tighter tolerance.
  const auto solve = [](X x) {
    const Tensor mu = tg::exp(x[0]);
    const auto rate = [&](X, X y) {
      return tg::stack({y[1], mu * (1 - y[0] * y[0]) * y[1] - y[0]});
    };
    return tg::solve_ode(rate, tg::stack({x[1], tensor(0.0)}), tensor({0.0, 500.0, 1000.0, 2000.0}),
                         {.method = OdeMethod::rodas,
                          .relative_tolerance = 1e-12,
                          .absolute_tolerance = 1e-14,
                          .max_steps = 200'000});
  };
  expect_stiff_solution(solve, tensor({std::log(1000), 2.0}),
                        tensor({{2.0, 0.0},
                                {1.59676895105, -0.00103039118784},
                                {-1.86364625481, 0.000753543086544},
                                {1.70616773217, -0.000892809701025}}));
}

// ---- Events

// Thrown upwards at `speed`, from the ground.
tg::OdeSolution<Body> flight(X gravity, X speed, X times) {
  return tg::solve_ode_until([&](X, const Body& now) { return Body{now.velocity, -gravity}; },
                             [](X, const Body& now) { return now.position; },
                             Body{tensor(0.0), speed}, times);
}

TEST(OdeEvent, HoldsItsStateInLaterRows) {
  const auto batch = tg::vmap([](X speed) { return flight(tensor(10.0), speed, tg::arange(4)); });
  const auto solution = compiled(batch)(tensor({7.5, 2.0, 20.0}));
  EXPECT_TRUE(close(solution.end_time, tensor({1.5, 0.4, 3.0})));
  EXPECT_TRUE(
      close(solution.states.velocity,
            tensor({{7.5, -2.5, -7.5, -7.5}, {2.0, -2.0, -2.0, -2.0}, {20.0, 10.0, 0.0, -10.0}})));
  EXPECT_THAT(solution.ended_with(OdeStatus::event).to_vector<bool>(),
              testing::ElementsAre(true, true, false));
  EXPECT_THAT(solution.event.to_vector<int>(), testing::ElementsAre(0, 0, -1));
}

TEST(OdeEvent, HasSecondDerivativesInBothModes) {
  const auto landing = [](X x) { return flight(x[0], x[1], tensor({0.0, 9.0})).end_time; };
  const Tensor x = tensor({9.8, 7.0});
  const Tensor exact = tg::hessian([](X at) { return 2 * at[1] / at[0]; })(x);
  const Tensor along = tensor({1.0, -2.0});
  const auto curvature = compiled([&](X at) { return tg::hvp(landing, at, along); });
  EXPECT_TRUE(close(curvature(x), tg::matvec(exact, along), 1e-9));
  EXPECT_TRUE(close(compiled(tg::jacfwd(tg::jacfwd(landing)))(x), exact, 1e-9));
}

TEST(OdeEvent, IsTheFirstOfSeveralThatCrossesInTheRightWay) {
  // y = sin t. The first two values have their zeros within one step.
  const auto stop = [](tg::Crossing crossing, double end) {
    const auto levels = [](X, X y) { return y - tensor({0.5001, 0.5, -0.5}); };
    const auto solution =
        tg::solve_ode_until([](X t, X) { return tg::cos(t); }, levels, tensor(0.0),
                            tensor({0.0, end}), {.crossing = crossing});
    return tg::stack({solution.end_time, tg::convert(solution.event, DType::f64)});
  };
  constexpr double kPi = std::numbers::pi;
  EXPECT_TRUE(close(stop(tg::Crossing::either, 9), tensor({kPi / 6, 1.0}), 1e-7));
  EXPECT_TRUE(close(stop(tg::Crossing::falling, 9), tensor({kPi - std::asin(0.5001), 0.0}), 1e-7));
  EXPECT_TRUE(close(stop(tg::Crossing::rising, -9), tensor({-5 * kPi / 6, 2.0}), 1e-7));
}

TEST(OdeEvent, MayJump) {
  const auto jump = [](X t, X) { return tg::select(t < 0.7, 1e-9, -1e9); };
  const auto solution = tg::solve_ode_until(decay, jump, tensor(1.0), tensor({0.0, 1.0}));
  EXPECT_TRUE(close(solution.end_time, tensor(0.7), 1e-14));
}

TEST(OdeEvent, HasNanForItsDerivativeAtAJump) {
  const auto stop = [](X k) {
    const auto jump = [](X, X y) { return tg::select(y > 0.5, 1.0, -1.0); };
    return tg::solve_ode_until([&](X, X y) { return -k * y; }, jump, tensor(1.0),
                               tensor({0.0, 9.0}))
        .end_time;
  };
  const auto [time, slope] = compiled(tg::value_and_grad(stop))(tensor(1.0));
  EXPECT_TRUE(close(time, tensor(std::numbers::ln2), 1e-7));
  EXPECT_TRUE(is_all_nan(slope)) << slope;
}

TEST(OdeEvent, IsSeenIfItsValueTurnsBackWithinAStep) {
  // Steps along a parabola have no error, so they grow past its top, which is at 5.
  const auto reaches = [](X height, X end) {
    return tg::solve_ode_until([](X, X y) { return tg::stack({y[1], -10.0}); },
                               [&](X, X y) { return y[0] - height; },
                               tg::stack({0.0, tg::sign(end) * 10}), tg::stack({0.0, end}))
        .end_time;
  };
  const Tensor heights = tensor({4.0, 4.9, 4.999, 4.9, 5.001});
  const Tensor ends = tensor({9.0, 9.0, 9.0, -9.0, 9.0});
  const Tensor exact =
      tg::select(heights < 5, tg::sign(ends) * (1 - tg::sqrt(1 - heights / 5)), ends);
  EXPECT_TRUE(close(compiled(tg::vmap(reaches))(heights, ends), exact, 1e-10));
}

TEST(OdeEvent, IsDifferentiatedBackwardsInTimeAndInEarlierRows) {
  // y = y₀·exp(k·(t − t₀)) falls to 1, for x = (k, y₀, t₀, t₁, t₂), between t₁ and t₂.
  const auto results = [](X x) {
    const auto solution = tg::solve_ode_until([&](X, X y) { return x[0] * y; },
                                              [](X, X y) { return y - 1; }, x[1], x[tg::Range{2}]);
    return tg::stack({solution.states[1], solution.states[2], solution.end_time});
  };
  const auto exact = [](X x) {
    return tg::stack({x[1] * tg::exp(x[0] * (x[3] - x[2])), 1.0, x[2] - tg::log(x[1]) / x[0]});
  };
  const Tensor x = tensor({0.7, 3.0, 2.0, 1.5, -4.0});
  EXPECT_TRUE(close_in_norm(compiled(tg::jacrev(results))(x), tg::jacrev(exact)(x), 1e-6));
}

// ---- Failure

// y = y₀ / (1 − k·y₀·t), up to t = 1.
tg::OdeSolution<Tensor> blow_up(X k, X start) {
  return tg::solve_ode([&](X, X y) { return k * y * y; }, start, tensor({0.0, 0.1, 1.0}));
}

TEST(FailedOde, SaysWhy) {
  const auto expect_failure = [](const tg::OdeSolution<Tensor>& solution, OdeStatus status) {
    EXPECT_EQ(solution.status.item<int>(), static_cast<int>(status));
    EXPECT_FALSE(solution.succeeded().item<bool>());
    EXPECT_TRUE(is_all_nan(solution.states));
    EXPECT_TRUE(is_all_nan(solution.end_state));
    EXPECT_TRUE(is_all_nan(solution.end_time));
  };
  const Tensor one = tensor(1.0);
  const auto solve = compiled(blow_up);
  expect_failure(solve(tensor(2.0), one), OdeStatus::step_too_small);
  expect_failure(solve(tensor(kNan), one), OdeStatus::not_finite);
  expect_failure(solve(one, tensor(kInfinity)), OdeStatus::not_finite);
  expect_failure(tg::solve_ode(decay, one, tensor({0.0, kNan})), OdeStatus::not_finite);
  expect_failure(tg::solve_ode_until(
                     decay, [](X t, X) { return 1 + tg::sqrt(1 - t); }, one, tensor({0.0, 2.0})),
                 OdeStatus::not_finite);
  const auto cut_short = tg::solve_ode(decay, one, tensor({0.0, 9.0, 10.0}), {.max_steps = 7});
  expect_failure(cut_short, OdeStatus::too_many_steps);
  EXPECT_EQ((cut_short.accepted_steps + cut_short.rejected_steps).item(), 7);
}

TEST(FailedOde, HasNanForEveryDerivative) {
  const auto early = [](X x) { return bell(x, {})[1]; };
  const auto derivatives = compiled([&](X x) {
    return std::vector{tg::grad(early)(x), tg::jacfwd(early)(x), tg::jacfwd(tg::jacfwd(early))(x)};
  });
  // One fails after the row that is read, and one before any step.
  for (X x : {tensor({-1.0, 1.0, 0.0, 0.1, 2.0}), tensor({1.0, kNan, 0.0, 0.1, 2.0})}) {
    for (X derivative : derivatives(x)) EXPECT_TRUE(is_all_nan(derivative)) << derivative;
  }
}

TEST(FailedOde, SpoilsOnlyItsBatchElementAndCanBeDiscarded) {
  const Tensor starts = tensor({0.5, 3.0, kNan, 0.25});
  const auto end = [](X k, X start) { return blow_up(k, start).end_state; };
  const auto slopes = tg::vmap(tg::grad(end), {.in_axes = {tg::unmapped, 0}});
  EXPECT_TRUE(
      close(compiled(slopes)(tensor(1.0), starts), tensor({1.0, kNan, kNan, 1.0 / 9}), 1e-6));

  const auto total = [&](X k, X is_discarding) {
    const auto solutions = tg::vmap([&](X start) { return blow_up(k, start); })(starts);
    return tg::sum(tg::select(is_discarding & ~solutions.succeeded(), 0, solutions.end_state));
  };
  const auto shared_slope = compiled(tg::grad(total));
  EXPECT_TRUE(close(shared_slope(tensor(1.0), tensor(true)), tensor(10.0 / 9), 1e-6));
  EXPECT_TRUE(is_all_nan(shared_slope(tensor(1.0), tensor(false))));
}

// ---- Misuse

TEST(MisusedOde, IsRefusedAtTheUsersLine) {
  const Tensor y = tg::ones({2});
  const Tensor times = tensor({0.0, 1.0});
  const auto expect_refused = [](const auto& action, const std::string& words) {
    const std::string message = error_of(action);
    EXPECT_THAT(message, HasSubstr(words));
    EXPECT_THAT(message.substr(0, message.find('\n')), HasSubstr("ode_test.cc:"));
  };
  const auto through = [&](X own) { return tg::solve_ode(decay, y, own); };
  expect_refused([&] { through(tensor({0.0, 2.0, 1.0})); }, "times have to be sorted");
  expect_refused([&] { compiled(through)(tensor({0.0, 2.0, 1.0})); }, "times have to be sorted");
  expect_refused([&] { through(tensor(1.0)); }, "vector of at least two elements, not f64[]");
  expect_refused([&] { tg::solve_ode([](X, X now) { return tg::sum(now); }, y, times); },
                 "state is f64[2] at the start, but f64[] in the rate");
  expect_refused([&] { tg::solve_ode(decay, tg::arange(2), times); }, "but state is i64[2]");
  expect_refused([&] { tg::solve_ode(decay, tg::ones({0}), times); }, "has to have an element");
  const auto still = [](X, const Body& body) { return body; };
  expect_refused([&] { tg::solve_ode(still, Body{y, tensor(1.F)}, times); },
                 "state.position is f64[2] and state.velocity is f32[]");
  expect_refused([&] { tg::solve_ode_until(decay, [](X t, X) { return t > 1; }, y, times); },
                 "event has to give a float scalar or vector");
  expect_refused([&] { tg::solve_ode(decay, tensor(1.F), times, {.relative_tolerance = 1e-9}); },
                 "`relative_tolerance` has to be finite, and at least 4.8e-07");
  expect_refused([&] { tg::solve_ode(decay, y, times, {.absolute_tolerance = 0}); },
                 "`absolute_tolerance` has to be finite, and at least");
  expect_refused([&] { tg::solve_ode(decay, y, times, {.first_step = -1}); },
                 "`first_step` has to be positive");
  expect_refused([&] { tg::solve_ode(decay, y, times, {.max_steps = 0}); },
                 "`max_steps` has to be positive");
}

}  // namespace
