#include "examples/nuts.h"

#include <gtest/gtest.h>
#include <tangram/constraints.h>
#include <tangram/distributions.h>

#include <cmath>
#include <cstdint>
#include <utility>

#include "examples/eight_schools.h"

namespace {

namespace tg = tangram;
namespace dist = tangram::distributions;
using tg::Tensor;

constexpr std::int64_t kChains = 8;
constexpr double kSigmas = 4;

nuts::Draws draws_of(const nuts::LogDensity& log_density, std::int64_t parameters) {
  const Tensor starts =
      tg::random::uniform(tg::random::key(1), {kChains, parameters}, {.low = -2, .high = 2});
  return nuts::sample(log_density, starts, tg::random::key(2),
                      {.draws = 10000, .target_acceptance = 0.9});
}

// An estimate of each quantity's mean, and its standard error.
struct Estimate {
  Tensor mean;
  Tensor error = tg::zeros({});
};

void expect_agreement(const Tensor& values, const Estimate& expected) {
  const nuts::Summary summary = tg::jit(nuts::summarize)(values);
  const Tensor error = tg::hypot(summary.standard_error, expected.error);
  EXPECT_TRUE(tg::all(tg::abs(summary.mean - expected.mean) < kSigmas * error))
      << summary.mean << " for " << expected.mean << ", with errors of " << error;
  // A sampler that mixed badly would pass by its large errors.
  EXPECT_LT(tg::max(summary.standard_error / tg::sqrt(summary.variance)).item(), 0.01);
  EXPECT_LT(tg::max(summary.r_hat).item(), 1.01);
}

void expect_moments(const Tensor& values, const Tensor& mean, const Tensor& variance) {
  expect_agreement(values, {mean});
  expect_agreement(tg::square(values - mean), {variance});
}

// Normal data of unknown mean and variance, with their conjugate prior; and beside them, counts
// with a Dirichlet prior. The parameters' scales differ a thousandfold.
TEST(Nuts, MatchesConjugatePosteriors) {
  const Tensor y = 100 * tg::tensor({9.1, 12.3, 7.7, 10.4, 14.9, 8.2, 11.0, 6.5, 13.1, 9.8});
  const Tensor counts = tg::tensor({0., 7., 30.});
  const double prior_count = 2;
  const double prior_shape = 4;
  const double prior_scale = 1e5;
  const auto log_density = [&](const Tensor& free) {
    const Tensor mean = free[0];
    const auto variance = tg::constraints::Positive::constrain(free[1]);
    const auto shares = tg::constraints::Simplex::constrain(tg::slice(free, {.start = 2}));
    return dist::InverseGamma(prior_shape, prior_scale).log_prob(variance.value) +
           dist::Normal(0, tg::sqrt(variance.value / prior_count)).log_prob(mean) +
           tg::sum(dist::Normal(mean, tg::sqrt(variance.value)).log_prob(y)) +
           dist::Dirichlet(tg::ones({3})).log_prob(shares.value) +
           dist::Multinomial(tg::sum(counts), shares.value).log_prob(counts) +
           variance.log_jacobian + shares.log_jacobian;
  };
  const auto [free, divergences, gradients] = draws_of(log_density, 4);
  EXPECT_EQ(divergences, 0);
  // Without adapted scales it would take hundreds for each draw.
  EXPECT_LT(gradients, 16 * kChains * free.extent(0));

  const double count = prior_count + y.size();
  const double shape = prior_shape + 0.5 * y.size();
  const Tensor mean = tg::sum(y) / count;
  const Tensor variance = (prior_scale + 0.5 * (tg::dot(y, y) - count * mean * mean)) / (shape - 1);
  const Tensor shares = (counts + 1) / tg::sum(counts + 1);
  const Tensor values = tg::jit([](const Tensor& free) {
    const auto part = [&](std::int64_t start, std::int64_t stop) {
      return tg::slice(free, {2, start, stop});
    };
    return tg::concatenate(
        {part(0, 1), tg::exp(part(1, 2)), tg::constraints::Simplex::constrain(part(2, 4)).value},
        2);
  })(free);
  expect_moments(values, tg::concatenate({tg::stack({mean, variance}), shares}),
                 tg::concatenate({tg::stack({variance / count, variance * variance / (shape - 2)}),
                                  shares * (1 - shares) / (tg::sum(counts + 1) + 1)}));
}

// Given the spread, all else is normal. So the posterior's means and mean squares are integrals
// over the spread alone, here by the trapezoidal rule in its logarithm.
std::pair<Tensor, Tensor> integrate_eight_schools() {
  const Tensor y = tg::tensor(eight_schools::kEstimates);
  const Tensor noise = tg::square(tg::tensor(eight_schools::kErrors));
  const double prior = std::pow(eight_schools::kPriorScale, 2);
  const auto given = [&](const Tensor& spread) {
    const Tensor total = noise + spread * spread;
    const Tensor variance = 1 / (1 / prior + tg::sum(1 / total));
    const Tensor mean = variance * tg::sum(y / total);
    const Tensor weight = spread / (prior + spread * spread) *
                          tg::sqrt(variance / tg::prod(total)) *
                          tg::exp(0.5 * (mean * mean / variance - tg::sum(y * y / total)));
    const Tensor pull = noise / total;
    const Tensor means = tg::concatenate({y + pull * (mean - y), tg::stack({mean, spread})});
    const Tensor variances = tg::concatenate(
        {pull * spread * spread + pull * pull * variance, tg::stack({variance, 0})});
    return std::tuple(weight, means, variances + means * means);
  };
  const auto [weights, means, squares] = tg::vmap(given)(tg::exp(tg::linspace(-25., 10., 700)));
  return {tg::matmul(weights, means) / tg::sum(weights),
          tg::matmul(weights, squares) / tg::sum(weights)};
}

TEST(Nuts, MatchesTheEightSchools) {
  const nuts::Draws draws = draws_of(eight_schools::log_density, eight_schools::kParameters);
  const Tensor values = tg::jit(eight_schools::quantities)(draws.positions);
  const auto [means, squares] = tg::jit(integrate_eight_schools)();
  expect_moments(values, means, squares - means * means);

  // The reference posterior of posteriordb (github.com/stan-dev/posteriordb), with its Monte Carlo
  // errors: the means for eight_schools_noncentered, and the mean squares for
  // eight_schools_centered, which is the same model.
  expect_agreement(
      values, {tg::tensor({6.151, 4.940, 3.906, 4.796, 3.614, 4.051, 6.317, 4.884, 4.411, 3.602}),
               tg::tensor({0.056, 0.046, 0.054, 0.047, 0.046, 0.049, 0.050, 0.054, 0.033, 0.032})});
  expect_agreement(
      tg::square(values),
      {tg::tensor({69.36, 45.98, 43.14, 45.76, 34.36, 39.41, 64.93, 52.13, 30.40, 23.20}),
       tg::tensor({1.17, 0.63, 0.65, 0.62, 0.46, 0.54, 0.92, 0.90, 0.34, 0.48})});
}

TEST(Nuts, RefusesAnImpossibleStart) {
  const auto log_density = [](const Tensor& x) { return dist::Exponential(1).log_prob(x[0]); };
  EXPECT_THROW(nuts::sample(log_density, -tg::ones({2, 1}), tg::random::key(0)), tg::Error);
}

}  // namespace
