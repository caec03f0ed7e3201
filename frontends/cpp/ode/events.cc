#include "frontends/cpp/ode/events.h"

#include "frontends/cpp/ode/jumps.h"
#include "frontends/cpp/solvers/bracketed_root.h"
#include "frontends/cpp/solvers/implicit.h"
#include "tangram/control.h"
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
  const auto point_at = [&](const Tensor& fraction) {
    const Tensor part = fraction * size;
    const Tensor time = fixed.time + part;
    const Step step = method_of(problem).step(problem.rate.frozen(), fixed, part, time);
    return Point{time, step.state, step.slope};
  };
  const auto margins_at = [&](const Tensor& fraction) {
    const Point point = point_at(fraction);
    return margins(crossing, before, fixed_event(point.time, point.state));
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
  // `state_at` gives the state some time after `start`, and the event comes after `found`.
  const auto ending_on = [&](const Tensor& start, const Tensor& found,
                             const solvers::Map& state_at) {
    const auto value_after = [&](const Tensor& parts) {
      return reshape(event(start + parts[0], state_at(parts[0])) [index], { 1 });
    };
    const Tensor part = solvers::with_implicit_derivative(
        solvers::at_once(reshape(found, {1}), ~is_jump, SolveStatus::stalled), value_after,
        solvers::dense_solver(), event.site)[0];
    return Ending{start + part, state_at(part), index, tensor(false)};
  };
  const auto on_the_step = [&] {
    return ending_on(from.time, fraction * size, [&](const Tensor& part) {
      return state_after(problem, from.time, from.state, part, from.time + part);
    });
  };
  if (!problem.switches) return on_the_step();

  // The rate may jump at the event itself, so the derivatives are those just short of it.
  const Field& switches = *problem.switches;
  const auto near_the_event = [&] {
    const auto is_past = [&](const Tensor& back) {
      return (back < fraction) & (least_at(fraction - back) <= 0);
    };
    const Tensor back = while_loop(
        is_past, [](const Tensor& now) { return 2 * now; },
        full({}, epsilon_of(size.dtype()), size.dtype()));
    const Tensor near_fraction = maximum(fraction - back, 0);
    const Point near = point_at(near_fraction);
    const Jump jump = find_jump(problem, switches, fixed, near, abs(size), tensor(true));
    const Tensor time = with_tangent(near.time, from.time);
    const Tensor state = with_tangent(
        near.state,
        state_across(problem, switches, jump, from, near_fraction * size, time, near.state));
    const Ending moving = ending_on(time, zeros_like(size), [&](const Tensor& delay) {
      return flowed(problem.rate, time, state, delay);
    });
    const Point past = point_at(fraction);
    return Ending{with_tangent(past.time, moving.time), with_tangent(past.state, moving.state),
                  index, jump.is_intractable};
  };
  const Jump within =
      find_jump(problem, switches, fixed, point_at(ones_like(size)), abs(size), tensor(true));
  return cond(within.is_found | within.is_intractable, near_the_event, on_the_step);
}

}  // namespace tangram::ode
