// The choice of step sizes, and the loop over steps.

#ifndef FRONTENDS_CPP_ODE_STEPPING_H_
#define FRONTENDS_CPP_ODE_STEPPING_H_

#include "frontends/cpp/ode/probe.h"

namespace tangram::ode {

// Only the time and the state have derivatives. At an event, the point is the start of the step
// that passes it, and `length` is that step's.
struct Progress {
  Point point;
  Tensor length;  // Of the next step to try.
  Probe probe;
  // How many more steps may be as short as only the probe asks. Past that it is ignored for good.
  Tensor spare_steps;
  Tensor has_lost_jump;  // It has met one that is intractable: see jumps.h.
  Tensor status;
  Tensor accepted, rejected;

  Tensor follows_probe() const { return spare_steps >= 0; }
};
TANGRAM_FIELDS(Progress, point, length, probe, spare_steps, has_lost_jump, status, accepted,
               rejected);

inline int code_of(OdeStatus status) { return static_cast<int>(status); }

Progress start(const Problem& problem);

// Steps until it lands on `target`, meets an event or fails. After those last two it does nothing.
Progress advance(const Problem& problem, Progress progress, const Tensor& target);

}  // namespace tangram::ode

#endif  // FRONTENDS_CPP_ODE_STEPPING_H_
