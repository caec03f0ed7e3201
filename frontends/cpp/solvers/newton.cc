#include <cmath>

#include "frontends/cpp/solvers/implicit.h"
#include "tangram/transforms.h"

namespace tangram::detail::solvers {
namespace {

using enum SolveStatus;

constexpr double kSufficientDecrease = 1e-4;
constexpr int kMostHalvings = 60;

struct Newton {
  Attempt attempt;
};
TANGRAM_FIELDS(Newton, attempt);

struct Backtrack {
  Tensor stride, is_accepted, trials;
};
TANGRAM_FIELDS(Backtrack, stride, is_accepted, trials);

// Halves the stride along `step` until ‖f‖ falls from `length`, as Armijo's rule asks.
Backtrack backtrack(const Map& f, const Tensor& x, const Tensor& step, const Tensor& length,
                    const Tensor& is_needless) {
  const auto goes_on = [](const Backtrack& state) {
    return ~state.is_accepted & (state.trials < kMostHalvings);
  };
  const auto halve = [&](const Backtrack& state) {
    const Tensor stride = select(state.trials == 0, state.stride, state.stride / 2);
    return Backtrack{stride,
                     norm(f(x + stride * step)) < (1 - kSufficientDecrease * stride) * length,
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

  const auto advance = [&](const Newton& state) {
    const Tensor& x = state.attempt.x;
    const auto [y, slope] = linearize(f, x, site);
    // A Krylov solve that falls short still gives a direction, but no proof of convergence.
    const Attempt step = solver.solve(slope, -y);
    const Tensor is_root = all(y == 0);
    const Tensor is_close =
        step.converged() & (largest(step.x) <= relative * largest(x) + absolute);
    const Tensor is_lost = ~all_finite(step.x) | (step.status == static_cast<int>(not_finite));
    const Backtrack search = backtrack(f, x, step.x, norm(y), is_root | is_close | is_lost);
    const Tensor status = verdict({{is_root | is_close, converged},
                                   {step.status == static_cast<int>(singular), singular},
                                   {is_lost, not_finite},
                                   {~search.is_accepted, stalled}});
    const Tensor moves = search.is_accepted & ~is_root & ~is_lost;
    return Newton{after(state.attempt.iterations + 1, most,
                        select(moves, x + search.stride * step.x, x), status)};
  };
  const auto search = [&] {
    const Tensor& start = unknowns.vector();
    const Tensor status = verdict({{~all_finite(start), not_finite}});
    return iterate(Newton{after(counter(), most, start, status)}, advance, site);
  };
  return solution_of(unknowns, search, f, solver);
}

}  // namespace tangram::detail::solvers
