#ifndef RUNTIME_BLAS_H_
#define RUNTIME_BLAS_H_

#include <cstdint>

namespace tangram::runtime {

// Work is split over our own pool; a second pool would fight it for the cores.
void make_blas_serial();

// c = a · b on the calling thread, for row-major matrices: a is m×k, or k×m if transposed, and b
// is k×n, or n×k. A `*_step` is the distance between rows as stored. T is float or double.
template <typename T>
void gemm(int64_t a_transposed, int64_t b_transposed, int64_t m, int64_t n, int64_t k, const T* a,
          int64_t a_step, const T* b, int64_t b_step, T* c, int64_t c_step);

}  // namespace tangram::runtime

#endif  // RUNTIME_BLAS_H_
