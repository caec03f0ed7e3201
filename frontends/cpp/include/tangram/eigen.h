// Optional: views from and to Eigen's dense matrices and arrays. Needs Eigen 3.4 or later.

#ifndef TANGRAM_EIGEN_H_
#define TANGRAM_EIGEN_H_

#include <Eigen/Core>
#include <string>
#include <type_traits>

#include "tangram/tensor.h"

namespace tangram {

// A tensor on the memory of a matrix, an array, a Map, or a block or transpose of one, which has to
// outlive it. What Eigen knows to be a vector has one axis.
template <typename Dense>
  requires((Dense::Flags & Eigen::DirectAccessBit) != 0)
Tensor from_eigen(const Dense& dense, Site site = Site::current()) {
  StridedMemory memory{dtype_of<std::remove_const_t<typename Dense::Scalar>>(),
                       dense.data(),
                       {dense.rows(), dense.cols()},
                       {dense.rowStride(), dense.colStride()}};
  if (Dense::IsVectorAtCompileTime) {
    memory.shape = {dense.size()};
    memory.strides = {dense.innerStride()};
  }
  return strided_view(memory, nullptr, site);
}

// The tensor would dangle.
template <typename Plain>
  requires std::derived_from<Plain, Eigen::PlainObjectBase<Plain>>
void from_eigen(const Plain&& temporary) = delete;

template <Element T>
using EigenView = Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>,
                             Eigen::Unaligned, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

// The tensor's memory, for as long as it lives. One axis makes a column. T is the element type.
template <Element T = double>
EigenView<T> to_eigen(const Tensor& tensor, Site site = Site::current()) {
  auto [dtype, origin, shape, strides] = strided_memory(tensor, site);
  if (dtype != dtype_of<T>() || shape.size() > 2) {
    detail::fail("to_eigen needs " + std::string(name_of(dtype_of<T>())) +
                     " with at most 2 axes, not " + std::string(name_of(dtype)) + " with " +
                     std::to_string(shape.size()),
                 site);
  }
  shape.resize(2, 1);
  strides.resize(2, 1);
  return {static_cast<const T*>(origin), shape[0], shape[1], {strides[1], strides[0]}};
}

// The view would dangle.
template <Element T = double>
void to_eigen(const Tensor&& temporary) = delete;

}  // namespace tangram

#endif  // TANGRAM_EIGEN_H_
