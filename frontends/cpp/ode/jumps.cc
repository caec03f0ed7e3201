#include "frontends/cpp/ode/jumps.h"

#include <cmath>
#include <utility>

#include "frontends/cpp/ode/probe.h"
#include "frontends/cpp/ode/switches.h"
#include "frontends/cpp/solvers/implicit.h"
#include "tangram/control.h"
#include "tangram/indexing.h"
#include "tangram/transforms.h"

namespace tangram::ode {
namespace {

constexpr int kHalvings = 20;
constexpr double kNegligible = 1e-3;  // In tolerances.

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

Tensor flipped(const Sample& a, const Sample& b) { return a.outcomes != b.outcomes; }
Tensor flips(const Sample& a, const Sample& b) { return any(flipped(a, b)); }

Sample either(const Tensor& condition, const Sample& a, const Sample& b) {
  return map_fields([&](const Tensor& x, const Tensor& y) { return select(condition, x, y); }, a,
                    b);
}

class Search {
 public:
  Search(const Problem& problem, const Field& switches, const Point& from, const Point& to,
         const Tensor& length)
      : problem_(problem),
        switches_(switches),
        weights_(length * weights_for(problem, maximum(abs(from.state), abs(to.state)))),
        first_(sample(zeros_like(from.time), from)),
        last_(sample(ones_like(from.time), to)) {}

  // It goes on while a switch flips within the bracket, or the rate's change there falls more
  // slowly than by halves. One halving alone cannot tell, since it may part two jumps.
  Bracket narrowed(const Tensor& is_wanted) const {
    const Tensor whole = change(first_, last_);
    const auto halve = [&](const Bracket& now) {
      const Sample middle = sample_at(0.5 * (now.a.part + now.b.part));
      const Tensor flips_early = flips(now.a, middle);
      const Tensor is_early = select(flips_early != flips(middle, now.b), flips_early,
                                     change(now.a, middle) > change(middle, now.b));
      const Sample a = either(is_early, now.a, middle);
      const Sample b = either(is_early, middle, now.b);
      const Tensor is_smooth = change(a, b) <= 0.6 * sqrt(b.part - a.part) * whole;
      return Bracket{a, b, now.halvings + 1, flips(a, b) | ~is_smooth};
    };
    return while_loop([](const Bracket& now) { return now.goes_on & (now.halvings < kHalvings); },
                      halve, Bracket{first_, last_, solvers::counter(), is_wanted});
  }

  // For each element of the rate. Even a square root changes far less within the bracket. A NaN
  // counts, since x / |x| has one at its jump.
  Tensor jumps_within(const Bracket& bracket) const {
    const Tensor& before = bracket.a.point.slope;
    const Tensor& after = bracket.b.point.slope;
    const Tensor elsewhere = abs(before - first_.point.slope) + abs(last_.point.slope - after);
    return bracket.goes_on & ~(128 * abs(after - before) <= elsewhere);
  }

  // A bracket that ends on a sign's zero has only half of its jump, and on a relu's corner the
  // derivative would take a limit. That end moves outwards, unless the value stays zero.
  Bracket around_zeros(const Bracket& narrow) const {
    const Tensor columns = flipped(narrow.a, narrow.b);
    const auto is_on_zero = [&](const Sample& x) {
      return any(columns & ((x.outcomes == kOutcomeOfZero) | (x.values == 0)));
    };
    const Tensor is_early = is_on_zero(narrow.a);
    const Sample end = either(is_early, narrow.a, narrow.b);
    const Sample limit = either(is_early, first_, last_);
    const auto further = [&](const Sample& now) {
      const Tensor part = 2 * now.part - select(is_early, narrow.b.part, narrow.a.part);
      return either((part > 0) & (part < 1), sample_at(clamp(part, 0, 1)), limit);
    };
    const Sample moved = while_loop(
        [&](const Sample& now) { return is_on_zero(now) & ~is_on_zero(limit); }, further, end);
    return {either(is_early, moved, narrow.a), either(is_early, narrow.b, moved), narrow.halvings,
            narrow.goes_on};
  }

  // Switches that are one but for rounding may flip just outside the bracket.
  Bracket with_twins(const Bracket& narrow) const {
    const Tensor& time = narrow.a.point.time;
    const Tensor margin =
        4 * epsilon_of(time.dtype()) * abs(time / (last_.point.time - first_.point.time));
    const Sample a = sample_at(maximum(narrow.a.part - margin, 0));
    const Sample b = sample_at(minimum(narrow.b.part + margin, 1));
    const Tensor has_twins = any(flipped(a, b) & ~flipped(narrow.a, narrow.b));
    return {either(has_twins, a, narrow.a), either(has_twins, b, narrow.b), narrow.halvings,
            narrow.goes_on};
  }

