// What a select or a branch discards adds nothing to a gradient.

#include <cmath>

#include "tests/support/support.h"

namespace {

using tg::Tensor;

constexpr double kNaN = NAN;

Tensor sum_of_known_squares(const Tensor& y) {
  return tg::sum(tg::select(tg::is_nan(y), 0, tg::square(y)));
}

// `f` of weights and data has the same gradient as without the data's row 1, which is missing.
template <typename F>
testing::AssertionResult ignores_missing_row(const F& f, const Tensor& w, const tg::Shape& row) {
  tg::Shape shape = row;
  shape.insert(shape.begin(), 2);
  const Tensor known = uniform(shape, 0.5, 1, 1);
  const Tensor data = tg::stack({known[0], known[0] * kNaN, known[1]});
  const auto masked = [&](const Tensor& v, const Tensor& x) {
    return sum_of_known_squares(f(v, x));
  };
  const auto plain = [&](const Tensor& v) { return tg::sum(tg::square(f(v, known))); };
  return close(compiled(tg::grad(masked))(w, data), tg::grad(plain)(w));
}

TEST(Masks, PassThroughTheRowsOfProducts) {
  const Tensor w = uniform({3, 3}, 0.1, 1, 2);
  EXPECT_TRUE(ignores_missing_row([](auto v, auto x) { return tg::matmul(x, v); }, w[0], {3}));
  EXPECT_TRUE(
      ignores_missing_row([](auto v, auto x) { return tg::matmul(v, tg::transpose(x)); }, w, {3}));
  EXPECT_TRUE(ignores_missing_row(
      [](auto v, auto x) { return tg::matmul(tg::tanh(tg::matmul(x, v) + v[0]), v); }, w, {3}));
  EXPECT_TRUE(ignores_missing_row(
      [](auto v, auto x) { return tg::einsum("bi,ij,bj->b", x, v, tg::exp(x * v[1])); }, w, {3}));
}

TEST(Masks, PassThroughAConvolution) {
  const auto convolved = [](const Tensor& kernel, const Tensor& x) {
    return tg::conv(tg::tanh(tg::conv(x, kernel)), kernel);
  };
  EXPECT_TRUE(ignores_missing_row(convolved, uniform({2, 2, 3}, 0.1, 0.3, 3), {2, 8}));

  const auto loss = [](const Tensor& kernel, const Tensor& x) {
    return sum_of_known_squares(tg::conv(x, kernel));
  };
  const Tensor signal = tg::reshape(tg::tensor({1., 2., kNaN, 3., 4.}), {1, 1, 5});
  EXPECT_TRUE(close(compiled(tg::grad(loss))(tg::ones({1, 1, 2}), signal),
                    tg::reshape(tg::tensor({48., 68.}), {1, 1, 2})));
}

TEST(Masks, PassThroughGathersScattersAndRunningSums) {
  const Tensor x = tg::tensor({-1., 4., -1., 16.});
  const auto slope = [&](const auto& f) {
    return compiled(
        tg::grad([&](const Tensor& y) { return sum_of_known_squares(f(tg::sqrt(y))); }))(x);
  };
  const Tensor places = tg::tensor({1, 0, 1});
  EXPECT_TRUE(close(slope([&](auto y) { return y[places]; }), tg::tensor({0., 2., 0., 0.})));
  EXPECT_TRUE(close(slope([&](auto y) { return tg::reshape(y, {2, 2})[places]; }),
                    tg::tensor({0., 1., 0., 2.})));
  EXPECT_TRUE(close(slope([](auto y) { return tg::sort(y); }), tg::tensor({0., 1., 0., 1.})));
  EXPECT_TRUE(close(slope([](auto y) { return tg::cumsum(tg::reverse(y), 0); }),
                    tg::tensor({0., 0., 0., 1.})));
  const auto scattered = [](const Tensor& y) {
    return tg::scatter_by(tg::zeros({4}), y, [](const Tensor& i) { return 3 - i; });
  };
  EXPECT_TRUE(close(slope(scattered), tg::tensor({0., 1., 0., 1.})));
}

TEST(Masks, LeaveAnyOtherNanAlone) {
  const auto f = [](const Tensor& x) {
    const Tensor y = tg::sqrt(x)[tg::tensor({0, 1})];
    return tg::sum(tg::select(y < 5, y * y, 0));
  };
  EXPECT_TRUE(close(compiled(tg::grad(f))(tg::tensor({0., 1.})), tg::tensor({kNaN, 1.})));
}

TEST(Masks, RodriguesFormulaAtZero) {
  const auto f = [](const Tensor& w) {
    const Tensor t = tg::norm(w);
    return tg::select(t > 0, tg::dot(w / t, tg::tensor({1., 2., 3.})), 0.);
  };
  EXPECT_TRUE(close(compiled(tg::grad(f))(tg::zeros({3})), tg::zeros({3})));
  EXPECT_TRUE(close(compiled(tg::hessian(f))(tg::zeros({3})), tg::zeros({3, 3})));
}

TEST(Masks, WorkAheadOfAnUntakenBranchUnderVmap) {
  const auto f = [](const Tensor& x) {
    const Tensor l = tg::log(x);
    return tg::cond(x[0] > 0, [&] { return tg::sum(l); }, [&] { return tg::sum(x); });
  };
  const Tensor rows = tg::tensor({{2., 4.}, {0., 1.}});
  const Tensor right = tg::tensor({{0.5, 0.25}, {1., 1.}});
  const auto total = [&](const Tensor& x) { return tg::sum(tg::vmap(f)(x)); };
  EXPECT_TRUE(close(compiled(tg::grad(total))(rows), right));
  EXPECT_TRUE(close(compiled(tg::vmap(tg::grad(f)))(rows), right));
}

TEST(Masks, ComeOutOfBranchesAndCheckpoints) {
  const auto f = [](const Tensor& x) {
    const Tensor root = tg::sqrt(x);
    const Tensor inside = tg::checkpoint(sum_of_known_squares)(root);
    return inside +
           tg::cond(x[1] > 0, [&] { return sum_of_known_squares(root); }, [&] { return x[1]; });
  };
  EXPECT_TRUE(close(compiled(tg::grad(f))(tg::tensor({-1., 4.})), tg::tensor({0., 2.})));
}

TEST(Masks, DiscardAMatrixThatFailsToFactor) {
  const auto f = [](const Tensor& a) { return sum_of_known_squares(tg::cholesky(a)); };
  const Tensor batch = tg::stack({tg::eye(2), -tg::eye(2)});
  EXPECT_TRUE(close(compiled(tg::grad(f))(batch), tg::stack({tg::eye(2), tg::zeros({2, 2})})));
}

}  // namespace
