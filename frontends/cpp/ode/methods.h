// One step of each method. Neither iterates, so a step is differentiated as it stands.

#ifndef FRONTENDS_CPP_ODE_METHODS_H_
#define FRONTENDS_CPP_ODE_METHODS_H_

#include "frontends/cpp/ode/problem.h"

namespace tangram::ode {

struct Point {
  Tensor time, state;
  Tensor slope;  // The rate there.
};
TANGRAM_FIELDS(Point, time, state, slope);

struct Step {
  Tensor state, slope;  // At its end.
  Tensor error;
};

struct Method {
  // The size may be negative or zero. The time plus the size may round to the wrong side of a jump,
  // so the last stages are at `end_time`.
  Step (*step)(const Field& rate, const Point& from, const Tensor& size, const Tensor& end_time);
  int error_order;  // The estimate of the error goes as this power of the size.
};

Method method_of(const Problem& problem);

// Hermite's cubic, after that part of a step.
Tensor state_between(const Point& from, const Point& to, const Tensor& part);

// The state one step later, with all its derivatives.
Tensor state_after(const Problem& problem, const Tensor& time, const Tensor& state,
                   const Tensor& size, const Tensor& end_time);

}  // namespace tangram::ode

#endif  // FRONTENDS_CPP_ODE_METHODS_H_
