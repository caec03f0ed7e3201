// Optional: a SparseMatrix as one of Eigen's. Needs Eigen 3.4 or later.

#ifndef TANGRAM_EIGEN_SPARSE_H_
#define TANGRAM_EIGEN_SPARSE_H_

#include <Eigen/SparseCore>
#include <cstdint>

#include "tangram/sparse.h"

namespace tangram {

template <Element T, int kOrder>
using EigenSparseView = Eigen::Map<const Eigen::SparseMatrix<T, kOrder, std::int32_t>>;

// The matrix's memory, for as long as it lives. It has to have compressed columns or, for
// Eigen::RowMajor, compressed rows. T is the element type.
template <Element T = double, int kOrder = Eigen::ColMajor>
EigenSparseView<T, kOrder> to_eigen(const SparseMatrix& matrix, Site site = Site::current()) {
  constexpr bool kByRows = kOrder == Eigen::RowMajor;
  if (matrix.format !=
      (kByRows ? SparseFormat::compressed_rows : SparseFormat::compressed_columns)) {
    detail::fail(std::string("this view needs a matrix with SparseFormat::compressed_") +
                     (kByRows ? "rows" : "columns") + "\nhelp: ask for that in the SparseOptions",
                 site);
  }
  if (matrix.values.rank(site) != 1) {
    detail::fail(
        "this view needs one matrix, not a batch\nhelp: index its rows, columns and values", site);
  }
  const Tensor& starts = kByRows ? matrix.rows : matrix.columns;
  const Tensor& indices = kByRows ? matrix.columns : matrix.rows;
  return {matrix.shape[0],
          matrix.shape[1],
          matrix.values.size(site),
          starts.data<std::int32_t>(site).data(),
          indices.data<std::int32_t>(site).data(),
          matrix.values.data<T>(site).data()};
}

// The view would dangle.
template <Element T = double, int kOrder = Eigen::ColMajor>
void to_eigen(const SparseMatrix&& temporary) = delete;

}  // namespace tangram

#endif  // TANGRAM_EIGEN_SPARSE_H_
