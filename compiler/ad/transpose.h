#ifndef COMPILER_AD_TRANSPOSE_H_
#define COMPILER_AD_TRANSPOSE_H_

#include <absl/status/statusor.h>

#include <string_view>
#include <vector>

#include "compiler/ad/rules.h"
#include "compiler/ir/graph.h"

namespace tangram::ad {

// Adds the adjoint of `linear` to `graph`. It takes a cotangent for each result, and then the
// arguments that are not marked linear; it returns a cotangent for each one that is.
absl::StatusOr<ir::Function> transpose(ir::Function linear, ir::Graph& graph,
                                       std::string_view name);

// The same with the op builders, for a function that is linear in the `arguments` that have
// accumulators: it adds to those. `results` has no cotangent where that is zero.
absl::Status pull_back(ir::Function function, const std::vector<LinearOp::Operand>& arguments,
                       const Cotangents& results);

// The rule of a while loop, whose carries may be coefficients as well as linear values.
absl::Status transpose_while(ir::Op op, const std::vector<LinearOp::Operand>& operands,
                             const Cotangents& results, const ir::ValueSet& linear);

// The coefficients, and zeros for the linear operands.
ir::Values at_zero(const std::vector<LinearOp::Operand>& operands);

}  // namespace tangram::ad

#endif  // COMPILER_AD_TRANSPOSE_H_
