// Reductions by any associative function, composed from slices. They keep the order of elements.

#ifndef COMPILER_COMPOSITES_FOLDING_H_
#define COMPILER_COMPOSITES_FOLDING_H_

#include <absl/functional/function_ref.h>

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// Combines the earlier and the later elements of several tensors of one shape, elementwise.
using Combine = absl::FunctionRef<Values(const Values& earlier, const Values& later)>;

// Reduces over `axes`, which are static and not empty, by combining neighbours in rounds.
Values fold(Values tensors, Ints axes, Combine combine);

// The prefix scans along a static axis, by runs of doubling length.
Values running_fold(Values tensors, int64_t axis, Combine combine);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_FOLDING_H_
