// The masks of cotangents (cotangent.h), on their way through gathers and products.

#ifndef COMPILER_AD_MASKS_H_
#define COMPILER_AD_MASKS_H_

#include "compiler/ir/op_builders.h"

namespace tangram::ad {

// False only where the ops that made `x` show that it repeats along `axis`.
bool may_vary_along(ir::Value x, int64_t axis);

// Whether a condition compares two counters, as a triangle's or a causal mask's does. It shapes a
// matrix, and drops no rows of data.
bool is_structural(ir::Value condition);

// Which elements of an input of `shape` a gather takes to the places where `kept` is true.
ir::Value gathered_from(ir::Value kept, const ir::Values& indices, const ir::Indexing& indexing,
                        const ir::Shape& shape);

// `x`, with zeros in place of at least those elements that could spoil a sum although `kept` is
// false for them. A view of windows stays a view.
ir::Value cleared(ir::Value x, ir::Value kept);

}  // namespace tangram::ad

#endif  // COMPILER_AD_MASKS_H_
