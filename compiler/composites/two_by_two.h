// Closed forms for real 2 × 2 matrices. a·d − b·c is as accurate as elimination, and needs scaling
// only if its products leave the range.

#ifndef COMPILER_COMPOSITES_TWO_BY_TWO_H_
#define COMPILER_COMPOSITES_TWO_BY_TWO_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::ir {

// For square matrices.
bool is_two_by_two(Value a);
absl::StatusOr<Value> two_by_two_determinant(Value a);
absl::StatusOr<Value> two_by_two_inverse(Value a);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_TWO_BY_TWO_H_
