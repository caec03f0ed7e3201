#include "frontends/cpp/ode/stepping.h"

#include "frontends/cpp/ode/events.h"
#include "frontends/cpp/ode/probe.h"
#include "tangram/control.h"
#include "tangram/indexing.h"

namespace tangram::ode {
namespace {

constexpr int kRunning = -1;  // A status that no solution has.

// The root mean square of `x`, in tolerances for a state of that magnitude.
Tensor in_tolerances(const Problem& problem, const Tensor& x, const Tensor& magnitude) {
  const Tensor tolerance = problem.absolute_tolerance + problem.relative_tolerance * magnitude;
  return sqrt(mean(square(x / tolerance)));
}

// It errs on the short side, from which steps grow tenfold.
Tensor first_length(const Problem& problem, const Point& point) {
  if (const std::optional<double> given = problem.options.first_step)
    return full({}, *given, point.state.dtype());
  constexpr double kNegligible = 1e-5;
  constexpr double kBlindLength = 1e-6;
  const Tensor distance = in_tolerances(problem, point.state, abs(point.state));
  const Tensor speed = in_tolerances(problem, point.slope, abs(point.state));
  return select(minimum(distance, speed) < kNegligible, kBlindLength, 0.01 * distance / speed);
}

// A step that was tried, without derivatives.
struct Trial {
  Point end;
  Tensor size;
  Tensor error;  // In tolerances.
  Tensor direction;
  Tensor is_finite;
  Tensor passes_event;
};

// At a jump in the rate no probe is accurate, so none may use up much of the limit on steps.
Tensor shortest_probed(const Problem& problem) {
  constexpr double kShareOfSteps = 0.1;
  const Tensor span = abs(stop_gradient(problem.times[-1] - problem.times[0]));
  return select(is_finite(span),
                span / (kShareOfSteps * static_cast<double>(problem.options.max_steps)), 0);
}

Trial try_step(const Problem& problem, const Point& from, const Tensor& direction,
               const Tensor& end_time) {
  constexpr double kNegligibleError = 0.02;
  // Taken from the rounded time, so that the time and the state do not drift apart.
  const Tensor size = end_time - from.time;
  const Step step = method_of(problem).step(problem.rate.frozen(), from, size);
  const Tensor error =
      in_tolerances(problem, step.error, maximum(abs(from.state), abs(step.state)));
  const Probe probe = cond(
      error < kNegligibleError, [&] { return probe_step(problem, from, size, step, direction); },
      [&] { return Probe{direction, zeros_like(error)}; });
  Trial trial{
      .end = {end_time, step.state, step.slope},
      .size = size,
      .error = maximum(error, select(abs(size) > shortest_probed(problem), probe.error, 0)),
      .direction = probe.direction,
      .is_finite = all(is_finite(step.state) & is_finite(step.slope) & is_finite(step.error)),
      .passes_event = tensor(false)};
  if (problem.event) {
    const Field event = problem.event->frozen();
    const Tensor before = event(from.time, from.state);
    const Tensor after = event(end_time, step.state);
    trial.is_finite = trial.is_finite & ~any(is_nan(before) | is_nan(after));
    trial.passes_event = any(margins(problem.options.crossing, before, after) <= 0);
  }
  return trial;
}

Tensor growth_after(const Problem& problem, const Trial& trial) {
  constexpr double kSafety = 0.9;
  constexpr double kLeast = 0.2;
  constexpr double kMost = 10;
  const Tensor ideal = pow(trial.error, -1.0 / method_of(problem).error_order);
  return select(trial.is_finite, clamp(kSafety * ideal, kLeast, kMost), kLeast);
}

// The trial's end if `moves`, and else `from`. The derivative comes from taking the step again in
// a branch, so that it never meets a rejected step's overflow. A plain solve drops that branch.
Point moved(const Problem& problem, const Point& from, const Trial& trial, const Tensor& target,
            const Tensor& moves, const Tensor& lands) {
  const Tensor size = with_tangent(trial.size, select(lands, target - from.time, 0));
  // Reverse mode then keeps one state for each step, and not all of its stages.
  const auto step = checkpoint([&] { return state_after(problem, from.time, from.state, size); });
  const Tensor again = cond(moves, step, [&] { return from.state; });
  return {with_tangent(select(moves, trial.end.time, stop_gradient(from.time)),
                       select(moves & lands, target, from.time)),
          with_tangent(select(moves, trial.end.state, stop_gradient(from.state)), again),
          select(moves, trial.end.slope, from.slope)};
}

Progress attempt(const Problem& problem, const Progress& now, const Tensor& target) {
  const Point from{stop_gradient(now.point.time), stop_gradient(now.point.state), now.point.slope};
  const DType dtype = from.time.dtype();
  const Tensor shortest = 4 * epsilon_of(dtype) * abs(from.time) + least_normal_of(dtype);
  const Tensor length = maximum(minimum(now.length, problem.options.longest_step), shortest);
  const Tensor goal = stop_gradient(target);
  const Tensor remaining = abs(goal - from.time);
  const Tensor lands = ~(remaining > length);
  const Trial trial = try_step(problem, from, now.direction,
                               select(lands, goal, from.time + problem.direction * length));

  const Tensor is_accepted = trial.is_finite & (trial.error <= 1);
  const Tensor stops = is_accepted & trial.passes_event;
  const Tensor arrives = is_accepted & lands;
  // A NaN among these lengths counts as stuck.
  const Tensor is_stuck = ~is_accepted & ~(minimum(length, remaining) > shortest);

  Tensor status = select(arrives, code_of(OdeStatus::finished), now.status);
  status = select(stops, code_of(OdeStatus::event), status);
  status = select(is_stuck, code_of(OdeStatus::step_too_small), status);
  status = select(is_stuck & ~trial.is_finite, code_of(OdeStatus::not_finite), status);

  // A step that was cut short to land is no reason to shorten the next.
  const Tensor next =
      maximum(abs(trial.size) * growth_after(problem, trial), select(arrives, length, 0));
  return {.point = moved(problem, now.point, trial, target, is_accepted & ~stops, lands),
          .length = select(stops, abs(trial.size), next),
          .direction = select(is_accepted, trial.direction, now.direction),
          .status = status,
          .accepted = now.accepted + convert(is_accepted, DType::i64),
          .rejected = now.rejected + convert(~is_accepted, DType::i64)};
}

}  // namespace

Progress start(const Problem& problem) {
  const Tensor time = stop_gradient(problem.times[0]);
  const Tensor state = stop_gradient(problem.initial);
  const Tensor slope = problem.rate.frozen()(time, state);
  return {.point = {problem.times[0], problem.initial, slope},
          .length = first_length(problem, {time, state, slope}),
          .direction = first_direction(state),
          .status = full({}, code_of(OdeStatus::finished), DType::i32),
          .accepted = zeros({}, DType::i64),
          .rejected = zeros({}, DType::i64)};
}

Progress advance(const Problem& problem, Progress progress, const Tensor& target) {
  const Tensor earlier_steps = progress.accepted + progress.rejected;
  const auto goes_on = [&](const Progress& now) {
    const Tensor steps = now.accepted + now.rejected - earlier_steps;
    return (now.status == kRunning) & (steps < problem.options.max_steps);
  };
  progress.status =
      select(progress.status == code_of(OdeStatus::finished), kRunning, progress.status);
  progress = while_loop(
      goes_on, [&](const Progress& now) { return attempt(problem, now, target); }, progress, {},
      problem.rate.site);
  progress.status =
      select(progress.status == kRunning, code_of(OdeStatus::too_many_steps), progress.status);
  return progress;
}

}  // namespace tangram::ode
