// Draws against the CDFs, which accuracy_test.cc checks, and against moments in closed form.

#include <tangram/distributions.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "tests/support/support.h"

namespace {

using namespace tg::distributions;
using tg::Tensor;

constexpr int64_t kDraws = 20000;
// Chance exceeds each of these limits once in some 100,000 trials.
constexpr double kKolmogorovLimit = 2.5;
constexpr double kSigmas = 4.5;

Tensor of(const std::vector<double>& values) { return tg::tensor(values); }
Tensor key(uint64_t seed = 1) { return tg::random::key(seed); }

// Kolmogorov and Smirnov's test, for each column.
void expect_uniform(const Tensor& quantiles) {
  const int64_t count = quantiles.extent(0);
  const std::vector<double> all = quantiles.to_vector();
  const int64_t columns = std::ssize(all) / count;
  for (int64_t column = 0; column < columns; ++column) {
    std::vector<double> sorted(count);
    for (int64_t i = 0; i < count; ++i) sorted[i] = all[i * columns + column];
    ASSERT_TRUE(std::ranges::none_of(sorted, [](double u) { return std::isnan(u); }));
    std::ranges::sort(sorted);
    double distance = 0;
    for (int64_t i = 0; i < count; ++i)
      distance = std::max(distance, std::abs(sorted[i] - (i + 0.5) / count) + 0.5 / count);
    EXPECT_LT(distance * std::sqrt(count), kKolmogorovLimit) << "column " << column;
  }
}

template <typename Distribution>
void expect_follows_cdf(const Distribution& distribution) {
  SCOPED_TRACE(typeid(Distribution).name());
  expect_uniform(compiled([](const Distribution& own, const Tensor& key) {
    return tg::exp(own.log_cdf(own.sample(key, {kDraws})));
  })(distribution, key()));
}

// The mean along the first axis is within the noise of `expected`.
void expect_mean(const Tensor& values, const Tensor& expected) {
  const Tensor error = tg::sqrt(tg::variance(values, 0) / values.extent(0));
  EXPECT_TRUE(tg::all(tg::abs(tg::mean(values, 0) - expected) <= kSigmas * error + 1e-12))
      << tg::mean(values, 0) << " for " << expected;
}

// Pearson's test, for each of a batch whose counts are nearly all below `limit`. Rare counts share
// one class.
template <typename Distribution>
void expect_follows_masses(const Distribution& distribution, int64_t limit) {
  SCOPED_TRACE(typeid(Distribution).name());
  constexpr int64_t kCounts = 5 * kDraws;
  const auto [draws, masses] = compiled([&](const Distribution& own, const Tensor& key) {
    return std::pair(own.sample(key, {kCounts}), tg::exp(own.log_prob(tg::iota({limit, 1}))));
  })(distribution, key());
  const int64_t batch = draws.extent(1);
  const std::span<const int64_t> all = draws.template data<int64_t>();
  for (int64_t column = 0; column < batch; ++column) {
    std::vector<double> seen(limit + 1);
    for (int64_t i = 0; i < kCounts; ++i) ++seen.at(std::min(all[i * batch + column], limit));
    double statistic = 0;
    double classes = 0;
    double rest_seen = kCounts;
    double rest_expected = kCounts;
    for (int64_t k = 0; k < limit; ++k) {
      const double expected = kCounts * masses.at({k, column});
      EXPECT_TRUE(expected > 0 || seen[k] == 0) << "column " << column << " has " << k;
      if (expected < 10) continue;
      statistic += std::pow(seen[k] - expected, 2) / expected;
      ++classes;
      rest_seen -= seen[k];
      rest_expected -= expected;
    }
    statistic += std::pow(rest_seen - rest_expected, 2) / std::max(rest_expected, 1.0);
    // Wilson and Hilferty's approximation to the chi-square quantile.
    const double spread = 2 / (9 * classes);
    EXPECT_LT(statistic, classes * std::pow(1 - spread + kSigmas * std::sqrt(spread), 3))
        << "column " << column;
  }
}

TEST(Sampling, ByInversion) {
  expect_follows_cdf(Normal(1, 2));
  expect_follows_cdf(Cauchy(1, 2));
  expect_follows_cdf(Laplace(1, 2));
  expect_follows_cdf(Logistic(1, 2));
  expect_follows_cdf(Gumbel(1, 2));
  expect_follows_cdf(HalfNormal(2));
  expect_follows_cdf(HalfCauchy(2));
  expect_follows_cdf(LogNormal(1, 2));
  expect_follows_cdf(Exponential(2));
  expect_follows_cdf(Weibull(of({0.3, 4}), 2));
  expect_follows_cdf(Pareto(2, of({0.3, 4})));
  expect_follows_cdf(Uniform(-1, 2));
}

TEST(Sampling, ThroughTheGamma) {
  expect_follows_cdf(Gamma(of({0.02, 0.9, 1, 3.5, 1e15}), 2));
  expect_follows_cdf(InverseGamma(of({0.5, 7}), 2));
  expect_follows_cdf(Beta(of({0.05, 2, 1e9}), of({0.5, 5, 3e9})));
  expect_follows_cdf(StudentT(of({0.3, 4}), 1, 2));
}

TEST(Sampling, Counts) {
  expect_follows_masses(Bernoulli(of({0, 0.3, 1})), 2);
  expect_follows_masses(BernoulliLogit(of({-1, 3})), 2);
  expect_follows_masses(Poisson(of({0, 0.1, 9.9, 10, 14, 300})), 400);
  expect_follows_masses(Binomial(of({0, 5, 5, 19, 20, 40, 500, 1e12}), of({0.5, 1, 0.1, 0.5, 0.5, 0.7, 0.3, 2e-11})), 250);
  expect_follows_masses(NegativeBinomial(of({0, 3, 30}), of({1, 0.4, 8})), 200);
  expect_follows_masses(Categorical(tg::tensor({{0.2, 0., 0.8}, {0.5, 0.4, 0.1}})), 3);
  expect_follows_masses(CategoricalLogit(tg::tensor({{900., 901., -HUGE_VAL}})), 3);
}

TEST(Sampling, HugeCountsAreNearlyNormal) {
  const auto [poisson, binomial] = compiled([](const Tensor& key) {
    const Tensor first = PoissonLog(30).sample(key, {kDraws}) - std::exp(30);
    const Tensor second = BinomialLogit(4e14, 0).sample(key, {kDraws}) - 2e14;
    return std::pair(tg::exp(Normal(0, std::exp(15)).log_cdf(first)),
                     tg::exp(Normal(0, 1e7).log_cdf(second)));
  })(key());
  expect_uniform(poisson);
  expect_uniform(binomial);
}

template <typename Distribution>
Tensor draws_of(const Distribution& distribution) {
  return compiled([](const Distribution& own, const Tensor& key) {
    return own.sample(key, {kDraws});
  })(distribution, key());
}

void expect_moments(const Tensor& draws, const Tensor& mean, const Tensor& covariance) {
  const Tensor offsets = draws - mean;
  expect_mean(offsets, tg::zeros({}));
  expect_mean(tg::outer(offsets, offsets), covariance);
}

TEST(Sampling, Vectors) {
  const Tensor p = of({0.2, 0.5, 0.3});
  const Tensor spread = tg::embed_diag(p) - tg::outer(p, p);
  expect_moments(draws_of(Dirichlet(1.5 * p)), p, spread / 2.5);

  const Tensor trials = of({4, 900});
  const Tensor counts = draws_of(Multinomial(trials, p));
  EXPECT_TRUE(tg::all(tg::sum(counts, -1) == trials));
  expect_moments(counts, tg::outer(trials, p), tg::reshape(trials, {2, 1, 1}) * spread);

  const Tensor covariance = tg::tensor({{2., -1., 0.5}, {-1., 3., 0.}, {0.5, 0., 1.}});
  expect_moments(draws_of(MultivariateNormal(p, covariance)), p, covariance);
  const Tensor both = tg::stack({covariance, tg::eye(3)});
  expect_moments(draws_of(MultivariateNormalCholesky(p, tg::cholesky(both))), p, both);
}

TEST(Sampling, ImpossibleCategoriesGetNoTrials) {
  const Tensor logits = of({-HUGE_VAL, 2, -HUGE_VAL, -HUGE_VAL});
  EXPECT_THAT(MultinomialLogit(7, logits).sample(key()).to_vector(), testing::ElementsAre(0, 7, 0, 0));
}

// Every correlation of an n × n matrix is beta on (−1, 1), with both parameters η − 1 + n/2.
TEST(Sampling, Correlations) {
  const Tensor eta = of({0.4, 3});
  const auto [quantiles, log_probs] = compiled([&](const Tensor& key) {
    const Tensor factors = LkjCholesky(4, eta).sample(key, {kDraws / 4});
    const Tensor matrices = tg::einsum("neik,nejk->nije", factors, factors);
    const Tensor below = tg::take(tg::flatten(matrices, 1, 2), tg::tensor({4, 8, 9, 12, 13, 14}), 1);
    return std::pair(tg::exp(Beta(eta + 1, eta + 1).log_cdf((below + 1) / 2)),
                     LkjCholesky(4, eta).log_prob(factors));
  })(key());
  expect_uniform(quantiles);
  EXPECT_TRUE(tg::all(tg::is_finite(log_probs)));
}

TEST(Sampling, StaysInsideTheSupport) {
  const Tensor tiny = tg::tensor(1e-4F);
  const auto is_inside = [](const auto& distribution) {
    return tg::all(tg::is_finite(distribution.log_prob(distribution.sample(key(), {50}))));
  };
  EXPECT_TRUE(is_inside(Gamma(tiny, 1)));
  EXPECT_TRUE(is_inside(Beta(tiny, tiny)));
  EXPECT_TRUE(is_inside(Dirichlet(tg::broadcast_to(tiny, {3}))));
  EXPECT_TRUE(is_inside(LkjCholesky(3, tiny)));
}

TEST(Sampling, InvalidParametersGiveNoNumber) {
  const Tensor a = of({2, -1, NAN, HUGE_VAL});
  const Tensor is_bad = tg::tensor({false, true, true, true});
  EXPECT_TRUE(close(tg::is_nan(Normal(0, a).sample(key())), is_bad));
  EXPECT_TRUE(close(tg::is_nan(Beta(a, 1).sample(key())), is_bad));
  EXPECT_TRUE(tg::all(tg::is_nan(Dirichlet(a).sample(key()))));
  EXPECT_TRUE(tg::all(tg::is_nan(MultivariateNormal(0, -tg::eye(2)).sample(key()))));
  EXPECT_REFUSED(Poisson(a).sample(key()), "parameters are invalid");
  EXPECT_REFUSED(Binomial(5, a).sample(key()), "parameters are invalid");
  EXPECT_REFUSED(NegativeBinomial(5, a).sample(key()), "parameters are invalid");
  EXPECT_REFUSED(Multinomial(5, a).sample(key()), "parameters are invalid");
  EXPECT_REFUSED(Poisson(1e30).sample(key()), "over 2^52");
}

TEST(Sampling, HasTheShapeAndThenTheBatch) {
  EXPECT_EQ(Normal(tg::zeros({3, 1}), tg::ones({2})).sample(key(), {5}).shape(), (tg::Shape{5, 3, 2}));
  EXPECT_EQ(Gamma(2, 1).sample(key(), {0, 2}).shape(), (tg::Shape{0, 2}));
  EXPECT_EQ(MultivariateNormal(0, tg::eye(2)).sample(key()).shape(), tg::Shape{2});
  EXPECT_EQ(LkjCholesky(3, tg::ones({2})).sample(key(), {4}).shape(), (tg::Shape{4, 2, 3, 3}));
}

TEST(Sampling, IsTheSameUnderVmap) {
  const auto draw = [](const Tensor& key, const Tensor& a) { return Gamma(a, 1).sample(key, {9}); };
  const Tensor a = of({0.5, 3});
  EXPECT_TRUE(close(compiled(tg::vmap(draw))(tg::stack({key(1), key(2)}), a),
                    tg::stack({draw(key(1), a[0]), draw(key(2), a[1])})));
}

// Each draw's own derivative in the parameter, whose mean is that of the expectation.
template <typename F>
Tensor slopes_of(const F& draw, const Tensor& parameters) {
  const auto total = [&](const Tensor& each) { return tg::sum(draw(each)); };
  return compiled(tg::grad(total))(tg::broadcast_to(parameters, {kDraws, parameters.size()}));
}

TEST(Gradients, OfExpectationsAreUnbiased) {
  const Tensor a = of({0.05, 0.7, 1, 6, 1e6});
  const auto log_gamma = [](const Tensor& a) { return tg::log(Gamma(a, 2).sample(key())); };
  expect_mean(slopes_of(log_gamma, a), tg::polygamma(1, a));
  const auto beta = [](const Tensor& a) { return Beta(a, 2).sample(key()); };
  expect_mean(slopes_of(beta, a), 2 / tg::square(a + 2));

  const auto first_share = [](const Tensor& a) { return Dirichlet(a).sample(key())[{tg::ellipsis, 0}]; };
  expect_mean(slopes_of(first_share, of({0.5, 1.5, 2})), of({3.5, -0.5, -0.5}) / 16);
  const auto student = [](const Tensor& df) { return tg::square(StudentT(df, 0, 1).sample(key())); };
  expect_mean(slopes_of(student, of({12})), tg::tensor(-0.02));
  const auto weibull = [](const Tensor& k) { return tg::log(Weibull(k, 2).sample(key())); };
  expect_mean(slopes_of(weibull, of({2})), tg::tensor(std::numbers::egamma / 4));
}

TEST(Gradients, OfAGammaDrawKeepItsQuantile) {
  const auto quantile = [](const Tensor& a) {
    const Gamma gamma(a, 2);
    return tg::sum(gamma.log_cdf(gamma.sample(key(), {20})));
  };
  const auto [slope, curvature] = tg::jit(
      [&](const Tensor& a) { return tg::jvp(tg::grad(quantile), a, tg::ones({})); },
      {tg::Target::reference})(tg::tensor(2.5));
  EXPECT_NEAR(slope.item(), 0, 1e-11);
  EXPECT_NEAR(curvature.item(), 0, 1e-9);
}

TEST(Gradients, PassACountBy) {
  const auto weighted = [](const Tensor& rate) { return rate * Poisson(rate).sample(key()); };
  EXPECT_EQ(tg::grad(weighted)(tg::tensor(20.)).item(), Poisson(20).sample(key()).item());
}

}  // namespace
