// How a dot_general that goes to BLAS reads its operands.

#ifndef COMPILER_PASSES_PRODUCTS_H_
#define COMPILER_PASSES_PRODUCTS_H_

#include <optional>

#include "compiler/passes/index.h"

namespace tangram::passes {

// A product's operand, by the role of each axis.
struct Factor {
  ir::Value value;
  Ints batch;
  Ints free;
  Ints contracting;
};

std::pair<Factor, Factor> factors_of(ir::Value lhs, ir::Value rhs, const ir::DotAxes& axes);

// The value that `factor` is a view of, if BLAS can read the factor out of that value's row-major
// elements with strides alone.
std::optional<ir::Value> readable_source(const Factor& factor);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_PRODUCTS_H_
