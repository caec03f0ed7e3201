#include "frontends/cpp/ode/stepping.h"

#include "frontends/cpp/ode/events.h"
#include "frontends/cpp/ode/jumps.h"
#include "tangram/control.h"
#include "tangram/indexing.h"

namespace tangram::ode {
namespace {

constexpr int kRunning = -1;  // A status that no solution has.

Tensor root_mean_square(const Tensor& x) { return sqrt(mean(square(x))); }

// It errs on the short side, from which steps grow tenfold.
Tensor first_length(const Problem& problem, const Point& point) {
  if (const std::optional<double> given = problem.options.first_step)
    return full({}, *given, point.state.dtype());
  constexpr double kNegligible = 1e-5;
  constexpr double kBlindLength = 1e-6;
  const Tensor weights = weights_for(problem, abs(point.state));
  const Tensor distance = root_mean_square(point.state * weights);
  const Tensor speed = root_mean_square(point.slope * weights);
  return select(minimum(distance, speed) < kNegligible, kBlindLength, 0.01 * distance / speed);
}

// A step that was tried, without derivatives.
struct Trial {
  Point end;
  Tensor size;
  Tensor error;  // In tolerances.
  ProbeStep probe;
  Tensor is_finite;
  Tensor passes_event;
  Tensor clear_part;  // Of the step: less than 1 if it hides two zeros of an event.
};

Trial try_step(const Problem& problem, const Point& from, const Probe& probe,
               const Tensor& end_time) {
  // Taken from the rounded time, so that the time and the state do not drift apart.
  const Tensor size = end_time - from.time;
  const Step step = method_of(problem).step(problem.rate.frozen(), from, size, end_time);
  const Tensor weights = weights_for(problem, maximum(abs(from.state), abs(step.state)));
  Trial trial{
      .end = {end_time, step.state, step.slope},
      .size = size,
      .error = root_mean_square(step.error * weights),
      .probe = step_probe(problem, probe, from.time, end_time, step, weights),
      .is_finite = all(is_finite(step.state) & is_finite(step.slope) & is_finite(step.error)),
      .passes_event = tensor(false),
      .clear_part = ones_like(size)};
  if (problem.event) {
    const Field event = problem.event->frozen();
    const Tensor before = event(from.time, from.state);
    const Tensor after = event(end_time, step.state);
    trial.is_finite = trial.is_finite & ~any(is_nan(before) | is_nan(after));
    trial.passes_event = any(margins(problem.options.crossing, before, after) <= 0);
    trial.clear_part = part_before_return(event, from, trial.end, before, after);
  }
  return trial;
}

Tensor growth_after(const Problem& problem, const Trial& trial, const Tensor& error) {
  constexpr double kSafety = 0.9;
  constexpr double kLeast = 0.2;
  constexpr double kMost = 10;
  const Tensor ideal = pow(error, -1.0 / method_of(problem).error_order);
  const Tensor growth = select(trial.is_finite, clamp(kSafety * ideal, kLeast, kMost), kLeast);
  return select(trial.clear_part < 1, minimum(growth, trial.clear_part), growth);
}

// Whether the state alone would have taken a much longer step.
Tensor is_held_back_by_probe(const Trial& trial) {
  constexpr double kNegligibleError = 0.02;
  constexpr double kLimitingError = 0.25;
  return (trial.error < kNegligibleError) & (trial.probe.error > kLimitingError);
}

// On a jump in the rate no probe is accurate, and most of the limit has to be left to the state.
int64_t most_spare_steps(const Problem& problem) { return problem.options.max_steps / 4; }

// The trial's end if `moves`, and else `from`. The derivative comes from taking the step again in
// a branch, so that it never meets a rejected step's overflow. A plain solve drops that branch.
Point moved(const Problem& problem, const Point& from, const Trial& trial, const Tensor& target,
            const Tensor& moves, const Tensor& lands, const std::optional<Jump>& jump) {
  const Tensor size = with_tangent(trial.size, select(lands, target - from.time, 0));
  const Tensor end_time = with_tangent(trial.end.time, select(lands, target, from.time));
  // Reverse mode then keeps one state for each step, and not all of its stages.
  const auto step = checkpoint([&] {
    if (!jump || !problem.switches)
      return state_after(problem, from.time, from.state, size, end_time);
    return state_across(problem, *problem.switches, *jump, from, size, end_time, trial.end.state);
  });
  const Tensor again = cond(moves, step, [&] { return from.state; });
  return {with_tangent(select(moves, trial.end.time, stop_gradient(from.time)),
                       select(moves & lands, target, from.time)),
          with_tangent(select(moves, trial.end.state, stop_gradient(from.state)), again),
          select(moves, trial.end.slope, from.slope)};
}

Progress attempt(const Problem& problem, const Progress& now, const Tensor& target) {
  const Point from{stop_gradient(now.point.time), stop_gradient(now.point.state), now.point.slope};
  const DType dtype = from.time.dtype();
  const Tensor shortest = 4 * epsilon_of(dtype) * abs(from.time) + least_normal(dtype);
  const Tensor length = maximum(minimum(now.length, problem.options.longest_step), shortest);
  const Tensor goal = stop_gradient(target);
  const Tensor remaining = abs(goal - from.time);
  const Tensor lands = ~(remaining > length);
  const Trial trial = try_step(problem, from, now.probe,
                               select(lands, goal, from.time + problem.direction * length));

  // A NaN among these lengths counts as the shortest, where only the state can fail a step.
  const Tensor may_shrink = minimum(length, remaining) > shortest;
  const Tensor error =
      maximum(trial.error, select(may_shrink & now.follows_probe(), trial.probe.error, 0));
  const Tensor is_accepted =
      trial.is_finite & (error <= 1) & ~(may_shrink & (trial.clear_part < 1));
  const Tensor stops = is_accepted & trial.passes_event;
  const Tensor arrives = is_accepted & lands;
  const Tensor is_stuck = ~is_accepted & ~may_shrink;

  Tensor status = select(arrives, code_of(OdeStatus::finished), now.status);
  status = select(stops, code_of(OdeStatus::event), status);
  status = select(is_stuck, code_of(OdeStatus::step_too_small), status);
  status = select(is_stuck & ~trial.is_finite, code_of(OdeStatus::not_finite), status);

  // A step that was cut short to land is no reason to shorten the next.
  const Tensor next =
      maximum(abs(trial.size) * growth_after(problem, trial, error), select(arrives, length, 0));
  const Tensor moves = is_accepted & ~stops;
  std::optional<Jump> jump;
  if (problem.switches)
    jump = find_jump(problem, *problem.switches, from, trial.end, length, moves);
  return {.point = moved(problem, now.point, trial, target, moves, lands, jump),
          .length = select(stops, abs(trial.size), next),
          .probe = {select(is_accepted, trial.probe.end.state, now.probe.state),
                    select(is_accepted, trial.probe.end.slope, now.probe.slope)},
          .spare_steps = now.spare_steps - convert(is_held_back_by_probe(trial), DType::i64),
          .has_lost_jump = jump ? now.has_lost_jump | jump->is_intractable : now.has_lost_jump,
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
          .probe = first_probe(problem, time, state),
          .spare_steps = zeros({}, DType::i64),
          .has_lost_jump = tensor(false),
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
  progress.spare_steps =
      select(progress.follows_probe(), most_spare_steps(problem), progress.spare_steps);
  progress = while_loop(
      goes_on, [&](const Progress& now) { return attempt(problem, now, target); }, progress, {},
      problem.rate.site);
  progress.status =
      select(progress.status == kRunning, code_of(OdeStatus::too_many_steps), progress.status);
  return progress;
}

}  // namespace tangram::ode
