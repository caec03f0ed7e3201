#include "compiler/composites/folding.h"

#include <algorithm>
#include <functional>

namespace tangram::ir {
namespace {

Values sliced(Values tensors, int64_t axis, int64_t start, int64_t limit, int64_t stride = 1) {
  const int64_t rank = tensors[0].rank();
  Ints starts(rank, 0);
  Ints limits(rank, kToEnd);
  Ints strides(rank, 1);
  starts[axis] = start;
  limits[axis] = limit;
  strides[axis] = stride;
  for (Value& x : tensors) x = slice(x, starts, limits, strides);
  return tensors;
}

Values joined(Values first, const Values& second, int64_t axis) {
  for (size_t i = 0; i < first.size(); ++i) first[i] = concatenate({first[i], second[i]}, axis);
  return first;
}

}  // namespace

Values fold(Values tensors, Ints axes, Combine combine) {
  const Shape shape = tensors[0].shape();
  std::ranges::sort(axes, std::greater());
  for (int64_t axis : axes) {
    for (int64_t size = shape[axis].size(); size > 1; size = (size + 1) / 2) {
      const Values earlier = sliced(tensors, axis, 0, size - 1, 2);
      const Values pairs = combine(earlier, sliced(tensors, axis, 1, size, 2));
      tensors = size % 2 == 0 ? pairs : joined(pairs, sliced(tensors, axis, size - 1, size), axis);
    }
  }
  for (Value& x : tensors) x = reshape(x, pick(shape, other_axes(std::ssize(shape), axes)));
  return tensors;
}

Values running_fold(Values tensors, int64_t axis, Combine combine) {
  const int64_t size = tensors[0].shape()[axis].size();
  for (int64_t distance = 1; distance < size; distance *= 2) {
    const Values earlier = sliced(tensors, axis, 0, size - distance);
    const Values totals = combine(earlier, sliced(tensors, axis, distance, size));
    tensors = joined(sliced(tensors, axis, 0, distance), totals, axis);
  }
  return tensors;
}

}  // namespace tangram::ir
