// Custom derivative rules. Most of these rules are not the true derivative, so that it shows which
// one is used.

#include "tests/support/support.h"

namespace {

using tg::Tensor;

// The identity, with the derivative 3·y: its second derivative is 9·y if the rule is used again.
Tensor forward_rule(const Tensor& x) {
  return tg::custom_jvp([](auto a) { return a; },
                        [](auto, auto y, auto dx) { return 3 * y * dx; })(x);
}

Tensor backward_rule(const Tensor& x) {
  return tg::custom_vjp([](auto a) { return a; },
                        [](auto, auto y, auto dy) { return 3 * y * dy; })(x);
}

Tensor clip_gradient(const Tensor& x) {
  return tg::custom_vjp([](auto a) { return a; },
                        [](auto, auto, auto dy) { return tg::clamp(dy, -1, 1); })(x);
}

class Rule : public testing::TestWithParam<Tensor (*)(const Tensor&)> {};

TEST_P(Rule, HoldsInBothModesAndAtEveryOrder) {
  const auto f = GetParam();
  const Tensor x = tg::tensor(2.0);
  EXPECT_EQ(on_both_targets(f, x).item(), 2);
  EXPECT_EQ(on_both_targets(tg::jacfwd(f), x).item(), 6);
  EXPECT_EQ(on_both_targets(tg::grad(f), x).item(), 6);
  EXPECT_EQ(on_both_targets(tg::grad(tg::grad(f)), x).item(), 18);
  EXPECT_EQ(on_both_targets(tg::jacfwd(tg::grad(f)), x).item(), 18);
  EXPECT_EQ(on_both_targets(tg::grad(tg::jacfwd(f)), x).item(), 18);
  EXPECT_EQ(on_both_targets(tg::grad(tg::jacfwd(tg::grad(f))), x).item(), 54);
}

TEST_P(Rule, SurvivesVmap) {
  const auto f = GetParam();
  const Tensor x = tg::tensor({1.0, 2.0});
  EXPECT_GIVES(tg::grad([&](auto all) { return tg::sum(tg::vmap(f)(all)); })(x), 3 * x);
  EXPECT_GIVES(tg::vmap(tg::grad(f))(x), 3 * x);
}

TEST_P(Rule, HoldsInLoopsAndBranches) {
  const auto step = [](const Tensor& i, const Tensor& y) {
    return tg::cond(i == 1, [&] { return y; }, [&] { return GetParam()(y); });
  };
  const Tensor x = tg::tensor(2.0);
  EXPECT_EQ(
      on_both_targets(tg::grad([&](auto y) { return tg::for_loop(0, 3, step, y); }), x).item(), 36);
  EXPECT_EQ(on_both_targets(tg::grad([&](auto y) {
                              return tg::for_loop(0, tg::tensor(3), step, y, {.max_trips = 5});
                            }),
                            x)
                .item(),
            36);
  EXPECT_EQ(
      on_both_targets(
          tg::grad([&](auto y) { return tg::for_loop(0, 5, step, y, {.checkpoint = true}); }), x)
          .item(),
      1296);
}

TEST_P(Rule, SurvivesSavingAndLoading) {
  const Tensor x = tg::tensor(2.0);
  for (const std::string& path : {scratch_file("rule.mlir"), scratch_file("rule.mlirbc")}) {
    tg::save(path, GetParam(), x);
    EXPECT_EQ(on_both_targets(tg::grad(tg::grad(tg::load(path))), x).item(), 18);
  }
}

INSTANTIATE_TEST_SUITE_P(Either, Rule, testing::Values(forward_rule, backward_rule));

TEST(CustomVjp, NeedNotBeLinear) {
  const auto f = [](const Tensor& x) { return tg::sum(tg::tensor({5.0, 0.5}) * clip_gradient(x)); };
  const Tensor x = tg::tensor({1.0, 1.0});
  EXPECT_GIVES(tg::grad(f)(x), tg::tensor({1.0, 0.5}));
  EXPECT_REFUSED(tg::jacfwd(f)(x), "this custom_vjp has no forward mode");
  EXPECT_REFUSED(tg::jit(tg::vmap(tg::jacfwd(clip_gradient)))(x), "has no forward mode");
  EXPECT_REFUSED(tg::grad(tg::jacfwd(clip_gradient))(x[0]), "has no forward mode");
  EXPECT_GIVES(tg::jacobian([](auto y) { return 5 * clip_gradient(y); })(x), tg::eye(2));

  const auto step = [](const Tensor&, const Tensor& y) { return 4 * clip_gradient(y); };
  EXPECT_EQ(on_both_targets(tg::grad([&](auto y) { return tg::for_loop(0, 9, step, y); }),
                            tg::tensor(1.0))
                .item(),
            1);
}

TEST(CustomVjp, RunsItsRuleOnceForEachCall) {
  const Tensor w = tg::tensor(1.0);
  for (bool checkpoint : {false, true}) {
    const auto f = [&](const Tensor& x) {
      return tg::for_loop(0, 5, [&](auto, auto total) { return total + 3 * clip_gradient(x); },
                          tg::zeros({}), {.checkpoint = checkpoint});
    };
    EXPECT_EQ(on_both_targets(tg::grad(f), w).item(), 5);
  }
  EXPECT_EQ(on_both_targets(
                tg::grad([](auto x) { return 3 * clip_gradient(x) + 4 * clip_gradient(x); }), w)
                .item(),
            2);
}

TEST(CustomVjp, MayIterateToATolerance) {
  const auto adjoint = [](const Tensor&, const Tensor& y, const Tensor& dy) {
    const auto excess = [&](const Tensor& u) { return 2 * y * u - dy; };
    return tg::while_loop([&](auto u) { return tg::abs(excess(u)) > 1e-14; },
                          [&](auto u) { return u - 0.2 * excess(u); }, dy, {.max_trips = 100});
  };
  const auto root = tg::custom_vjp([](auto a) { return tg::sqrt(tg::stop_gradient(a)); }, adjoint);
  const Tensor a = tg::tensor(4.0);
  EXPECT_GIVES(tg::jacobian(root)(a), tg::tensor(0.25));
  EXPECT_NEAR(tg::hessian(root)(a).item(), -1.0 / 32, 1e-11);
  EXPECT_NEAR(tg::hvp(root, a, a).item(), -1.0 / 8, 1e-11);
}

TEST(CustomVjp, SeesEachMemberOfABatchAlone) {
  const auto scaled = tg::custom_vjp(
      [](auto w, auto x) { return w * x; },
      [](auto w, auto x, auto, auto dy) { return std::tuple(tg::clamp(x * dy, -1, 1), w * dy); });
  const auto total = [&](const Tensor& w) {
    return tg::sum(
        tg::vmap(scaled, {.in_axes = {tg::unmapped, 0}})(w, tg::tensor({5.0, 7.0, 0.5})));
  };
  EXPECT_EQ(on_both_targets(tg::grad(total), tg::tensor(1.0)).item(), 2.5);
}

TEST(CustomJvp, TakesReverseModeAroundAnUnboundedLoop) {
  const auto iterate = [](const Tensor& a) {
    return tg::while_loop([&](auto x) { return tg::abs(x * x - a) > 1e-13; },
                          [&](auto x) { return (x + a / x) / 2; }, a);
  };
  const auto root = tg::custom_jvp(iterate, [](auto, auto y, auto da) { return da / (2 * y); });
  EXPECT_GIVES(tg::grad(tg::grad(root))(tg::tensor(4.0)), tg::tensor(-1.0 / 32));
}

TEST(CustomJvp, RuleMayLoop) {
  const auto rule = [](const Tensor& x, const Tensor&, const Tensor& dx) {
    return tg::for_loop(
        1, 4, [&](auto i, auto total) { return total + i * x * dx; }, tg::zeros_like(dx));
  };
  EXPECT_EQ(
      on_both_targets(tg::grad(tg::custom_jvp([](auto x) { return x; }, rule)), tg::tensor(2.0))
          .item(),
      12);
}

TEST(CustomJvp, RuleMayIgnoreATangent) {
  const auto frozen = tg::custom_jvp([](auto x) { return x; },
                                     [](auto, auto y, auto) { return tg::zeros_like(y); });
  using Pair = std::pair<Tensor, Tensor>;
  const auto f = [&](const Tensor& x) {
    return tg::for_loop(
               0, 2,
               [&](auto, const Pair& s) { return Pair(frozen(s.second), s.first * s.second); },
               Pair(tg::tensor(3.0), x))
        .second;
  };
  EXPECT_EQ(on_both_targets(tg::grad(f), tg::tensor(2.0)).item(), 6);
}

TEST(CustomJvp, TakesIntegers) {
  const auto pick = tg::custom_jvp(
      [](auto x, auto i) { return std::pair(x[i], i); },
      [](auto, auto i, const auto&, auto dx, auto) { return std::pair(2 * dx[i], i); });
  EXPECT_GIVES(tg::grad([&](auto x) { return pick(x, tg::tensor(1)).first; })(tg::ones({2})),
               tg::tensor({0.0, 2.0}));
}

TEST(CustomRules, RefuseWhatCannotBeRight) {
  const Tensor x = tg::tensor(1.0);
  const auto identity = [](const Tensor& a) { return a; };
  EXPECT_REFUSED(tg::custom_jvp(identity, [](auto, auto, auto dx) { return dx * dx; })(x),
                 "has to be linear in the tangents");
  EXPECT_REFUSED(tg::custom_jvp(identity, [](auto, auto y, auto) { return y; })(x),
                 "has to be linear in the tangents");
  EXPECT_REFUSED(
      tg::custom_vjp(identity, [](auto, auto, auto dy) { return tg::stack({dy, dy}); })(x),
      "argument is f64[] in the function, but f64[2] in the rule");
  const auto captures = [](const Tensor& w) {
    return tg::custom_jvp([&](auto a) { return a * w; },
                          [&](auto, auto, auto da) { return da * w; })(tg::tensor(2.0));
  };
  EXPECT_REFUSED(
      tg::grad(captures)(x),
      "captures a tensor that is being differentiated\nhelp: pass that tensor as an argument");
}

}  // namespace
