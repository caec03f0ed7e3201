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

// For a few, which are not worth compiling for.
Tensor draws_of(const auto& distribution, const tg::Shape& shape = {}) {
  return tg::jit([&] { return distribution.sample(key(), shape); }, {tg::Target::reference})();
}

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

// The mean along the first axis is within the noise of `expected`, which broadcasts.
void expect_mean(const Tensor& values, const Tensor& expected) {
  const std::vector<double> all = values.to_vector();
  const int64_t count = values.extent(0);
  const std::vector<double> means = (tg::zeros_like(values[0]) + expected).to_vector();
  for (size_t column = 0; column < means.size(); ++column) {
    double sum = 0;
    double squares = 0;
    for (int64_t i = 0; i < count; ++i) {
      const double offset = all[i * means.size() + column] - means[column];
      sum += offset;
      squares += offset * offset;
    }
    EXPECT_LE(std::abs(sum), kSigmas * std::sqrt(squares - sum * sum / count))
        << "column " << column << " has " << means[column] + sum / count;
  }
}

// Pearson's test, for each of a batch whose counts are nearly all below `limit`. Rare counts share
// one class.
template <typename Distribution>
void expect_follows_masses(const Distribution& distribution, int64_t limit) {
  SCOPED_TRACE(typeid(Distribution).name());
  constexpr int64_t kCounts = 2 * kDraws;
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
  // These have elementary CDFs.
  expect_uniform(compiled([](const Tensor& key) {
    const Tensor y = 3 / InverseGamma(2, 3).sample(key, {kDraws});
    const std::vector<Tensor> x =
        tg::unstack(Beta(of({0.05, 1, 2}), of({1, 0.4, 2})).sample(key, {kDraws}), 1);
    const std::vector<Tensor> t = tg::unstack(StudentT(of({1, 2}), 1, 2).sample(key, {kDraws}), 1);
    return tg::stack(
        {(1 + y) * tg::exp(-y), tg::pow(x[0], 0.05), 1 - tg::pow(1 - x[1], 0.4),
         x[2] * x[2] * (3 - 2 * x[2]), 0.5 + tg::atan((t[0] - 1) / 2) / std::numbers::pi,
         0.5 + 0.5 * (t[1] - 1) * tg::rsqrt(8 + tg::square(t[1] - 1))},
        1);
  })(key()));
}

