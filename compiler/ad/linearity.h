#ifndef COMPILER_AD_LINEARITY_H_
#define COMPILER_AD_LINEARITY_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// Verifies that every result is linear in the arguments marked `tg.linear`, and returns the values
// that depend on those, in regions too. An error names the first op that is not linear.
absl::StatusOr<ir::ValueSet> verify_linear(ir::Function function);

// The same for some of the function's arguments, and its inexact results.
absl::StatusOr<ir::ValueSet> verify_linear_in(ir::Function function, const ir::Values& arguments);

}  // namespace tangram::ad

#endif  // COMPILER_AD_LINEARITY_H_
