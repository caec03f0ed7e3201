// The bundle adjustment of examples/, with Tangram's Jacobians and with Ceres's own automatic
// differentiation. The argument of `solve` is the number of threads, for Ceres and Tangram alike.

#include <benchmark/benchmark.h>
#include <ceres/autodiff_cost_function.h>
#include <ceres/rotation.h>
#include <ceres/solver.h>
#include <tangram/ceres.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "examples/bundle_adjustment.h"

namespace {

using bundle::kObservations;
using bundle::Scene;

// reprojection_error, for Ceres's dual numbers.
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

struct Jets {
  Jets(Scene& scene, int /*threads*/) {
    const std::span<const double> seen = scene.seen.data<double>();
    for (int64_t i = 0; i < kObservations; ++i) {
      const auto [camera, point] = scene.blocks(i);
      problem.AddResidualBlock(new ceres::AutoDiffCostFunction<ReprojectionError, 2, 9, 3>(
                                   new ReprojectionError{&seen[2 * i]}),
                               nullptr, camera, point);
    }
  }

  void prepare() {}

  ceres::Problem problem;
};

struct Tangram {
  Tangram(Scene& scene, int threads)
      : residuals(bundle::reprojection_error, scene.seen, {.threads = threads}),
        problem({.evaluation_callback = &residuals}) {
    for (int64_t i = 0; i < kObservations; ++i) residuals.add(problem, i, nullptr, scene.blocks(i));
  }

  void prepare() { residuals.PrepareForEvaluation(/*wants_jacobians=*/true, true); }

  tangram::CeresResiduals<9, 3> residuals;
  ceres::Problem problem;
};

// With Tangram, this traces and compiles.
template <typename Side>
void set_up(benchmark::State& state) {
  Scene scene = bundle::rough_scene();
  for ([[maybe_unused]] auto iteration : state) const Side side(scene, 1);
}

// From the parameter blocks to each cost function's residuals and Jacobians, in Ceres's layout.
template <typename Side>
void cost_functions(benchmark::State& state) {
  Scene scene = bundle::rough_scene();
  Side side(scene, 1);
  std::vector<ceres::ResidualBlockId> blocks;
  side.problem.GetResidualBlocks(&blocks);
  std::vector<const ceres::CostFunction*> costs(kObservations);
  for (int64_t i = 0; i < kObservations; ++i)
    costs[i] = side.problem.GetCostFunctionForResidualBlock(blocks[i]);
  std::vector<std::array<double, 2 + 18 + 6>> results(kObservations);
  for ([[maybe_unused]] auto iteration : state) {
    side.prepare();
    for (int64_t i = 0; i < kObservations; ++i) {
      std::array jacobians = {&results[i][2], &results[i][2 + 18]};
      costs[i]->Evaluate(scene.blocks(i).data(), results[i].data(), jacobians.data());
    }
  }
}

// `jacobian_ms` is Ceres's own timer for one Jacobian. It covers the evaluation callback, and also
// Ceres's checks, gradient and assembly, which are the same on both sides.
template <typename Side>
void solve(benchmark::State& state) {
  const Scene start = bundle::rough_scene();
  Scene scene = start;
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_SCHUR;
  options.num_threads = static_cast<int>(state.range());
  Side side(scene, options.num_threads);
  ceres::Solver::Summary summary;
  double seconds = 0;
  int jacobians = 0;
  for ([[maybe_unused]] auto iteration : state) {
    std::ranges::copy(start.cameras, scene.cameras.begin());
    std::ranges::copy(start.points, scene.points.begin());
    ceres::Solve(options, &side.problem, &summary);
    seconds += summary.jacobian_evaluation_time_in_seconds;
    jacobians += summary.num_jacobian_evaluations;
  }
  if (summary.termination_type != ceres::CONVERGENCE) state.SkipWithError(summary.message);
  state.counters["jacobian_ms"] = 1e3 * seconds / jacobians;
  state.counters["jacobians"] = summary.num_jacobian_evaluations;
  state.counters["cost"] = summary.final_cost;
}

void in_milliseconds(benchmark::Benchmark* runs) {
  runs->Unit(benchmark::kMillisecond)->UseRealTime();
}

BENCHMARK(set_up<Tangram>)->Apply(in_milliseconds)->Iterations(1);
BENCHMARK(set_up<Jets>)->Apply(in_milliseconds)->Iterations(1);
BENCHMARK(cost_functions<Tangram>)->Apply(in_milliseconds);
BENCHMARK(cost_functions<Jets>)->Apply(in_milliseconds);
BENCHMARK(solve<Tangram>)->Apply(in_milliseconds)->Arg(1)->Arg(2);
BENCHMARK(solve<Jets>)->Apply(in_milliseconds)->Arg(1)->Arg(2);

}  // namespace

BENCHMARK_MAIN();