TEST(Sampling, Counts) {
  expect_follows_masses(Bernoulli(of({0, 0.3, 1})), 2);
  expect_follows_masses(BernoulliLogit(of({-1, 3})), 2);
  expect_follows_masses(Poisson(of({0, 0.1, 9.9, 10, 14, 300})), 400);
  expect_follows_masses(
      Binomial(of({0, 5, 5, 19, 20, 40, 500, 1e12}), of({0.5, 1, 0.1, 0.5, 0.5, 0.7, 0.3, 2e-11})),
      250);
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

// Returns the draws.
template <typename Distribution>
Tensor expect_moments(const Distribution& distribution, const Tensor& mean,
                      const Tensor& covariance) {
  const auto [draws, products] = compiled([&](const Distribution& own, const Tensor& key) {
    const Tensor draws = own.sample(key, {kDraws});
    return std::pair(draws, tg::outer(draws - mean, draws - mean));
  })(distribution, key());
  expect_mean(draws, mean);
  expect_mean(products, covariance);
  return draws;
}

TEST(Sampling, Vectors) {
  const Tensor p = of({0.2, 0.5, 0.3});
  const Tensor spread = tg::embed_diag(p) - tg::outer(p, p);
  expect_moments(Dirichlet(1.5 * p), p, spread / 2.5);

  const Tensor trials = of({4, 900});
  const Tensor counts = expect_moments(Multinomial(trials, p), tg::outer(trials, p),
                                       tg::reshape(trials, {2, 1, 1}) * spread);
  EXPECT_TRUE(tg::all(tg::sum(counts, -1) == trials));

  const Tensor covariance = tg::tensor({{2., -1., 0.5}, {-1., 3., 0.}, {0.5, 0., 1.}});
  expect_moments(MultivariateNormal(p, covariance), p, covariance);
  const Tensor both = tg::stack({covariance, tg::eye(3)});
  expect_moments(MultivariateNormalCholesky(p, tg::cholesky(both)), p, both);
}

TEST(Sampling, ImpossibleCategoriesGetNoTrials) {
  const Tensor logits = of({-HUGE_VAL, 2, -HUGE_VAL, -HUGE_VAL});
  EXPECT_THAT(draws_of(MultinomialLogit(7, logits)).to_vector(), testing::ElementsAre(0, 7, 0, 0));
}

// Every correlation of an n × n matrix is beta on (−1, 1), with both parameters η − 1 + n/2.
TEST(Sampling, Correlations) {
  const Tensor eta = of({1, 2});
  const auto [quantiles, are_factors] = compiled([&](const Tensor& key) {
    const Tensor factors = LkjCholesky(4, eta).sample(key, {kDraws / 4});
    const Tensor matrices = tg::einsum("neik,nejk->nije", factors, factors);
    const Tensor below =
        tg::take(tg::flatten(matrices, 1, 2), tg::tensor({4, 8, 9, 12, 13, 14}), 1);
    const Tensor x = (below + 1) / 2;
    return std::pair(x * x * tg::select(eta == 1, 3 - 2 * x, x * (10 + x * (6 * x - 15))),
                     tg::all(tg::is_finite(LkjCholesky(4, eta).log_prob(factors))));
  })(key());
  expect_uniform(quantiles);
  EXPECT_TRUE(are_factors);
}

TEST(Sampling, StaysInsideTheSupport) {
  const Tensor tiny = tg::tensor(1e-4F);
  const auto is_inside = [](const auto& distribution) {
    return tg::all(tg::is_finite(distribution.log_prob(draws_of(distribution, {20}))));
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
  EXPECT_TRUE(close(tg::is_nan(draws_of(Beta(a, 1))), is_bad));
  EXPECT_TRUE(tg::all(tg::is_nan(draws_of(Dirichlet(a)))));
  EXPECT_TRUE(tg::all(tg::is_nan(MultivariateNormal(0, -tg::eye(2)).sample(key()))));
  EXPECT_REFUSED(draws_of(Poisson(a)), "parameters are invalid");
  EXPECT_REFUSED(draws_of(Binomial(5, a)), "parameters are invalid");
  EXPECT_REFUSED(draws_of(NegativeBinomial(5, a)), "parameters are invalid");
  EXPECT_REFUSED(draws_of(Multinomial(5, a)), "parameters are invalid");
  EXPECT_REFUSED(draws_of(Poisson(1e30)), "over 2^52");
}

TEST(Sampling, HasTheShapeAndThenTheBatch) {
  EXPECT_EQ(Normal(tg::zeros({3, 1}), tg::ones({2})).sample(key(), {5}).shape(),
            (tg::Shape{5, 3, 2}));
  EXPECT_EQ(draws_of(Gamma(2, 1), {0, 2}).shape(), (tg::Shape{0, 2}));
  EXPECT_EQ(MultivariateNormal(0, tg::eye(2)).sample(key()).shape(), tg::Shape{2});
  EXPECT_EQ(draws_of(LkjCholesky(3, tg::ones({2})), {4}).shape(), (tg::Shape{4, 2, 3, 3}));
}

TEST(Sampling, IsTheSameUnderVmap) {
  const auto draw = [](const Tensor& key, const Tensor& a) { return Gamma(a, 1).sample(key, {9}); };
  const auto alone = tg::jit(draw, {tg::Target::reference});
  const Tensor a = of({0.5, 3});
  EXPECT_TRUE(close(compiled(tg::vmap(draw))(tg::stack({key(1), key(2)}), a),
                    tg::stack({alone(key(1), a[0]), alone(key(2), a[1])})));
}

// Each draw's own derivative in the parameter, whose mean is that of the expectation.
template <typename F>
Tensor slopes_of(const F& draw, const Tensor& parameters) {
  const auto total = [&](const Tensor& each) { return tg::sum(draw(each)); };
  return compiled(tg::grad(total))(tg::broadcast_to(parameters, {kDraws / 2, parameters.size()}));
}

TEST(Gradients, OfExpectationsAreUnbiased) {
  const Tensor a = of({0.05, 0.7, 1, 6, 1e6});
  const auto log_gamma = [](const Tensor& a) { return tg::log(Gamma(a, 2).sample(key())); };
  expect_mean(slopes_of(log_gamma, a), tg::polygamma(1, a));
  const auto beta = [](const Tensor& a) { return Beta(a, 2).sample(key()); };
  expect_mean(slopes_of(beta, a), 2 / tg::square(a + 2));

  const auto first_share = [](const Tensor& a) {
    return Dirichlet(a).sample(key())[{tg::ellipsis, 0}];
  };
  expect_mean(slopes_of(first_share, of({0.5, 1.5, 2})), of({3.5, -0.5, -0.5}) / 16);
  const auto student = [](const Tensor& df) {
    return tg::square(StudentT(df, 0, 1).sample(key()));
  };
  expect_mean(slopes_of(student, of({12})), tg::tensor(-0.02));
  const auto weibull = [](const Tensor& k) { return tg::log(Weibull(k, 2).sample(key())); };
  expect_mean(slopes_of(weibull, of({2})), tg::tensor(std::numbers::egamma / 4));
}

TEST(Gradients, OfAGammaDrawKeepItsQuantile) {
  const auto quantile = [](const Tensor& a) {
    const Gamma gamma(a, 2);
    return tg::sum(gamma.log_cdf(gamma.sample(key(), {20})));
  };
  const auto [slope, curvature] =
      tg::jit([&](const Tensor& a) { return tg::jvp(tg::grad(quantile), a, tg::ones({})); },
              {tg::Target::reference})(tg::tensor(2.5));
  EXPECT_NEAR(slope.item(), 0, 1e-11);
  EXPECT_NEAR(curvature.item(), 0, 1e-9);
}

TEST(Gradients, PassACountBy) {
  const auto weighted = [](const Tensor& rate) { return rate * Poisson(rate).sample(key()); };
  EXPECT_EQ(tg::jit(tg::grad(weighted), {tg::Target::reference})(tg::tensor(20.)).item(),
            draws_of(Poisson(20)).item());
}

}  // namespace
