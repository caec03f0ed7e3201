// A state tells little about the step size that its derivatives need: it may be at rest, or slow,
// while they move fast. So a probe takes the same steps, from a slightly different state and with
// slightly different parameters, and its difference from the state has to be accurate too.

#ifndef FRONTENDS_CPP_ODE_PROBE_H_
#define FRONTENDS_CPP_ODE_PROBE_H_

#include "frontends/cpp/ode/methods.h"

namespace tangram::ode {

// No derivative reaches what the result captures.
Field with_moved_parameters(Field field);

struct Probe {
  Tensor state, slope;
};
TANGRAM_FIELDS(Probe, state, slope);

Probe first_probe(const Problem& problem, const Tensor& time, const Tensor& state);

struct ProbeStep {
  Probe end;
  Tensor error;  // In tolerances. It is 0 if the probe's step was not finite.
};

// Beside `step`, whose elements have tolerances of 1 / `weights`.
ProbeStep step_probe(const Problem& problem, const Probe& probe, const Tensor& time,
                     const Tensor& end_time, const Step& step, const Tensor& weights);

}  // namespace tangram::ode

#endif  // FRONTENDS_CPP_ODE_PROBE_H_
