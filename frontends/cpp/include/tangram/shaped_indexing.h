// Slices and gathers of shaped tensors.

#ifndef TANGRAM_SHAPED_INDEXING_H_
#define TANGRAM_SHAPED_INDEXING_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "tangram/indexing.h"
#include "tangram/shaped_tensor.h"

namespace tangram {

// The `stop` of a slice that goes to the end of its axis.
inline constexpr std::int64_t to_end = INT64_MAX;

namespace detail::rules {

constexpr Type slice(std::int64_t axis, std::int64_t start, std::int64_t stop, std::int64_t step,
                     const Type& x) {
  Type result = x;
  Dim& extent = result.dims[result.resolve(axis, x.rank)];
  if (step < 1) return result.refuse(Misfit::step);
  if (extent.is_number()) {
    const auto resolve = [size = extent.size](std::int64_t index) {
      return std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
    };
    const std::int64_t length = resolve(stop) - resolve(start);
    extent = length <= 0 ? 0 : (length - 1) / step + 1;
  } else if (start != 0 || stop != to_end || step != 1) {
    extent = dynamic;
  }
  return result;
}

constexpr Type take_one(std::int64_t axis, std::int64_t index, const Type& x) {
  Type result = take(axis, x, Type(DType::i64));
  const Dim& extent = x[result.resolve(axis, x.rank)];
  if (extent.is_number() && (index < -extent.size || index >= extent.size))
    result.refuse(Misfit::index, index, extent);
  return result;
}

constexpr Type take_along_axis(std::int64_t axis, const Type& x, const Type& indices) {
  Type result = x;
  if (!is_integer(indices.dtype)) result.refuse(Misfit::not_integers);
  if (x.rank != indices.rank) result.refuse(Misfit::other_rank, indices.rank, x.rank);
  result.dims[result.resolve(axis, x.rank)] = 1;
  return result.broadcast(indices, 0, indices.rank);
}

constexpr Type one_hot(DType dtype, std::int64_t count, const Type& indices) {
  Type result(dtype);
  if (!is_integer(indices.dtype)) result.refuse(Misfit::not_integers);
  if (count < 0) result.refuse(Misfit::extent, count);
  return result.append(indices).push(count);
}

// Of each part.
constexpr Type split(std::int64_t parts, std::int64_t axis, const Type& x) {
  Type result = x;
  Dim& extent = result.dims[result.resolve(axis, x.rank)];
  if (parts < 1 || (extent.is_number() && extent.size % parts != 0))
    return result.refuse(Misfit::split, extent, parts);
  if (parts > 1) extent = extent.is_number() ? Dim(extent.size / parts) : dynamic;
  return result;
}

}  // namespace detail::rules

// Python's start:stop:step.
template <std::int64_t kAxis, std::int64_t kStart, std::int64_t kStop = to_end,
          std::int64_t kStep = 1, ShapedTensor X>
auto slice(const X& x, Site site = Site::current()) {
  using namespace detail;
  if constexpr (kStart == 0 && kStop == to_end && kStep == 1) {
    return typed<rules::slice, kAxis, kStart, kStop, kStep>(x.tensor(), site, x);
  } else {
    Slice range{.axis = kAxis, .start = kStart, .step = kStep};
    if (kStop != to_end) range.stop = kStop;
    return typed<rules::slice, kAxis, kStart, kStop, kStep>(slice(operand(x, site), range), site,
                                                            x);
  }
}

// `indices` are shaped, or one C++ integer.
template <std::int64_t kAxis = 0, ShapedTensor X, detail::ShapedOperand Indices>
auto take(const X& x, const Indices& indices, GatherOptions options = {},
          Site site = Site::current()) {
  using namespace detail;
  return typed<rules::take, kAxis>(take(operand(x, site), operand(indices, site), kAxis, options),
                                   site, x, indices);
}

// With an index that the C++ compiler checks.
template <std::int64_t kAxis, std::int64_t kIndex, ShapedTensor X>
auto take(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::take_one, kAxis, kIndex>(take(operand(x, site), kIndex, kAxis), site, x);
}

template <std::int64_t kAxis, ShapedTensor X, ShapedTensor Indices>
auto take_along_axis(const X& x, const Indices& indices, GatherOptions options = {},
                     Site site = Site::current()) {
  using namespace detail;
  return typed<rules::take_along_axis, kAxis>(
      take_along_axis(operand(x, site), operand(indices, site), kAxis, options), site, x, indices);
}

template <Element T, std::int64_t kCount, ShapedTensor Indices>
auto one_hot(const Indices& indices, GatherOptions options = {}, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::one_hot, dtype_of<T>(), kCount>(
      one_hot(operand(indices, site), kCount, dtype_of<T>(), options), site, indices);
}

// A std::array of equal parts.
template <std::size_t kParts, std::int64_t kAxis = 0, ShapedTensor X>
auto split(const X& x, Site site = Site::current()) {
  using namespace detail;
  const std::vector<Tensor> cut = split(operand(x, site), kParts, kAxis);
  std::array<decltype(typed<rules::split, kParts, kAxis>(x, site, x)), kParts> parts;
  for (std::size_t i = 0; i < kParts; ++i)
    parts[i] = typed<rules::split, kParts, kAxis>(cut[i], site, x);
  return parts;
}

}  // namespace tangram

#endif  // TANGRAM_SHAPED_INDEXING_H_
