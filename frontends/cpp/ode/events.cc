#include "frontends/cpp/ode/events.h"

#include "frontends/cpp/solvers/bracketed_root.h"
#include "frontends/cpp/solvers/implicit.h"
#include "tangram/indexing.h"

namespace tangram::ode {
Tensor margins(Crossing crossing, const Tensor& before, const Tensor& values) {
  Tensor is_watched = before != 0;
  if (crossing == Crossing::rising) is_watched = before < 0;
  if (crossing == Crossing::falling) is_watched = before > 0;
  return select(is_watched, select(before > 0, values, -values), solvers::kInfinity);
}

Tensor part_before_return(const Field& event, const Point& from, const Point& to,
                          const Tensor& before, const Tensor& after) {
  const Tensor side = sign(before);
  const Tensor is_back = side * after > 0;
  const auto heights_at = [&](const Tensor& part) {
    return side * event(from.time + part * (to.time - from.time), state_between(from, to, part));
  };
  // Of the parabola through each value's heights at the ends and halfway, the one that falls by the
  // greatest share says where to look.
  const Tensor first = abs(before);
  const Tensor halfway = heights_at(full({}, 0.5, first.dtype()));
  const Tensor bend = 2 * (first + abs(after) - 2 * halfway);
  const Tensor vertex = 0.5 + (first - abs(after)) / (2 * bend);
  const Tensor has_dip = is_back & (bend > 0) & (vertex > 0) & (vertex < 1);
  const Tensor fall = select(has_dip, bend * square(vertex) / first, 0);
  const Tensor deepest = max(select(has_dip & (fall == max(fall)), vertex, 0));
  return select(any(is_back & (heights_at(deepest) < 0)), deepest,
                select(any(is_back & (halfway < 0)), 0.5, ones_like(deepest)));
}

Ending locate(const Problem& problem, const Field& event, const Point& from, const Tensor& size) {
  const Point fixed{stop_gradient(from.time), stop_gradient(from.state), from.slope};
  const Field fixed_event = event.frozen();
  const Crossing crossing = problem.options.crossing;
  const Tensor before = fixed_event(fixed.time, fixed.state);
  const auto margins_at = [&](const Tensor& fraction) {
    const Tensor part = fraction * size;
    const Step step = method_of(problem).step(problem.rate.frozen(), fixed, part);
    return margins(crossing, before, fixed_event(fixed.time + part, step.state));
  };
  const auto least_at = [&](const Tensor& fraction) { return min(margins_at(fraction)); };
  const solvers::Sample first{zeros_like(size), min(margins(crossing, before, before))};
  const solvers::Sample last{ones_like(size), least_at(ones_like(size))};
  const solvers::Bracket bracket = solvers::narrowed(least_at, first, last, {}, event.site);
  // The end that is past the zero, so that a solve from there does not meet it again.
  const Tensor fraction = select(bracket.newest.y > 0, bracket.opposite.x, bracket.newest.x);
  const Tensor index = argmin(margins_at(fraction));

  // Rounding makes small jumps in any value. Across a large one, no slope tells how the time moves.
  const Tensor is_jump = (bracket.attempt.status == static_cast<int>(SolveStatus::stalled)) &
                         (abs(bracket.newest.y - bracket.opposite.y) > 0.5 * (first.y - last.y));
  const auto value_after = [&](const Tensor& parts) {
    const Tensor values =
        event(from.time + parts[0], state_after(problem, from.time, from.state, parts[0]));
    return reshape(values[index], {1});
  };
  const Tensor part = solvers::with_implicit_derivative(
      solvers::at_once(reshape(fraction * size, {1}), ~is_jump, SolveStatus::stalled), value_after,
      solvers::dense_solver(), event.site)[0];
  return {from.time + part, state_after(problem, from.time, from.state, part), index};
}

}  // namespace tangram::ode
