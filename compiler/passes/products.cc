#include "compiler/passes/products.h"

#include <limits>

namespace tangram::passes {
namespace {

struct Run {
  int64_t length = 1;
  int64_t stride = 0;
};

// `axes` as one axis, if their strides allow it.
std::optional<Run> merge(const Ints& axes, const Ints& shape, const Ints& strides) {
  Run run;
  for (int64_t axis : axes) {
    if (shape[axis] == 1) continue;
    if (run.length > 1 && run.stride != strides[axis] * shape[axis]) return std::nullopt;
    run = {run.length * shape[axis], strides[axis]};
  }
  return run;
}

bool are_rows_and_columns(Run rows, Run columns) {
  return columns.stride == 1 && rows.stride >= columns.length &&
         rows.stride <= std::numeric_limits<int32_t>::max();
}

}  // namespace

std::pair<Factor, Factor> factors_of(ir::Value lhs, ir::Value rhs, const ir::DotAxes& axes) {
  return {{lhs, axes.lhs_batch, axes.lhs_free(lhs.rank()), axes.lhs_contracting},
          {rhs, axes.rhs_batch, axes.rhs_free(rhs.rank()), axes.rhs_contracting}};
}

std::optional<ir::Value> readable_source(const Factor& factor) {
  const Ints shape = factor.value.type().sizes();
  const auto [source, position] = StridedView::of(factor.value);
  const Ints& strides = position.steps;
  const std::optional<Run> free = merge(factor.free, shape, strides);
  const std::optional<Run> contracting = merge(factor.contracting, shape, strides);
  if (!free || !contracting) return std::nullopt;
  if (are_rows_and_columns(*free, *contracting) || are_rows_and_columns(*contracting, *free)) {
    return source;
  }
  return std::nullopt;
}

}  // namespace tangram::passes
