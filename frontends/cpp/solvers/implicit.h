// Derivatives by the implicit function theorem, and NaN where a solve has failed.

#ifndef FRONTENDS_CPP_SOLVERS_IMPLICIT_H_
#define FRONTENDS_CPP_SOLVERS_IMPLICIT_H_

#include <functional>

#include "frontends/cpp/solvers/linear.h"

namespace tangram::detail::solvers {

// The attempt's x, with the derivatives of a zero of `equation` in all that this captures.
Tensor with_implicit_derivative(const Attempt& attempt, const Map& equation,
                                const LinearSolver& solver, Site site);

// The same for what `search` finds, as a user gets it.
Solution<Tensors> solution_of(const Unknowns& unknowns, const std::function<Attempt()>& search,
                              const Map& equation, const LinearSolver& solver);

}  // namespace tangram::detail::solvers

#endif  // FRONTENDS_CPP_SOLVERS_IMPLICIT_H_
