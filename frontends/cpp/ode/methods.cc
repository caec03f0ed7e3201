#include "frontends/cpp/ode/methods.h"

#include <array>
#include <cstddef>
#include <span>

#include "tangram/indexing.h"
#include "tangram/linalg.h"
#include "tangram/transforms.h"

namespace tangram::ode {
namespace {

// The first weight is never zero.
Tensor weighted_sum(std::span<const double> weights, const Tensors& stages) {
  Tensor total = weights[0] * stages[0];
  for (std::size_t i = 1; i < stages.size(); ++i) {
    if (weights[i] != 0) total += weights[i] * stages[i];
  }
  return total;
}

// Dormand and Prince's 5(4) pair. The last stage is the rate at the step's end.
Step dormand_prince_step(const Field& rate, const Point& from, const Tensor& size,
                         const Tensor& end_time) {
  struct Stage {
    double time;
    std::array<double, 6> state;
  };
  static constexpr std::array<Stage, 6> kLaterStages = {{
      {1. / 5, {1. / 5}},
      {3. / 10, {3. / 40, 9. / 40}},
      {4. / 5, {44. / 45, -56. / 15, 32. / 9}},
      {8. / 9, {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729}},
      {1, {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656}},
      {1, {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84}},
  }};
  static constexpr std::array<double, 7> kError = {
      71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40};

  Tensors slopes = {from.slope};
  Tensor state;
  for (const Stage& stage : kLaterStages) {
    state = from.state + size * weighted_sum(stage.state, slopes);
    slopes.push_back(rate(stage.time == 1 ? end_time : from.time + stage.time * size, state));
  }
  return {state, slopes.back(), size * weighted_sum(kError, slopes)};
}

// Hairer and Wanner's RODAS, an L-stable Rosenbrock 4(3) pair. With J = ∂f/∂y, stage i solves
//   (I/γ − h·J)·kᵢ = f(t + cᵢ·h, y + h·Σ aᵢⱼ·kⱼ) + Σ cᵢⱼ·kⱼ + h·dᵢ·∂f/∂t,
// a form that does not divide by h. The last stage is the difference between the two solutions.
Step rodas_step(const Field& rate, const Point& from, const Tensor& size, const Tensor& end_time) {
  struct Stage {
    double time;                     // cᵢ
    double drift;                    // dᵢ
    std::array<double, 5> state;     // aᵢⱼ
    std::array<double, 5> coupling;  // cᵢⱼ
  };
  constexpr double kGamma = 0.25;
  static constexpr std::array<Stage, 5> kLaterStages = {{
      {0.386, -0.1043, {1.544}, {-5.6688}},
      {0.21,
       0.1035,
       {0.9466785280815826, 0.2557011698983284},
       {-2.430093356833875, -0.2063599157091915}},
      {0.63,
       -0.0362,
       {3.314825187068521, 2.896124015972201, 0.9986419139977817},
       {-0.1073529058151375, -9.594562251023355, -20.47028614809616}},
      {1,
       0,
       {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950},
       {7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160}},
      {1,
       0,
       {1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950, 1},
       {8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136,
        -6.058818238834054}},
  }};

  const Tensor drift = size * jacobian<0>(rate)(from.time, from.state);
  const Tensor identity = eye(from.state.size(), {.dtype = from.state.dtype()});
  const Lu matrix = lu(identity / kGamma - size * jacobian<1>(rate)(from.time, from.state));
  const auto solved = [&](const Tensor& right) {
    const Tensor permuted = gather(right, matrix.permutation, {.out_of_range = OutOfRange::clamp});
    const Tensor half = triangular_solve(matrix.factors, permuted, {.unit_diagonal = true});
    return triangular_solve(matrix.factors, half, {.lower = false});
  };

  Tensors stages = {solved(from.slope + kGamma * drift)};
  Tensor state;
  for (const Stage& stage : kLaterStages) {
    state = from.state + size * weighted_sum(stage.state, stages);
    const Tensor time = stage.time == 1 ? end_time : from.time + stage.time * size;
    Tensor right = rate(time, state) + weighted_sum(stage.coupling, stages);
    if (stage.drift != 0) right += stage.drift * drift;
    stages.push_back(solved(right));
  }
  const Tensor correction = size * stages.back();
  state += correction;
  return {state, rate(end_time, state), correction};
}

}  // namespace

Method method_of(const Problem& problem) {
  if (problem.options.method == OdeMethod::rodas) return {rodas_step, 4};
  return {dormand_prince_step, 5};
}

Tensor state_between(const Point& from, const Point& to, const Tensor& part) {
  const Tensor size = to.time - from.time;
  const Tensor change = to.state - from.state;
  const Tensor bulge =
      (1 - part) * (size * from.slope - change) - part * (size * to.slope - change);
  return from.state + part * (change + (1 - part) * bulge);
}

Tensor state_after(const Problem& problem, const Tensor& time, const Tensor& state,
                   const Tensor& size, const Tensor& end_time) {
  const Point from{time, state, problem.rate(time, state)};
  return method_of(problem).step(problem.rate, from, size, end_time).state;
}

}  // namespace tangram::ode
