#ifndef COMPILER_IR_SHAPE_RULES_H_
#define COMPILER_IR_SHAPE_RULES_H_

#include <absl/status/statusor.h>

#include <span>

#include "compiler/ir/op_spec.h"

namespace tangram::ir {

// The one shape rule of each op, shared by the tracer, the importer and the verifier. An error
// reads on from the op's name: "cannot contract an axis of size 3 with one of size 4".
absl::StatusOr<Type> infer_type(const OpSpec& spec, std::span<const Type> operands);

}  // namespace tangram::ir

#endif  // COMPILER_IR_SHAPE_RULES_H_
