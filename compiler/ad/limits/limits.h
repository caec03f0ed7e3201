// Derivatives at singular points that the function as a whole does not have.
//
// At A = I, V·Λ·Vᵀ and V·Vᵀ hand eigh the same cotangents and yet have different gradients, so no
// rule for one op is right for both. Nor can a rule for abs know that a max beside it cancels its
// kink. Where the function is smooth, though, its derivative is the limit of those nearby. So a
// derivative watches for such points, and once it has met one, runs again on either side of it.

#ifndef COMPILER_AD_LIMITS_LIMITS_H_
#define COMPILER_AD_LIMITS_LIMITS_H_

#include <absl/status/statusor.h>

#include "compiler/ad/linearize.h"
#include "compiler/ir/graph.h"

namespace tangram::ad {

// `derivative` is of a Marked function. Its first `values` results are not derivatives.
absl::StatusOr<ir::Graph> with_limits(ir::Graph derivative, size_t values = 0);

// As `linearize`. Where limits may be needed, the residuals are the arguments.
absl::StatusOr<Linearized> linearize_with_limits(ir::Function function, const Ints& wrt,
                                                 const Ints& of);

// As `transpose`, of a function that may have limits, into a graph of its own.
absl::StatusOr<ir::Graph> transpose_with_limits(ir::Function linear);

// The search for a limit is not linear. This copy has plain derivatives wherever they follow from
// the arguments in `linear`, and keeps their marks, so that with_limits can mend it later.
absl::StatusOr<ir::Graph> without_limits(ir::Function function, const ir::Values& linear);

}  // namespace tangram::ad

#endif  // COMPILER_AD_LIMITS_LIMITS_H_
