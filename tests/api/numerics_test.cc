// The conventions of docs/numerics.md, in forward and reverse mode, on each target.

#include <cmath>
#include <functional>
#include <limits>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;
using Function = std::function<Tensor(X)>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Tensor unit(X like, int64_t position) {
  return tg::reshape(tg::convert(tg::iota({like.size()}) == position, like.dtype()), like.shape());
}

// The Jacobian of `f`, flattened, with the result's index outermost: by columns, or by rows.
Function forward(const Function& f) {
  return [f](X x) {
    std::vector<Tensor> columns;
    columns.reserve(x.size());
    for (int64_t i = 0; i < x.size(); ++i)
      columns.push_back(tg::reshape(tg::jvp(f, x, unit(x, i)).second, {-1, 1}));
    return tg::reshape(tg::concatenate(columns, 1), {-1});
  };
}

Function reverse(const Function& f) {
  return [f](X x) {
    const auto [y, pull_back] = tg::vjp(f, x);
    std::vector<Tensor> rows;
    rows.reserve(y.size());
    for (int64_t i = 0; i < y.size(); ++i) rows.push_back(tg::reshape(pull_back(unit(y, i)), {-1}));
    return tg::concatenate(rows);
  };
}

class Numerics : public testing::TestWithParam<tg::Target> {
 protected:
  static Tensor run(const Function& f, X x) { return tg::jit(f, {.target = GetParam()})(x); }

  static void expect_slope(const Function& f, X x, X expected, double tolerance = 1e-14) {
    EXPECT_TRUE(close(run(forward(f), x), expected, tolerance));
    EXPECT_TRUE(close(run(reverse(f), x), expected, tolerance));
  }

  static void expect_curvature(const Function& f, X x, X expected) {
    expect_slope(forward(f), x, expected);
    expect_slope(reverse(f), x, expected);
  }
};

TEST_P(Numerics, ProdHasItsHessianAtZeros) {
  expect_curvature([](X x) { return tg::prod(x); }, tensor({0., 5., 0.}),
                   tensor({0., 0., 5., 0., 0., 0., 5., 0., 0.}));
}

TEST_P(Numerics, PowHasItsDerivativesAtBaseZero) {
  const auto f = [](X x) { return tg::sum(tg::pow(x, tensor({0., 1., 2.}))); };
  expect_slope(f, tensor(0.), tensor({1.}));
  expect_curvature(f, tensor(0.), tensor({2.}));
  expect_curvature(f, tensor(1e-200), tensor({2.}));
  expect_slope([](X y) { return tg::pow(0, y); }, tensor(2.), tensor({0.}));
}

TEST_P(Numerics, PowHasItsMixedDerivativeAtExponentZero) {
  const auto f = [](X v) { return tg::pow(tg::slice(v, {.stop = 1}), tg::slice(v, {.start = 1})); };
  expect_curvature(f, tensor({4., 0.}), tensor({0., 0.25, 0.25, std::log(4) * std::log(4)}));
}

TEST_P(Numerics, WhatSelectDiscardsContributesNothing) {
  const auto f = [](X x) { return tg::sum(tg::select(x > 0, tg::sqrt(x), 0)); };
  expect_slope(f, tensor({-1., 0., 4.}), tensor({0., 0., 0.25}));
  expect_curvature(f, tensor({-1., 0., 4.}), tensor({0., 0., 0., 0., 0., 0., 0., 0., -1. / 32}));
}

TEST_P(Numerics, SelectProtectsItsFalseSideAndNestedSelects) {
  const auto f = [](X x) {
    return tg::sum(
        tg::select(x <= 0, x * x, tg::select(x < 1, tg::log(x) * tg::sqrt(1 - x), 1 / x)));
  };
  expect_slope(f, tensor({-3., 0., 1., 2.}), tensor({-6., 0., -1., -0.25}));
}

