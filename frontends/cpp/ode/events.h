// Finding an event within a step.

#ifndef FRONTENDS_CPP_ODE_EVENTS_H_
#define FRONTENDS_CPP_ODE_EVENTS_H_

#include "frontends/cpp/ode/methods.h"

namespace tangram::ode {

// How far each of an event's values is from zero, on the side where it was `before`. That is
// infinite for one that was zero, or that would cross in the wrong way.
Tensor margins(Crossing crossing, const Tensor& before, const Tensor& values);

// The part of a step after which some value has crossed zero, to be back by the step's end. It is
// 1 if none is seen to do that.
Tensor part_before_return(const Field& event, const Point& from, const Point& to,
                          const Tensor& before, const Tensor& after);

struct Ending {
  Tensor time, state;
  Tensor event;          // Its index, or -1.
  Tensor has_lost_jump;  // Within the event's step: see jumps.h.
};
TANGRAM_FIELDS(Ending, time, state, event, has_lost_jump);

// The zero of `event` that the step of `size` passes. Shorter steps from the same point stand in
// for an interpolant, so it has the method's full order.
Ending locate(const Problem& problem, const Field& event, const Point& from, const Tensor& size);

}  // namespace tangram::ode

#endif  // FRONTENDS_CPP_ODE_EVENTS_H_
