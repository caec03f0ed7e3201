// The meaning of the dialect, in plain loops. Shares no code with the code generator.

#ifndef COMPILER_REFERENCE_EVALUATOR_H_
#define COMPILER_REFERENCE_EVALUATOR_H_

#include <absl/status/statusor.h>

#include <span>
#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::reference {

// Any op but a constant, a require, a custom_call or one with regions. `spec.result` is its static
// type.
Array evaluate(const ir::OpSpec& spec, std::span<const Array> operands);

// The function is static, and the arguments have its types. Results may share their elements with
// arguments. It fails where a tg.require does.
absl::StatusOr<std::vector<Array>> evaluate(ir::Function function,
                                            std::span<const Array> arguments);

// Fails if `results`, which any target gave for these arguments, have a NaN, and names the op or
// the argument that it comes from. NaNs that the function discards count for nothing.
absl::Status explain_nans(ir::Function function, std::span<const Array> arguments,
                          std::span<const Array> results);

}  // namespace tangram::reference

#endif  // COMPILER_REFERENCE_EVALUATOR_H_
