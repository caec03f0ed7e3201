#ifndef COMPILER_IR_SHAPE_RULES_H_
#define COMPILER_IR_SHAPE_RULES_H_

#include <absl/status/statusor.h>

#include <span>
#include <string_view>

#include "compiler/ir/op_spec.h"

namespace tangram::ir {

// The one shape rule of each op, shared by the tracer, the importer and the verifier. An error
// reads on from the op's name: "cannot contract an axis of size 3 with one of size 4".
absl::StatusOr<Type> infer_type(const OpSpec& spec, std::span<const Type> operands);

// For what an extent's arithmetic gives. The error reads on from an op's name.
absl::StatusOr<Extent> or_too_large(const std::optional<Extent>& extent);

// Interior padding gives a formula that holds only for sizes from 1 on.
inline constexpr std::string_view kCannotSpreadEmptyAxis =
    "cannot put padding between the elements of an axis that is not static, and turns out empty";

}  // namespace tangram::ir

#endif  // COMPILER_IR_SHAPE_RULES_H_
