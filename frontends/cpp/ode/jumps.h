// Error control steps over a jump in the rate with a tiny step. That step's own derivative leaves
// out how the jump moves with the inputs, which changes how long each side of it acts.

#ifndef FRONTENDS_CPP_ODE_JUMPS_H_
#define FRONTENDS_CPP_ODE_JUMPS_H_

#include "frontends/cpp/ode/methods.h"

namespace tangram::ode {

struct Jump {
  Point before, after;  // Next to one another.
  // For each switch that has caused it, the reciprocal of its value's slope in time. Otherwise 0.
  Tensor causes;
  Tensor is_found;
  // There is one, but nothing tells how it moves: the state slides along it, several have met, or
  // its cause is not among the switches.
  Tensor is_intractable;
};
TANGRAM_FIELDS(Jump, before, after, causes, is_found, is_intractable);

// Looks for one within a step, if `is_wanted`. `length` is the step's, before it was cut short.
Jump find_jump(const Problem& problem, const Field& switches, const Point& from, const Point& to,
               const Tensor& length, const Tensor& is_wanted);

// The same as state_after, whose value is `end_state`, with the derivatives that the jump adds.
Tensor state_across(const Problem& problem, const Field& switches, const Jump& jump,
                    const Point& from, const Tensor& size, const Tensor& end_time,
                    const Tensor& end_state);

// The state after a `size` that is zero but has derivatives. All stages are then on one side of a
// jump, and the first four derivatives are exact.
Tensor flowed(const Field& rate, const Tensor& time, const Tensor& state, const Tensor& size);

}  // namespace tangram::ode

#endif  // FRONTENDS_CPP_ODE_JUMPS_H_
