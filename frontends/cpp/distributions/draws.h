// Exact samplers of the standard distributions from which the others are made. They work in f64,
// and their parameters broadcast to `shape`. Invalid ones give some number in finite time.

#ifndef FRONTENDS_CPP_DISTRIBUTIONS_DRAWS_H_
#define FRONTENDS_CPP_DISTRIBUTIONS_DRAWS_H_

#include "tangram/ops.h"

namespace tangram::detail::probability {

// Up to here, f64 holds every count that a sampler may give.
inline constexpr double kMostCounted = 0x1p52;

// The axes of `shape`, and then those of `batch`. Fails at the key's line for a bad key or shape.
Shape shape_of_draws(const Operand& key, const Shape& shape, const Tensor& batch);
// As i64, which has no NaN: a check fails instead.
Tensor as_counts(const Tensor& draws, const Tensor& is_valid, Site site);
// `draws`, but not at an end of the support, where a density may be 0 or infinite.
Tensor above(const Tensor& draws, const Operand& low);
Tensor below(const Tensor& draws, const Operand& high);

// Symmetric about 1/2, and never 0 or 1.
Tensor draw_uniform(const Tensor& key, const Shape& shape);
inline Tensor draw_exponential(const Tensor& key, const Shape& shape) {
  return -log(draw_uniform(key, shape));
}
// The logarithm of a gamma variate of rate 1, which itself underflows for a small concentration.
Tensor draw_log_gamma(const Tensor& key, const Shape& shape, const Tensor& concentration);
// NaN above kMostCounted.
Tensor draw_poisson(const Tensor& key, const Shape& shape, const Tensor& rate);
// `q` is 1 − p.
Tensor draw_binomial(const Tensor& key, const Shape& shape, const Tensor& trials, const Tensor& p,
                     const Tensor& q);

}  // namespace tangram::detail::probability

#endif  // FRONTENDS_CPP_DISTRIBUTIONS_DRAWS_H_
