// The ops by which a rate can jump: comparisons, signs, roundings and remainders.

#ifndef FRONTENDS_CPP_ODE_SWITCHES_H_
#define FRONTENDS_CPP_ODE_SWITCHES_H_

#include <optional>

#include "frontends/cpp/ode/problem.h"

namespace tangram::ode {

// A field of two rows, with a column for each element of those ops. The second row has its outcome,
// which changes where the smooth value in the first passes some fixed level. The first column is
// the time, whose outcome is 0. Ops inside a loop, a branch or a custom rule have no column.
//
// Nothing if the rate cannot jump, or has no derivative.
std::optional<Field> switches_of(const Field& rate, const Tensor& state);

}  // namespace tangram::ode

#endif  // FRONTENDS_CPP_ODE_SWITCHES_H_
