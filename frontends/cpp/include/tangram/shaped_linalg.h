// Linear algebra on the matrices in a shaped tensor's last two axes. A factorization returns a
// std::pair or a std::tuple of what the struct in linalg.h has.

#ifndef TANGRAM_SHAPED_LINALG_H_
#define TANGRAM_SHAPED_LINALG_H_

#include <cstdint>
#include <tuple>
#include <utility>

#include "tangram/linalg.h"
#include "tangram/shaped_products.h"

namespace tangram {
namespace detail::rules {

// An axis of a result, by those of the matrix.
enum class Side : std::uint8_t { none, rows, columns, lesser };

// The batch of `a`, and then the two sides.
constexpr Type of_matrix(Takes takes, Gives gives, bool is_square, Side first, Side second,
                         const Type& a) {
  Type result = elements(takes, gives, a.dtype);
  if (a.rank < 2) return result.refuse(Misfit::too_few_axes, a.rank);
  Dim lesser = a[-2] == a[-1] ? a[-1] : dynamic;
  if (a[-2].is_number() && a[-1].is_number()) lesser = a[-2].size < a[-1].size ? a[-2] : a[-1];
  if (is_square) lesser = result.unify(a[-2], a[-1], Misfit::not_square);
  result.append(a, 0, a.rank - 2);
  for (const Side side : {first, second}) {
    if (side != Side::none)
      result.push(side == Side::lesser ? lesser : a[side == Side::rows ? -2 : -1]);
  }
  return result;
}

constexpr Type embed_diag(const Type& x) {
  Type result = x;
  return x.rank == 0 ? result.refuse(Misfit::too_few_axes, 0) : result.push(x[-1]);
}

// The x of a·x = b or, unless `is_left`, of x·a = b.
constexpr Type solve(bool is_square, bool is_left, const Type& a, const Type& b) {
  const int b_axes = b.rank < 2 ? 1 : 2;
  // With integers that f16 or bf16 would round, an op works in f32.
  const auto widens = [](DType dtype) { return is_integer(dtype) && size_of(dtype) > 1; };
  const Takes takes = widens(a.dtype) || widens(b.dtype) ? Takes::inexact : Takes::factorable;
  Type result = batch_of(takes, a, 2, b, b_axes);
  if (!result.is_valid()) return result;
  const Dim rows = is_square ? result.unify(a[-2], a[-1], Misfit::not_square) : a[-2];
  const Dim equations = result.unify(rows, b[is_left ? -b_axes : -1], Misfit::right_side);
  if (b_axes == 2 && !is_left) result.push(b[-2]);
  result.push(is_square ? equations : a[-1]);
  return b_axes == 2 && is_left ? result.push(b[-1]) : result;
}

}  // namespace detail::rules

// `result`, with the batch of `a` and two more axes, or fewer.
#define TANGRAM_OF_MATRIX(result, takes, gives, is_square, first, second)           \
  detail::typed<detail::rules::of_matrix, detail::rules::Takes::takes,              \
                detail::rules::Gives::gives, is_square, detail::rules::Side::first, \
                detail::rules::Side::second>(result, site, a)
#define TANGRAM_MATRIX_FUNCTION(name, takes, is_square, first, second)                      \
  template <ShapedTensor A>                                                                 \
  auto name(const A& a, Site site = Site::current()) {                                      \
    return TANGRAM_OF_MATRIX(name(detail::operand(a, site)), takes, same, is_square, first, \
                             second);                                                       \
  }

// Each has the function, the elements that it takes, whether the matrix is square, and the result's
// last axes.
// clang-format off
#define TANGRAM_SHAPED_MATRIX_FUNCTIONS(X)                                                         \
  X(cholesky, factorable, true, lesser, lesser) X(inverse, factorable, true, lesser, lesser)       \
  X(expm, factorable, true, lesser, lesser) X(det, factorable, true, none, none)                   \
  X(hermitian_sqrt, factorable, true, lesser, lesser)                                              \
  X(hermitian_log, factorable, true, lesser, lesser)                                               \
  X(hermitian_exp, factorable, true, lesser, lesser)                                               \
  X(trace, numbers, false, none, none) X(extract_diag, any, false, lesser, none)
// clang-format on
TANGRAM_SHAPED_MATRIX_FUNCTIONS(TANGRAM_MATRIX_FUNCTION)

template <ShapedTensor A>
auto tril(const A& a, std::int64_t offset = 0, Site site = Site::current()) {
  return TANGRAM_OF_MATRIX(tril(detail::operand(a, site), offset), any, same, false, rows, columns);
}

template <ShapedTensor A>
auto triu(const A& a, std::int64_t offset = 0, Site site = Site::current()) {
  return TANGRAM_OF_MATRIX(triu(detail::operand(a, site), offset), any, same, false, rows, columns);
}

template <ShapedTensor X>
auto embed_diag(const X& x, Site site = Site::current()) {
  return detail::typed<detail::rules::embed_diag>(embed_diag(detail::operand(x, site)), site, x);
}

template <ShapedTensor A>
auto pinv(const A& a, RankOptions options = {}, Site site = Site::current()) {
  return TANGRAM_OF_MATRIX(pinv(detail::operand(a, site), options), factorable, same, false,
                           columns, rows);
}

template <ShapedTensor A>
auto slogdet(const A& a, Site site = Site::current()) {
  const SignedLog parts = slogdet(detail::operand(a, site));
  return std::pair(TANGRAM_OF_MATRIX(parts.sign, factorable, same, true, none, none),
                   TANGRAM_OF_MATRIX(parts.log_abs, factorable, real_part, true, none, none));
}

template <ShapedTensor A>
auto qr(const A& a, Site site = Site::current()) {
  const Qr parts = qr(detail::operand(a, site));
  return std::pair(TANGRAM_OF_MATRIX(parts.q, factorable, same, false, rows, lesser),
                   TANGRAM_OF_MATRIX(parts.r, factorable, same, false, lesser, columns));
}

template <ShapedTensor A>
auto svd(const A& a, SpectrumOptions options = {}, Site site = Site::current()) {
  const Svd parts = svd(detail::operand(a, site), options);
  return std::tuple(TANGRAM_OF_MATRIX(parts.u, factorable, same, false, rows, lesser),
                    TANGRAM_OF_MATRIX(parts.s, factorable, real_part, false, lesser, none),
                    TANGRAM_OF_MATRIX(parts.vh, factorable, same, false, lesser, columns));
}

template <ShapedTensor A>
auto eigh(const A& a, SpectrumOptions options = {}, Site site = Site::current()) {
  const Spectrum parts = eigh(detail::operand(a, site), options);
  return std::pair(TANGRAM_OF_MATRIX(parts.values, factorable, real_part, true, lesser, none),
                   TANGRAM_OF_MATRIX(parts.vectors, factorable, same, true, lesser, lesser));
}

template <ShapedTensor A>
auto eig(const A& a, Site site = Site::current()) {
  const Spectrum parts = eig(detail::operand(a, site));
  return std::pair(TANGRAM_OF_MATRIX(parts.values, factorable, complex, true, lesser, none),
                   TANGRAM_OF_MATRIX(parts.vectors, factorable, complex, true, lesser, lesser));
}

#undef TANGRAM_MATRIX_FUNCTION
#undef TANGRAM_OF_MATRIX

template <ShapedTensor A, ShapedTensor B>
auto solve(const A& a, const B& b, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::solve, true, true>(solve(operand(a, site), operand(b, site)), site, a, b);
}

template <TriangularOptions kOptions = TriangularOptions{}, ShapedTensor A, ShapedTensor B>
auto triangular_solve(const A& a, const B& b, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::solve, true, kOptions.left>(
      triangular_solve(operand(a, site), operand(b, site), kOptions), site, a, b);
}

template <ShapedTensor A, ShapedTensor B>
auto lstsq(const A& a, const B& b, RankOptions options = {}, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::solve, false, true>(lstsq(operand(a, site), operand(b, site), options), site,
                                          a, b);
}

}  // namespace tangram

#endif  // TANGRAM_SHAPED_LINALG_H_
