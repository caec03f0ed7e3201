#ifndef RUNTIME_CPU_REAL_BLAS_H_
#define RUNTIME_CPU_REAL_BLAS_H_

#include <cstdint>
#include <type_traits>

#include "runtime/matrix_job.h"

namespace tangram::runtime {

// That of two routines of BLAS or LAPACK which is for T.
template <typename T>
auto for_real(auto for_float, auto for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

// In whole cache lines.
inline int64_t bytes_of_reals(const MatrixJob& job, int64_t count) {
  constexpr int64_t kCacheLine = 64;
  return (count * (job.is_double != 0 ? 8 : 4) + kCacheLine - 1) / kCacheLine * kCacheLine;
}

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_REAL_BLAS_H_
