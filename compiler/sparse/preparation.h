#ifndef COMPILER_SPARSE_PREPARATION_H_
#define COMPILER_SPARSE_PREPARATION_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::sparse {

// A function with the same values and derivatives, whose pattern is easier to see. Its short scans
// are unrolled, and the batch elements of a mapped loop or branch keep their tangents apart.
absl::StatusOr<ir::Graph> prepare(ir::Function function);

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_PREPARATION_H_