  // Jump::causes, or all zeros if it is intractable.
  Tensor causes_of(const Sample& a, const Sample& b) const {
    const Tensor approach = slopes_of_switches(a.point, a.point.slope);
    // A value that jumps itself only follows another switch.
    Tensor is_cause = flipped(a, b) & (approach != 0) &
                      (abs(b.values - a.values) <= 0.5 * abs(last_.values - first_.values));
    const Probe near_a = first_probe(problem_, a.point.time, a.point.state);
    const Probe near_b = first_probe(problem_, b.point.time, b.point.state);
    const Tensor stays_in_time =
        max(abs(near_a.slope - near_b.slope) * weights_) > 0.5 * change(a, b);
    is_cause = is_cause | ((iota(is_cause.shape()) == 0) & ~any(is_cause) & stays_in_time);

    const Tensor is_elsewhere = flipped(first_, a) | flipped(b, last_);
    const double rounding = std::pow(epsilon_of(approach.dtype()), 2. / 3);
    Tensor move_as_one = tensor(true);
    Tensor any_moves = tensor(false);
    for (const bool is_relative : {false, true}) {
      const Tensor slopes =
          slopes_in_inputs(switches_, a.point.time, a.point.state, is_relative)[0];
      // How much earlier each would come for other inputs.
      const Tensor shifts = slopes / approach;
      const Tensor most = max(select(is_cause, shifts, -solvers::kInfinity));
      const Tensor least = min(select(is_cause, shifts, solvers::kInfinity));
      move_as_one = move_as_one & (most - least <= rounding * abs(most));
      any_moves = any_moves | any((is_cause | is_elsewhere) & (slopes != 0));
    }
    // Any number of jumps may share a step if all are fixed in time.
    const Tensor has_company = any(is_elsewhere) & any_moves &
                               (maximum(change(first_, a), change(b, last_)) > kNegligible);
    const Tensor passes =
        all(~is_cause | (approach * slopes_of_switches(a.point, b.point.slope) > 0));
    return select(is_cause & move_as_one & passes & ~has_company, 1 / approach, 0);
  }

  // What the change in each element of the rate does to a step, in tolerances.
  Tensor changes(const Sample& a, const Sample& b) const {
    return abs(a.point.slope - b.point.slope) * weights_;
  }

 private:
  Tensor change(const Sample& a, const Sample& b) const { return max(changes(a, b)); }

  Sample sample(const Tensor& part, const Point& point) const {
    const Tensor rows = switches_.frozen()(point.time, point.state);
    return {part, point, rows[0], rows[1]};
  }

  Sample sample_at(const Tensor& part) const {
    const Tensor time = first_.point.time + part * (last_.point.time - first_.point.time);
    const Tensor state = state_between(first_.point, last_.point, part);
    return sample(part, {time, state, problem_.rate.frozen()(time, state)});
  }

  Tensor slopes_of_switches(const Point& point, const Tensor& slope) const {
    const Field fixed = switches_.frozen();
    const auto at = [&](const Tensors& x) { return fixed(x[0], x[1])[0]; };
    return jvp(at, Tensors{point.time, point.state}, Tensors{ones_like(point.time), slope}).second;
  }

  const Problem& problem_;
  const Field& switches_;
  Tensor weights_;
  Sample first_, last_;
};

// `state`, at a fixed time, with the derivatives that the jump adds to it. If the jump comes later
// by `delay`, the rate before it acts for that much longer, and the rate after it for that much
// less.
Tensor with_delay(const Field& rate, const Field& switches, const Jump& jump, const Tensor& state) {
  // Only the time has a column, and the rate may lack the mode that the rest would take.
  if (jump.causes.size() == 1) return state;
  const Tensor& time = jump.before.time;
  const Tensor before = with_tangent(jump.before.state, state);
  const auto levels = [&](const Tensor& delays) {
    const Tensor values = switches(time + delays[0], flowed(rate, time, before, delays[0]));
    return reshape(sum(select(jump.causes != 0, jump.causes * values[0], 0)), {1});
  };
  const Tensor delay = solvers::with_implicit_derivative(
      solvers::at_once(zeros({1}, time.dtype()), tensor(true), SolveStatus::stalled), levels,
      solvers::dense_solver(), switches.site)[0];
  const Tensor after = with_tangent(jump.after.state, flowed(rate, time, before, delay));
  return with_tangent(state, flowed(rate, jump.after.time + delay, after, -delay));
}

}  // namespace

// The classical Runge-Kutta step.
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

Jump find_jump(const Problem& problem, const Field& switches, const Point& from, const Point& to,
               const Tensor& length, const Tensor& is_wanted) {
  const Search search(problem, switches, from, to, length);
  const Bracket narrow = search.narrowed(is_wanted);
  const Tensor jumps = search.jumps_within(narrow);
  const auto explained = [&] {
    const Bracket bracket = search.with_twins(search.around_zeros(narrow));
    const Tensor causes = search.causes_of(bracket.a, bracket.b);
    const Tensor is_found = any(causes != 0);
    const Tensor matters = any(jumps & ~(search.changes(bracket.a, bracket.b) <= kNegligible));
    return Jump{bracket.a.point, bracket.b.point, causes, is_found, matters & ~is_found};
  };
  const auto none = [&] {
    return Jump{from, to, zeros_like(narrow.a.values), tensor(false), tensor(false)};
  };
  return cond(any(jumps), explained, none);
}

// A step's derivative in its own times would mix the rates on both sides. So a step with a jump is
// taken between fixed times, and each end moves with the rate on its own side.
Tensor state_across(const Problem& problem, const Field& switches, const Jump& jump,
                    const Point& from, const Tensor& size, const Tensor& end_time,
                    const Tensor& end_state) {
  const Field& rate = problem.rate;
  const auto at_fixed_time = [&] {
    return with_delay(rate, switches, jump,
                      flowed(rate, from.time, from.state, -tangent_part(from.time)));
  };
  const auto fixed = [&](const Tensor& x) { return select(jump.is_found, stop_gradient(x), x); };
  const Tensor start = cond(jump.is_found, at_fixed_time, [&] { return from.state; });
  Tensor reached = state_after(problem, fixed(from.time), start, fixed(size), fixed(end_time));
  const auto at_moving_time = [&] {
    return flowed(rate, stop_gradient(end_time), with_tangent(end_state, reached),
                  tangent_part(end_time));
  };
  return cond(jump.is_found, at_moving_time, [&] { return reached; });
}

}  // namespace tangram::ode
