#include "compiler/passes/shapes/layouts.h"

#include <algorithm>
#include <cstdlib>

#include "compiler/ir/op_builders.h"
#include "compiler/passes/rewrite.h"

namespace tangram::passes {

bool Layouts::is_row_major() const {
  return !column_major_results && std::ranges::all_of(argument_strides, &Ints::empty);
}

int64_t span_of(const Ints& shape, const Ints& strides) {
  if (product(shape) == 0) return 0;
  int64_t span = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    span += (shape[axis] - 1) * std::abs(strides[axis]);
  return span;
}

int64_t origin_of(const Ints& shape, const Ints& strides) {
  int64_t origin = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    origin -= (shape[axis] - 1) * std::min<int64_t>(strides[axis], 0);
  return origin;
}

ir::Value strided_view(ir::Value memory, const Ints& shape, const Ints& strides) {
  ir::Indexing indexing;
  Ints reversed;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (strides[axis] != 0) indexing.walks.push_back({0, axis, std::abs(strides[axis])});
    if (strides[axis] < 0) reversed.push_back(axis);
  }
  return reverse(gather(memory, {}, indexing, ir::shape_of(shape)), reversed);
}

absl::StatusOr<ir::Graph> apply_layouts(ir::Function function, const Layouts& layouts) {
  const auto enter = [&](int64_t position, const ir::Parameter& parameter) {
    ir::Builder& builder = ir::Builder::current();
    const ir::Type type = parameter.value.type();
    const Ints& strides = layouts.argument_strides[position];
    if (strides.empty()) return builder.add_argument(type, parameter.name);
    const ir::Value memory =
        builder.add_argument({type.dtype, {span_of(type.sizes(), strides)}}, parameter.name);
    return strided_view(memory, type.sizes(), strides);
  };
  const auto leave = [&](int64_t, ir::Value result) {
    Ints order = ir::all_axes(result.rank());
    if (layouts.column_major_results) std::ranges::reverse(order);
    return transpose(result, order);
  };
  return rewrite(function, keep_op, {enter, leave});
}

}  // namespace tangram::passes
