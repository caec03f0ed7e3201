// The shape rules of factorizations and solves. Errors read on from the op's name.

#ifndef COMPILER_IR_MATRIX_RULES_H_
#define COMPILER_IR_MATRIX_RULES_H_

#include <absl/status/statusor.h>

#include <vector>

#include "compiler/ir/op_spec.h"

namespace tangram::ir {

absl::StatusOr<std::vector<Type>> infer_matrix_types(const OpSpec& spec,
                                                     std::vector<Type> operands);

// Refuses what is no batch of matrices that LAPACK has a type for.
absl::Status check_matrix(const Type& type);
absl::Status check_square(const Type& type);

// Of a matrix op's operands, where none is split.
inline size_t matrix_operands(OpKind kind) { return kind == OpKind::TriangularSolve ? 2 : 1; }

// The operand with the sizes of the blocks to factor: see matrix.td.
inline bool takes_block_sizes(OpKind kind) {
  return kind != OpKind::Cholesky && kind != OpKind::TriangularSolve;
}
inline bool has_block_sizes(const std::vector<Type>& operands) {
  return operands.size() > 1 && operands.back().dtype == DType::i64;
}
inline Type block_sizes_for(const Type& matrices) {
  return {DType::i64, join(first_of(matrices.shape, matrices.rank() - 2), Shape{2})};
}

}  // namespace tangram::ir

#endif  // COMPILER_IR_MATRIX_RULES_H_
