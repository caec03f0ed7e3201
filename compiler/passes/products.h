// How a dot_general that stays one becomes a nest, and the views that it and a gather read in
// place.

#ifndef COMPILER_PASSES_PRODUCTS_H_
#define COMPILER_PASSES_PRODUCTS_H_

#include <utility>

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

// A value as strides into the row-major elements of what it is a view of, or of itself. A
// transpose that a product writes is in memory, and so counts as no view.
struct StridedView {
  ir::Value source;
  Index position;  // With a loop for each of the value's axes.

  static StridedView of(ir::Value value);
};

// Where a gather with indices finds its input. One that reads each element many times gets the
// input itself, in order.
StridedView gathered_view(ir::Op gather);

// The nest for an `op` that is a product, or is written by one. It reads each factor from the
// buffer of what that is a view of.
Nest product_nest(ir::Op op, const ir::ValueMap<int64_t>& buffers);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_PRODUCTS_H_
