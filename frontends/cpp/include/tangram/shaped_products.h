// Products of shaped tensors.

#ifndef TANGRAM_SHAPED_PRODUCTS_H_
#define TANGRAM_SHAPED_PRODUCTS_H_

#include "tangram/shaped_tensor.h"

namespace tangram {
namespace detail::rules {

// What the axes broadcast to, without the last `a_axes` of `a` and `b_axes` of `b`.
constexpr Type batch_of(Takes takes, const Type& a, int a_axes, const Type& b, int b_axes) {
  Type result = elements(takes, Gives::same, promoted(a.dtype, b.dtype));
  if (a.rank < a_axes || b.rank < b_axes)
    return result.refuse(Misfit::too_few_axes, a.rank, b.rank);
  return result.broadcast(a, 0, a.rank - a_axes).broadcast(b, 0, b.rank - b_axes);
}

constexpr Type matmul(const Type& a, const Type& b) {
  const int a_axes = a.rank < 2 ? 1 : 2;
  const int b_axes = b.rank < 2 ? 1 : 2;
  Type result = batch_of(Takes::numbers, a, a_axes, b, b_axes);
  if (!result.is_valid()) return result;
  result.unify(a[-1], b[-b_axes], Misfit::contraction);
  if (a_axes == 2) result.push(a[-2]);
  if (b_axes == 2) result.push(b[-1]);
  return result;
}

constexpr Type dot(const Type& a, const Type& b) {
  Type result = batch_of(Takes::numbers, a, 1, b, 1);
  if (result.is_valid()) result.unify(a[-1], b[-1], Misfit::contraction);
  return result;
}

constexpr Type matvec(const Type& matrix, const Type& x) {
  Type result = batch_of(Takes::numbers, matrix, 2, x, 1);
  if (!result.is_valid()) return result;
  result.unify(matrix[-1], x[-1], Misfit::contraction);
  return result.push(matrix[-2]);
}

constexpr Type outer(const Type& a, const Type& b) {
  Type result = batch_of(Takes::numbers, a, 1, b, 1);
  return result.is_valid() ? result.push(a[-1]).push(b[-1]) : result;
}

constexpr Type cross(const Type& a, const Type& b) {
  Type result = batch_of(Takes::numbers, a, 1, b, 1);
  if (!result.is_valid()) return result;
  result.unify(a[-1], 3, Misfit::cross);
  result.unify(b[-1], 3, Misfit::cross);
  return result.push(3);
}

}  // namespace detail::rules

#define TANGRAM_PRODUCT(name)                                                  \
  template <ShapedTensor A, ShapedTensor B>                                    \
  auto name(const A& a, const B& b, Site site = Site::current()) {             \
    return detail::typed<detail::rules::name>(                                 \
        name(detail::operand(a, site), detail::operand(b, site)), site, a, b); \
  }
TANGRAM_PRODUCT(matmul)
TANGRAM_PRODUCT(dot)
TANGRAM_PRODUCT(matvec)
TANGRAM_PRODUCT(outer)
TANGRAM_PRODUCT(cross)
#undef TANGRAM_PRODUCT

}  // namespace tangram

#endif  // TANGRAM_SHAPED_PRODUCTS_H_
