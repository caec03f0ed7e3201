#include "frontends/cpp/ode/probe.h"

#include <algorithm>
#include <cmath>

#include "frontends/cpp/state.h"

namespace tangram::ode {
namespace {

// Derivatives are held to so many of the state's tolerances.
constexpr double kSlack = 10;

// Curvature and rounding are both small at this relative distance.
double distance_for(DType dtype) { return std::cbrt(epsilon_of(dtype)); }

// Only what is traced can have a derivative.
Field with_moved_parameters(Field field) {
  for (Tensor& captured : field.closure.captured) {
    const Tensor::State& state = captured.state(field.site);
    const DType dtype = state.type.dtype;
    if (state.array || (dtype != DType::f32 && dtype != DType::f64)) continue;
    captured = captured + distance_for(dtype) * select(captured == 0, 1, captured);
  }
  return field;
}

}  // namespace

// Away from zero, which may be the edge of the rate's domain, and unlike any symmetric mode.
Tensor first_direction(const Tensor& state) {
  const Tensor sizes = 0.6 + 0.4 * sin(square(convert(arange(state.size()), state.dtype())));
  return select(state < 0, -sizes, sizes);
}

Probe probe_step(const Problem& problem, const Point& from, const Tensor& size, const Step& step,
                 const Tensor& direction) {
  const double distance = distance_for(from.state.dtype());
  const double least = std::min(problem.absolute_tolerance / problem.relative_tolerance, 1.0);
  const Field rate = with_moved_parameters(problem.rate).frozen();
  const Tensor state = from.state + distance * (abs(from.state) + least) * direction;
  const Step other =
      method_of(problem).step(rate, {from.time, state, rate(from.time, state)}, size);

  const Tensor magnitude = maximum(abs(from.state), abs(step.state));
  const Tensor noise = std::pow(kSlack * distance, 2) * (magnitude + least);
  const Tensor tolerance =
      kSlack * (problem.absolute_tolerance + problem.relative_tolerance * magnitude) + noise;
  const Tensor difference = (other.state - step.state) / (distance * (abs(step.state) + least));
  const Tensor largest = maximum(max(abs(difference)), 1);
  const Tensor error =
      sqrt(mean(square((other.error - step.error) / (distance * largest * tolerance))));
  const Tensor is_sound = is_finite(error + largest);
  return {select(is_sound, difference / largest, direction), select(is_sound, error, 0)};
}

}  // namespace tangram::ode