TEST_P(Numerics, AValueDiscardedByTwoSelectsIsStillProtected) {
  const auto f = [](X x) {
    const Tensor root = tg::sqrt(x);
    return tg::sum(tg::select(x > 0, root, 0) + tg::select(x > 2, 3 * root, 0));
  };
  expect_slope(f, tensor({-1., 1., 4.}), tensor({0., 0.5, 1.}));
  expect_curvature(f, tensor({-1., 4.}), tensor({0., 0., 0., -1. / 8}));
}

TEST_P(Numerics, SelectProtectsThroughViewsAndSums) {
  const auto broadcast = [](X x) {
    return tg::sum(tg::select(tg::ones({2, 2}) * x > 0, tg::sqrt(x), 0));
  };
  expect_slope(broadcast, tensor({-1., 4.}), tensor({0., 0.5}));
  const auto rows = [](X x) {
    return tg::sum(tg::select(tg::min(x, 0) > 0, tg::sum(tg::transpose(tg::log(x)), 1), 0));
  };
  expect_slope(rows, tensor({{0., 2.}, {1., 4.}}), tensor({0., 0.5, 0., 0.25}));
}

TEST_P(Numerics, SelectProtectsAValueThatIsReadInSlices) {
  const auto f = [](X x) {
    const auto kept = [](X part) { return tg::sum(tg::select(part > 0, part, 0)); };
    const Tensor root = tg::sqrt(x);
    return kept(tg::slice(root, {.stop = 2})) + kept(tg::slice(root, {.start = 2, .stop = 4})) +
           tg::sum(tg::slice(root, {.start = 4}));
  };
  expect_slope(f, tensor({-1., 4., 0., 4., 1.}), tensor({0., 0.25, 0., 0.25, 0.5}));
}

TEST_P(Numerics, AnyOtherZeroTimesInfinityIsNotZero) {
  const auto f = [](X x) { return tg::sqrt(x) * tg::sqrt(x); };
  for (const double slope :
       {run(forward(f), tensor(0.)).item(), run(reverse(f), tensor(0.)).item()}) {
    EXPECT_TRUE(std::isnan(slope) || slope == 1) << slope;
  }
}

TEST_P(Numerics, KinksTakeTheMiddle) {
  expect_slope([](X x) { return tg::maximum(x, 0) + tg::log1p(tg::exp(-tg::abs(x))); }, tensor(0.),
               tensor({0.5}));
  expect_slope([](X x) { return tg::minimum(x, 0) + tg::sign(x); }, tensor(0.), tensor({0.5}));
  expect_slope([](X x) { return tg::max(x); }, tensor({7., 1., 7.}), tensor({0.5, 0., 0.5}));
  expect_slope([](X x) { return tg::min(x); }, tensor({1., 1., 7., 1.}),
               tensor({1., 1., 0., 1.}) / 3);
}

TEST_P(Numerics, NoRewriteChangesAValue) {
  EXPECT_EQ(run([](X x) { return (x + 1e8) - 1e8; }, tensor(1.f)).item(), 0);
  EXPECT_EQ(run([](X y) { return tg::log(tg::exp(y)); }, tensor(100.f)).item(), kInfinity);
  EXPECT_TRUE(std::isnan(run([](X x) { return x * 0; }, tensor(kInfinity)).item()));
  EXPECT_FALSE(std::signbit(run([](X x) { return x + 0; }, tensor(-0.)).item()));
}

TEST_P(Numerics, DivisionDoesNotSquareItsDivisor) {
  for (const float size : {1e-25f, 1e25f}) {
    expect_slope([&](X y) { return size / y; }, tensor(size), tensor({-1 / size}), 1e-6);
  }
}

TEST_P(Numerics, MaxAndMinPassNanOn) {
  for (const int64_t place : {0, 77, 4095}) {
    const Tensor x = tg::select(tg::iota({4096}) == place, kNan, 1.0);
    EXPECT_TRUE(std::isnan(run([](X v) { return tg::max(v); }, x).item()));
    EXPECT_TRUE(std::isnan(run([](X v) { return tg::min(v); }, x).item()));
    EXPECT_TRUE(std::isnan(run([](X v) { return tg::maximum(2, v); }, x).at({place})));
  }
}

