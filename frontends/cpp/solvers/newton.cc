#include <algorithm>
#include <cmath>

#include "frontends/cpp/solvers/confirmation.h"
#include "frontends/cpp/solvers/implicit.h"
#include "tangram/transforms.h"

namespace tangram::detail::solvers {
namespace {

using enum SolveStatus;

constexpr double kSufficientDecrease = 1e-4;
constexpr int kMostHalvings = 60;
// Among many equations, some short step always finds a smaller gain than this in their rounding.
constexpr double kLeastFinalGain = 1e-3;

struct Newton {
  Attempt attempt;
  Tensor last_excess;  // Infinite unless the last step was within the tolerance.
};
TANGRAM_FIELDS(Newton, attempt, last_excess);

// Only what exceeds `noise` counts, so that one equation's rounding does not hide another's error.
Tensor excess(const Tensor& y, const Tensor& noise) { return norm(maximum(abs(y) - noise, 0)); }

struct Backtrack {
  Tensor stride, is_accepted, trials;
};
TANGRAM_FIELDS(Backtrack, stride, is_accepted, trials);

// Halves the stride along `step` until the excess falls from that of `y`, as Armijo's rule asks.
Backtrack backtrack(const Map& f, const Tensor& x, const Tensor& y, const Tensor& step,
                    const Tensor& noise, const Tensor& is_needless) {
  const Tensor length = excess(y, noise);
  const auto goes_on = [](const Backtrack& state) {
    return ~state.is_accepted & (state.trials < kMostHalvings);
  };
  const auto halve = [&](const Backtrack& state) {
    const Tensor stride = select(state.trials == 0, state.stride, state.stride / 2);
    const Tensor reached = excess(f(x + stride * step), noise);
    return Backtrack{stride, reached < (1 - kSufficientDecrease * stride) * length,
                     state.trials + 1};
  };
  return while_loop(goes_on, halve, Backtrack{ones({}, x.dtype()), is_needless, counter()});
}

}  // namespace

Solution<Tensors> run_newton(const Problem& problem, const NewtonOptions& options) {
  const Site site = problem.site;
  const Unknowns unknowns(problem.x, site);
  const double epsilon = epsilon_of(unknowns.dtype());
  const double relative = tolerance_or(options.tolerance, std::sqrt(epsilon), "tolerance", site);
  const double absolute =
      tolerance_or(options.absolute_tolerance, 16 * epsilon, "absolute_tolerance", site);
  const int64_t most = at_least(0, options.max_iterations, "max_iterations", site);
  const LinearSolver solver = linear_solver(options.linear, LinearMethod::gmres, unknowns);
  const Map f = unknowns.square_map(problem.f, "the function");
  // A step that meets the tolerance leaves an error of its square.
  const double relative_radius = std::max(relative * relative, 64 * epsilon);
  const double absolute_radius = options.absolute_tolerance.value_or(epsilon * epsilon);

  const auto advance = [&](const Newton& state) {
    const Tensor& x = state.attempt.x;
    const auto [y, slope] = linearize(f, x, site);
    // A Krylov solve that falls short still gives a direction, but no proof of convergence.
    const Attempt step = solver.solve(slope, -y);
    const Tensor is_root = all(y == 0);
    const Tensor is_close =
        step.converged() & (largest(step.x) <= relative * largest(x) + absolute);
    const Tensor is_lost = ~all_finite(step.x) | (step.status == static_cast<int>(not_finite));
    const Tensor noise = growth_around(f, x, y, relative_radius * abs(x) + absolute_radius);
    const Tensor left = excess(y, noise);
    const Tensor is_done =
        is_close & ((left == 0) | (left > (1 - kLeastFinalGain) * state.last_excess));
    const Backtrack search =
        backtrack(f, x, y, step.x, select(left == 0, 0, noise), is_root | is_done | is_lost);
    // A function that only tends to zero would soon seem to have a root.
    const Tensor underflows = ~is_close & (largest(y) < least_normal(x.dtype()));
    const Tensor status =
        verdict({{is_root | is_done | (is_close & ~search.is_accepted), converged},
                 {step.status == static_cast<int>(singular), singular},
                 {is_lost, not_finite},
                 {~search.is_accepted | underflows, stalled}});
    const Tensor moves = search.is_accepted & ~is_root & ~is_lost;
    return Newton{after(state.attempt.iterations + 1, most,
                        select(moves, x + search.stride * step.x, x), status),
                  select(is_close, left, kInfinity)};
  };
  const auto search = [&] {
    const Tensor& start = unknowns.vector();
    const Tensor status = verdict({{~all_finite(start), not_finite}});
    return iterate(
        Newton{after(counter(), most, start, status), full({}, kInfinity, start.dtype())}, advance,
        site);
  };
  return solution_of(unknowns, search, f, solver);
}

}  // namespace tangram::detail::solvers
