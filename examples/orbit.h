// A planet's distance from its star, through the C function of kepler.c.

#ifndef EXAMPLES_ORBIT_H_
#define EXAMPLES_ORBIT_H_

#include <tangram/tangram.h>

#include "examples/kepler.h"

namespace orbit {

namespace tg = tangram;
using tg::Tensor;

struct Orbit {
  Tensor semi_major_axis, eccentricity, mean_motion;
};
TANGRAM_FIELDS(Orbit, semi_major_axis, eccentricity, mean_motion);

inline Tensor eccentric_anomaly(const Tensor& mean_anomaly, const Tensor& eccentricity) {
  tg::register_function("kepler", kepler);
  const auto solve = [](const Tensor& m, const Tensor& e) {
    return tg::custom_call("kepler", m)(m, e);
  };
  // From differentiating the equation, not the solver.
  const auto tangent = [](const Tensor& /*m*/, const Tensor& e, const Tensor& anomaly,
                          const Tensor& dm, const Tensor& de) {
    return (dm + tg::sin(anomaly) * de) / (1 - e * tg::cos(anomaly));
  };
  return tg::custom_jvp(solve, tangent)(mean_anomaly, eccentricity);
}

inline Tensor distance(const Orbit& orbit, const Tensor& times) {
  const Tensor anomaly = eccentric_anomaly(orbit.mean_motion * times, orbit.eccentricity);
  return orbit.semi_major_axis * (1 - orbit.eccentricity * tg::cos(anomaly));
}

inline Tensor misfit(const Orbit& orbit, const Tensor& times, const Tensor& observed) {
  return tg::mean(tg::square(distance(orbit, times) - observed));
}

}  // namespace orbit

#endif  // EXAMPLES_ORBIT_H_
