#include "frontends/cpp/ode/probe.h"

#include <algorithm>
#include <cmath>

#include "frontends/cpp/state.h"
#include "tangram/control.h"

namespace tangram::ode {
namespace {

// Derivatives are held to so many of the state's tolerances.
constexpr double kSlack = 10;

// Curvature and rounding are both small at this relative distance.
double distance_for(DType dtype) { return std::cbrt(epsilon_of(dtype)); }

// Equal ones would cancel in a − b.
Tensor uneven_sizes(const Shape& shape, DType dtype, int64_t first) {
  return 0.6 + 0.4 * solvers::irregular(shape, dtype, first);
}

// Away from zero, which may be the edge of the rate's domain, and unlike any symmetric mode.
Tensor first_offset(const Problem& problem, const Tensor& state) {
  const double least = std::min(problem.absolute_tolerance / problem.relative_tolerance, 1.0);
  return distance_for(state.dtype()) * uneven_sizes(state.shape(), state.dtype(), 0) *
         select(state < 0, state - least, state + least);
}

Probe probe_at(const Problem& problem, const Tensor& time, const Tensor& state) {
  return {state, problem.nearby_rate(time, state)};
}

}  // namespace

Field with_moved_parameters(Field field) {
  int64_t moved = 0;
  for (Tensor& captured : field.closure.captured) {
    const Tensor::State& state = captured.state(field.site);
    const DType dtype = state.type.dtype;
    // Only what is traced can have a derivative.
    if (state.array || !is_inexact(dtype) || is_half(dtype)) continue;
    const Tensor sizes = uneven_sizes(state.shape, real_of(dtype), moved);
    moved += sizes.size();
    captured = captured + distance_for(dtype) * sizes * select(captured == 0, 1, captured);
  }
  return field.frozen();
}

Probe first_probe(const Problem& problem, const Tensor& time, const Tensor& state) {
  return probe_at(problem, time, state + first_offset(problem, state));
}

ProbeStep step_probe(const Problem& problem, const Probe& probe, const Tensor& time,
                     const Tensor& end_time, const Step& step, const Tensor& weights) {
  const Tensor size = end_time - time;
  const double distance = distance_for(size.dtype());
  const Step own = method_of(problem).step(problem.nearby_rate, {time, probe.state, probe.slope},
                                           size, end_time);

  const Tensor offset = own.state - step.state;
  const Tensor spread =
      maximum(max(abs(offset) * weights) * (problem.relative_tolerance / distance), 1);
  const double slack = kSlack + std::pow(kSlack * distance, 2) / problem.relative_tolerance;
  const Tensor error =
      sqrt(mean(square((own.error - step.error) * weights))) / (distance * slack * spread);
  const Tensor is_sound = is_finite(error + spread);

  // This is rare, since it sets off a stiff problem's fast modes, which then take short steps.
  const auto brought_back = [&] {
    return probe_at(
        problem, end_time,
        step.state + select(is_sound, offset / spread, first_offset(problem, step.state)));
  };
  const auto as_it_is = [&] { return Probe{own.state, own.slope}; };
  return {cond(is_sound & (spread < 1 / std::sqrt(distance)), as_it_is, brought_back),
          select(is_sound, error, 0)};
}

}  // namespace tangram::ode
