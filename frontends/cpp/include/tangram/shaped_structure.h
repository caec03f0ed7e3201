// Reshapes, transposes and joins of shaped tensors.

#ifndef TANGRAM_SHAPED_STRUCTURE_H_
#define TANGRAM_SHAPED_STRUCTURE_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "tangram/shaped_tensor.h"

namespace tangram {
namespace detail {
namespace rules {

// The extents of `target` in place of the axes of `x` from `first` up to `end`. One may be -1.
constexpr Type regrouped(const Type& x, int first, int end, const Type& target) {
  Type result(x.dtype);
  Type rest = x;  // Without the names that the target keeps.
  std::int64_t wanted = 1;
  int open = -1;
  for (int i = 0; i < target.rank; ++i) {
    if (target[i].is_number()) {
      wanted *= target[i].size;
    } else if (target[i].is_dynamic()) {
      if (open >= 0) result.refuse(Misfit::reshape_target);
      open = i;
    } else {
      int axis = first;
      while (axis < end && rest[axis] != target[i]) ++axis;
      if (axis == end) return result.refuse(Misfit::reshape_target, target[i]);
      rest.dims[axis] = 1;
    }
  }
  std::int64_t given = 1;
  bool is_dynamic = false;
  for (int axis = first; axis < end; ++axis) {
    if (rest[axis].is_number()) given *= std::exchange(rest.dims[axis], 1).size;
    is_dynamic = is_dynamic || rest[axis].is_dynamic();
  }
  const Dim unknown = given == 0 ? Dim(1) : joined(rest, first, end);

  bool fits = unknown.is_number() ? given == wanted : is_dynamic && wanted % given == 0;
  Type sizes = target;
  if (open >= 0) {
    fits = wanted != 0 && (!unknown.is_number() || given % wanted == 0);
    if (fits && unknown.is_number())
      sizes.dims[open] = given / wanted;
    else if (given == wanted)
      sizes.dims[open] = unknown;
  }
  if (!fits) result.refuse(Misfit::reshape, joined(x, first, end), joined(target, 0, target.rank));
  return result.append(x, 0, first).append(sizes).append(x, end, x.rank);
}

constexpr Type reshape(const Type& target, const Type& x) {
  return regrouped(x, 0, x.rank, target);
}

constexpr Type split_axis(std::int64_t axis, const Type& target, const Type& x) {
  Type result(x.dtype);
  const int own = result.resolve(axis, x.rank);
  return result.is_valid() ? regrouped(x, own, own + 1, target) : result;
}

constexpr Type flatten(std::int64_t first, std::int64_t last, const Type& x) {
  if (x.rank == 0) return flatten(first, last, Type(x.dtype, {1}));
  Type result(x.dtype);
  const int from = result.resolve(first, x.rank);
  const int end = result.resolve(last, x.rank) + 1;
  if (from >= end) result.refuse(Misfit::no_axis, first, last);
  return result.append(x, 0, from).push(joined(x, from, end)).append(x, end, x.rank);
}

constexpr Type squeeze(const Numbers& axes, const Type& x) {
  Type result(x.dtype);
  const std::uint32_t dropped = result.resolve(axes, x.rank);
  for (int axis = 0; axis < x.rank; ++axis) {
    if ((dropped >> axis & 1U) != 0)
      result.unify(x[axis], 1, Misfit::squeeze);
    else
      result.push(x[axis]);
  }
  return result;
}

constexpr Type expand_dims(const Numbers& axes, const Type& x) {
  Type result(x.dtype);
  const int rank = x.rank + axes.count;
  const std::uint32_t added = result.resolve(axes, rank);
  for (int axis = 0, own = 0; axis < rank && result.is_valid(); ++axis)
    result.push((added >> axis & 1U) != 0 ? Dim(1) : x[own++]);
  return result;
}

// No axes stand for all, reversed.
constexpr Type transpose(const Numbers& axes, const Type& x) {
  Type result(x.dtype);
  if (axes.count != 0 && axes.count != x.rank)
    return result.refuse(Misfit::permutation, axes.count, x.rank);
  result.resolve(axes, x.rank);
  for (int i = 0; i < x.rank; ++i)
    result.push(x[axes.count == 0 ? -1 - i : result.resolve(axes.values[i], x.rank)]);
  return result;
}

constexpr Type broadcast_to(const Type& target, const Type& x) {
  Type result(x.dtype);
  if (x.rank > target.rank) return result.refuse(Misfit::other_rank, x.rank, target.rank);
  for (int back = 1; back <= target.rank; ++back) {
    if (!target[-back].is_number()) result.refuse(Misfit::not_numbers);
    if (back <= x.rank && x[-back].size != 1)
      result.unify(x[-back], target[-back], Misfit::broadcast);
  }
  return result.append(target);
}

constexpr Type concatenate(std::int64_t axis, Types parts) {
  Type result(promoted(parts));
  const int own = result.append(parts[0]).resolve(axis, parts[0].rank);
  for (const Type& part : parts.subspan(1)) {
    if (part.rank != result.rank) return result.refuse(Misfit::join_rank, result.rank, part.rank);
    for (int i = 0; i < part.rank; ++i) {
      Dim& extent = result.dims[i];
      if (i != own)
        extent = result.unify(extent, part[i], Misfit::join_extent);
      else
        extent =
            extent.is_number() && part[i].is_number() ? Dim(extent.size + part[i].size) : dynamic;
    }
  }
  return result;
}

constexpr Type stack(std::int64_t axis, Types parts) {
  Type result(promoted(parts));
  Type each = parts[0];
  for (const Type& part : parts) {
    if (part.rank != each.rank) return result.refuse(Misfit::join_rank, each.rank, part.rank);
    for (int i = 0; i < part.rank; ++i)
      each.dims[i] = result.unify(each[i], part[i], Misfit::stack);
  }
  const int own = result.resolve(axis, each.rank + 1);
  return result.append(each, 0, own).push(parts.size()).append(each, own, each.rank);
}

}  // namespace rules

// Each name of `target` has the extent that it has in `x`, whose type is `source`.
Tensor reshape_by_names(const Operand& x, const rules::Type& source, const rules::Type& target);

}  // namespace detail

// The new extents are numbers, names that `x` has, and at most one -1.
template <Dim... kDims, ShapedTensor X>
auto reshape(const X& x, Site site = Site::current()) {
  using namespace detail;
  const Shaped<typename X::value_type, kDims...> target;
  return typed<rules::reshape>(reshape_by_names(operand(x, site), type_of<X>,
                                                type_of<Shaped<typename X::value_type, kDims...>>),
                               site, target, x);
}

template <std::int64_t kAxis, std::int64_t... kSizes, ShapedTensor X>
auto split_axis(const X& x, Site site = Site::current()) {
  using namespace detail;
  const Shaped<typename X::value_type, kSizes...> target;
  return typed<rules::split_axis, kAxis>(split_axis(operand(x, site), kAxis, {kSizes...}), site,
                                         target, x);
}

// `flatten<0>(x)` joins all axes.
template <std::int64_t kFirst, std::int64_t kLast = -1, ShapedTensor X>
auto flatten(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::flatten, kFirst, kLast>(tangram::flatten(operand(x, site), kFirst, kLast),
                                              site, x);
}

template <std::int64_t kAxis, std::int64_t... kMore, ShapedTensor X>
auto squeeze(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::squeeze, rules::Numbers{kAxis, kMore...}>(
      squeeze(operand(x, site), {kAxis, kMore...}), site, x);
}

template <std::int64_t kAxis, std::int64_t... kMore, ShapedTensor X>
auto expand_dims(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::expand_dims, rules::Numbers{kAxis, kMore...}>(
      expand_dims(operand(x, site), {kAxis, kMore...}), site, x);
}

template <std::int64_t... kAxes, ShapedTensor X>
auto transpose(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::transpose, rules::Numbers{kAxes...}>(
      transpose(operand(x, site), axes_or_all<kAxes...>()), site, x);
}

template <Dim... kDims, ShapedTensor X>
auto broadcast_to(const X& x, Site site = Site::current()) {
  using namespace detail;
  const Shaped<typename X::value_type, kDims...> target;
  return typed<rules::broadcast_to>(broadcast_to(operand(x, site), {kDims.size...}), site, target,
                                    x);
}

// With more than two parts there is no room for the caller's line.
#define TANGRAM_JOIN(name)                                                           \
  template <std::int64_t kAxis = 0, ShapedTensor A, ShapedTensor B>                  \
  auto name(const A& a, const B& b, Site site = Site::current()) {                   \
    return detail::typed<detail::rules::name, kAxis>(                                \
        name(std::vector<Tensor>{a.tensor(), b.tensor()}, kAxis, site), site, a, b); \
  }                                                                                  \
  template <std::int64_t kAxis = 0, ShapedTensor... Parts>                           \
    requires(sizeof...(Parts) > 2)                                                   \
  auto name(const Parts&... parts) {                                                 \
    return detail::typed<detail::rules::name, kAxis>(                                \
        name(std::vector<Tensor>{parts.tensor()...}, kAxis, Site()), {}, parts...);  \
  }
TANGRAM_JOIN(concatenate)
TANGRAM_JOIN(stack)
#undef TANGRAM_JOIN

}  // namespace tangram

#endif  // TANGRAM_SHAPED_STRUCTURE_H_
