// The search for a scalar's root between two points, without derivatives.

#ifndef FRONTENDS_CPP_SOLVERS_BRACKETED_ROOT_H_
#define FRONTENDS_CPP_SOLVERS_BRACKETED_ROOT_H_

#include "frontends/cpp/solvers/iteration.h"
#include "frontends/cpp/solvers/unknowns.h"

namespace tangram::detail::solvers {

struct Sample {
  Tensor x, y;
};
TANGRAM_FIELDS(Sample, x, y);

struct Bracket {
  Attempt attempt;          // Its x is the better end, as a vector.
  Sample newest, opposite;  // The ends.
  Sample dropped;
  Tensor wide_steepness;  // What the steepness has to fall below. Infinite while it is unknown.
};
TANGRAM_FIELDS(Bracket, attempt, newest, opposite, dropped, wide_steepness);

// The last bracket, for an `f` from a scalar to a scalar.
Bracket narrowed(const Map& f, const Sample& first, const Sample& second,
                 const BracketOptions& options, Site site);

}  // namespace tangram::detail::solvers

#endif  // FRONTENDS_CPP_SOLVERS_BRACKETED_ROOT_H_
