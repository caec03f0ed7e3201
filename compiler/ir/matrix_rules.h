// The shape rules of factorizations and solves. Errors read on from the op's name.

#ifndef COMPILER_IR_MATRIX_RULES_H_
#define COMPILER_IR_MATRIX_RULES_H_

#include <absl/status/statusor.h>

#include <vector>

#include "compiler/ir/op_spec.h"

namespace tangram::ir {

absl::StatusOr<std::vector<Type>> infer_matrix_types(const OpSpec& spec,
                                                     const std::vector<Type>& operands);

// Refuses what is no batch of matrices that LAPACK has a type for.
absl::Status check_matrix(const Type& type);
absl::Status check_square(const Type& type);

// Of a matrix op's operands, where none is split.
inline size_t matrix_operands(OpKind kind) { return kind == OpKind::TriangularSolve ? 2 : 1; }

}  // namespace tangram::ir

#endif  // COMPILER_IR_MATRIX_RULES_H_
