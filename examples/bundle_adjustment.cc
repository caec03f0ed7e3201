// Refines cameras and points from where the cameras see the points, with Ceres. It does so with
// Tangram's Jacobians and with Ceres's own, and compares the two.

#include <ceres/autodiff_cost_function.h>
#include <ceres/rotation.h>
#include <ceres/solver.h>
#include <tangram/ceres.h>
#include <tangram/tangram.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

namespace {

namespace tg = tangram;
using tg::Range;
using tg::Tensor;

constexpr int64_t kCameras = 12;
constexpr int64_t kPoints = 2500;

// A camera is a rotation vector, a translation, a focal length and two radial distortions.
Tensor reprojection_error(const Tensor& camera, const Tensor& point, const Tensor& seen) {
  const Tensor angle = tg::sqrt(tg::sum(tg::square(camera[Range{0, 3}])));
  const Tensor k = camera[Range{0, 3}] / angle;
  const Tensor across =
      tg::stack({k[1] * point[2] - k[2] * point[1], k[2] * point[0] - k[0] * point[2],
                 k[0] * point[1] - k[1] * point[0]});
  const Tensor moved = point * tg::cos(angle) + across * tg::sin(angle) +
                       k * (tg::sum(k * point) * (1 - tg::cos(angle))) + camera[Range{3, 6}];
  const Tensor flat = moved[Range{0, 2}] / moved[2];
  const Tensor square = tg::sum(flat * flat);
  return camera[6] * (1 + square * (camera[7] + square * camera[8])) * flat - seen;
}

// The same, for Ceres's dual numbers.
struct ReprojectionError {
  template <typename T>
  bool operator()(const T* camera, const T* point, T* error) const {
    std::array<T, 3> moved;
    ceres::AngleAxisRotatePoint(camera, point, moved.data());
    const T depth = moved[2] + camera[5];
    const T x = (moved[0] + camera[3]) / depth;
    const T y = (moved[1] + camera[4]) / depth;
    const T square = x * x + y * y;
    const T scale = camera[6] * (1.0 + square * (camera[7] + square * camera[8]));
    error[0] = scale * x - seen[0];
    error[1] = scale * y - seen[1];
    return true;
  }

  const double* seen;
};

// Numbers between −1 and 1 without a pattern.
Tensor scattered(const tg::Shape& shape, double seed) {
  const Tensor counts = tg::convert(tg::arange(shape[0] * shape[1]), tg::DType::f64);
  return tg::reshape(tg::sin(tg::square(counts + seed)), shape);
}

// Every camera sees every point. `add` takes the number of an observation, and its two blocks.
ceres::Solver::Summary refine(std::vector<double> cameras, std::vector<double> points,
                              ceres::EvaluationCallback* callback, const auto& add) {
  ceres::Problem::Options problem_options;
  problem_options.evaluation_callback = callback;
  ceres::Problem problem(problem_options);
  for (int64_t i = 0; i < kCameras * kPoints; ++i)
    add(problem, i, &cameras[9 * (i % kCameras)], &points[3 * (i / kCameras)]);
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_SCHUR;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  return summary;
}

void report(const char* name, const ceres::Solver::Summary& summary) {
  std::printf("%s: cost from %.6g to %.6g, %.2f ms for each Jacobian\n", name, summary.initial_cost,
              summary.final_cost,
              1e3 * summary.jacobian_evaluation_time_in_seconds / summary.num_jacobian_evaluations);
}

}  // namespace

int main() try {
  const Tensor cameras =
      0.5 * scattered({kCameras, 9}, 0.3) * tg::tensor({1., 1., 1., 1., 1., 1., 20., 0.01, 0.001}) +
      tg::tensor({0., 0., 0., 0., 0., 6., 500., 0., 0.});
  const Tensor points = scattered({kPoints, 3}, 0.7);
  const Tensor numbers = tg::arange(kCameras * kPoints);
  const Tensor seen =
      tg::vmap(reprojection_error)(cameras[numbers % kCameras], points[numbers / kCameras],
                                   scattered({kCameras * kPoints, 2}, 0.1));
  const std::vector<double> first_cameras =
      (cameras * (1 + 0.02 * scattered({kCameras, 9}, 1.9))).to_vector();
  const std::vector<double> first_points =
      (points + 0.05 * scattered({kPoints, 3}, 2.3)).to_vector();

  tg::CeresResiduals<9, 3> residuals(reprojection_error, seen, {.threads = 1});
  const auto ours = refine(first_cameras, first_points, &residuals,
                           [&](ceres::Problem& problem, int64_t i, double* camera, double* point) {
                             residuals.add(problem, i, nullptr, {camera, point});
                           });
  const auto theirs = refine(
      first_cameras, first_points, nullptr,
      [&](ceres::Problem& problem, int64_t i, double* camera, double* point) {
        auto* const error = new ReprojectionError{&seen.data<double>()[2 * i]};
        problem.AddResidualBlock(new ceres::AutoDiffCostFunction<ReprojectionError, 2, 9, 3>(error),
                                 nullptr, camera, point);
      });
  report("Tangram", ours);
  report("Ceres", theirs);
  const bool agree = std::abs(ours.final_cost / theirs.final_cost - 1) < 1e-6;
  return agree && ours.termination_type == ceres::CONVERGENCE ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
