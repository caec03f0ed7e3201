#include "runtime/blas.h"

#include <cblas.h>

#include <mutex>
#include <type_traits>

namespace tangram::runtime {
namespace {

CBLAS_TRANSPOSE flag(int64_t transposed) { return transposed != 0 ? CblasTrans : CblasNoTrans; }

}  // namespace

void make_blas_serial() {
  static std::once_flag once;
  std::call_once(once, openblas_set_num_threads, 1);
}

template <typename T>
void gemm(int64_t a_transposed, int64_t b_transposed, int64_t m, int64_t n, int64_t k, const T* a,
          int64_t a_step, const T* b, int64_t b_step, T* c, int64_t c_step) {
  make_blas_serial();
  const auto call = [&](auto routine) {
    routine(CblasRowMajor, flag(a_transposed), flag(b_transposed), m, n, k, 1, a, a_step, b, b_step,
            0, c, c_step);
  };
  if constexpr (std::is_same_v<T, float>) {
    call(cblas_sgemm);
  } else {
    call(cblas_dgemm);
  }
}

template decltype(gemm<float>) gemm<float>;
template decltype(gemm<double>) gemm<double>;

}  // namespace tangram::runtime
