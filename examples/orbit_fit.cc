// Fits an orbit to noisy distances, by gradient descent through a solver that is written in C.

#include <cmath>
#include <cstdio>
#include <exception>

#include "examples/orbit.h"

namespace {

namespace tg = tangram;
using orbit::Orbit;

constexpr int kObservations = 200;
constexpr int kIterations = 1500;
constexpr double kRate = 0.1;
constexpr double kAllowedError = 0.01;

}  // namespace

int main() try {
  const Orbit truth{tg::tensor(1.5), tg::tensor(0.6), tg::tensor(1.1)};
  const tg::Tensor times = tg::arange(kObservations) * (6.0 / kObservations);
  const tg::Tensor observed = orbit::distance(truth, times) +
                              0.01 * tg::random::normal(tg::random::key(1), {kObservations});

  const auto descend = tg::jit([&](const Orbit& start) {
    const auto step = [&](const tg::Tensor& /*i*/, const Orbit& now) {
      return tg::add_fields(
          now, tg::scale_fields(tg::grad(orbit::misfit)(now, times, observed), -kRate));
    };
    return tg::for_loop(0, kIterations, step, start);
  });
  const Orbit found = descend(Orbit{tg::tensor(1.0), tg::tensor(0.3), tg::tensor(1.0)});

  std::printf("semi-major axis %.4f, eccentricity %.4f, mean motion %.4f\n",
              found.semi_major_axis.item(), found.eccentricity.item(), found.mean_motion.item());
  const Orbit error = tg::add_fields(found, tg::scale_fields(truth, -1));
  return std::sqrt(tg::dot_fields(error, error).item()) < kAllowedError ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
