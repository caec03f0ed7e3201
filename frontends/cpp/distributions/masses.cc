#include "frontends/cpp/distributions/masses.h"

#include <array>
#include <numbers>
#include <ranges>

namespace tangram::detail::probability {
namespace {

// From here up, the terms of `log_peak` leave an error below 1e-17.
constexpr double kLarge = 20;

// k·log(k) − k − lgamma(k + 1), by Stirling's series.
Tensor log_peak(const Tensor& k) {
  constexpr std::array kTerms = {1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188};
  const Tensor inverse = 1 / k;
  Tensor series = zeros_like(k);
  for (const double term : std::views::reverse(kTerms)) series = series * square(inverse) + term;
  return -0.5 * log(2 * std::numbers::pi * k) - series * inverse;
}

// The Poisson mass at k, for the rate k − excess.
SaddlePoint near_peak(const Tensor& k, const Tensor& excess) {
  const SaddlePoint fall = deviance(k, excess);
  return {fall.applies & (k >= kLarge), log_peak(k) - fall.value};
}

}  // namespace

// With v = (k − mean) / (k + mean), log(k / mean) is 2·atanh(v).
SaddlePoint deviance(const Tensor& k, const Tensor& excess) {
  const Tensor v = excess / (2 * k - excess);
  const Tensor v2 = square(v);
  Tensor series = zeros_like(v);
  for (int power = 23; power >= 3; power -= 2) series = (series + 1.0 / power) * v2;
  return {v2 < 0.04, v * (excess + 2 * k * series)};
}

SaddlePoint poisson_saddle(const Tensor& k, const Tensor& rate) { return near_peak(k, k - rate); }

SaddlePoint binomial_saddle(const Tensor& successes, const Tensor& failures, const Odds& odds) {
  const Tensor excess = successes * odds.q.value - failures * odds.p.value;
  const SaddlePoint first = near_peak(successes, excess);
  const SaddlePoint second = near_peak(failures, -excess);
  return {first.applies & second.applies,
          first.value + second.value - log_peak(successes + failures)};
}

Tensor log_shares(const Tensor& logits) {
  const ReduceOptions kept{.keep_dims = true};
  const Tensor is_top = iota({logits.extent(-1)}) == argmax(logits, -1, kept);
  const Tensor shifted = select(is_top, 0, logits - sum(select(is_top, logits, 0), -1, kept));
  return shifted - log1p(sum(select(is_top, 0, exp(shifted)), -1, kept));
}

Tensor log_poisson_mass(const Tensor& k, const Amount& rate) {
  return poisson_saddle(k, rate.value).improve(log_power(rate.log, k) - rate.value - lgamma(k + 1));
}

Tensor log_binomial_mass(const Tensor& k, const Tensor& trials, const Odds& odds) {
  const Tensor failures = trials - k;
  const Tensor log_ways =
      select((k == 0) | (failures == 0), 0, -special::betaln(k + 1, failures + 1) - log1p(trials));
  return binomial_saddle(k, failures, odds)
      .improve(log_ways + log_power(odds.p.log, k) + log_power(odds.q.log, failures));
}

Tensor log_gamma_density(const Tensor& x, const Tensor& concentration, const Tensor& rate) {
  const Tensor log_rate = log(rate);
  const Tensor textbook = (concentration * log_rate - lgamma(concentration)) +
                          special::xlogy(concentration - 1, x) - rate * x;
  return poisson_saddle(concentration - 1, rate * x).improve(textbook, log_rate);
}

}  // namespace tangram::detail::probability
