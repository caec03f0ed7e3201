// Probability distributions, with Stan's parameters in Stan's order. Each is a structure of tensors
// (see fields.h), whose parameters broadcast to a batch. Outside the support a log-density is −∞,
// and with invalid parameters it is NaN. See docs/distributions.md.

#ifndef TANGRAM_DISTRIBUTIONS_H_
#define TANGRAM_DISTRIBUTIONS_H_

#include <cstdint>

#include "tangram/constraints.h"
#include "tangram/fields.h"
#include "tangram/ops.h"

namespace tangram::distributions {

// What every distribution of one number has.
template <typename Distribution>
class Univariate {
 public:
  // The logarithm of the density, or of the mass, with its constant terms.
  Tensor log_prob(const Operand& x) const;
  // log P(X ≤ x) and log P(X > x).
  Tensor log_cdf(const Operand& x) const;
  Tensor log_ccdf(const Operand& x) const;
  // Independent draws, with the axes of `shape` and then the batch's. Continuous ones have
  // derivatives in the parameters. Discrete ones are i64, and invalid parameters fail a `check`.
  Tensor sample(const Operand& key, const Shape& shape = {}) const;

 private:
  Univariate() = default;
  friend Distribution;
};

// ---- On the real line

struct Normal : Univariate<Normal> {
  Normal(const Operand& loc, const Operand& scale)
      : loc(detail::real_parameter(loc)), scale(detail::real_parameter(scale)) {}
  Tensor loc, scale;
};
TANGRAM_FIELDS(Normal, loc, scale);

struct StudentT : Univariate<StudentT> {
  StudentT(const Operand& df, const Operand& loc, const Operand& scale)
      : df(detail::real_parameter(df)),
        loc(detail::real_parameter(loc)),
        scale(detail::real_parameter(scale)) {}
  Tensor df, loc, scale;
};
TANGRAM_FIELDS(StudentT, df, loc, scale);

struct Cauchy : Univariate<Cauchy> {
  Cauchy(const Operand& loc, const Operand& scale)
      : loc(detail::real_parameter(loc)), scale(detail::real_parameter(scale)) {}
  Tensor loc, scale;
};
TANGRAM_FIELDS(Cauchy, loc, scale);

struct Laplace : Univariate<Laplace> {
  Laplace(const Operand& loc, const Operand& scale)
      : loc(detail::real_parameter(loc)), scale(detail::real_parameter(scale)) {}
  Tensor loc, scale;
};
TANGRAM_FIELDS(Laplace, loc, scale);

struct Logistic : Univariate<Logistic> {
  Logistic(const Operand& loc, const Operand& scale)
      : loc(detail::real_parameter(loc)), scale(detail::real_parameter(scale)) {}
  Tensor loc, scale;
};
TANGRAM_FIELDS(Logistic, loc, scale);

// Of maxima: the long tail is the upper one.
struct Gumbel : Univariate<Gumbel> {
  Gumbel(const Operand& loc, const Operand& scale)
      : loc(detail::real_parameter(loc)), scale(detail::real_parameter(scale)) {}
  Tensor loc, scale;
};
TANGRAM_FIELDS(Gumbel, loc, scale);

// ---- On a half-line

struct HalfNormal : Univariate<HalfNormal> {
  explicit HalfNormal(const Operand& scale) : scale(detail::real_parameter(scale)) {}
  Tensor scale;
};
TANGRAM_FIELDS(HalfNormal, scale);

struct HalfCauchy : Univariate<HalfCauchy> {
  explicit HalfCauchy(const Operand& scale) : scale(detail::real_parameter(scale)) {}
  Tensor scale;
};
TANGRAM_FIELDS(HalfCauchy, scale);

// The parameters are those of the logarithm.
struct LogNormal : Univariate<LogNormal> {
  LogNormal(const Operand& loc, const Operand& scale)
      : loc(detail::real_parameter(loc)), scale(detail::real_parameter(scale)) {}
  Tensor loc, scale;
};
TANGRAM_FIELDS(LogNormal, loc, scale);

struct Exponential : Univariate<Exponential> {
  explicit Exponential(const Operand& rate) : rate(detail::real_parameter(rate)) {}
  Tensor rate;
};
TANGRAM_FIELDS(Exponential, rate);

struct Gamma : Univariate<Gamma> {
  Gamma(const Operand& concentration, const Operand& rate)
      : concentration(detail::real_parameter(concentration)), rate(detail::real_parameter(rate)) {}
  Tensor concentration, rate;
};
TANGRAM_FIELDS(Gamma, concentration, rate);

struct InverseGamma : Univariate<InverseGamma> {
  InverseGamma(const Operand& concentration, const Operand& scale)
      : concentration(detail::real_parameter(concentration)),
        scale(detail::real_parameter(scale)) {}
  Tensor concentration, scale;
};
TANGRAM_FIELDS(InverseGamma, concentration, scale);

struct ChiSquare : Univariate<ChiSquare> {
  explicit ChiSquare(const Operand& df) : df(detail::real_parameter(df)) {}
  Tensor df;
};
TANGRAM_FIELDS(ChiSquare, df);

struct Weibull : Univariate<Weibull> {
  Weibull(const Operand& concentration, const Operand& scale)
      : concentration(detail::real_parameter(concentration)),
        scale(detail::real_parameter(scale)) {}
  Tensor concentration, scale;
};
TANGRAM_FIELDS(Weibull, concentration, scale);

// From `scale` up.
struct Pareto : Univariate<Pareto> {
  Pareto(const Operand& scale, const Operand& alpha)
      : scale(detail::real_parameter(scale)), alpha(detail::real_parameter(alpha)) {}
  Tensor scale, alpha;
};
TANGRAM_FIELDS(Pareto, scale, alpha);

// ---- On an interval

struct Beta : Univariate<Beta> {
  Beta(const Operand& alpha, const Operand& beta)
      : alpha(detail::real_parameter(alpha)), beta(detail::real_parameter(beta)) {}
  Tensor alpha, beta;
};
TANGRAM_FIELDS(Beta, alpha, beta);

struct Uniform : Univariate<Uniform> {
  Uniform(const Operand& low, const Operand& high)
      : low(detail::real_parameter(low)), high(detail::real_parameter(high)) {}
  Tensor low, high;
};
TANGRAM_FIELDS(Uniform, low, high);

// ---- On the whole numbers

struct Bernoulli : Univariate<Bernoulli> {
  explicit Bernoulli(const Operand& prob) : prob(detail::real_parameter(prob)) {}
  Tensor prob;
};
TANGRAM_FIELDS(Bernoulli, prob);

struct BernoulliLogit : Univariate<BernoulliLogit> {
  explicit BernoulliLogit(const Operand& logit) : logit(detail::real_parameter(logit)) {}
  Tensor logit;
};
TANGRAM_FIELDS(BernoulliLogit, logit);

struct Binomial : Univariate<Binomial> {
  Binomial(const Operand& trials, const Operand& prob)
      : trials(detail::real_parameter(trials)), prob(detail::real_parameter(prob)) {}
  Tensor trials, prob;
};
TANGRAM_FIELDS(Binomial, trials, prob);

struct BinomialLogit : Univariate<BinomialLogit> {
  BinomialLogit(const Operand& trials, const Operand& logit)
      : trials(detail::real_parameter(trials)), logit(detail::real_parameter(logit)) {}
  Tensor trials, logit;
};
TANGRAM_FIELDS(BinomialLogit, trials, logit);

struct Poisson : Univariate<Poisson> {
  explicit Poisson(const Operand& rate) : rate(detail::real_parameter(rate)) {}
  Tensor rate;
};
TANGRAM_FIELDS(Poisson, rate);

struct PoissonLog : Univariate<PoissonLog> {
  explicit PoissonLog(const Operand& log_rate) : log_rate(detail::real_parameter(log_rate)) {}
  Tensor log_rate;
};
TANGRAM_FIELDS(PoissonLog, log_rate);

// Stan's neg_binomial_2: the variance is mean + mean² / concentration.
struct NegativeBinomial : Univariate<NegativeBinomial> {
  NegativeBinomial(const Operand& mean, const Operand& concentration)
      : mean(detail::real_parameter(mean)), concentration(detail::real_parameter(concentration)) {}
  Tensor mean, concentration;
};
TANGRAM_FIELDS(NegativeBinomial, mean, concentration);

struct NegativeBinomialLog : Univariate<NegativeBinomialLog> {
  NegativeBinomialLog(const Operand& log_mean, const Operand& concentration)
      : log_mean(detail::real_parameter(log_mean)),
        concentration(detail::real_parameter(concentration)) {}
  Tensor log_mean, concentration;
};
TANGRAM_FIELDS(NegativeBinomialLog, log_mean, concentration);

// An index, from 0, along the last axis.
struct Categorical : Univariate<Categorical> {
  explicit Categorical(const Operand& probs) : probs(detail::category_parameter(probs)) {}
  Tensor probs;
};
TANGRAM_FIELDS(Categorical, probs);

struct CategoricalLogit : Univariate<CategoricalLogit> {
  explicit CategoricalLogit(const Operand& logits) : logits(detail::category_parameter(logits)) {}
  Tensor logits;
};
TANGRAM_FIELDS(CategoricalLogit, logits);

// ---- Of vectors and matrices, which are the last axes of a value and of a draw

struct Multinomial {
  Multinomial(const Operand& trials, const Operand& probs)
      : trials(detail::real_parameter(trials)), probs(detail::category_parameter(probs)) {}
  Tensor log_prob(const Operand& x) const;
  Tensor sample(const Operand& key, const Shape& shape = {}) const;

