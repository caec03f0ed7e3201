// What sets one distribution of a number apart from another. univariate.cc does the rest.

#ifndef FRONTENDS_CPP_DISTRIBUTIONS_LAW_H_
#define FRONTENDS_CPP_DISTRIBUTIONS_LAW_H_

#include <cstdint>
#include <functional>
#include <optional>

#include "frontends/cpp/distributions/tails.h"
#include "tangram/distributions.h"

namespace tangram::detail::probability {

struct Support {
  enum class Kind : std::uint8_t { closed, open, whole_numbers };

  Kind kind = Kind::closed;
  std::optional<Operand> low = std::nullopt;
  std::optional<Operand> high = std::nullopt;
};

// All in f64. The functions have to be right only for valid parameters, and in the support; a tail,
// only where it is neither 0 nor 1 for every parameter.
struct Law {
  Tensor is_valid;  // It has the shape of the batch.
  Support support = {};
  std::function<Tensor(const Tensor& x)> log_prob;
  std::function<Tensor(const Tensor& x, Tail tail)> log_tail;
  std::function<Tensor(const Tensor& key, const Shape& shape)> draw;
};

// clang-format off
#define TANGRAM_EACH_UNIVARIATE(X)                                                               \
  X(Normal) X(StudentT) X(Cauchy) X(Laplace) X(Logistic) X(Gumbel) X(HalfNormal) X(HalfCauchy)   \
  X(LogNormal) X(Exponential) X(Gamma) X(InverseGamma) X(ChiSquare) X(Weibull) X(Pareto) X(Beta) \
  X(Uniform) X(Bernoulli) X(BernoulliLogit) X(Binomial) X(BinomialLogit) X(Poisson)              \
  X(PoissonLog) X(NegativeBinomial) X(NegativeBinomialLog) X(Categorical) X(CategoricalLogit)
// clang-format on

#define TANGRAM_DECLARE_LAW(Name) Law law_of(const distributions::Name& given);
TANGRAM_EACH_UNIVARIATE(TANGRAM_DECLARE_LAW)
#undef TANGRAM_DECLARE_LAW

}  // namespace tangram::detail::probability

#endif  // FRONTENDS_CPP_DISTRIBUTIONS_LAW_H_
