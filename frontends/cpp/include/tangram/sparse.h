// Jacobians and Hessians with only the entries that can be other than zero. See docs/sparse.md.

#ifndef TANGRAM_SPARSE_H_
#define TANGRAM_SPARSE_H_

#include <array>
#include <cstdint>
#include <tuple>
#include <utility>

#include "tangram/transforms.h"

namespace tangram {

enum class SparseFormat : std::uint8_t { triplets, compressed_rows, compressed_columns };

struct SparseOptions {
  SparseFormat format = SparseFormat::triplets;
  // An index that is computed from the differentiated arguments gets an entry for each place that
  // it may have, so that the pattern does not change with them.
  bool fixed_pattern = false;
};

// Triplets are three vectors of one length, in no order, and those at one place add up. With
// compressed rows, `rows` has where each row starts, and then the number of entries; with
// compressed columns, `columns` has. Both of those vectors are of i32.
struct SparseMatrix {
  Tensor rows;
  Tensor columns;
  Tensor values;
  std::array<std::int64_t, 2> shape = {};
  SparseFormat format = SparseFormat::triplets;
};
TANGRAM_FIELDS(SparseMatrix, rows, columns, values, shape, format);

// Both take a batch of matrices too, as vmap gives one.
SparseMatrix to_triplets(const SparseMatrix& matrix, Site site = Site::current());
Tensor to_dense(const SparseMatrix& matrix, Site site = Site::current());

namespace detail {

SparseMatrix sparse_derivative(const Closure& closure, const Tensors& arguments,
                               const std::vector<std::int64_t>& wrt, bool is_hessian,
                               const SparseOptions& options, Site site);

template <bool kIsHessian, std::size_t... kWrt, typename F>
auto sparse_function(F f, SparseOptions options, Site site) {
  return [f = std::move(f), options, site]<typename... Args>
    requires std::invocable<const F&, Args&...>
  (const Args&... args) {
    static_assert(((kWrt < sizeof...(Args)) && ...),
                  "the function has no argument at that position");
    static_assert(!kIsHessian || std::same_as<ResultOf<const F, Args...>, Tensor>,
                  "a Hessian needs a function that returns one Tensor");
    const std::tuple<Args...> arguments(args...);
    (require_tensors(flatten(std::get<kWrt>(arguments)), site), ...);
    const Purpose purpose{kIsHessian ? "the sparse Hessian" : "the sparse Jacobian", site, true};
    return sparse_derivative(trace(f, arguments, purpose).closure, flatten(arguments).tensors,
                             tensor_positions<kWrt...>(args...), kIsHessian, options, site);
  };
}

}  // namespace detail

// A function that returns the Jacobian of `f` as a SparseMatrix. It has a row for each element of
// the result, and a column for each of the first argument, or of those at the given positions.
// Elements count in row-major order, one tensor after the other.
template <std::size_t kFirst = 0, std::size_t... kRest, typename F>
auto sparse_jacobian(F f, SparseOptions options = {}, Site site = Site::current()) {
  return detail::sparse_function<false, kFirst, kRest...>(std::move(f), options, site);
}

// The same for the lower triangle of a scalar function's Hessian.
template <std::size_t kFirst = 0, std::size_t... kRest, typename F>
auto sparse_hessian(F f, SparseOptions options = {}, Site site = Site::current()) {
  return detail::sparse_function<true, kFirst, kRest...>(std::move(f), options, site);
}

}  // namespace tangram

#endif  // TANGRAM_SPARSE_H_
