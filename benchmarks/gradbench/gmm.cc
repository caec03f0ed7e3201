// The log posterior of a Gaussian mixture, with a Wishart prior on its precision matrices.

#include <cmath>
#include <cstdint>
#include <numbers>

#include "benchmarks/gradbench/evals.h"

namespace gradbench {
namespace {

struct Mixture {
  tg::Tensor alpha, mu, q, l;
};
TANGRAM_FIELDS(Mixture, alpha, mu, q, l);

struct Wishart {
  double m, gamma;
};
TANGRAM_FIELDS(Wishart, m, gamma);

// The triangle with exp(q) on its diagonal, and `l` below that, column by column.
tg::Tensor precision_factor(const tg::Tensor& q, const tg::Tensor& l) {
  const std::int64_t d = q.extent(0);
  const auto place = [&](const tg::Tensor& i, const tg::Tensor& j) {
    return tg::select(i > j, j * (2 * d - j - 1) / 2 + (d + i - j - 1), i);
  };
  return tg::tril(tg::gather_by(tg::concatenate({tg::exp(q), l}), {d, d}, place));
}

// The logarithm of the constant factor in the prior's density, in `d` dimensions.
double log_normalizer(const Wishart& prior, std::int64_t d) {
  const double freedom = d + prior.m + 1;
  double log_multigamma = d * (d - 1) / 4.0 * std::log(std::numbers::pi);
  for (std::int64_t j = 0; j < d; ++j) log_multigamma += std::lgamma((freedom - j) / 2);
  return freedom * d * std::log(prior.gamma / std::numbers::sqrt2) - log_multigamma;
}

tg::Tensor log_posterior(const Mixture& mixture, const tg::Tensor& x, const Wishart& prior) {
  const std::int64_t n = x.extent(0);
  const std::int64_t d = x.extent(1);
  const tg::Tensor factors = tg::vmap(precision_factor)(mixture.q, mixture.l);
  const tg::Tensor offsets = tg::log_softmax(mixture.alpha) + tg::sum(mixture.q, 1);
  const auto log_density = [&](const tg::Tensor& point) {
    const tg::Tensor whitened = tg::matvec(factors, point - mixture.mu);
    return tg::logsumexp(offsets - tg::sum(tg::square(whitened), 1) / 2);
  };
  const tg::Tensor log_likelihood =
      tg::sum(tg::vmap(log_density)(x)) - n * d / 2.0 * std::log(2 * std::numbers::pi);
  const tg::Tensor log_prior = prior.m * tg::sum(mixture.q) -
                               prior.gamma * prior.gamma / 2 * tg::sum(tg::square(factors)) +
                               mixture.alpha.size() * log_normalizer(prior, d);
  return log_likelihood + log_prior;
}

}  // namespace

Json gmm(std::string_view function, const Json& input, Runner& run) {
  const Mixture mixture{tensor_field(input, "alpha"), tensor_field(input, "mu"),
                        tensor_field(input, "q"), tensor_field(input, "l")};
  const tg::Tensor x = tensor_field(input, "x");
  const Wishart prior{number_field(input, "m"), number_field(input, "gamma")};
  if (function == "objective") return to_json(run(log_posterior, mixture, x, prior));
  const Mixture slope = run(tg::grad(log_posterior), mixture, x, prior);
  return JsonObject{{"alpha", to_json(slope.alpha)},
                    {"mu", to_json(slope.mu)},
                    {"q", to_json(slope.q)},
                    {"l", to_json(slope.l)}};
}

}  // namespace gradbench
