#include "frontends/cpp/solvers/linear.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "frontends/cpp/solvers/implicit.h"
#include "tangram/linalg.h"
#include "tangram/transforms.h"
#include "tangram/vmap.h"

namespace tangram::detail::solvers {
namespace {

using enum SolveStatus;

constexpr int64_t kMostDenseUnknowns = 1024;

// Rounding seldom leaves a singular matrix a pivot of zero, but it moves the answer by much of its
// size. Of the two measures, one is blind to the scales of the rows, and one to the columns'.
Tensor is_lost_in_rounding(const Tensor& matrix, const Tensor& x) {
  const double epsilon = epsilon_of(x.dtype());
  const double most = std::pow(epsilon, 0.25);
  const Tensor terms = matvec(abs(matrix), abs(x));
  const Tensor rounding = epsilon * expand_dims(terms, 1) * irregular({x.size(), 2}, x.dtype());
  const Tensor error = max(abs(solve(matrix, rounding)), 1);
  return (max(error) > most * largest(x)) & (max(matvec(abs(matrix), error)) > most * max(terms));
}

Attempt solve_densely(const Map& a, const Tensor& b) {
  const Tensor matrix = vmap(a, {.out_axes = {1}})(eye(b.size(), {.dtype = b.dtype()}));
  const Tensor x = b.size() == 1 ? b / reshape(matrix, {}) : solve(matrix, b);
  // An infinite slope would give a zero that passes for an answer.
  const Tensor is_posed = all_finite(matrix) & all_finite(b);
  const Tensor is_lost = b.size() == 1 ? tensor(false) : is_lost_in_rounding(matrix, x);
  const Tensor status = verdict({{~is_posed, not_finite},
                                 {~all_finite(x), singular},
                                 {is_lost, inaccurate},
                                 {is_posed, converged}});
  return {x, status, counter()};
}

struct Restart {
  Attempt attempt;
  Tensor residual, length;
};
TANGRAM_FIELDS(Restart, attempt, residual, length);

// Runs cycles until the true residual is small: the one that a cycle updates drifts away from it.
class Krylov {
 public:
  Krylov(const LinearOptions& options, const Unknowns& unknowns)
      : method_(options.method),
        site_(unknowns.site()),
        tolerance_(tolerance_or(options.tolerance, unknowns.dtype() == DType::f32 ? 1e-4 : 1e-10,
                                "tolerance", site_)),
        most_(at_least(0, options.max_iterations.value_or(10 * unknowns.vector().size() + 100),
                       "max_iterations", site_)),
        restart_(
            std::min(at_least(1, options.restart, "restart", site_), unknowns.vector().size())) {}

  Attempt run(const Map& a, const Map& preconditioner, const Tensor& b, const Tensor& start) const {
    const Tensor goal = tolerance_ * norm(b);
    const auto state_at = [&](const Tensor& x, const Tensor& iterations, const Operand& before) {
      const Tensor residual = b - a(x);
      const Tensor length = norm(residual);
      const Tensor status = verdict({{~is_finite(length), not_finite},
                                     {length <= goal, converged},
                                     {(length >= before) & (iterations < most_), stalled}});
      return Restart{after(iterations, most_, x, status), residual, length};
    };
    const auto step = [&](const Restart& state) {
      const auto& [x, status, iterations] = state.attempt;
      // Half the goal leaves room for the drift.
      const Cycle cycle{a, preconditioner, state.residual / state.length, 0.5 * goal / state.length,
                        most_ - iterations};
      const Correction correction = method_ == LinearMethod::gmres
                                        ? gmres_cycle(cycle, restart_)
                                        : conjugate_gradient_cycle(cycle);
      Restart next = state_at(x + state.length * correction.x, iterations + correction.iterations,
                              state.length);
      next.attempt.x = select(is_finite(next.length), next.attempt.x, x);
      return next;
    };
    // No relative tolerance could be met on the way from elsewhere to zero.
    return iterate(state_at(select(all(b == 0), 0, start), counter(), kInfinity), step, site_);
  }

  Solve from_zero(Map preconditioner) const {
    return [*this, preconditioner = std::move(preconditioner)](const Map& a, const Tensor& b) {
      return run(a, preconditioner, b, zeros_like(b));
    };
  }

 private:
  LinearMethod method_;
  Site site_;
  double tolerance_;
  int64_t most_;
  int64_t restart_;
};

Tensor unchanged(const Tensor& x) { return x; }

}  // namespace

LinearSolver dense_solver() { return {solve_densely, solve_densely}; }

LinearSolver linear_solver(const LinearOptions& options, LinearMethod large,
                           const Unknowns& unknowns) {
  LinearOptions chosen = options;
  if (options.method == LinearMethod::automatic)
    chosen.method = unknowns.vector().size() <= kMostDenseUnknowns ? LinearMethod::dense : large;
  const Solve solve = Krylov(chosen, unknowns).from_zero(unchanged);
  return chosen.method == LinearMethod::dense ? dense_solver() : LinearSolver{solve, solve};
}

Solution<Tensors> run_krylov(const KrylovProblem& problem) {
  const Unknowns unknowns(problem.x, problem.site);
  const Krylov krylov(problem.options, unknowns);
  const Tensor& b = unknowns.vector();
  const Map a = unknowns.square_map(problem.f, "the linear function");
  const Tensor start = problem.start ? unknowns.pack(*problem.start, "`start`") : zeros_like(b);

  Map preconditioner = unchanged;
  if (problem.preconditioner)
    preconditioner = unknowns.square_map(problem.preconditioner, "the preconditioner");
  Map transposed = preconditioner;
  if (problem.preconditioner && problem.options.method == LinearMethod::gmres) {
    transposed = [&](const Tensor& r) {
      return vjp(preconditioner, zeros_like(r), problem.site).second(r);
    };
  }
  return solution_of(
      unknowns, [&] { return krylov.run(a, preconditioner, b, start); },
      [&](const Tensor& x) { return a(x) - b; },
      {krylov.from_zero(preconditioner), krylov.from_zero(transposed)});
}

}  // namespace tangram::detail::solvers
