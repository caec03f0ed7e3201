#ifndef COMPILER_COMPOSITES_TRIDIAGONAL_H_
#define COMPILER_COMPOSITES_TRIDIAGONAL_H_

#include "compiler/composites/matrices.h"

namespace tangram::ir {

// The three diagonals of a batch of matrices, of one static length. The first element of `below`
// and the last of `above` are not read.
struct Tridiagonal {
  // A⁻¹·b, by elimination with partial pivoting. A pivot of zero gives NaN for that matrix, unless
  // `perturbs`: then those that rounding could have made zero are moved away from it.
  absl::StatusOr<Value> solve(Value b, bool perturbs) const;

  Value below;
  Value on;
  Value above;
};

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_TRIDIAGONAL_H_
