#include "frontends/cpp/solvers/confirmation.h"

#include <algorithm>

namespace tangram::detail::solvers {

Tensor growth_around(const Map& f, const Tensor& x, const Tensor& y, const Tensor& radius) {
  // Along any one line, the terms of some element may cancel.
  const int64_t lines = std::min<int64_t>(x.size(), 4);
  const Tensor spread = irregular({lines, x.size()}, x.dtype());
  const Tensor directions = 0.25 * spread + select(spread < 0, -0.75, 0.75 * ones_like(spread));
  const auto along = [&](const Tensor& most, const Tensor& direction) {
    const auto on_side = [&](const Tensor& least, const Tensor& sign) {
      const Tensor size = abs(f(x + sign * radius * direction));
      // A side has no say if it is outside the domain, or all roots.
      return select(size > 0, minimum(least, size), least);
    };
    const Tensor least =
        fold(on_side, zeros_like(y) + kInfinity, convert(tensor({1, -1}), x.dtype()));
    return select(is_finite(least), maximum(most, least - abs(y)), most);
  };
  return fold(along, zeros_like(y), directions);
}

}  // namespace tangram::detail::solvers
