// A tensor with a bounded extent is kept at its capacity, with zeros past its size, and the size is
// a scalar beside it. This lowering runs before any transform, so those and the back ends see plain
// masks: sizes may differ between the iterations of a loop, or batch elements, at no extra cost.

#ifndef COMPILER_PASSES_SHAPES_BOUNDED_EXTENTS_H_
#define COMPILER_PASSES_SHAPES_BOUNDED_EXTENTS_H_

#include <absl/status/statusor.h>

#include <vector>

#include "compiler/ir/graph.h"
#include "runtime/array.h"

namespace tangram::passes {

bool has_bounded_extents(ir::Function function);

// The same function, in which only arguments and results have bounded extents.
absl::StatusOr<ir::Graph> pad_to_bounds(ir::Function function);

// For a function whose arguments are static: a static one. It gives the padded results, and then
// the size of each of their bounded axes.
absl::StatusOr<ir::Graph> with_padded_results(ir::Function function);
// From what that gives, the results of the function itself, which has results of `types`.
std::vector<Array> crop_results(const std::vector<ir::Type>& types,
                                const std::vector<Array>& padded);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_SHAPES_BOUNDED_EXTENTS_H_
