// The way from a caller's tensors to f64, in which all is computed, and back.

#ifndef FRONTENDS_CPP_DISTRIBUTIONS_ARGUMENTS_H_
#define FRONTENDS_CPP_DISTRIBUTIONS_ARGUMENTS_H_

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "tangram/constraints.h"

namespace tangram::detail::probability {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

inline Tensor widened(const Tensor& x) { return convert(x, DType::f64); }

template <typename Structure>
Structure widened(const Structure& parameters) {
  return map_fields([](const Tensor& x) { return widened(x); }, parameters);
}

// The type that an op on all these floats would have.
DType common_type(const std::vector<Tensor>& tensors, Site site);

// `x`, or the bound where `x` lies beyond it but rounds to the same `dtype`: 0.1f is above 0.1, and
// yet no f32 comes closer. Rounding the bound instead could overflow, or empty an interval.
Tensor onto_low(const Tensor& x, const Tensor& low, DType dtype);
Tensor onto_high(const Tensor& x, const Tensor& high, DType dtype);

// Fails at `site`, with the tensors' names, unless they broadcast.
void require_broadcast(const std::vector<Tensor>& tensors, Site site);
// Fails unless the last axis of `x`, which is called `name`, has that many elements.
void require_length(const Tensor& x, std::string_view name, std::int64_t length, Site site);

// `x` where `is_valid`, and elsewhere NaN. Unlike a select, it makes the derivatives NaN too.
inline Tensor or_nan(const Tensor& x, const Tensor& is_valid) {
  return x * select(is_valid, 1.0, kNaN);
}

// `inside` or, where `is_outside`, −∞; but NaN unless `is_valid`.
inline Tensor on_support(const Tensor& inside, const Tensor& is_outside, const Tensor& is_valid) {
  return select(is_outside & is_valid, -kInfinity, or_nan(inside, is_valid));
}

}  // namespace tangram::detail::probability

#endif  // FRONTENDS_CPP_DISTRIBUTIONS_ARGUMENTS_H_
