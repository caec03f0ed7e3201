#include "examples/orbit.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace orbit {
namespace {

// Choosing the eccentric anomalies, and the times from those, leaves no equation to solve.
TEST(Orbit, HasTheGradientOfTheClosedForm) {
  const double a = 1.3;
  const double e = 0.7;
  const double n = 0.9;
  const double observed = 1;
  const std::vector<double> anomalies = {0.1, 0.8, 2.0, 3.5, 5.9, 8.2};
  std::vector<double> times;
  double by_a = 0;
  double by_e = 0;
  double by_n = 0;
  for (const double anomaly : anomalies) {
    const double sine = std::sin(anomaly);
    const double share = 1 - e * std::cos(anomaly);
    const double time = times.emplace_back((anomaly - e * sine) / n);
    const double weight = 2 * (a * share - observed) / static_cast<double>(anomalies.size());
    by_a += weight * share;
    by_e += weight * a * (e * sine * sine / share - std::cos(anomaly));
    by_n += weight * a * e * sine * time / share;
  }

  const Orbit slope = tg::jit(tg::grad(misfit))(Orbit{tg::tensor(a), tg::tensor(e), tg::tensor(n)},
                                                tg::tensor(times), tg::tensor(observed));
  EXPECT_NEAR(slope.semi_major_axis.item(), by_a, 1e-13);
  EXPECT_NEAR(slope.eccentricity.item(), by_e, 1e-13);
  EXPECT_NEAR(slope.mean_motion.item(), by_n, 1e-13);
}

}  // namespace
}  // namespace orbit
