#ifndef COMPILER_SPARSE_PROPAGATION_H_
#define COMPILER_SPARSE_PROPAGATION_H_

#include <absl/status/statusor.h>

#include <vector>

#include "compiler/sparse/compression.h"

namespace tangram::sparse {

// Builds the pieces of each result of a linear function. Each op does to the pieces what it would
// to a tangent, so no work goes to a zero. An op that mixes many elements, a loop and a branch
// are coloured, and so is the whole function if that is much less work, or if its pieces outgrow
// their limits on the way.
//
// The coefficients that have `closed_indices` count as any index at all, so that they move no
// entry.
absl::StatusOr<std::vector<Pieces>> propagate(ir::Function linear, const Operands& arguments,
                                              const ir::Values& closed_indices);

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_PROPAGATION_H_
