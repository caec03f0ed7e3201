// The derivatives that users ask for, each composed from linearize and transpose.

#ifndef COMPILER_AD_DERIVE_H_
#define COMPILER_AD_DERIVE_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// For f(x…) -> (y…), where w runs over the chosen arguments and z over the inexact results.
enum class Mode {
  kJvp,           // (x…, dw…) -> (y…, dz…)
  kVjp,           // (x…, z̄…) -> (y…, w̄…)
  kGrad,          // (x…) -> (w̄…), of the first result, which is a real scalar
  kValueAndGrad,  // (x…) -> (y…, w̄…), likewise
  kHvp,           // (x…, dw…) -> ((H·dw)…), likewise
  kHessian,       // (x…) -> a block for each (w, w), likewise
  kJacobian,      // (x…) -> a block for each (z, w): see jacobian.h
};

absl::StatusOr<ir::Graph> derive(ir::Function function, Mode mode, const Ints& wrt);

}  // namespace tangram::ad

#endif  // COMPILER_AD_DERIVE_H_
