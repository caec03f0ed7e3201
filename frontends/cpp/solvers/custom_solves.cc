// Solves of the user's own. Their answers count only if they satisfy the equation.

#include <cmath>

#include "frontends/cpp/solvers/confirmation.h"
#include "frontends/cpp/solvers/implicit.h"

namespace tangram::detail::solvers {
namespace {

double tolerance_of(std::optional<double> given, std::string_view name, const Unknowns& unknowns) {
  return tolerance_or(given, std::sqrt(epsilon_of(unknowns.dtype())), name, unknowns.site());
}

LinearSolver checked(const OwnSolves& solves, std::optional<double> given_tolerance,
                     const Unknowns& unknowns) {
  const double tolerance = tolerance_of(given_tolerance, "tolerance", unknowns);
  const auto checking = [&](const Function& own, std::string_view what) -> Solve {
    return [solve = unknowns.square_map(own, what), tolerance](const Map& a, const Tensor& b) {
      const Tensor x = solve(b);
      const Tensor miss = norm(a(x) - b);
      return at_once(x, is_finite(miss) & (miss <= tolerance * norm(b)), SolveStatus::inaccurate);
    };
  };
  return {checking(solves.solve, "the solve"),
          checking(solves.transposed_solve, "the transposed solve")};
}

// An unknown that should be zero has the error of the others, and of numbers about 1.
Tensor is_confirmed(const Map& f, const Tensor& x) {
  const double epsilon = epsilon_of(x.dtype());
  const Tensor radius = 4 * std::sqrt(epsilon) * (abs(x) + minimum(largest(x), 1)) + 16 * epsilon;
  const Tensor y = f(x);
  return all(abs(y) <= growth_around(f, x, y, radius));
}

}  // namespace

Solution<Tensors> run_custom_solve(const Problem& problem, const OwnSolves& solves,
                                   const CustomSolveOptions& options) {
  const Unknowns unknowns(problem.x, problem.site);
  const Tensor& b = unknowns.vector();
  const Map a = unknowns.square_map(problem.f, "the linear function");
  const LinearSolver solver = checked(solves, options.tolerance, unknowns);
  return solution_of(
      unknowns, [&] { return solver.solve(a, b); }, [&](const Tensor& x) { return a(x) - b; },
      solver);
}

Solution<Tensors> run_custom_root(const Problem& problem, const std::optional<OwnSolves>& solves,
                                  const CustomRootOptions& options) {
  const Unknowns unknowns(problem.x, problem.site);
  const double tolerance = tolerance_of(options.absolute_tolerance, "absolute_tolerance", unknowns);
  const Map f = unknowns.square_map(problem.f, "the function");
  const auto judge = [&] {
    const Tensor& x = unknowns.vector();
    const Tensor is_root =
        options.absolute_tolerance ? largest(f(x)) <= tolerance : is_confirmed(f, x);
    return at_once(x, all_finite(x) & is_root, SolveStatus::inaccurate);
  };
  return solution_of(unknowns, judge, f,
                     solves ? checked(*solves, options.linear.tolerance, unknowns)
                            : linear_solver(options.linear, LinearMethod::gmres, unknowns));
}

}  // namespace tangram::detail::solvers
