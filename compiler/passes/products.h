// How a dot_general that stays one becomes a nest.

#ifndef COMPILER_PASSES_PRODUCTS_H_
#define COMPILER_PASSES_PRODUCTS_H_

#include <optional>

#include "compiler/passes/index.h"
#include "compiler/passes/nest.h"

namespace tangram::passes {

// A right factor whose rows are at most this long is read in place.
inline constexpr int64_t kCompactRowBytes = 256;

// A product's operand, by the role of each axis.
struct Factor {
  ir::Value value;
  Ints batch;
  Ints free;
  Ints contracting;
};

std::pair<Factor, Factor> factors_of(ir::Value lhs, ir::Value rhs, const ir::DotAxes& axes);

// Any other gains more as multiplies and sums, which fuse with their neighbours.
bool is_worth_blocking(const Factor& lhs, const Factor& rhs);

// The dot_general that `op` is, or that it transposes and is written by; or null.
ir::Op product_written_as(ir::Op op);

// The nest for such an `op`. It reads each factor from the buffer of what that is a view of.
Nest product_nest(ir::Op op, const ir::ValueMap<int64_t>& buffers);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_PRODUCTS_H_
