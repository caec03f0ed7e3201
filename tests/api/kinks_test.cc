// Smooth functions that are spelled with kinks, on those kinks.

#include <cmath>
#include <tuple>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;

Tensor softplus(const Tensor& z) { return tg::maximum(z, 0) + tg::log1p(tg::exp(-tg::abs(z))); }

TEST(Kinks, SoftplusHasItsCurvatureInEveryTypeAndNesting) {
  for (const DType dtype : {DType::f64, DType::f32, DType::f16, DType::bf16}) {
    const Tensor zero = tg::zeros({}, dtype);
    EXPECT_TRUE(
        close(compiled(tg::hessian(softplus))(zero), zero + 0.25, is_half(dtype) ? 1e-2 : 1e-7));
  }
  const Tensor zero = tg::tensor(0.);
  EXPECT_TRUE(close(compiled(tg::grad(tg::grad(softplus)))(zero), zero + 0.25));
  EXPECT_TRUE(close(compiled(tg::jacfwd(tg::jacfwd(softplus)))(zero), zero + 0.25));
  const auto [slope, curvature] = tg::jvp(tg::grad(softplus), zero, zero + 2);
  EXPECT_TRUE(close(slope, zero + 0.5));
  EXPECT_TRUE(close(curvature, zero + 0.5));
  EXPECT_TRUE(close(compiled(tg::hessian(tg::hessian(softplus)))(zero), zero - 0.125));
}

TEST(Kinks, LogisticRegressionAtZeroWeights) {
  const Tensor x = uniform({20, 3}, -1, 1, 1);
  const auto loss = [&](const Tensor& w) { return tg::sum(softplus(tg::matmul(x, w))); };
  const Tensor right = tg::matmul(tg::transpose(x), x) / 4;
  EXPECT_TRUE(close(compiled(tg::hessian(loss))(tg::zeros({3})), right));

  const auto row_by_row = [&](const Tensor& w) {
    const auto add = [&](const Tensor& i, const Tensor& sum) {
      return sum + softplus(tg::dot(x[i], w));
    };
    return tg::for_loop(0, 20, add, tg::zeros({}));
  };
  EXPECT_TRUE(close(compiled(tg::hessian(row_by_row))(tg::zeros({3})), right));
}

TEST(Kinks, CornersThatCancelAreLeftOnOneSide) {
  const auto log_add_exp = [](const Tensor& x) {
    const Tensor larger = tg::maximum(x[0], x[1]);
    return larger + tg::log1p(tg::exp(tg::minimum(x[1], x[0]) - larger));
  };
  EXPECT_TRUE(close(compiled(tg::hessian(log_add_exp))(tg::tensor({1e6, 1e6})),
                    tg::eye(2) / 2 - 0.25, 1e-9));
  const auto in_halves = [](const Tensor& x) {
    return tg::square(tg::maximum(x, 0)) + tg::square(tg::maximum(-x, 0));
  };
  EXPECT_TRUE(close(compiled(tg::hessian(in_halves))(tg::tensor(0.)), tg::tensor(2.)));
  const auto clamped_square = [](const Tensor& x) { return tg::maximum(x * x, 0); };
  EXPECT_TRUE(close(compiled(tg::hessian(clamped_square))(tg::tensor(0.)), tg::tensor(2.)));
}

TEST(Kinks, ARectifierThatAnotherKinkCancels) {
  const Tensor x = uniform({20, 3}, -1, 1, 1);
  const Tensor y = tg::round(uniform({20}, 0, 1, 2));
  const auto cross_entropy = [&](const Tensor& w) {
    const Tensor z = tg::matmul(x, w);
    return tg::sum(tg::relu(z) - z * y + tg::log1p(tg::exp(-tg::abs(z))));
  };
  const auto lasso = [&](const Tensor& w) { return cross_entropy(w) + tg::sum(tg::abs(w)); };
  const Tensor zero = tg::zeros({3});
  const Tensor slope = tg::matmul(0.5 - y, x);
  EXPECT_TRUE(close(compiled(tg::grad(cross_entropy))(zero), slope));
  EXPECT_TRUE(close(compiled(tg::jacfwd(cross_entropy))(zero), slope));
  EXPECT_TRUE(close(compiled(tg::grad(lasso))(zero), slope));
  EXPECT_TRUE(
      close(compiled(tg::hessian(cross_entropy))(zero), tg::matmul(tg::transpose(x), x) / 4));

  const auto in_halves = [](const Tensor& v) {
    return tg::relu(v[0] - v[1]) - tg::relu(2 * (v[1] - v[0])) / 2;
  };
  for (const DType dtype : {DType::f64, DType::f32, DType::f16}) {
    EXPECT_GIVES(tg::grad(in_halves)(tg::ones({2}, dtype)),
                 tg::convert(tg::tensor({1., -1.}), dtype));
  }
}

