#include "frontends/cpp/solvers/implicit.h"

namespace tangram::detail::solvers {
namespace {

struct Repetition {
  Attempt attempt;
};
TANGRAM_FIELDS(Repetition, attempt);

}  // namespace

Solution<Tensors> run_fixed_point(const Problem& problem, const FixedPointOptions& options) {
  const Site site = problem.site;
  const Unknowns unknowns(problem.x, site);
  const double relative = tolerance_or(
      options.tolerance, unknowns.dtype() == DType::f32 ? 2e-6 : 1e-12, "tolerance", site);
  const double absolute = tolerance_or(
      options.absolute_tolerance, 16 * epsilon_of(unknowns.dtype()), "absolute_tolerance", site);
  const int64_t most = at_least(0, options.max_iterations, "max_iterations", site);
  const LinearSolver solver = linear_solver(options.linear, LinearMethod::gmres, unknowns);
  const Map f = unknowns.square_map(problem.f, "the function");

  const auto repeat_once = [&](const Repetition& state) {
    const Tensor& x = state.attempt.x;
    const Tensor next = f(x);
    const Tensor is_sound = all_finite(next);
    const Tensor status = verdict(
        {{~is_sound, SolveStatus::not_finite},
         {largest(next - x) <= relative * largest(next) + absolute, SolveStatus::converged}});
    return Repetition{after(state.attempt.iterations + 1, most, select(is_sound, next, x), status)};
  };
  const auto search = [&] {
    return iterate(Repetition{after(counter(), most, unknowns.vector(), verdict({}))}, repeat_once,
                   site);
  };
  return solution_of(unknowns, search, [&](const Tensor& x) { return f(x) - x; }, solver);
}

}  // namespace tangram::detail::solvers
