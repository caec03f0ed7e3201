// The ends of the support, invalid parameters, shapes and types.

#include <tangram/distributions.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "tests/support/support.h"

namespace {

using namespace tg::distributions;
using std::numbers::ln2;
using tg::Tensor;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Tensor of(const std::vector<double>& values) { return tg::tensor(values); }

// Beyond these values the support has ended, and before it has not begun.
struct Outside {
  std::vector<double> before = {-kInf};
  std::vector<double> beyond = {kInf};
};

// The three functions, in rows.
template <typename Distribution>
Tensor all_three(const Distribution& distribution, const Tensor& x) {
  return tg::stack({distribution.log_prob(x), distribution.log_cdf(x), distribution.log_ccdf(x)});
}

int64_t batch_size(const auto& distribution) {
  return tg::tensors_of(distribution).back().extent(0);
}

// `invalid` is a batch, and `valid` is not.
template <typename Distribution>
void expect_edges(const Distribution& valid, const Outside& outside, double inside,
                  const Distribution& invalid) {
  SCOPED_TRACE(typeid(Distribution).name());
  const Distribution batch = tg::map_fields(
      [&](const Tensor& good, const Tensor& bad) {
        const Tensor first = tg::expand_dims(good, 0);
        return bad.rank() == 0 ? tg::concatenate({first, bad * tg::ones({batch_size(invalid)})})
                               : tg::concatenate({first, bad});
      },
      valid, invalid);
  const Tensor before = of(outside.before);
  const Tensor beyond = of(outside.beyond);
  const Tensor x = tg::expand_dims(tg::concatenate({before, beyond, of({kNaN, inside})}), 1);
  // The gradient is of the results at the valid parameters outside the support, and at the others.
  const Tensor is_valid = tg::iota({batch_size(batch)}) == 0;
  const Tensor counts = ~tg::is_nan(x) & (~is_valid | (x != inside));
  const auto [slopes, rows] =
      tg::jit(tg::grad([&](const Distribution& own) {
                const Tensor rows = all_three(own, x);
                return std::pair(tg::sum(tg::select(counts, rows, 0)), rows);
              }),
              {tg::Target::reference})(batch);

  const Tensor expected = tg::concatenate({tg::tile(of({-kInf, -kInf, 0}), {before.size(), 1}),
                                           tg::tile(of({-kInf, 0, -kInf}), {beyond.size(), 1}),
                                           tg::full({1, 3}, kNaN)});
  EXPECT_TRUE(close(tg::transpose(rows[{tg::Range{}, tg::Range{0, -1}, 0}]), expected));
  EXPECT_TRUE(tg::all(is_valid | tg::is_nan(rows))) << rows;
  const auto slope_at = [&](int64_t i) {
    // NOLINTNEXTLINE(modernize-type-traits): it takes the structured binding for a trait.
    return tg::sum_fields(tg::map_fields([&](const Tensor& all) { return all[i]; }, slopes)).item();
  };
  EXPECT_EQ(slope_at(0), 0);
  for (int64_t i = 1; i < is_valid.size(); ++i) EXPECT_TRUE(std::isnan(slope_at(i))) << i;
}

// Each of two parameters takes each bad value in turn.
Tensor bad_first() { return of({0, -1.5, kInf, kNaN, 2, 2, 2, 2}); }
Tensor bad_second() { return tg::roll(bad_first(), 4); }
Tensor not_positive() { return of({0, -1.5, kInf, kNaN}); }
Tensor bad_locs() { return of({kInf, -kInf, kInf, kNaN, 2, 2, 2, 2}); }

TEST(Edges, OnTheRealLine) {
  expect_edges(Normal(1, 2), {}, 0.5, Normal(bad_locs(), bad_second()));
  expect_edges(StudentT(3, 1, 2), {}, 0.5, StudentT(bad_first(), 1, bad_second()));
  expect_edges(Cauchy(1, 2), {}, 0.5, Cauchy(bad_locs(), bad_second()));
  expect_edges(Laplace(1, 2), {}, 0.5, Laplace(bad_locs(), bad_second()));
  expect_edges(Logistic(1, 2), {}, 0.5, Logistic(bad_locs(), bad_second()));
  expect_edges(Gumbel(1, 2), {}, 0.5, Gumbel(bad_locs(), bad_second()));
}

TEST(Edges, OnAHalfLineOrAnInterval) {
  const Outside negative{.before = {-kInf, -3, -1e-300}};
  const Outside up_to_zero{.before = {-kInf, -3, 0}};
  expect_edges(HalfNormal(2), negative, 0.5, HalfNormal(not_positive()));
  expect_edges(HalfCauchy(2), negative, 0.5, HalfCauchy(not_positive()));
  expect_edges(LogNormal(1, 2), up_to_zero, 0.5, LogNormal(bad_locs(), bad_second()));
  expect_edges(Exponential(2), negative, 0.5, Exponential(not_positive()));
  expect_edges(Gamma(3, 2), negative, 0.5, Gamma(bad_first(), bad_second()));
  expect_edges(InverseGamma(3, 2), up_to_zero, 0.5, InverseGamma(bad_first(), bad_second()));
  expect_edges(ChiSquare(3), negative, 0.5, ChiSquare(not_positive()));
  expect_edges(Weibull(3, 2), negative, 0.5, Weibull(bad_first(), bad_second()));
  expect_edges(Pareto(3, 2), {.before = {-1, 0, 2.9}}, 5, Pareto(bad_first(), bad_second()));
  expect_edges(Beta(3, 2), {negative.before, {1.1, kInf}}, 0.5, Beta(bad_first(), bad_second()));
  expect_edges(Uniform(0, 1), {negative.before, {1.1, kInf}}, 0.5, Uniform(0, not_positive()));
}

TEST(Edges, OnTheWholeNumbers) {
  const Outside negative{.before = {-kInf, -3, -0.5}};
  const Outside over_one{negative.before, {1.5, 2, kInf}};
  const Tensor bad_probs = of({-0.1, 1.1, kNaN});
  expect_edges(Bernoulli(0.3), over_one, 0, Bernoulli(bad_probs));
  expect_edges(BernoulliLogit(0.3), over_one, 0, BernoulliLogit(of({kNaN})));
  expect_edges(Binomial(1, 0.3), over_one, 0,
               Binomial(of({-1, 2.5, kInf, 3, 3}), of({0.5, 0.5, 0.5, -0.1, 1.1})));
  expect_edges(BinomialLogit(1, 0.3), over_one, 0, BinomialLogit(of({2.5, 3}), of({0, kNaN})));
  expect_edges(Poisson(2), negative, 0, Poisson(of({-1, kInf, kNaN})));
  expect_edges(PoissonLog(2), negative, 0, PoissonLog(of({kInf, kNaN})));
  expect_edges(NegativeBinomial(3, 2), negative, 0,
               NegativeBinomial(of({-1, kInf, 2, 2}), of({2, 2, 0, kInf})));
  expect_edges(NegativeBinomialLog(3, 2), negative, 0,
               NegativeBinomialLog(of({kInf, 2}), of({2, -1})));
  expect_edges(Categorical(of({0.3, 0.7})), over_one, 0,
               Categorical(tg::tensor({{0.3, 0.6}, {1.2, -0.2}, {kNaN, 1.}})));
  expect_edges(CategoricalLogit(of({0.3, 0.7})), over_one, 0,
               CategoricalLogit(tg::tensor({{-kInf, -kInf}, {kInf, 0.}, {kNaN, 1.}})));
}

TEST(Edges, ADensityAtAnEndIsItsLimit) {
  const Tensor a = of({0.5, 1, 2});
  const Tensor limits = of({kInf, std::log(3), -kInf});
  EXPECT_GIVES(Gamma(a, 3).log_prob(0), limits);
  EXPECT_GIVES(Weibull(a, 1. / 3).log_prob(0), limits);
  EXPECT_GIVES(Beta(a, 3).log_prob(0), limits);
  EXPECT_GIVES(Beta(3, a).log_prob(1), limits);
  EXPECT_GIVES(Dirichlet(tg::stack({a, tg::full({3}, 3)}, 1)).log_prob(of({0, 1})), limits);
  EXPECT_GIVES(Uniform(1, 3).log_prob(of({1, 3})), of({-ln2, -ln2}));
  EXPECT_GIVES(Pareto(1, 2).log_prob(1), tg::tensor(ln2));
  EXPECT_GIVES(Exponential(2).log_prob(0), tg::tensor(ln2));
  const auto slope = tg::grad([](const Tensor& x) { return Gamma(1, 3).log_prob(x); });
  EXPECT_EQ(slope(tg::tensor(0.)).item(), -3);
}

TEST(Edges, AValueThatRoundsPastAnEndIsOnIt) {
  // 0.1F is above 0.1, and 0.7F is below 0.7.
  const auto expect_density = [](const Tensor& log_prob, double density) {
    EXPECT_TRUE(close(log_prob, tg::tensor(static_cast<float>(std::log(density))), 2e-7));
  };
  const Tensor tenth = tg::tensor(0.1F);
  expect_density(
      on_both_targets([](const Tensor& x) { return Uniform(0, 0.1).log_prob(x); }, tenth), 10);
  expect_density(Uniform(0.7, 0.9).log_prob(tg::tensor(0.7F)), 5);
  expect_density(Pareto(0.7, 2).log_prob(tg::tensor(0.7F)), 2 / 0.7);
  expect_density(Pareto(tenth, 2).log_prob(0.1), 20);
  const auto slope = tg::grad([](const Tensor& x) { return Pareto(0.7, 2).log_prob(x); });
  EXPECT_FLOAT_EQ(slope(tg::tensor(0.7F)).item<float>(), -3 / 0.7F);
  EXPECT_EQ(Uniform(0, 0.1).log_prob(tg::next_after(tenth, 1)).item(), -kInf);
  // The largest f16 is 65504.
  const Tensor halves = tg::convert(of({1, kInf}), tg::DType::f16);
  EXPECT_TRUE(close(Uniform(0, 1e5).log_prob(halves),
                    tg::convert(of({-std::log(1e5), -kInf}), tg::DType::f16), 0));
}

TEST(Edges, ACertainCountHasMassOne) {
  const Tensor k = of({0, 1, 4});
  const Tensor at_first = of({0, -kInf, -kInf});
  const auto expect_certainly_zero = [&](const auto& distribution) {
    EXPECT_TRUE(
        close(tg::jit([&] { return all_three(distribution, k); }, {tg::Target::reference})(),
              tg::stack({at_first, tg::zeros({3}), tg::full({3}, -kInf)})));
  };
  expect_certainly_zero(Bernoulli(0));
  expect_certainly_zero(BernoulliLogit(-kInf));
  expect_certainly_zero(Binomial(4, 0));
  expect_certainly_zero(Binomial(0, 0.3));
  expect_certainly_zero(BinomialLogit(4, -kInf));
  expect_certainly_zero(Poisson(0));
  expect_certainly_zero(PoissonLog(-kInf));
  expect_certainly_zero(NegativeBinomial(0, 2));
  expect_certainly_zero(Categorical(of({1, 0, 0})));
  expect_certainly_zero(CategoricalLogit(of({3, -kInf, -kInf})));
  EXPECT_TRUE(close(Binomial(4, 1).log_prob(k), tg::reverse(at_first)));
  EXPECT_TRUE(close(Binomial(4, 1).log_cdf(k), tg::reverse(at_first)));
  EXPECT_EQ(Multinomial(4, of({0, 1})).log_prob(of({0, 4})).item(), 0);
  EXPECT_NEAR(Multinomial(0, of({0.4, 0.6})).log_prob(of({0, 0})).item(), 0, 1e-15);

  const auto slope = [](const auto& make) {
    return tg::grad([&](const Tensor& p) { return make(p).log_prob(0); })(tg::tensor(0.)).item();
  };
  EXPECT_EQ(slope([](const Tensor& p) { return Binomial(4, p); }), -4);
  EXPECT_EQ(slope([](const Tensor& rate) { return Poisson(rate); }), -1);
  EXPECT_EQ(slope([](const Tensor& mean) { return NegativeBinomial(mean, 2); }), -1);
}

TEST(Edges, ACertainTailHasDerivatives) {
  const Tensor k = of({0, 1, 2});
  const auto expect_derivatives = [](const auto& f, double at, const Tensor& first,
                                     const Tensor& second) {
    const auto slope = tg::grad([&](const Tensor& p) { return tg::sum(f(p)); });
    const auto both = [&](const Tensor& p) { return tg::jvp(slope, p, tg::ones_like(p)); };
    const auto [slopes, curvatures] = tg::jit(both, {tg::Target::reference})(tg::full({3}, at));
    EXPECT_TRUE(close(slopes, first));
    EXPECT_TRUE(close(curvatures, second));
  };
  // −λ, and log(1 + λ) − λ.
  expect_derivatives([&](const Tensor& rate) { return Poisson(rate).log_cdf(k); }, 0,
                     of({-1, 0, 0}), of({0, -1, 0}));
  // 4·log(1 − p), and log(1 − 6·p² + …).
  expect_derivatives([&](const Tensor& p) { return Binomial(4, p).log_cdf(k); }, 0, of({-4, 0, 0}),
                     of({-4, -12, 0}));
  expect_derivatives([&](const Tensor& p) { return Binomial(4, p).log_ccdf(3 - k); }, 1,
                     of({4, 0, 0}), of({-4, -12, 0}));
  // −2·log(1 + m/2), and log(1 − 3·(m/2)² + …).
  expect_derivatives([&](const Tensor& mean) { return NegativeBinomial(mean, 2).log_cdf(k); }, 0,
                     of({-1, 0, 0}), of({0.5, -1.5, 0}));

  const auto slopes_of = [&](const auto& distribution) {
    const auto total = [&](const decltype(distribution)& own) { return tg::sum(own.log_cdf(k)); };
    return tg::jit(tg::grad(total), {tg::Target::reference})(distribution);
  };
  EXPECT_EQ(slopes_of(NegativeBinomial(0, 2)).concentration.item(), 0);
  EXPECT_EQ(slopes_of(PoissonLog(-kInf)).log_rate.item(), 0);
  EXPECT_TRUE(close(slopes_of(CategoricalLogit(of({3, -kInf, -kInf}))).logits, tg::zeros({3})));
}

TEST(Edges, AHugeConcentrationGivesTheLimit) {
  const double poisson = std::exp(-3) * (1 + 3 + 4.5);
  EXPECT_NEAR(NegativeBinomial(3, 1e120).log_cdf(2).item(), std::log(poisson), 1e-13);
  EXPECT_NEAR(NegativeBinomial(3, 1e120).log_ccdf(2).item(), std::log1p(-poisson), 1e-13);
  EXPECT_NEAR(StudentT(1e120, 0, 1).log_cdf(-1).item(), std::log(std::erfc(std::sqrt(0.5)) / 2),
              1e-13);
}

TEST(Edges, BetweenCountsThereIsNoMass) {
  EXPECT_EQ(Poisson(2).log_prob(1.5).item(), -kInf);
  EXPECT_DOUBLE_EQ(Poisson(2).log_cdf(1.5).item(), std::log(3) - 2);
  EXPECT_DOUBLE_EQ(Bernoulli(0.25).log_cdf(0.5).item(), std::log(0.75));
  EXPECT_DOUBLE_EQ(BernoulliLogit(-900).log_ccdf(0.5).item(), -900);
}

TEST(Edges, ChiSquareOfTwoDegreesIsExponential) {
  const Tensor x = of({1e-200, 0.7, 3000});
  EXPECT_TRUE(close(ChiSquare(2).log_ccdf(x), -0.5 * x));
  EXPECT_TRUE(close(ChiSquare(2).log_cdf(x), tg::log(-tg::expm1(-0.5 * x))));
}

TEST(Edges, CategoricalBroadcastsItsBatch) {
  const Tensor probs = tg::tensor({{0.2, 0.3, 0.5}, {0.9, 0.1, 1e-30}});
  const Tensor k = tg::tensor({{0}, {1}, {2}});
  EXPECT_GIVES(Categorical(probs).log_prob(k), tg::log(tg::transpose(probs)));
  EXPECT_GIVES(Categorical(probs).log_prob(1), tg::log(of({0.3, 0.1})));
  EXPECT_GIVES(Categorical(probs).log_cdf(1), of({-ln2, -1e-30}));
  EXPECT_GIVES(Categorical(probs).log_ccdf(1), tg::log(of({0.5, 1e-30})));
}

TEST(Edges, OfVectorsAndMatrices) {
  const auto expect_all = [](const Tensor& actual, double expected) {
    EXPECT_TRUE(close(actual, tg::full(actual.shape(), expected)));
  };
  const Tensor halves = of({0.5, 0.5});
  expect_all(Dirichlet(halves).log_prob(tg::tensor({{0.5, 0.6}, {1.5, -0.5}})), -kInf);
  expect_all(Dirichlet(tg::tensor({{0., 1.}, {kInf, 1.}})).log_prob(halves), kNaN);
  expect_all(Dirichlet(halves).log_prob(of({kNaN, 1})), kNaN);
  expect_all(Multinomial(3, halves).log_prob(tg::tensor({{1., 1.}, {4., -1.}, {1.5, 1.5}})), -kInf);
  expect_all(Multinomial(3, of({0.5, 0.6})).log_prob(of({1, 2})), kNaN);
  expect_all(MultinomialLogit(2.5, halves).log_prob(of({1, 2})), kNaN);

  const Tensor lower = tg::tensor({{1., 0.}, {0.6, 0.8}});
  const Tensor indefinite = tg::tensor({{1., 2.}, {2., 1.}});
  expect_all(MultivariateNormal(0, tg::eye(2)).log_prob(of({kInf, -kInf})), -kInf);
  expect_all(MultivariateNormal(0, tg::stack({lower, indefinite})).log_prob(halves), kNaN);
  expect_all(MultivariateNormalCholesky(0, tg::stack({-lower, indefinite})).log_prob(halves), kNaN);
  expect_all(LkjCholesky(2, 3).log_prob(tg::stack({2 * lower, tg::transpose(lower)})), -kInf);
  expect_all(LkjCholesky(2, not_positive()).log_prob(lower), kNaN);
  expect_all(LkjCholesky(2, 1).log_prob(lower), -ln2);
  expect_all(LkjCholesky(1, 3).log_prob(tg::eye(1)), 0);
}

TEST(Edges, AFactorGivesTheDensityOfItsCovariance) {
  const Tensor factor = tg::tril(uniform({3, 3}, 0.5, 2, 1));
  const Tensor covariance = tg::matmul(factor, tg::transpose(factor));
  const Tensor loc = of({1, -2, 3});
  const Tensor x = uniform({2, 4, 3}, -3, 3, 2);
  const Tensor expected = -0.5 * (tg::dot(x - loc, tg::matvec(tg::inverse(covariance), x - loc)) +
                                  tg::log(tg::det(2 * std::numbers::pi * covariance)));
  EXPECT_GIVES(MultivariateNormalCholesky(loc, factor).log_prob(x), expected);
  EXPECT_GIVES(MultivariateNormalCholesky(loc, tg::broadcast_to(factor, {4, 3, 3})).log_prob(x),
               expected);
  EXPECT_GIVES(MultivariateNormal(loc, covariance).log_prob(x[{0, 0}]), (expected[{0, 0}]));
}

TEST(Structures, GoThroughTransforms) {
  const auto density = [](const Normal& normal, const Tensor& x) { return normal.log_prob(x); };
  const Normal slopes =
      compiled(tg::vmap(tg::grad(density)))(Normal(of({0, 1}), of({1, 2})), of({3, 5}));
  EXPECT_TRUE(close(slopes.loc, of({3, 1})));
  EXPECT_TRUE(close(slopes.scale, of({8, 1.5})));
}

TEST(Structures, HaveSecondDerivativesWhereFormulasChange) {
  const auto curvature = [](const auto& f, double at) {
    return tg::jit(tg::hessian(f), {tg::Target::reference})(tg::tensor(at)).item();
  };
  EXPECT_NEAR(curvature([](const Tensor& x) { return Logistic(0, 1).log_prob(x); }, 0), -0.5,
              1e-15);
  EXPECT_NEAR(curvature([](const Tensor& x) { return Cauchy(0, 1).log_prob(x); }, 0), -2, 1e-15);
  EXPECT_NEAR(curvature([](const Tensor& x) { return BernoulliLogit(x).log_prob(1); }, 0), -0.25,
              1e-15);
  EXPECT_NEAR(curvature([](const Tensor& x) { return Poisson(x).log_prob(50); }, 50), -0.02, 1e-15);
  // −(f / F)², where the density f is 1 / √8.
  EXPECT_NEAR(curvature([](const Tensor& x) { return StudentT(2, 0, 1).log_cdf(x); }, 0), -0.5,
              1e-14);
}

TEST(Structures, DiscardMissingData) {
  const Tensor x = of({2, kNaN, 4});
  const auto likelihood = [&](const Gamma& gamma) {
    return tg::sum(tg::select(tg::is_nan(x), 0, gamma.log_prob(x)));
  };
  EXPECT_DOUBLE_EQ(compiled(tg::grad(likelihood))(Gamma(3, 2)).rate.item(), -3);
}

TEST(Structures, TakeSymbolicExtents) {
  const auto likelihood = [](const Tensor& x) { return tg::sum(Exponential(1).log_prob(x)); };
  EXPECT_EQ(tg::trace_once(likelihood, tg::placeholder({"n"}))(of({1, 2, 4})).item(), -7);
}

TEST(Structures, PromoteAsOpsDo) {
  const Tensor single = tg::tensor(1e6F);
  EXPECT_EQ(Normal(0, 1).log_prob(single).dtype(), tg::DType::f32);
  EXPECT_EQ(Normal(single, tg::tensor(1.)).log_prob(0).dtype(), tg::DType::f64);
  EXPECT_EQ(Normal(single, 1).sample(tg::random::key(0)).dtype(), tg::DType::f32);
  EXPECT_EQ(Normal(0, 1).log_cdf(tg::convert(1, tg::DType::bf16)).dtype(), tg::DType::bf16);
  EXPECT_EQ(Bernoulli(0.5).log_prob(tg::tensor(true)).item(), -ln2);
  // The count has more digits than f32.
  const Tensor count = tg::tensor<int64_t>(16777217);
  EXPECT_TRUE(close(Poisson(tg::tensor(0x1p24F - 9000)).log_prob(count),
                    tg::convert(Poisson(0x1p24 - 9000).log_prob(count), tg::DType::f32), 0));
  const Tensor thirds = tg::full({3}, 1. / 3, tg::DType::f32);
  EXPECT_NEAR(Categorical(thirds).log_prob(0).item(), -std::log(3), 1e-7);
}

TEST(Structures, ReportMisuseAtTheCallersLine) {
  const Tensor two = tg::ones({2});
  const Tensor three = tg::ones({3});
  const Tensor key = tg::random::key(0);
  const auto expect_error = [](const auto& action, const std::string& words) {
    EXPECT_THAT(error_of(action),
                testing::AllOf(testing::HasSubstr("edges_test.cc"), testing::HasSubstr(words)));
  };
  expect_error([&] { Normal(two, three).log_prob(0); }, "distribution.scale");
  expect_error([&] { Normal(two, 1).log_cdf(three); }, "broadcast");
  expect_error([&] { Normal(std::complex(0., 1.), 1); }, "real numbers");
  expect_error([&] { Normal(Tensor(), 1); }, "is empty");
  expect_error([&] { Normal(0, 1).sample(42); }, "needs a key");
  expect_error([&] { Normal(0, 1).sample(key, {-1}); }, "negative extent");
  expect_error([&] { Categorical(0.5).log_prob(0); }, "a vector is needed");
  expect_error([&] { CategoricalLogit(tg::ones({0})).log_prob(0); }, "at least one");
  expect_error([&] { Dirichlet(three).log_prob(tg::ones({1})); }, "3 elements, not 1");
  expect_error([&] { Dirichlet(tg::ones({2, 2})).log_prob(tg::ones({3, 2})); }, "broadcast");
  expect_error([&] { MultivariateNormal(three, tg::eye(2)).sample(key); }, "2 elements, not 3");
  expect_error([&] { MultivariateNormal(two, two); }, "square matrix");
  expect_error([&] { LkjCholesky(0, 1); }, "at least 1");
  expect_error([&] { LkjCholesky(3, 1).log_prob(tg::eye(2)); }, "3 elements, not 2");
}

}  // namespace
