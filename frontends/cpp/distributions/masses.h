// Log-densities that have gamma functions in them. Near the mode for a large n, the textbook
// formula is a small difference of terms like n·log(n). There the value comes from the saddle-point
// form, which is Stirling's series with those terms cancelled by hand. The derivatives need no such
// care.

#ifndef FRONTENDS_CPP_DISTRIBUTIONS_MASSES_H_
#define FRONTENDS_CPP_DISTRIBUTIONS_MASSES_H_

#include "frontends/cpp/distributions/odds.h"

namespace tangram::detail::probability {

// count·log, which is 0 for a count of 0, whatever the logarithm.
inline Tensor log_power(const Tensor& log, const Tensor& count) {
  return select(count == 0, 0, count * log);
}

// A form of a log-density that is good only in some places.
struct SaddlePoint {
  // `textbook`, with `value + rest` in those places.
  Tensor improve(const Tensor& textbook, const Operand& rest = 0) const {
    return with_tangent(select(applies, value + rest, textbook), textbook);
  }

  Tensor applies, value;
};

// k·log(k / mean) + mean − k, where the mean is k − excess.
SaddlePoint deviance(const Tensor& k, const Tensor& excess);
// The logarithms of the Poisson mass at k, and of the binomial mass at so many successes and
// failures. These need not be whole numbers.
SaddlePoint poisson_saddle(const Tensor& k, const Tensor& rate);
SaddlePoint binomial_saddle(const Tensor& successes, const Tensor& failures, const Odds& odds);

// `log_softmax`, with a small relative error for the largest logit too.
Tensor log_shares(const Tensor& logits);
Tensor log_poisson_mass(const Tensor& k, const Amount& rate);
Tensor log_binomial_mass(const Tensor& k, const Tensor& trials, const Odds& odds);
Tensor log_gamma_density(const Tensor& x, const Tensor& concentration, const Tensor& rate);

}  // namespace tangram::detail::probability

#endif  // FRONTENDS_CPP_DISTRIBUTIONS_MASSES_H_
