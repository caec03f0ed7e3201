#ifndef COMPILER_AD_LINEARITY_H_
#define COMPILER_AD_LINEARITY_H_

#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// Verifies that every result is linear in the arguments marked `tg.linear`, and returns the values
// that depend on those. An error names the first op that is not linear.
absl::StatusOr<absl::flat_hash_set<ir::Value>> verify_linear(ir::Function function);

}  // namespace tangram::ad

#endif  // COMPILER_AD_LINEARITY_H_
