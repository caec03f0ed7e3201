#ifndef COMPILER_PASSES_SIMPLIFY_H_
#define COMPILER_PASSES_SIMPLIFY_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::passes {

// Folds constants, merges views, moves broadcasts after the elementwise ops that they feed, and
// drops the carries and results of regions that nothing needs.
// No value changes, and no derivative: `x + 0` stays, since it turns -0 into +0.
absl::StatusOr<ir::Graph> simplify(ir::Function function);

// Drops stop_gradient, with_tangent, marks, custom rules and the checkpoints that are not yet part
// of a derivative, for a graph that will not be differentiated again.
absl::StatusOr<ir::Graph> drop_derivative_markers(ir::Function function);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_SIMPLIFY_H_
