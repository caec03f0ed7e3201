#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontends/cpp/training/checker.h"
#include "tangram/optimizers.h"

namespace tangram {
namespace {

using detail::training::Checker;

// `decay` maps the share of the steps after the warm-up that have passed, in [0, 1], to the rate.
template <typename Decay>
Schedule after_warmup(const Checker& require, const ScheduleOptions& options, Decay decay) {
  require.not_negative("peak", options.peak);
  require.not_negative("end", options.end);
  require.at_least(0, "warmup", options.warmup);
  if (options.steps <= options.warmup) {
    require.refuse(fmt::format("needs more `steps`, {}, than those of its `warmup`, {}",
                               options.steps, options.warmup));
  }
  return [options, decay](const Tensor& step) {
    const Tensor passed = (step - options.warmup) / (options.steps - options.warmup);
    const Tensor rising = options.peak * (step + 1) / std::max<int64_t>(options.warmup, 1);
    return select(step < options.warmup, rising, select(passed < 1, decay(passed), options.end));
  };
}

}  // namespace

Schedule::Schedule(double rate, Site site) : rate_([rate](const Tensor&) { return tensor(rate); }) {
  Checker{"a Schedule", site}.not_negative("rate", rate);
}

Schedule::Schedule(const Tensor& rate) : rate_([rate](const Tensor&) { return rate; }) {}

Tensor Schedule::operator()(const Tensor& step, Site site) const {
  const Checker require{"a Schedule", site};
  require.rank("step", step, 0);
  const Tensor rate = rate_(convert({step, site}, DType::f64));
  require.rank("rate", rate, 0);
  return convert({rate, site}, DType::f64);
}

Schedule linear_schedule(const ScheduleOptions& options, Site site) {
  return after_warmup({"linear_schedule", site}, options, [options](const Tensor& passed) {
    return options.peak + (options.end - options.peak) * passed;
  });
}

Schedule cosine_schedule(const ScheduleOptions& options, Site site) {
  return after_warmup({"cosine_schedule", site}, options, [options](const Tensor& passed) {
    return options.end + (options.peak - options.end) * square(cos(std::numbers::pi / 2 * passed));
  });
}

Schedule exponential_schedule(const ScheduleOptions& options, Site site) {
  const Checker require{"exponential_schedule", site};
  require.positive("peak", options.peak);
  require.positive("end", options.end);
  return after_warmup(require, options, [options](const Tensor& passed) {
    return options.peak * exp(std::log(options.end / options.peak) * passed);
  });
}

}  // namespace tangram
