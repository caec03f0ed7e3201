// The effects of coaching on test scores in eight schools. Each school's estimate is normal about
// its true effect, and those are normal about a common mean, with an unknown spread.

#ifndef EXAMPLES_EIGHT_SCHOOLS_H_
#define EXAMPLES_EIGHT_SCHOOLS_H_

#include <tangram/constraints.h>
#include <tangram/distributions.h>
#include <tangram/tangram.h>

#include <array>

namespace eight_schools {

namespace tg = tangram;
namespace dist = tangram::distributions;

inline constexpr int kSchools = 8;
inline constexpr int kParameters = kSchools + 2;
inline constexpr std::array<double, kSchools> kEstimates = {28, 8, -3, 7, -1, 1, 18, 12};
inline constexpr std::array<double, kSchools> kErrors = {15, 10, 16, 11, 9, 11, 10, 18};
inline constexpr double kPriorScale = 5;

// The effects are sampled in units of the spread. Otherwise a small spread would squeeze them into
// a funnel that no one step size can explore.
struct Parameters {
  explicit Parameters(const tg::Tensor& free)
      : offsets(tg::slice(free, {.stop = kSchools})),
        mean(free[kSchools]),
        spread(tg::constraints::Positive::constrain(free[kSchools + 1])) {}

  tg::Tensor effects() const { return mean + spread.value * offsets; }

  tg::Tensor offsets, mean;
  tg::constraints::Constrained spread;
};

inline tg::Tensor log_density(const tg::Tensor& free) {
  const Parameters p(free);
  return dist::Normal(0, kPriorScale).log_prob(p.mean) +
         dist::HalfCauchy(kPriorScale).log_prob(p.spread.value) + p.spread.log_jacobian +
         tg::sum(dist::Normal(0, 1).log_prob(p.offsets)) +
         tg::sum(dist::Normal(p.effects(), tg::tensor(kErrors)).log_prob(tg::tensor(kEstimates)));
}

// The eight effects, their mean and their spread, for positions[draw, chain, parameter].
inline tg::Tensor quantities(const tg::Tensor& positions) {
  return tg::vmap(tg::vmap([](const tg::Tensor& free) {
    const Parameters p(free);
    return tg::concatenate({p.effects(), tg::stack({p.mean, p.spread.value})});
  }))(positions);
}

}  // namespace eight_schools

#endif  // EXAMPLES_EIGHT_SCHOOLS_H_
