// Linear systems, roots and minima. The unknowns are any structure (see fields.h). Derivatives, of
// any order, come from the equation that the answer satisfies, and go to the tensors that the
// function captures. See docs/solvers.md.

#ifndef TANGRAM_SOLVERS_H_
#define TANGRAM_SOLVERS_H_

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "tangram/closure.h"

namespace tangram {

enum class SolveStatus : std::uint8_t {
  converged,
  out_of_iterations,
  stalled,        // No step makes progress. In a bracket: the sign changes at a jump or a pole.
  not_finite,     // The function, its derivative or a step is NaN or infinite.
  singular,       // The Jacobian has lost rank, so it does not determine the answer.
  not_bracketed,  // The function has one sign at both ends.
  inaccurate,     // The answer of a user's own solve does not satisfy its equation.
};

template <typename X>
struct Solution {
  X value;            // NaN unless the solve has converged, and so are its derivatives.
  X last_iterate;     // Where the solver stopped. It has the derivatives of `value`.
  Tensor status;      // An i32 scalar, which holds a SolveStatus.
  Tensor iterations;  // An i64 scalar.

  // These give a bool tensor.
  Tensor has_status(SolveStatus wanted, Site site = Site::current()) const {
    return Operand(status, site) == static_cast<int>(wanted);
  }
  Tensor converged(Site site = Site::current()) const {
    return has_status(SolveStatus::converged, site);
  }
};

// What TANGRAM_FIELDS defines, for a template.
template <typename Self, typename Visit>
  requires std::same_as<std::remove_const_t<Self>, Solution<decltype(Self::value)>>
void tangram_visit_fields(Self& self, Visit visit) {
  visit("value", self.value);
  visit("last_iterate", self.last_iterate);
  visit("status", self.status);
  visit("iterations", self.iterations);
}

// Below, ε is the machine epsilon of the unknowns, and n is their number. A point is confirmed if
// each element of its equation at least doubles in size when the unknowns move a little, either
// way.

template <typename X>
struct KrylovOptions {
  // On ‖b − A·x‖ / ‖b‖. By default 1e-10, or 1e-4 in single precision.
  std::optional<double> tolerance = std::nullopt;
  std::optional<std::int64_t> max_iterations = std::nullopt;  // By default 10·n + 100.
  std::int64_t restart = 30;                                  // The size of GMRES's basis.
  std::function<X(const X&)> preconditioner = nullptr;        // Linear, and close to A⁻¹.
  std::optional<X> start = std::nullopt;                      // By default zero.
};

enum class LinearMethod : std::uint8_t {
  automatic,  // Dense for up to 1,024 unknowns. Then CG for a minimum and GMRES for a root.
  dense,
  conjugate_gradient,
  gmres,
};

// How a nonlinear solver solves with its Jacobian or Hessian: for derivatives, and Newton's steps.
struct LinearOptions {
  LinearMethod method = LinearMethod::automatic;
  // As in KrylovOptions.
  std::optional<double> tolerance = std::nullopt;
  std::optional<std::int64_t> max_iterations = std::nullopt;
  std::int64_t restart = 30;
};

// Converged if max |Newton's step| ≤ tolerance · max |x| + absolute_tolerance, and the point is
// confirmed or no step improves it.
struct NewtonOptions {
  std::optional<double> tolerance = std::nullopt;           // By default √ε.
  std::optional<double> absolute_tolerance = std::nullopt;  // By default 16·ε.
  std::int64_t max_iterations = 200;
  LinearOptions linear = {};
};

// Converged if the bracket's width ≤ tolerance · |x| + absolute_tolerance.
struct BracketOptions {
  std::optional<double> tolerance = std::nullopt;           // By default 4·ε.
  std::optional<double> absolute_tolerance = std::nullopt;  // By default ε².
  std::int64_t max_iterations = 500;
};

// Converged if max |f(x) − x| ≤ tolerance · max |x| + absolute_tolerance, and x is confirmed.
struct FixedPointOptions {
  std::optional<double> tolerance = std::nullopt;  // By default 1e-12, or 2e-6 in single precision.
  std::optional<double> absolute_tolerance = std::nullopt;  // By default 16·ε.
  std::int64_t max_iterations = 1000;
  LinearOptions linear = {};
};

struct LbfgsOptions {
  // On max |∇f|. Without one, the point has to be confirmed.
  std::optional<double> gradient_tolerance = std::nullopt;
  std::int64_t max_iterations = 2000;
  std::int64_t history = 10;  // The number of steps that it remembers.
  LinearOptions linear = {};
};

// Converged if each element of the Gauss-Newton step is within tolerance · |x|, or if only rounding
// is left to gain.
struct LevenbergMarquardtOptions {
  std::optional<double> tolerance = std::nullopt;  // By default 1e-10, or 1e-5 in single precision.
  std::int64_t max_iterations = 2000;
};

struct CustomSolveOptions {
  // On ‖b − A·x‖ / ‖b‖, for each answer of the user's solves. By default √ε.
  std::optional<double> tolerance = std::nullopt;
};

struct CustomRootOptions {
  // On max |f(x)|. Without one, the point has to be confirmed.
  std::optional<double> absolute_tolerance = std::nullopt;
  // With solves of the user's, only the tolerance counts, as in CustomSolveOptions.
  LinearOptions linear = {};
};

namespace detail::solvers {

// The elements of all `tensors` as one real vector. A complex tensor gives its real parts and then
// its imaginary ones, so a transpose is an adjoint.
Tensor packed(const Tensors& tensors, Site site);
// The reverse, along the last axis of `vectors`. The other axes come before those of each model.
Tensors unpacked(const Tensor& vectors, const Tensors& models);

// A user's function, on the tensors of its argument.
using Function = std::function<Outline(const Tensors&)>;

struct Problem {
  Function f;
  Outline x;  // The start, or the right side of a linear system.
  Site site;
};

struct KrylovProblem : Problem {
  LinearOptions options;
  Function preconditioner;
  std::optional<Outline> start;
};

struct OwnSolves {
  Function solve;
  Function transposed_solve;
};

Solution<Tensors> run_krylov(const KrylovProblem& problem);
Solution<Tensors> run_newton(const Problem& problem, const NewtonOptions& options);
Solution<Tensors> run_bracketed(const Function& f, const Operand& lower, const Operand& upper,
                                const BracketOptions& options);
Solution<Tensors> run_fixed_point(const Problem& problem, const FixedPointOptions& options);
Solution<Tensors> run_lbfgs(const Problem& problem, const LbfgsOptions& options);
Solution<Tensors> run_levenberg_marquardt(const Problem& problem,
                                          const LevenbergMarquardtOptions& options);
Solution<Tensors> run_custom_solve(const Problem& problem, const OwnSolves& solves,
                                   const CustomSolveOptions& options);
Solution<Tensors> run_custom_root(const Problem& problem, const std::optional<OwnSolves>& solves,
                                  const CustomRootOptions& options);

// `f` has to outlive the result. A `Result` that is not void is what it has to return.
template <typename Result, typename F, typename X>
Function on_tensors(F& f, const X& model) {
  static_assert(!std::is_arithmetic_v<X>,
                "a solver's unknowns are traced, so a number has to be tangram::tensor(number)");
  static_assert(
      std::invocable<F&, const X&>,
      "a solver's function takes the unknowns as its one argument, and captures the rest");
  static_assert(std::is_void_v<Result> || std::same_as<ResultOf<F, const X>, Result>,
                "a function to minimize has to return one Tensor, and that of a linear system, a "
                "root or a fixed point its argument's C++ type");
  return [&f, model](const Tensors& x) { return outline(f(unflatten(model, x)), "result"); };
}

template <typename Result, typename F, typename X>
Problem problem_of(F& f, const X& x, Site site) {
  return {on_tensors<Result>(f, x), outline(x, "x"), site};
}

template <typename X>
Solution<X> shaped_like(const X& model, const Solution<Tensors>& flat) {
  return {unflatten(model, flat.value), unflatten(model, flat.last_iterate), flat.status,
          flat.iterations};
}

template <typename F, typename X>
Solution<X> krylov(LinearMethod method, F& a, const X& b, const KrylovOptions<X>& options,
                   Site site) {
  KrylovProblem problem{{on_tensors<X>(a, b), outline(b, "b"), site},
                        {method, options.tolerance, options.max_iterations, options.restart},
                        nullptr,
                        std::nullopt};
  if (options.preconditioner) problem.preconditioner = on_tensors<X>(options.preconditioner, b);
  if (options.start) problem.start = outline(*options.start, "start");
  return shaped_like(b, run_krylov(problem));
}

}  // namespace detail::solvers

// ---- Linear systems: the x with a(x) = b, for a linear function `a`

// For an `a` that is symmetric, or Hermitian, and definite.
template <typename F, typename X>
Solution<X> conjugate_gradient(F a, const X& b,
                               const KrylovOptions<std::type_identity_t<X>>& options = {},
                               Site site = Site::current()) {
  return detail::solvers::krylov(LinearMethod::conjugate_gradient, a, b, options, site);
}

template <typename F, typename X>
Solution<X> gmres(F a, const X& b, const KrylovOptions<std::type_identity_t<X>>& options = {},
                  Site site = Site::current()) {
  return detail::solvers::krylov(LinearMethod::gmres, a, b, options, site);
}

// ---- Roots

// f(x) = 0, by Newton's method with a line search. `f` returns a structure like `start`.
template <typename F, typename X>
Solution<X> newton_root(F f, const X& start, const NewtonOptions& options = {},
                        Site site = Site::current()) {
  namespace solvers = detail::solvers;
  return solvers::shaped_like(start,
                              solvers::run_newton(solvers::problem_of<X>(f, start, site), options));
}

// f(x) = 0 for a real scalar, between two at which the signs of `f` differ. Chandrupatla's method.
template <typename F>
Solution<Tensor> bracketed_root(F f, const Operand& lower, const Operand& upper,
                                const BracketOptions& options = {}) {
  namespace solvers = detail::solvers;
  return solvers::shaped_like(
      Tensor(),
      solvers::run_bracketed(solvers::on_tensors<Tensor>(f, Tensor()), lower, upper, options));
}

// f(x) = x, by repeating `f`.
template <typename F, typename X>
Solution<X> fixed_point(F f, const X& start, const FixedPointOptions& options = {},
                        Site site = Site::current()) {
  namespace solvers = detail::solvers;
  return solvers::shaped_like(
      start, solvers::run_fixed_point(solvers::problem_of<X>(f, start, site), options));
}

// ---- Local minima

// Of `f`, which is smooth and returns a real scalar.
template <typename F, typename X>
Solution<X> lbfgs(F f, const X& start, const LbfgsOptions& options = {},
                  Site site = Site::current()) {
  namespace solvers = detail::solvers;
  return solvers::shaped_like(
      start, solvers::run_lbfgs(solvers::problem_of<Tensor>(f, start, site), options));
}

// Of the sum of the squares of all that `residuals` returns, which is any structure.
template <typename F, typename X>
Solution<X> levenberg_marquardt(F residuals, const X& start,
                                const LevenbergMarquardtOptions& options = {},
                                Site site = Site::current()) {
  namespace solvers = detail::solvers;
  return solvers::shaped_like(
      start,
      solvers::run_levenberg_marquardt(solvers::problem_of<void>(residuals, start, site), options));
}

// ---- Solves of the user's own. They are never differentiated, and each answer is checked.

// `solve(b)`, as the x with a(x) = b. `transposed_solve` inverts the adjoint of `a`.
template <typename F, typename X, typename Solve, typename TransposedSolve>
Solution<X> custom_linear_solve(F a, const X& b, Solve solve, TransposedSolve transposed_solve,
                                const CustomSolveOptions& options = {},
                                Site site = Site::current()) {
  namespace solvers = detail::solvers;
  return solvers::shaped_like(
      b, solvers::run_custom_solve(
             {solvers::on_tensors<X>(a, b), detail::outline(b, "b"), site},
             {solvers::on_tensors<X>(solve, b), solvers::on_tensors<X>(transposed_solve, b)},
             options));
}

// `found`, from wherever it comes, with the derivatives of a root of `f`.
template <typename F, typename X>
Solution<X> custom_root(F f, const X& found, const CustomRootOptions& options = {},
                        Site site = Site::current()) {
  namespace solvers = detail::solvers;
  return solvers::shaped_like(
      found,
      solvers::run_custom_root(solvers::problem_of<X>(f, found, site), std::nullopt, options));
}

// The same, with functions that invert the Jacobian of `f` at `found`, and its adjoint.
template <typename F, typename X, std::invocable<const X&> Solve, typename TransposedSolve>
Solution<X> custom_root(F f, const X& found, Solve solve, TransposedSolve transposed_solve,
                        const CustomRootOptions& options = {}, Site site = Site::current()) {
  namespace solvers = detail::solvers;
  const solvers::OwnSolves solves{solvers::on_tensors<X>(solve, found),
                                  solvers::on_tensors<X>(transposed_solve, found)};
  return solvers::shaped_like(
      found, solvers::run_custom_root(solvers::problem_of<X>(f, found, site), solves, options));
}

}  // namespace tangram

#endif  // TANGRAM_SOLVERS_H_
