#include <algorithm>
#include <cmath>

#include "frontends/cpp/solvers/confirmation.h"
#include "frontends/cpp/solvers/implicit.h"

namespace tangram::detail::solvers {
namespace {

struct Repetition {
  Attempt attempt;
  Tensor is_promising;
  Tensor peak;  // Of each unknown's size.
};
TANGRAM_FIELDS(Repetition, attempt, is_promising, peak);

}  // namespace

Solution<Tensors> run_fixed_point(const Problem& problem, const FixedPointOptions& options) {
  const Site site = problem.site;
  const Unknowns unknowns(problem.x, site);
  const double epsilon = epsilon_of(unknowns.dtype());
  const double relative = tolerance_or(
      options.tolerance, unknowns.dtype() == DType::f32 ? 2e-6 : 1e-12, "tolerance", site);
  const double absolute =
      tolerance_or(options.absolute_tolerance, 16 * epsilon, "absolute_tolerance", site);
  const int64_t most = at_least(0, options.max_iterations, "max_iterations", site);
  const LinearSolver solver = linear_solver(options.linear, LinearMethod::gmres, unknowns);
  const Map f = unknowns.square_map(problem.f, "the function");

  const auto repeat_once = [&](const Repetition& state) {
    const Tensor& x = state.attempt.x;
    const Tensor next = f(x);
    const Tensor is_sound = all_finite(next);
    const Tensor status = verdict({{~is_sound, SolveStatus::not_finite}});
    return Repetition{after(state.attempt.iterations + 1, most, select(is_sound, next, x), status),
                      is_sound & (largest(next - x) <= relative * largest(next) + absolute),
                      maximum(state.peak, abs(next))};
  };
  const auto change = [&](const Tensor& x) { return f(x) - x; };
  const auto confirms = [&](const Repetition& state) {
    const Tensor& x = state.attempt.x;
    const Tensor y = change(x);
    // An unknown that tends to zero has only its earlier sizes to go by.
    const Tensor radius = std::max(relative, std::sqrt(epsilon)) * abs(x) + relative * state.peak +
                          options.absolute_tolerance.value_or(0);
    return all(abs(y) <= growth_around(change, x, y, radius) + 2 * epsilon * abs(x));
  };
  const auto search = [&] {
    const Tensor& start = unknowns.vector();
    const Repetition first{after(counter(), most, start, verdict({})), tensor(false), abs(start)};
    return iterate_until_confirmed(first, repeat_once, confirms, site);
  };
  return solution_of(unknowns, search, change, solver);
}

}  // namespace tangram::detail::solvers