TEST(Kinks, ARectifierOrASelectThatAnotherSpellingCancels) {
  using X = const Tensor&;
  const auto has = [](const auto& f, double slope) {
    const Tensor zero = tg::tensor(0.);
    return close(tg::stack({compiled(tg::grad(f))(zero), tg::jacfwd(f)(zero)}),
                 tg::tensor({slope, slope}));
  };
  EXPECT_TRUE(has([](X x) { return tg::relu(x) + tg::minimum(0, tg::expm1(x)); }, 1));
  EXPECT_TRUE(has([](X x) { return tg::relu(x) - tg::relu(1 - tg::exp(x)); }, 1));
  EXPECT_TRUE(has([](X x) { return tg::relu(x) + tg::log1p(tg::exp(tg::minimum(x, -x))); }, 0.5));
  EXPECT_TRUE(
      has([](X x) { return tg::select(x > 0, x, 0) + tg::log1p(tg::exp(-tg::abs(x))); }, 0.5));
  EXPECT_TRUE(has([](X x) { return tg::select(x > 0, x, tg::expm1(tg::minimum(x, 0))); }, 1));
  const auto sigmoid = [](X x) {
    const Tensor e = tg::exp(-tg::abs(x));
    return tg::select(x >= 0, 1 / (1 + e), e / (1 + e));
  };
  EXPECT_TRUE(has(sigmoid, 0.25));
  EXPECT_TRUE(has(tg::grad(tg::grad(sigmoid)), -0.125));
  // Where the sides differ, a select has the slope of the one that it takes.
  EXPECT_TRUE(has([](X x) { return tg::select(x > 0, tg::sqrt(tg::abs(x)), 3 * x); }, 3));
  EXPECT_TRUE(has([](X x) { return tg::select(x >= 0, 2 * x, tg::abs(x)); }, 2));
}

TEST(Kinks, AJumpBesideAKinkKeepsItsSide) {
  const auto mean_of_active = [](const Tensor& x) {
    return tg::sum(tg::relu(x)) / tg::sum(tg::select(x > 0, 1 + 0 * x, 0));
  };
  EXPECT_TRUE(close(compiled(tg::grad(mean_of_active))(tg::tensor({0., 0., 1., 2.})),
                    tg::tensor({0., 0., 0.5, 0.5})));
  const auto guarded = [](const Tensor& p) {
    return tg::select(p > 0, p * p * p * tg::log(p), 0) + softplus(p);
  };
  EXPECT_TRUE(close(compiled(tg::hessian(guarded))(tg::tensor(0.)), tg::tensor(0.25)));
}

TEST(Kinks, ARectifierThatNothingCancelsKeepsSlopeZero) {
  const auto f = [](const Tensor& x) { return tg::relu(x) + tg::abs(x); };
  EXPECT_GIVES(tg::vmap(tg::grad(f))(tg::tensor({-1., 0., 1.})), tg::tensor({-1., 0., 2.}));
}

TEST(Kinks, ARectifierAgainstRounding) {
  const auto kernel = [](const Tensor& x) { return tg::exp(-tg::relu(tg::sum(x * x))); };
  EXPECT_TRUE(close(compiled(tg::hessian(kernel))(tg::zeros({2})), tg::eye(2) * -2));
}

TEST(Kinks, ReductionsOfAPair) {
  const auto log_add_exp = [](const Tensor& x) {
    return tg::max(x) + tg::log1p(tg::exp(tg::min(x) - tg::max(x)));
  };
  EXPECT_TRUE(close(compiled(tg::hessian(log_add_exp))(tg::ones({2})), tg::eye(2) / 2 - 0.25));
}

TEST(Kinks, OppositeReductionsOfATie) {
  const auto squares_in_order = [](const Tensor& x) {
    const Tensor median = tg::sum(x) - tg::max(x) - tg::min(x);
    return tg::square(tg::min(x)) + tg::square(median) + tg::square(tg::max(x));
  };
  for (const Tensor& x : {tg::ones({3}), tg::tensor({2., -1., 2.})})
    EXPECT_TRUE(close(compiled(tg::hessian(squares_in_order))(x), tg::eye(3) * 2));
}

TEST(Kinks, FunctionsOfALength) {
  const Tensor zero = tg::zeros({2});
  const auto holds = [&](const auto& f, double curvature, double tolerance = 1e-9) {
    return close(compiled(tg::hessian(f))(zero), tg::eye(2) * curvature, tolerance);
  };
  EXPECT_TRUE(holds([](const Tensor& x) { return tg::square(tg::norm(x)); }, 2));
  EXPECT_TRUE(holds([](const Tensor& x) { return tg::cos(tg::hypot(x[0], x[1])); }, -1));
  EXPECT_TRUE(
      holds([](const Tensor& x) { return tg::square(tg::abs(tg::complex(x[0], x[1]))); }, 2));
  EXPECT_TRUE(
      holds([](const Tensor& x) { return tg::sqrt(tg::square(tg::norm(x)) + 1e-18); }, 1e9));
  // Matérn's kernel, whose slope is a difference that cancels.
  EXPECT_TRUE(
      holds([](const Tensor& x) { return (1 + tg::norm(x)) * tg::exp(-tg::norm(x)); }, -1, 1e-6));
}

