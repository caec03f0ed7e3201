// The derivative of any linear code, from a few passes that each serve many columns or many rows.

#ifndef COMPILER_SPARSE_COMPRESSION_H_
#define COMPILER_SPARSE_COMPRESSION_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <optional>
#include <vector>

#include "compiler/sparse/constants.h"
#include "compiler/sparse/pieces.h"

namespace tangram::sparse {

// A value of a linear function: a coefficient, or else a tangent by its pieces.
struct Operand {
  ir::Value coefficient = {};
  Pieces pieces = {};
};
using Operands = std::vector<Operand>;

// Whether to go on with a matrix that has at least so many entries, and takes at least so many
// passes.
using Affords = absl::FunctionRef<bool(int64_t entries, int64_t passes)>;

// The pieces of each result of `build`, which takes the operands as tensors of `types`. The rows of
// their pieces have to be known. What the caller does not afford is too dense.
absl::StatusOr<std::vector<Pieces>> by_colouring(
    const Operands& operands, const ir::Types& types, Constants& constants, Affords affords,
    absl::FunctionRef<ir::Values(const ir::Values&)> build);

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_COMPRESSION_H_
