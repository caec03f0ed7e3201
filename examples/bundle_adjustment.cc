// Refines cameras and points from where the cameras see the points, with Ceres.

#include "examples/bundle_adjustment.h"

#include <ceres/solver.h>
#include <tangram/ceres.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>

int main() try {
  bundle::Scene scene = bundle::rough_scene();
  tangram::CeresResiduals<9, 3> residuals(bundle::reprojection_error, scene.seen);
  ceres::Problem::Options problem_options;
  problem_options.evaluation_callback = &residuals;
  ceres::Problem problem(problem_options);
  for (int64_t i = 0; i < bundle::kObservations; ++i)
    residuals.add(problem, i, /*loss=*/nullptr, scene.blocks(i));

  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_SCHUR;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);

  const auto pixels = [&](double cost) { return std::sqrt(2 * cost / summary.num_residuals); };
  std::printf("root mean square error from %.3g to %.3g pixels\n", pixels(summary.initial_cost),
              pixels(summary.final_cost));
  const double noise = std::sqrt(0.5);  // That of a sine, which the true scene would leave.
  return summary.termination_type == ceres::CONVERGENCE && pixels(summary.final_cost) < noise ? 0
                                                                                              : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
