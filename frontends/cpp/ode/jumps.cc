#include "frontends/cpp/ode/jumps.h"

#include <utility>

#include "frontends/cpp/ode/probe.h"
#include "frontends/cpp/solvers/implicit.h"
#include "tangram/control.h"
#include "tangram/indexing.h"
#include "tangram/transforms.h"

namespace tangram::ode {
namespace {

constexpr int kHalvings = 20;

struct Sample {
  Tensor part;  // Of the step.
  Point point;
  Tensor values, outcomes;  // Of the switches.
};
TANGRAM_FIELDS(Sample, part, point, values, outcomes);

struct Bracket {
  Sample a, b;
  Tensor halvings, goes_on;
};
TANGRAM_FIELDS(Bracket, a, b, halvings, goes_on);

Tensor flips(const Sample& a, const Sample& b) { return any(a.outcomes != b.outcomes); }

class Search {
 public:
  Search(const Problem& problem, const Field& switches, const Point& from, const Point& to,
         Tensor weights)
      : problem_(problem),
        switches_(switches.frozen()),
        nearby_switches_(with_moved_parameters(switches)),
        weights_(std::move(weights)),
        first_(sample(zeros_like(from.time), from)),
        last_(sample(ones_like(from.time), to)) {}

  // It goes on while a switch flips within the bracket, or one half has most of the rate's change.
  Bracket narrowed(const Tensor& is_wanted) const {
    const auto halve = [&](const Bracket& now) {
      const Tensor part = 0.5 * (now.a.part + now.b.part);
      const Tensor time = first_.point.time + part * (last_.point.time - first_.point.time);
      const Tensor state = state_between(first_.point, last_.point, part);
      const Sample middle = sample(part, {time, state, problem_.rate.frozen()(time, state)});
      const Tensor flips_early = flips(now.a, middle);
      const Tensor is_early = select(flips_early != flips(middle, now.b), flips_early,
                                     change(now.a, middle) > change(middle, now.b));
      const auto either = [&](const Tensor& x, const Tensor& y) { return select(is_early, x, y); };
      const Sample a = map_fields(either, now.a, middle);
      const Sample b = map_fields(either, middle, now.b);
      return Bracket{a, b, now.halvings + 1,
                     flips(a, b) | (change(a, b) > 0.75 * change(now.a, now.b))};
    };
    return while_loop([](const Bracket& now) { return now.goes_on & (now.halvings < kHalvings); },
                      halve, Bracket{first_, last_, solvers::counter(), is_wanted});
  }

  // Even a square root changes far less within the bracket.
  Tensor has_jump(const Bracket& bracket) const {
    const Tensor& before = bracket.a.point.slope;
    const Tensor& after = bracket.b.point.slope;
    const Tensor elsewhere = abs(before - first_.point.slope) + abs(last_.point.slope - after);
    return bracket.goes_on & any(128 * abs(after - before) > elsewhere);
  }

  // Jump::causes, or all zeros if it is intractable.
  Tensor causes_of(const Sample& a, const Sample& b) const {
    const Tensor approach = slopes_of_switches(a.point, a.point.slope);
    // A value that jumps itself only follows another switch.
    Tensor is_cause = (a.outcomes != b.outcomes) & (approach != 0) &
                      (abs(b.values - a.values) <= 0.5 * abs(last_.values - first_.values));
    const Probe near_a = first_probe(problem_, a.point.time, a.point.state);
    const Probe near_b = first_probe(problem_, b.point.time, b.point.state);
    const Tensor stays_in_time =
        max(abs(near_a.slope - near_b.slope) * weights_) > 0.5 * change(a, b);
    is_cause = is_cause | ((iota(is_cause.shape()) == 0) & ~any(is_cause) & stays_in_time);

    // How much earlier each would come for other inputs.
    const Tensor shifts = (nearby_switches_(a.point.time, near_a.state)[0] - a.values) / approach;
    const Tensor most = max(select(is_cause, shifts, -solvers::kInfinity));
    const Tensor least = min(select(is_cause, shifts, solvers::kInfinity));
    const Tensor move_as_one = most - least <= 0.01 * abs(most);
    const Tensor has_company = (flips(first_, a) | flips(b, last_)) & (most != 0) &
                               (maximum(change(first_, a), change(b, last_)) > 0.5 * change(a, b));
    const Tensor passes =
        all(~is_cause | (approach * slopes_of_switches(a.point, b.point.slope) > 0));
    return select(is_cause & move_as_one & passes & ~has_company, 1 / approach, 0);
  }

