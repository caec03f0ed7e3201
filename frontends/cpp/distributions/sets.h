// Which of a batch's elements lie in a set. NaN lies in none.

#ifndef FRONTENDS_CPP_DISTRIBUTIONS_SETS_H_
#define FRONTENDS_CPP_DISTRIBUTIONS_SETS_H_

#include "frontends/cpp/distributions/arguments.h"

namespace tangram::detail::probability {

// All of these are finite.
inline Tensor is_positive(const Tensor& x) { return (x > 0) & (x < kInfinity); }
inline Tensor is_nonnegative(const Tensor& x) { return (x >= 0) & (x < kInfinity); }
inline Tensor is_count(const Tensor& x) { return is_nonnegative(x) & (floor(x) == x); }

// Those below go by the last axis, or the last two. They take the caller's own tensor: an equation
// has to hold to half the digits of its element type.
Tensor is_simplex(const Tensor& x);
Tensor is_symmetric(const Tensor& x);
// Finite and lower triangular, with a positive diagonal.
Tensor is_cholesky_factor(const Tensor& x);
// The same, with rows of length 1.
Tensor is_correlation_factor(const Tensor& x);

// They need not sum to anything, and −∞ is the logit of an impossible outcome.
inline Tensor are_logits(const Tensor& x) { return is_finite(max(x, -1)); }

}  // namespace tangram::detail::probability

#endif  // FRONTENDS_CPP_DISTRIBUTIONS_SETS_H_
