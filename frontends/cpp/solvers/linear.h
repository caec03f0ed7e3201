// Solves with a linear function of a vector. These have no derivatives of their own.

#ifndef FRONTENDS_CPP_SOLVERS_LINEAR_H_
#define FRONTENDS_CPP_SOLVERS_LINEAR_H_

#include <cstdint>
#include <functional>

#include "frontends/cpp/solvers/iteration.h"
#include "frontends/cpp/solvers/unknowns.h"

namespace tangram::detail::solvers {

using Solve = std::function<Attempt(const Map& a, const Tensor& b)>;

// The second is given the transposed function.
struct LinearSolver {
  Solve solve;
  Solve transposed_solve;
};

// `large` is the method that `automatic` takes for many unknowns.
LinearSolver linear_solver(const LinearOptions& options, LinearMethod large,
                           const Unknowns& unknowns);
LinearSolver dense_solver();

// One run of a Krylov method towards a(x) = b from zero, for a `b` of length 1.
struct Cycle {
  Map a;
  Map preconditioner;
  Tensor b;
  Tensor goal;  // For the length of the residual.
  Tensor most_iterations;
};
struct Correction {
  Tensor x, iterations;
};
Correction conjugate_gradient_cycle(const Cycle& cycle);
Correction gmres_cycle(const Cycle& cycle, int64_t restart);

}  // namespace tangram::detail::solvers

#endif  // FRONTENDS_CPP_SOLVERS_LINEAR_H_
