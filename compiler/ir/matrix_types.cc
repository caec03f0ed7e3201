#include "compiler/ir/matrix_types.h"

#include <algorithm>

#include "compiler/support/status.h"

namespace tangram::ir {

absl::Status check_matrix(const Type& type) {
  // LAPACK counts a matrix's elements, and its workspace's, in 32 bits.
  constexpr int64_t kMostElements = int64_t{1} << 28;
  if (!is_inexact(type.dtype) || is_half(type.dtype))
    return error("needs f32, f64, c64 or c128, not {}", name_of(type.dtype));
  if (type.rank() < 2) return error("needs a matrix, or a batch of them, not {}", type);
  if (type.shape[type.rank() - 2].bound().value_or(1) * type.shape.back().bound().value_or(1) <=
      kMostElements)
    return absl::OkStatus();
  return error("takes matrices of up to 2^28 elements, not {}", type);
}

absl::Status check_square(const Type& type) {
  TG_RETURN_IF_ERROR(check_matrix(type));
  return type.shape[type.rank() - 2] == type.shape.back()
             ? absl::OkStatus()
             : error("needs a square matrix, not {}", type);
}

}  // namespace tangram::ir
