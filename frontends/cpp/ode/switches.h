// The ops by which a rate can jump: comparisons, signs, roundings and remainders.

#ifndef FRONTENDS_CPP_ODE_SWITCHES_H_
#define FRONTENDS_CPP_ODE_SWITCHES_H_

#include <optional>

#include "frontends/cpp/ode/problem.h"

namespace tangram::ode {

// Of a sign, whose other outcomes are 0 and 1. All other switches' are whole numbers.
inline constexpr double kOutcomeOfZero = 0.5;

// A field of two rows, with a column for each element of those ops. The second row has its outcome,
// which changes where the smooth value in the first passes some fixed level. The first column is
// the time, whose outcome is 0. Ops inside a loop, a branch or a custom rule have no column, and no
// op has if the rate or one of those values lacks a mode of differentiation.
//
// Nothing if the rate cannot jump.
std::optional<Field> switches_of(const Field& rate, const Tensor& state);

// The field's slope along one irregular direction in the state and all that may have a derivative.
// It has no derivative itself. `is_relative` picks another, in proportion to each element.
Tensor slopes_in_inputs(const Field& field, const Tensor& time, const Tensor& state,
                        bool is_relative);

}  // namespace tangram::ode

#endif  // FRONTENDS_CPP_ODE_SWITCHES_H_
