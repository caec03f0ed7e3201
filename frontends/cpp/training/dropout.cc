#include <cmath>
#include <cstdint>
#include <optional>

#include "frontends/cpp/training/checker.h"
#include "tangram/layers.h"
#include "tangram/random.h"

namespace tangram {

Tensor Dropout::operator()(const Tensor& x, const std::optional<Tensor>& key, Site site) const {
  const detail::training::Checker require{"Dropout", site};
  require.fraction("rate", rate, /*may_be_one=*/false);
  require.floats("x", x);
  if (!key || rate == 0) return x;
  const auto least_kept = static_cast<uint32_t>(std::ldexp(rate, 32));
  return select(random::bits({*key, site}, x.shape(site)) >= least_kept, x * (1 / (1 - rate)), 0);
}

}  // namespace tangram
