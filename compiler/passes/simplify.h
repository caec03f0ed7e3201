#ifndef COMPILER_PASSES_SIMPLIFY_H_
#define COMPILER_PASSES_SIMPLIFY_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::passes {

// Folds constants, merges views, and moves broadcasts after the elementwise ops that they feed.
// No value changes, and no derivative: `x + 0` stays, since it turns -0 into +0.
absl::StatusOr<ir::Graph> simplify(ir::Function function);

// Drops stop_gradient and with_tangent, for a graph that will not be differentiated again.
absl::StatusOr<ir::Graph> drop_derivative_markers(ir::Function function);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_SIMPLIFY_H_
