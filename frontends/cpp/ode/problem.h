// A user's equation, checked and restated for a state that is one vector.

#ifndef FRONTENDS_CPP_ODE_PROBLEM_H_
#define FRONTENDS_CPP_ODE_PROBLEM_H_

#include <optional>

#include "tangram/ode.h"

namespace tangram::ode {

using detail::Tensors;

// A traced function from the time and the state to a vector.
struct Field {
  detail::Closure closure;
  Site site;

  Tensor operator()(const Tensor& time, const Tensor& state) const;
  // The same, but no derivative reaches what it captured.
  Field frozen() const;
};

struct Problem {
  Field rate;
  std::optional<Field> event;
  Tensor initial;
  Tensor times;
  Tensor direction;  // 1, or -1 if the times descend.
  OdeOptions options;
  double relative_tolerance;
  double absolute_tolerance;
};

// Throws at `site` for any misuse.
Problem pose(const detail::Ode& ode, const Tensor& times, const OdeOptions& options, Site site);

// The last axis of `packed`, as tensors whose last axes are those of `models`.
Tensors unpack(const Tensor& packed, const Tensors& models);

// Of f32 or f64.
double epsilon_of(DType dtype);
double least_normal_of(DType dtype);

}  // namespace tangram::ode

#endif  // FRONTENDS_CPP_ODE_PROBLEM_H_
