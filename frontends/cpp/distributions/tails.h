// Logarithms of tail probabilities that several distributions share. They stay accurate where the
// probability underflows, and where it rounds to 1.

#ifndef FRONTENDS_CPP_DISTRIBUTIONS_TAILS_H_
#define FRONTENDS_CPP_DISTRIBUTIONS_TAILS_H_

#include <cstdint>

#include "frontends/cpp/distributions/odds.h"

namespace tangram::detail::probability {

// P(X ≤ x) or P(X > x).
enum class Tail : std::uint8_t { lower, upper };
constexpr Tail opposite(Tail tail) { return tail == Tail::lower ? Tail::upper : Tail::lower; }

// From both probabilities, of which only the smaller has to be accurate.
Tensor log_tail_of(const Tensor& lower, const Tensor& upper, Tail tail);
// The upper tail is exp(−hazard).
Tensor log_hazard_tail(const Amount& hazard, Tail tail);
// Of the gamma distribution of rate 1, and of the beta distribution.
Tensor log_gamma_tail(const Tensor& a, const Amount& x, Tail tail);
Tensor log_beta_tail(const Tensor& a, const Tensor& b, const Odds& x, Tail tail);

}  // namespace tangram::detail::probability

#endif  // FRONTENDS_CPP_DISTRIBUTIONS_TAILS_H_
