#include <utility>
#include <vector>

#include "frontends/cpp/distributions/draws.h"
#include "frontends/cpp/distributions/law.h"
#include "frontends/cpp/distributions/masses.h"
#include "frontends/cpp/distributions/sets.h"
#include "tangram/indexing.h"
#include "tangram/random.h"

namespace tangram::detail::probability {
namespace {

using namespace distributions;

Support from_zero_to(const Operand& high) { return {Support::Kind::whole_numbers, 0, high}; }

Tensor is_probability(const Tensor& p) { return (p >= 0) & (p <= 1); }

Law bernoulli(const Odds& odds, const Tensor& is_valid) {
  return {
      .is_valid = is_valid,
      .support = from_zero_to(1),
      .log_prob = [=](const Tensor& k) { return select(k == 1, odds.p.log, odds.q.log); },
      .log_tail = [=](const Tensor&,
                      Tail tail) { return tail == Tail::lower ? odds.q.log : odds.p.log; },
      .draw = [=](const Tensor& key,
                  const Shape& shape) { return widened(draw_uniform(key, shape) < odds.p.value); },
  };
}

Law binomial(const Tensor& trials, const Odds& odds, const Tensor& are_odds_valid) {
  const Tensor n = stop_gradient(widened(trials));
  return {
      .is_valid = is_count(n) & are_odds_valid,
      .support = from_zero_to(n),
      .log_prob = [=](const Tensor& k) { return log_binomial_mass(k, n, odds); },
      .log_tail = [=](const Tensor& k,
                      Tail tail) { return log_beta_tail(k + 1, n - k, odds, opposite(tail)); },
      .draw =
          [=](const Tensor& key, const Shape& shape) {
            return draw_binomial(key, shape, n, odds.p.value, odds.q.value);
          },
  };
}

Law poisson(const Amount& rate, const Tensor& is_valid) {
  return {
      .is_valid = is_valid,
      .support = from_zero_to(kInfinity),
      .log_prob = [=](const Tensor& k) { return log_poisson_mass(k, rate); },
      .log_tail = [=](const Tensor& k,
                      Tail tail) { return log_gamma_tail(k + 1, rate, opposite(tail)); },
      .draw = [=](const Tensor& key,
                  const Shape& shape) { return draw_poisson(key, shape, rate.value); },
  };
}

// The successes before failure number `r`, at odds of the mean to `r`.
Law negative_binomial(const Tensor& r, const Odds& odds, const Tensor& is_mean_valid) {
  return {
      .is_valid = is_positive(r) & is_mean_valid,
      .support = from_zero_to(kInfinity),
      .log_prob =
          [=](const Tensor& k) {
            const Tensor log_ways = select(k == 0, 0, -special::betaln(r, k) - log(k));
            return binomial_saddle(k, r, odds)
                .improve(log_ways + log_power(odds.p.log, k) + r * odds.q.log, -log1p(k / r));
          },
      .log_tail = [=](const Tensor& k,
                      Tail tail) { return log_beta_tail(k + 1, r, odds, opposite(tail)); },
      .draw =
          [=](const Tensor& key, const Shape& shape) {
            const std::vector<Tensor> keys = random::split(key);
            const Tensor log_rate = draw_log_gamma(keys[0], shape, r) + odds.p.log - odds.q.log;
            return draw_poisson(keys[1], shape, exp(log_rate));
          },
  };
}

// x[…, k], where the other axes of `x` broadcast with those of `k`.
Tensor at_category(Tensor x, const Tensor& k) {
  Tensor index = expand_dims(convert(k, DType::i64), -1);
  while (x.rank() < index.rank()) x = expand_dims(x, 0);
  while (index.rank() < x.rank()) index = expand_dims(index, 0);
  return squeeze(take_along_axis(x, index, -1, {OutOfRange::clamp}), -1);
}

// The lower and the upper tail at `k`: `total` of the categories in each, with `none` for others.
std::pair<Tensor, Tensor> split_at(const Tensor& x, const Tensor& k, double none,
                                   const auto& total) {
  const Tensor is_lower = iota({x.extent(-1)}) <= expand_dims(k, -1);
  return {total(select(is_lower, x, none)), total(select(is_lower, none, x))};
}

// The largest of the logits, each with Gumbel noise.
auto draw_category(const Tensor& logits) {
  return [=](const Tensor& key, Shape shape) {
    shape.push_back(logits.extent(-1));
    return widened(argmax(logits - log(draw_exponential(key, shape)), -1));
  };
}

}  // namespace

Law law_of(const Bernoulli& given) {
  return bernoulli(Odds::of_probability(widened(given.prob)), is_probability(given.prob));
}

Law law_of(const BernoulliLogit& given) {
  const Tensor logit = widened(given.logit);
  Law law = bernoulli(Odds::of_logit(logit), ~is_nan(logit));
  // Half the work of choosing between two logarithms.
  law.log_prob = [=](const Tensor& k) { return special::log_expit(select(k == 1, logit, -logit)); };
  return law;
}

Law law_of(const Binomial& given) {
  return binomial(given.trials, Odds::of_probability(widened(given.prob)),
                  is_probability(given.prob));
}

Law law_of(const BinomialLogit& given) {
  return binomial(given.trials, Odds::of_logit(widened(given.logit)), ~is_nan(given.logit));
}

Law law_of(const Poisson& given) {
  return poisson(Amount::of(widened(given.rate)), is_nonnegative(given.rate));
}

Law law_of(const PoissonLog& given) {
  return poisson(Amount::of_log(widened(given.log_rate)), given.log_rate < kInfinity);
}

Law law_of(const NegativeBinomial& given) {
  const Tensor mean = widened(given.mean);
  const Tensor r = widened(given.concentration);
  return negative_binomial(r, Odds::of_ratio(mean, r), is_nonnegative(mean));
}

Law law_of(const NegativeBinomialLog& given) {
  const Tensor r = widened(given.concentration);
  return negative_binomial(r, Odds::of_logit(widened(given.log_mean) - log(r)),
                           given.log_mean < kInfinity);
}

Law law_of(const Categorical& given) {
  const Tensor probs = widened(given.probs);
  return {
      .is_valid = is_simplex(given.probs),
      .support = from_zero_to(probs.extent(-1) - 1),
      .log_prob = [=](const Tensor& k) { return log(at_category(probs, k)); },
      .log_tail =
          [=](const Tensor& k, Tail tail) {
            const auto [lower, upper] =
                split_at(probs, k, 0, [](const Tensor& part) { return sum(part, -1); });
            // The derivative is that of a plain sum, as it is for the masses.
            return with_tangent(log_tail_of(lower, upper, tail),
                                log(tail == Tail::lower ? lower : upper));
          },
      .draw = draw_category(log(probs)),
  };
}

Law law_of(const CategoricalLogit& given) {
  const Tensor logits = widened(given.logits);
  return {
      .is_valid = are_logits(logits),
      .support = from_zero_to(logits.extent(-1) - 1),
      .log_prob = [=](const Tensor& k) { return at_category(log_shares(logits), k); },
      .log_tail =
          [=](const Tensor& k, Tail tail) {
            const auto [lower, upper] = split_at(
                logits, k, -kInfinity, [](const Tensor& part) { return logsumexp(part, -1); });
            const Tensor log_odds = tail == Tail::lower ? lower - upper : upper - lower;
            // A total of impossible categories has no slopes.
            return select(log_odds == kInfinity, 0, special::log_expit(log_odds));
          },
      .draw = draw_category(logits),
  };
}

}  // namespace tangram::detail::probability
