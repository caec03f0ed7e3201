// A user's equation, checked and restated for a state that is one vector.

#ifndef FRONTENDS_CPP_ODE_PROBLEM_H_
#define FRONTENDS_CPP_ODE_PROBLEM_H_

#include <functional>
#include <optional>

#include "frontends/cpp/solvers/iteration.h"
#include "tangram/ode.h"

namespace tangram::ode {

namespace solvers = detail::solvers;
using detail::Tensors;
using ir::epsilon_of;
using solvers::least_normal;

// A traced function from the time and the state to a vector.
struct Field {
  detail::Closure closure;
  Site site;

  Tensor operator()(const Tensor& time, const Tensor& state) const;
  // The same, but no derivative reaches what it captured.
  Field frozen() const;
};

// For states like `state`.
Field trace_field(const std::function<Tensor(const Tensor&, const Tensor&)>& f, const Tensor& state,
                  detail::Purpose purpose);

struct Problem {
  Field rate;
  Field nearby_rate;              // See probe.h.
  std::optional<Field> switches;  // See switches.h.
  std::optional<Field> event;
  Tensor initial;
  Tensor times;
  Tensor direction;  // 1, or -1 if the times descend.
  OdeOptions options;
  double relative_tolerance;
  double absolute_tolerance;
};

// The reciprocals of the tolerances, for a state of that magnitude.
inline Tensor weights_for(const Problem& problem, const Tensor& magnitude) {
  return 1 / (problem.absolute_tolerance + problem.relative_tolerance * magnitude);
}

// Throws at `site` for any misuse.
Problem pose(const detail::Ode& ode, const Tensor& times, const OdeOptions& options, Site site);

}  // namespace tangram::ode

#endif  // FRONTENDS_CPP_ODE_PROBLEM_H_