TEST_P(Numerics, TheMaximumShiftsItsOwnElementToExactlyZero) {
  const auto f = [](X x) {
    const Tensor scores = x * 1.2345e30;
    return tg::max(tg::exp(scores - tg::max(scores, -1, {.keep_dims = true})), -1);
  };
  EXPECT_TRUE(close(run(f, uniform({20, 50}, 1, 2, 1)), tg::ones({20}), 0));
}

TEST_P(Numerics, LongSumsAreBlocked) {
  for (const auto& [shape, axis] : std::vector<std::pair<tg::Shape, int>>{
           {{2'000'003}, 0}, {{5, 400'003}, 1}, {{300'001, 5}, 0}, {{5, 70'001, 5}, 1}}) {
    const tg::Axes axes = axis;
    const Tensor total =
        run([&](X x) { return tg::sum(x, axes); }, tg::full(shape, 0.1, DType::f32));
    EXPECT_TRUE(close(total, tg::full(total.shape(), 0.1 * shape[axis], DType::f32), 1e-4));
  }
}

TEST_P(Numerics, IntegersWrapAndNeverTrap) {
  constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();
  constexpr int32_t kHighest = std::numeric_limits<int32_t>::max();
  EXPECT_TRUE(close(run([](X a) { return a / tensor({-1, 0, 2}); }, tensor({kLowest, 7, -7})),
                    tensor({kLowest, -1, -3})));
  EXPECT_TRUE(close(run([](X a) { return a + 1; }, tensor(kHighest)), tensor(kLowest)));
  EXPECT_TRUE(close(
      run([](X x) { return tg::convert(x, DType::i32); }, tensor({kNan, 1e20, -kInfinity, -2.7})),
      tensor({0, kHighest, kLowest, -2})));
}

TEST_P(Numerics, RunningAndScatteredProductsHaveTheirHessiansAtZeros) {
  const Tensor hessian = tensor({0., 0., 5., 0., 0., 0., 5., 0., 0.});
  expect_curvature([](X x) { return tg::cumprod(x)[-1]; }, tensor({0., 5., 0.}), hessian);
  const auto scattered = [](X x) {
    return tg::scatter(tg::ones({2}), tensor({1, 1, 1}), x, {tg::Combine::mul})[1];
  };
  expect_curvature(scattered, tensor({0., 5., 0.}), hessian);
}

TEST_P(Numerics, NormReluAndComplexAbsAreFlatAtZero) {
  expect_slope([](X x) { return tg::square(tg::norm(x)); }, tensor({0., 0.}), tensor({0., 0.}));
  expect_slope([](X x) { return tg::norm(x); }, tensor({0., 0.}), tensor({0., 0.}));
  expect_slope(tg::relu, tensor(0.), tensor({0.}));
  expect_slope([](X x) { return tg::abs(tg::complex(x[0], x[1])); }, tensor({0., 0.}),
               tensor({0., 0.}));
  expect_slope([](X x) { return tg::real(tg::sign(tg::complex(x[0], x[1]))); }, tensor({0., 0.}),
               tensor({0., 0.}));
}

TEST_P(Numerics, ComplexAbsDoesNotSquareItsParts) {
  for (const double size : {1e-300, 1e300}) {
    expect_slope([](X x) { return tg::abs(tg::complex(x[0], x[1])); }, tensor({3 * size, 4 * size}),
                 tensor({0.6, 0.8}));
  }
}

TEST_P(Numerics, LogsumexpOfNothingButMinusInfinityIsFlat) {
  const auto nested = [](X x) {
    return tg::logsumexp(tg::stack({tg::logsumexp(x[tg::Range{0, 2}]), x[2]}));
  };
  expect_slope(nested, tensor({-kInfinity, -kInfinity, 1.}), tensor({0., 0., 1.}));
  EXPECT_TRUE(close(run([](X x) { return tg::logsumexp(x); }, tensor({-kInfinity, -kInfinity})),
                    tensor(-kInfinity)));
}

TEST_P(Numerics, PoolingAndRunningExtremaCreditTheFirstOfEquals) {
  const Tensor x = tensor({7., 7., 1., 7.});
  expect_slope([](X v) { return tg::sum(tg::max_pool(v, {3}, {.stride = 1})); }, x,
               tensor({1., 1., 0., 0.}));
  expect_slope([](X v) { return tg::sum(tg::cummax(v)); }, x, tensor({4., 0., 0., 0.}));
  expect_slope([](X v) { return tg::sum(tg::cummin(v)); }, x, tensor({2., 0., 2., 0.}));
}

TEST_P(Numerics, AScatteredMaximumSharesAmongTies) {
  const auto f = [](X v) {
    return tg::scatter(v[tg::Range{0, 1}], tensor({0, 0, 0}), v[tg::Range{1}], {tg::Combine::max});
  };
  expect_slope(f, tensor({7., 7., 1., 7.}), tensor({1., 1., 0., 1.}) / 3);
}

TEST_P(Numerics, TheLastOverwriteWinsAndAloneGetsTheCotangent) {
  const auto written = [](X u) { return tg::scatter(tg::zeros({2}), tensor({1, 1, 0}), u); };
  EXPECT_TRUE(close(run(written, tensor({5., 6., 7.})), tensor({7., 6.})));
  expect_slope([&](X u) { return tg::sum(written(u)); }, tensor({5., 6., 7.}),
               tensor({0., 1., 1.}));
}

TEST_P(Numerics, SumsMadeByTranspositionWorkInF32) {
  const Tensor one = tg::ones({1}, DType::bf16);
  expect_slope([](X x) { return tg::sum(x[tg::zeros({1000}, DType::i32)]); }, one, 1000 * one);
  const auto repeated = [](X x) { return tg::sum(tg::concatenate(std::vector<Tensor>(400, x))); };
  expect_slope(repeated, one, 400 * one);
}

TEST_P(Numerics, AProductOfNoElementsIsOne) {
  expect_slope([](X x) { return x[0] * tg::prod(x[tg::zeros({0}, DType::i32)]); }, tensor({2., 3.}),
               tensor({1., 0.}));
}

TEST_P(Numerics, TheGradientOfManyReadsOfOneElementIsAccurate) {
  const auto f = [](X x) { return 0.1 * tg::sum(x[tg::zeros({1'000'000}, DType::i32)]); };
  EXPECT_TRUE(close(run(reverse(f), tensor({1.f})), tensor({1e5f}), 1e-6));
}

TEST_P(Numerics, LongRunningSumsAreBlocked) {
  const Tensor totals =
      run([](X x) { return tg::cumsum(x); }, tg::full({1'000'003}, 0.1, DType::f32));
  EXPECT_TRUE(
      close(totals, tg::convert(tg::arange(1, 1'000'004) * double{0.1f}, DType::f32), 3e-5));
}

TEST_P(Numerics, EmptyTensorsAreOrdinary) {
  const auto f = [](X x) {
    return tg::sum(tg::slice(x, {.stop = 1})) * tg::prod(tg::slice(x, {.stop = 0}));
  };
  expect_slope(f, tensor({2., 3.}), tensor({1., 0.}));
  EXPECT_TRUE(close(run([](X x) { return tg::max(x, 0); }, tg::zeros({0, 2})),
                    tensor({-kInfinity, -kInfinity})));
  EXPECT_TRUE(close(run([](X x) { return tg::matmul(tg::transpose(x), x); }, tg::zeros({0, 9})),
                    tg::zeros({9, 9})));
}

INSTANTIATE_TEST_SUITE_P(On, Numerics, testing::Values(compiled_target(), tg::Target::reference));

}  // namespace