TEST(Kinks, AKernelOfAnyRange) {
  const auto matern = [](const Tensor& x, const Tensor& length) {
    const Tensor r = tg::norm(x) / length;
    return (1 + r) * tg::exp(-r);
  };
  const auto curvature = compiled(tg::hessian(matern));
  for (const auto& [dtype, most, tolerance] :
       {std::tuple(DType::f64, 30, 1e-4), {DType::f32, 14, 1e-2}}) {
    for (int decades = -most; decades <= most; ++decades) {
      const double length = std::pow(10., decades);
      const Tensor found = curvature(tg::zeros({2}, dtype), tg::convert(tg::tensor(length), dtype));
      EXPECT_TRUE(
          close_in_norm(tg::convert(found, DType::f64) * (length * length), -tg::eye(2), tolerance))
          << length;
    }
  }
}

TEST(Kinks, ALengthAfterAFactorization) {
  const auto rebuilt = [](const Tensor& a) {
    const auto [u, s, vh] = tg::svd(a);
    return tg::matmul(u * s, vh);
  };
  const auto by_hypot = [&](const Tensor& t) {
    const Tensor a = rebuilt(tg::eye(2) + t * (1 - tg::eye(2)));
    return tg::cos(tg::hypot(a[{0, 1}], t));
  };
  EXPECT_TRUE(close(compiled(tg::hessian(by_hypot))(tg::tensor(0.)), tg::tensor(-2.), 1e-6));
  const auto by_norm = [&](const Tensor& t) {
    return tg::cos(tg::norm(rebuilt(tg::eye(2) + t * (1 - tg::eye(2))) * (1 - tg::eye(2))));
  };
  EXPECT_TRUE(close(compiled(tg::hessian(by_norm))(tg::tensor(0.)), tg::tensor(-2.), 1e-6));
}

TEST(Kinks, BesideLargeNumbers) {
  const Tensor centre = tg::tensor({1e4f, 1e4f});
  const auto bump = [&](const Tensor& x) { return tg::exp(-tg::square(tg::norm(x - centre))); };
  EXPECT_TRUE(
      close(compiled(tg::hessian(bump))(centre), tg::tensor({{-2.f, 0.f}, {0.f, -2.f}}), 1e-4));
  const auto steep = [](const Tensor& x) { return 1e4 * x[0] * x[0] + softplus(x[1]); };
  EXPECT_TRUE(close(compiled(tg::hessian(steep))(centre * 0),
                    tg::tensor({{2e4f, 0.f}, {0.f, 0.25f}}), 1e-6));
}

TEST(Kinks, AnOddFunctionSpelledWithASign) {
  const auto signed_log = [](const Tensor& x) { return tg::sign(x) * tg::log1p(tg::abs(x)); };
  EXPECT_TRUE(close(compiled(tg::vmap(tg::grad(signed_log)))(tg::tensor({0., -1.})),
                    tg::tensor({1., 0.5})));
  const auto scaled = [](const Tensor& x) { return -0.5 * tg::sign(x) * tg::abs(x); };
  EXPECT_TRUE(close(compiled(tg::grad(scaled))(tg::tensor(0.)), tg::tensor(-0.5)));
  // A jump that shows keeps the sign's value.
  const auto jumps = [](const Tensor& x) { return tg::square(tg::sign(x[0]) * x[1]); };
  EXPECT_TRUE(close(compiled(tg::grad(jumps))(tg::tensor({0., 3.})), tg::zeros({2})));
}

TEST(Kinks, ARealOneStaysFiniteAndSpoilsNothing) {
  const auto f = [](const Tensor& x) {
    return tg::hypot(x[0], x[1]) + tg::abs(x[2]) + softplus(x[3]);
  };
  const Tensor hessian = compiled(tg::hessian(f))(tg::zeros({4}));
  EXPECT_LE(tg::max(tg::abs(hessian)).item(), 1);
  EXPECT_TRUE(close(hessian[3], tg::tensor({0., 0., 0., 0.25})));
}

TEST(Kinks, ASavedGradientKeepsWhatItsDerivativeNeeds) {
  const std::string path = scratch_file("slope.mlir");
  tg::save(path, tg::grad(softplus), tg::tensor(0.));
  EXPECT_TRUE(close(tg::grad(tg::load(path))(tg::tensor(0.)), tg::tensor(0.25)));
}

}  // namespace
