#ifndef COMPILER_PASSES_SHAPES_LAYOUTS_H_
#define COMPILER_PASSES_SHAPES_LAYOUTS_H_

#include <absl/status/statusor.h>

#include <vector>

#include "compiler/ir/graph.h"

namespace tangram::passes {

// How a static function's arguments and results lie in its caller's memory.
struct Layouts {
  // For each argument, the distance in elements along each axis; empty for row-major order.
  std::vector<Ints> argument_strides = {};
  bool column_major_results = false;

  bool is_row_major() const;
};

// The number of elements from the lowest address of a strided tensor through its highest, and how
// far above the lowest its first element lies.
int64_t span_of(const Ints& shape, const Ints& strides);
int64_t origin_of(const Ints& shape, const Ints& strides);

// The tensor that `strides` find in `memory`, which has its span as its one axis. It is a view.
ir::Value strided_view(ir::Value memory, const Ints& shape, const Ints& strides);

// The function on row-major memory alone: a strided argument becomes its span, and a column-major
// result its transpose. Views cost nothing, so kernels then read and write the memory as it lies.
absl::StatusOr<ir::Graph> apply_layouts(ir::Function function, const Layouts& layouts);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_SHAPES_LAYOUTS_H_