  Tensor trials, probs;
};
TANGRAM_FIELDS(Multinomial, trials, probs);

struct MultinomialLogit {
  MultinomialLogit(const Operand& trials, const Operand& logits)
      : trials(detail::real_parameter(trials)), logits(detail::category_parameter(logits)) {}
  Tensor log_prob(const Operand& x) const;
  Tensor sample(const Operand& key, const Shape& shape = {}) const;

  Tensor trials, logits;
};
TANGRAM_FIELDS(MultinomialLogit, trials, logits);

struct Dirichlet {
  explicit Dirichlet(const Operand& concentration)
      : concentration(detail::category_parameter(concentration)) {}
  Tensor log_prob(const Operand& x) const;
  Tensor sample(const Operand& key, const Shape& shape = {}) const;

  Tensor concentration;
};
TANGRAM_FIELDS(Dirichlet, concentration);

struct MultivariateNormal {
  MultivariateNormal(const Operand& loc, const Operand& covariance)
      : loc(detail::real_parameter(loc)), covariance(detail::matrix_parameter(covariance)) {}
  Tensor log_prob(const Operand& x) const;
  Tensor sample(const Operand& key, const Shape& shape = {}) const;

  Tensor loc, covariance;
};
TANGRAM_FIELDS(MultivariateNormal, loc, covariance);

// The covariance is factor·factorᵀ, and `factor` is lower triangular.
struct MultivariateNormalCholesky {
  MultivariateNormalCholesky(const Operand& loc, const Operand& factor)
      : loc(detail::real_parameter(loc)), factor(detail::matrix_parameter(factor)) {}
  Tensor log_prob(const Operand& x) const;
  Tensor sample(const Operand& key, const Shape& shape = {}) const;

  Tensor loc, factor;
};
TANGRAM_FIELDS(MultivariateNormalCholesky, loc, factor);

// Of the Cholesky factors of correlation matrices, which are uniform if `concentration` is 1.
struct LkjCholesky {
  LkjCholesky(std::int64_t dimension, const Operand& concentration);
  Tensor log_prob(const Operand& x) const;
  Tensor sample(const Operand& key, const Shape& shape = {}) const;

  std::int64_t dimension;
  Tensor concentration;
};
TANGRAM_FIELDS(LkjCholesky, dimension, concentration);

}  // namespace tangram::distributions

#endif  // TANGRAM_DISTRIBUTIONS_H_
