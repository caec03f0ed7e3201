// A state at rest tells nothing about the step size, and yet its derivatives move. So a step whose
// own error is negligible is taken again from a slightly different state, with slightly different
// parameters, and the difference has to be accurate too.

#ifndef FRONTENDS_CPP_ODE_PROBE_H_
#define FRONTENDS_CPP_ODE_PROBE_H_

#include "frontends/cpp/ode/methods.h"

namespace tangram::ode {

struct Probe {
  Tensor direction;  // Of the difference, at the step's end. It follows the derivatives, up to 1.
  Tensor error;      // In tolerances. It is 0 if the other step was not finite.
};
TANGRAM_FIELDS(Probe, direction, error);

Tensor first_direction(const Tensor& state);
Probe probe_step(const Problem& problem, const Point& from, const Tensor& size, const Step& step,
                 const Tensor& direction);

}  // namespace tangram::ode

#endif  // FRONTENDS_CPP_ODE_PROBE_H_