  Tensor change(const Sample& a, const Sample& b) const {
    return max(abs(a.point.slope - b.point.slope) * weights_);
  }

 private:
  Sample sample(const Tensor& part, const Point& point) const {
    const Tensor rows = switches_(point.time, point.state);
    return {part, point, rows[0], rows[1]};
  }

  Tensor slopes_of_switches(const Point& point, const Tensor& slope) const {
    const auto at = [&](const Tensors& x) { return switches_(x[0], x[1])[0]; };
    return jvp(at, Tensors{point.time, point.state}, Tensors{ones_like(point.time), slope}).second;
  }

  const Problem& problem_;
  Field switches_, nearby_switches_;
  Tensor weights_;
  Sample first_, last_;
};

// The classical Runge-Kutta step. For a `size` of zero all its stages are on one side of a jump,
// and its first four derivatives are exact.
Tensor flowed(const Field& rate, const Tensor& time, const Tensor& state, const Tensor& size) {
  using Stages = std::pair<Tensor, Tensor>;  // The last slope, and the weighted sum so far.
  const auto add_stage = [&](const Stages& so_far, const Tensor& row) {
    const Tensor slope = rate(time + row[0] * size, state + row[0] * size * so_far.first);
    return Stages(slope, so_far.second + row[1] * slope);
  };
  const Tensor rows = tensor({{0., 1. / 6}, {0.5, 1. / 3}, {0.5, 1. / 3}, {1., 1. / 6}});
  const Stages none(zeros_like(state), zeros_like(state));
  return state + size * fold(add_stage, none, convert(rows, state.dtype())).second;
}

}  // namespace

Jump find_jump(const Problem& problem, const Field& switches, const Point& from, const Point& to,
               const Tensor& weights, const Tensor& is_wanted) {
  constexpr double kNegligible = 1e-3;
  const Search search(problem, switches, from, to, weights);
  const Bracket bracket = search.narrowed(is_wanted);
  const Tensor has_jump = search.has_jump(bracket);
  const Tensor causes = cond(
      has_jump, [&] { return search.causes_of(bracket.a, bracket.b); },
      [&] { return zeros_like(bracket.a.values); });
  const Tensor is_found = any(causes != 0);
  return {bracket.a.point, bracket.b.point, causes, is_found,
          has_jump & ~is_found & (search.change(bracket.a, bracket.b) > kNegligible)};
}

// If the jump comes later by `delay`, the rate before it acts for that much longer, and the rate
// after it for that much less.
Tensor across_jump(const Problem& problem, const Field& switches, const Jump& jump,
                   const Point& from) {
  const auto with_delay = [&] {
    const Tensor time = with_tangent(jump.before.time, from.time);
    const Tensor state = with_tangent(jump.before.state, from.state);
    const auto levels = [&](const Tensor& delays) {
      const Tensor values =
          switches(time + delays[0], flowed(problem.rate, time, state, delays[0]));
      return reshape(sum(select(jump.causes != 0, jump.causes * values[0], 0)), {1});
    };
    const Tensor delay = solvers::with_implicit_derivative(
        solvers::at_once(zeros({1}, time.dtype()), tensor(true), SolveStatus::stalled), levels,
        solvers::dense_solver(), switches.site)[0];
    const Tensor there = with_tangent(jump.after.state, flowed(problem.rate, time, state, delay));
    return with_tangent(
        from.state,
        flowed(problem.rate, with_tangent(jump.after.time, time + delay), there, -delay));
  };
  return cond(jump.is_found, with_delay, [&] { return from.state; });
}

}  // namespace tangram::ode
