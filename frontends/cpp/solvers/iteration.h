// What the solvers' loops share: statuses, tolerances and the checks of options.

#ifndef FRONTENDS_CPP_SOLVERS_ITERATION_H_
#define FRONTENDS_CPP_SOLVERS_ITERATION_H_

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "compiler/composites/matrix_functions.h"
#include "tangram/control.h"
#include "tangram/solvers.h"

namespace tangram::detail::solvers {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Where a solver stands.
struct Attempt {
  Tensor x, status, iterations;

  Tensor converged() const { return status == static_cast<int>(SolveStatus::converged); }
  Tensor is_running() const { return status < 0; }
};
TANGRAM_FIELDS(Attempt, x, status, iterations);

// The status of the first condition that holds. If none does, the solver is running.
Tensor verdict(std::initializer_list<std::pair<Tensor, SolveStatus>> reasons);
// `status`, with out_of_iterations in place of running if `iterations` are the `most`.
Attempt after(const Tensor& iterations, int64_t most, const Tensor& x, const Tensor& status);
// Of a solver that has no iterations to count.
Attempt at_once(const Tensor& x, const Tensor& is_good, SolveStatus otherwise);

// Repeats `step` on a state, for as long as its `attempt` is running.
template <typename State, typename Step>
Attempt iterate(const State& first, Step step, Site site) {
  const auto goes_on = [](const State& state) { return state.attempt.is_running(); };
  return while_loop(goes_on, std::move(step), first, {}, site).attempt;
}

inline Tensor counter() { return zeros({}, DType::i64); }
inline Tensor largest(const Tensor& x) { return max(abs(x)); }
inline Tensor all_finite(const Tensor& x) { return all(is_finite(x)); }

using ir::epsilon_of;
double least_normal(DType dtype);

// Numbers in [−1, 1] that follow no symmetry of a problem, from the place `first` of one sequence.
Tensor irregular(const Shape& shape, DType dtype, int64_t first = 1);

// Both fail for a value that is out of range. `name` is the option's.
double tolerance_or(std::optional<double> given, double otherwise, std::string_view name,
                    Site site);
int64_t at_least(int64_t least, int64_t given, std::string_view name, Site site);

}  // namespace tangram::detail::solvers

#endif  // FRONTENDS_CPP_SOLVERS_ITERATION_H_
