// Differences of gamma functions and of logarithms, in forms that do not cancel. All arguments of
// gamma functions are positive.

#ifndef FRONTENDS_CPP_SPECIAL_LOG_GAMMA_H_
#define FRONTENDS_CPP_SPECIAL_LOG_GAMMA_H_

#include <cmath>
#include <numbers>

#include "tangram/ops.h"

namespace tangram::special {

inline const double kLogRootTwoPi = 0.5 * std::log(2 * std::numbers::pi);

// sin(π·t), which is exactly 0 at whole numbers.
Tensor sin_pi(const Tensor& t);
// eᵘ − 1 − u.
Tensor exp_excess(const Tensor& u);

// A count, beside the mean that it is expected to have.
struct Deviation {
  // The caller has `excess`, mean − count, without the rounding of the mean, and `log_mean` even if
  // the mean underflows.
  Deviation(const Tensor& count, const Tensor& mean, const Tensor& excess, const Tensor& log_mean);

  Tensor log_ratio;  // log(mean / count).
  Tensor deviance;   // excess − count · log_ratio.
};

// lgamma(a) − ((a − ½)·log(a) − a + log √2π).
Tensor stirling_error(const Tensor& a);
// log(a) − ψ(a).
Tensor digamma_deficit(const Tensor& a);
// lgamma(1 + a), for a up to about 1.
Tensor lgamma1p(const Tensor& a);
// log(xᵃ·Γ(b + a) / Γ(b)), for a up to about 1. Its error shrinks with a.
Tensor log_scaled_rising(const Tensor& x, const Tensor& b, const Tensor& a);
// ψ(b + a) − ψ(b).
Tensor digamma_difference(const Tensor& b, const Tensor& a);

}  // namespace tangram::special

#endif  // FRONTENDS_CPP_SPECIAL_LOG_GAMMA_H_
