// The operands of factorizations and solves. Errors read on from the op's name.

#ifndef COMPILER_IR_MATRIX_TYPES_H_
#define COMPILER_IR_MATRIX_TYPES_H_

#include <absl/status/statusor.h>

#include <vector>

#include "compiler/ir/callee_names.h"
#include "compiler/ir/op_spec.h"

namespace tangram::ir {

// Refuses what is no batch of matrices that LAPACK has a type for.
absl::Status check_matrix(const Type& type);
absl::Status check_square(const Type& type);

// lu, qr, svd, eigh and eig may take a last operand of i64, with a number of rows and one of
// columns for each matrix. They then factor that leading block, and pad their results with zeros.
inline bool has_block_sizes(const std::vector<Type>& operands) {
  return operands.size() > 1 && operands.back().dtype == DType::i64;
}
inline Type block_sizes_for(const Type& matrices) {
  return {DType::i64, concat(first_of(matrices.shape, matrices.rank() - 2), Shape{2})};
}

}  // namespace tangram::ir

#endif  // COMPILER_IR_MATRIX_TYPES_H_
