#ifndef RUNTIME_CPU_REAL_BLAS_H_
#define RUNTIME_CPU_REAL_BLAS_H_

#include <type_traits>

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

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_REAL_BLAS_H_
