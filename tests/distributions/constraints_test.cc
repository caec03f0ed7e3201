#include <tangram/constraints.h>

#include <cmath>
#include <numbers>

#include "tests/support/support.h"

namespace {

using namespace tg::constraints;
using tg::Tensor;

Tensor whole(const Tensor& value) { return value; }

// For each of a batch of free vectors: the log-Jacobian is that of the value's `coordinates`, and
// the inverse leads back. Returns the values.
template <typename Constraint, typename Coordinates>
Tensor expect_bijection(const Constraint& constraint, int64_t count, Coordinates coordinates) {
  const Tensor free = uniform({5, count}, -3, 3, count);
  const auto log_volume = [&](const Tensor& one) {
    const auto map = [&](const Tensor& x) { return coordinates(constraint.constrain(x).value); };
    return tg::slogdet(tg::jacobian(map)(one)).log_abs;
  };
  const auto [result, volumes, back] = tg::jit(
      [&](const Tensor& free) {
        const Constrained result = constraint.constrain(free);
        return std::tuple(result, tg::vmap(log_volume)(free), constraint.unconstrain(result.value));
      },
      {tg::Target::reference})(free);
  EXPECT_TRUE(close(tg::sum(tg::reshape(result.log_jacobian, {5, -1}), 1), volumes, 1e-11));
  EXPECT_TRUE(close_in_norm(back, free));
  return result.value;
}

bool holds(const Tensor& condition) { return tg::all(condition).item<bool>(); }
bool is_all_nan(const Tensor& x) { return holds(tg::is_nan(x)); }

TEST(Constraints, Bounds) {
  const Tensor low = tg::tensor({-2., 0., 7.});
  EXPECT_TRUE(holds(expect_bijection(Positive(), 3, whole) > 0));
  EXPECT_TRUE(holds(expect_bijection(LowerBound(low), 3, whole) > low));
  EXPECT_TRUE(holds(expect_bijection(UpperBound(low), 3, whole) < low));
  const Tensor between = expect_bijection(Interval(low, 8), 3, whole);
  EXPECT_TRUE(holds((between > low) & (between < 8)));
}

TEST(Constraints, AValueThatRoundsPastItsBoundIsOnIt) {
  // 0.1F is above 0.1, and 0.7F is below 0.7.
  const Tensor infinity = tg::tensor(HUGE_VALF);
  const Tensor top = Interval(0, 0.1).constrain(tg::tensor(20.F)).value;
  EXPECT_EQ(top.item<float>(), 0.1F);
  EXPECT_GIVES(Interval(0, 0.1).unconstrain(top), infinity);
  EXPECT_GIVES(Interval(0.7, 1).unconstrain(tg::tensor(0.7F)), -infinity);
  EXPECT_GIVES(UpperBound(0.1).unconstrain(top), -infinity);
  EXPECT_GIVES(LowerBound(0.7).unconstrain(tg::tensor(0.7F)), -infinity);
  EXPECT_TRUE(is_all_nan(UpperBound(0.1).unconstrain(tg::next_after(top, 1))));
  EXPECT_TRUE(is_all_nan(UpperBound(tg::tensor(0.1)).unconstrain(top)));
}

TEST(Constraints, Simplex) {
  const auto but_last = [](const Tensor& x) { return tg::slice(x, {.stop = -1}); };
  const Tensor shares = expect_bijection(Simplex(), 4, but_last);
  EXPECT_TRUE(holds(shares > 0));
  EXPECT_TRUE(close(tg::sum(shares, 1), tg::ones({5}), 1e-15));
  EXPECT_TRUE(close(Simplex::constrain(tg::zeros({3})).value, tg::full({4}, 0.25)));
}

TEST(Constraints, Orders) {
  const Tensor ordered = expect_bijection(Ordered(), 4, whole);
  EXPECT_TRUE(close(tg::sort(ordered), ordered, 0));
  const Tensor positive = expect_bijection(PositiveOrdered(), 4, whole);
  EXPECT_TRUE(close(tg::sort(tg::abs(positive)), positive, 0));
}

TEST(Constraints, CholeskyFactors) {
  const auto at = [](const Tensor& places) {
    return [=](const Tensor& factor) { return tg::flatten(factor)[places]; };
  };
  const Tensor correlation =
      expect_bijection(CholeskyCorrelation(), 6, at(tg::tensor({4, 8, 9, 12, 13, 14})));
  EXPECT_TRUE(close(tg::norm(correlation, -1), tg::ones({5, 4}), 1e-15));
  const Tensor covariance =
      expect_bijection(CholeskyCovariance(), 6, at(tg::tensor({0, 3, 4, 6, 7, 8})));
  for (const Tensor& factor : {correlation, covariance})
    EXPECT_TRUE(holds(tg::triu(factor, 1) == 0) && holds(tg::extract_diag(factor) > 0));
}

TEST(Constraints, WithNoFreedom) {
  const Tensor none = tg::zeros({0});
  EXPECT_TRUE(close(Simplex::constrain(none).value, tg::ones({1})));
  EXPECT_EQ(Simplex::unconstrain(tg::ones({1})).size(), 0);
  EXPECT_TRUE(close(CholeskyCorrelation::constrain(none).value, tg::eye(1)));
  EXPECT_EQ(CholeskyCorrelation::constrain(none).log_jacobian.item(), 0);
  EXPECT_EQ(CholeskyCorrelation::unconstrain(tg::eye(1)).size(), 0);
  EXPECT_EQ(Ordered::constrain(none).value.size(), 0);
}

TEST(Constraints, FarOut) {
  const Tensor free = tg::tensor({-2000., 50., 2000.});
  const auto [value, log_jacobian] = Interval(-1, 0).constrain(free);
  EXPECT_TRUE(close(value, tg::tensor({-1., -std::exp(-50), 0.})));
  EXPECT_TRUE(close(log_jacobian, -tg::abs(free)));
  const auto volume = [](const auto& constraint) {
    return tg::value_and_grad(
        [=](const Tensor& x) { return tg::sum(constraint.constrain(x).log_jacobian); });
  };
  EXPECT_TRUE(close(volume(Interval(-1, 0))(free).second, -tg::sign(free)));

  // Of two categories, or of one correlation, these are intervals again.
  const auto [of_simplex, simplex_slope] = volume(Simplex())(tg::tensor({2000.}));
  EXPECT_EQ(of_simplex.item(), -2000);
  EXPECT_EQ(simplex_slope.item(), -1);
  const auto [of_factor, factor_slope] = volume(CholeskyCorrelation())(tg::tensor({-2000.}));
  EXPECT_DOUBLE_EQ(of_factor.item(), 2 * std::numbers::ln2 - 4000);
  EXPECT_EQ(factor_slope.item(), 2);

  // The value has rounded to 1, but what is left beside it has not.
  const Tensor far = tg::tensor({60., -70., 80.});
  EXPECT_TRUE(close(Simplex::unconstrain(Simplex::constrain(far).value), far));
  EXPECT_TRUE(
      close(CholeskyCorrelation::unconstrain(CholeskyCorrelation::constrain(far).value), far));
}

TEST(Constraints, AreSmoothAtZero) {
  const auto curvature = [](const auto& constraint) {
    return tg::hessian([=](const Tensor& x) {
             return tg::sum(constraint.constrain(x).log_jacobian);
           })(tg::zeros({1}))
        .item();
  };
  EXPECT_DOUBLE_EQ(curvature(Interval(1, 4)), -0.5);
  EXPECT_DOUBLE_EQ(curvature(Simplex()), -0.5);
  EXPECT_DOUBLE_EQ(curvature(CholeskyCorrelation()), -2);
}

TEST(Constraints, GiveNaNOutsideTheirSets) {
  EXPECT_TRUE(is_all_nan(Positive::unconstrain(-1)));
  EXPECT_TRUE(is_all_nan(
      tg::grad([](const Tensor& x) { return Positive::unconstrain(x); })(tg::tensor(-1.))));
  EXPECT_TRUE(is_all_nan(UpperBound(2).unconstrain(3)));
  EXPECT_TRUE(is_all_nan(Interval(0, 1).unconstrain(tg::tensor({-0.1, 1.1}))));
  EXPECT_TRUE(is_all_nan(Interval(1, tg::tensor({0., 1., HUGE_VAL})).constrain(0).value));
  EXPECT_TRUE(is_all_nan(LowerBound(-HUGE_VAL).constrain(0).log_jacobian));
  EXPECT_TRUE(is_all_nan(Simplex::unconstrain(tg::tensor({{0.2, 0.3, 0.4}, {0.6, 0.6, -0.2}}))));
  EXPECT_TRUE(is_all_nan(Ordered::unconstrain(tg::tensor({1, 3, 2}))));
  EXPECT_TRUE(is_all_nan(PositiveOrdered::unconstrain(tg::tensor({-1, 2, 3}))));
  EXPECT_TRUE(is_all_nan(CholeskyCorrelation::unconstrain(2 * tg::eye(2))));
  EXPECT_TRUE(is_all_nan(CholeskyCovariance::unconstrain(tg::tensor({{2, 1}, {1, 2}}))));
}

TEST(Constraints, KeepTheElementType) {
  const Tensor free = tg::tensor({0.5F, -1.0F, 2.0F});
  for (const auto& [value, log_jacobian] :
       {Positive::constrain(free), LowerBound(1).constrain(free), Interval(0, 2.5).constrain(free),
        Simplex::constrain(free), Ordered::constrain(free), CholeskyCorrelation::constrain(free),
        CholeskyCovariance::constrain(free)}) {
    EXPECT_EQ(value.dtype(), tg::DType::f32);
    EXPECT_EQ(log_jacobian.dtype(), tg::DType::f32);
  }
  EXPECT_TRUE(close(Simplex::unconstrain(Simplex::constrain(free).value), free, 1e-6));
}

TEST(Constraints, RefuseWrongShapes) {
  EXPECT_REFUSED(CholeskyCorrelation::constrain(tg::zeros({4})), "no n gives 4");
  EXPECT_REFUSED(CholeskyCovariance::unconstrain(tg::zeros({2, 3})), "not the shape [2, 3]");
  EXPECT_REFUSED(Simplex::constrain(1.0), "a vector is needed");
  EXPECT_REFUSED(Simplex::unconstrain(tg::zeros({0})), "at least one element");
  EXPECT_REFUSED(LowerBound(tg::zeros({2})).constrain(tg::zeros({3})), "bounds.low");
  EXPECT_REFUSED(LowerBound(tg::zeros({2})).constrain(tg::zeros({3})), "constraints_test.cc");
}

}  // namespace
