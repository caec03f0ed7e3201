// Stands in for cuBLAS and cuSOLVER, with OpenBLAS.

#define HAVE_LAPACK_CONFIG_H
#define LAPACK_COMPLEX_CPP

#include <cblas.h>
#include <cusolverDn.h>
#include <lapacke.h>

#include <algorithm>
#include <complex>
#include <stdexcept>
#include <vector>

#include "tests/gpu/mock_driver/memory.h"
#include "tests/gpu/mock_driver/stream.h"

struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasMath_t mode = CUBLAS_DEFAULT_MATH;
  char* work = nullptr;
};

struct cusolverDnContext {
  cudaStream_t stream = nullptr;
};

namespace mock_driver {
namespace {

constexpr int kLayout = LAPACK_COL_MAJOR;

// As type U.
template <typename U, typename T>
U* matrix(const T* first, int64_t rows, int64_t columns, int64_t step) {
  if (step < rows) throw std::runtime_error("a matrix's columns overlap");
  return reinterpret_cast<U*>(elements(first, (columns - 1) * step + rows));
}

CBLAS_TRANSPOSE flag_of(cublasOperation_t op) {
  return op == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
}
char flag_of(cublasFillMode_t triangle) { return triangle == CUBLAS_FILL_MODE_LOWER ? 'L' : 'U'; }

cublasStatus_t in_blas(cublasHandle_t handle, std::function<void()> work) {
  if (!has_context() || !handle->stream) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (is_in_body() && !handle->work) return CUBLAS_STATUS_ALLOC_FAILED;
  count(handle->mode == CUBLAS_TF32_TENSOR_OP_MATH ? "cuBLAS with TF32" : "cuBLAS");
  enqueue(std::move(work));
  return CUBLAS_STATUS_SUCCESS;
}

// The real library's workspaces grow with `needs`, and it refuses what overflows an int.
cusolverStatus_t tell(int* size, int wanted, int64_t needs = 0) {
  if (needs > INT32_MAX) return CUSOLVER_STATUS_INVALID_VALUE;
  *size = wanted;
  return CUSOLVER_STATUS_SUCCESS;
}

// `work` has to have the size that was asked for.
template <typename T>
cusolverStatus_t in_solver(cusolverDnHandle_t handle, T* work, int size, int wanted, int* info,
                           std::function<int()> routine) {
  if (!has_context() || !handle->stream || is_capturing()) return CUSOLVER_STATUS_NOT_INITIALIZED;
  if (size < wanted) return CUSOLVER_STATUS_INVALID_VALUE;
  count("cuSOLVER");
  enqueue([=, routine = std::move(routine)] {
    elements(work, size);
    *elements(info, 1) = routine();
  });
  return CUSOLVER_STATUS_SUCCESS;
}

// CBLAS takes a real factor by value, and a complex one by address.
template <typename T>
auto factor(const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else {
    return &value;
  }
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name,
// readability-non-const-parameter)

#define DEFINE_GEMM(X, x, T)                                                                      \
  cublasStatus_t cublas##X##gemmStridedBatched(                                                   \
      cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, \
      const T* alpha, const T* a, int lda, long long step_a, const T* b, int ldb,                 \
      long long step_b, const T* beta, T* c, int ldc, long long step_c, int size) {               \
    return in_blas(handle, [=, alpha = *alpha, beta = *beta] {                                    \
      for (int i = 0; i < size; ++i) {                                                            \
        cblas_##x##gemm(CblasColMajor, flag_of(op_a), flag_of(op_b), m, n, k, alpha,              \
                        matrix<T>(a + i * step_a, op_a ? k : m, op_a ? m : k, lda), lda,          \
                        matrix<T>(b + i * step_b, op_b ? n : k, op_b ? k : n, ldb), ldb, beta,    \
                        matrix<T>(c + i * step_c, m, n, ldc), ldc);                               \
      }                                                                                           \
    });                                                                                           \
  }

// T is NVIDIA's type, U is LAPACKE's, and R is that of its parts.
#define DEFINE_FACTORIZATIONS(X, x, T, U, R, orgqr, syevd)                                         \
  cublasStatus_t cublas##X##trsm_v2(cublasHandle_t handle, cublasSideMode_t side,                  \
                                    cublasFillMode_t triangle, cublasOperation_t op,               \
                                    cublasDiagType_t diagonal, int m, int n, const T* alpha,       \
                                    const T* a, int lda, T* b, int ldb) {                          \
    if (side != CUBLAS_SIDE_LEFT) return CUBLAS_STATUS_NOT_SUPPORTED;                              \
    return in_blas(handle, [=, alpha = *alpha] {                                                   \
      cblas_##x##trsm(CblasColMajor, CblasLeft,                                                    \
                      flag_of(triangle) == 'L' ? CblasLower : CblasUpper, flag_of(op),             \
                      diagonal == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit, m, n,               \
                      factor(alpha), matrix<U>(a, m, m, lda), lda, matrix<U>(b, m, n, ldb), ldb);  \
    });                                                                                            \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##potrf_bufferSize(cusolverDnHandle_t, cublasFillMode_t, int n,    \
                                                   T*, int, int* size) {                           \
    return tell(size, n);                                                                          \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##potrf(cusolverDnHandle_t handle, cublasFillMode_t triangle,      \
                                        int n, T* a, int lda, T* work, int size, int* info) {      \
    return in_solver(handle, work, size, n, info, [=] {                                            \
      return LAPACKE_##x##potrf(kLayout, flag_of(triangle), n, matrix<U>(a, n, n, lda), lda);      \
    });                                                                                            \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##getrf_bufferSize(cusolverDnHandle_t, int m, int n, T*, int,      \
                                                   int* size) {                                    \
    return tell(size, m * n);                                                                      \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##getrf(cusolverDnHandle_t handle, int m, int n, T* a, int lda,    \
                                        T* work, int* pivots, int* info) {                         \
    return in_solver(handle, work, m * n, 0, info, [=] {                                           \
      return LAPACKE_##x##getrf(kLayout, m, n, matrix<U>(a, m, n, lda), lda,                       \
                                elements(pivots, std::min(m, n)));                                 \
    });                                                                                            \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##geqrf_bufferSize(cusolverDnHandle_t, int m, int, T*, int,        \
                                                   int* size) {                                    \
    return tell(size, m);                                                                          \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##geqrf(cusolverDnHandle_t handle, int m, int n, T* a, int lda,    \
                                        T* tau, T* work, int size, int* info) {                    \
    return in_solver(handle, work, size, m, info, [=] {                                            \
      return LAPACKE_##x##geqrf(kLayout, m, n, matrix<U>(a, m, n, lda), lda,                       \
                                matrix<U>(tau, 1, std::min(m, n), 1));                             \
    });                                                                                            \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##orgqr##_bufferSize(cusolverDnHandle_t, int m, int n, int,        \
                                                     const T*, int, const T*, int* size) {         \
    return tell(size, m * n, int64_t{128} * m);                                                    \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##orgqr(cusolverDnHandle_t handle, int m, int n, int k, T* a,      \
                                        int lda, const T* tau, T* work, int size, int* info) {     \
    return in_solver(handle, work, size, m * n, info, [=] {                                        \
      return LAPACKE_##x##orgqr(kLayout, m, n, k, matrix<U>(a, m, n, lda), lda,                    \
                                matrix<U>(tau, 1, k, 1));                                          \
    });                                                                                            \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##syevd##_bufferSize(cusolverDnHandle_t, cusolverEigMode_t,        \
                                                     cublasFillMode_t, int n, const T*, int,       \
                                                     const R*, int* size) {                        \
    return tell(size, n * n);                                                                      \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##syevd(cusolverDnHandle_t handle, cusolverEigMode_t mode,         \
                                        cublasFillMode_t triangle, int n, T* a, int lda,           \
                                        R* values, T* work, int size, int* info) {                 \
    return in_solver(handle, work, size, n * n, info, [=] {                                        \
      return LAPACKE_##x##syevd(kLayout, mode == CUSOLVER_EIG_MODE_VECTOR ? 'V' : 'N',             \
                                flag_of(triangle), n, matrix<U>(a, n, n, lda), lda,                \
                                elements(values, n));                                              \
    });                                                                                            \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##gesvd_bufferSize(cusolverDnHandle_t, int m, int n, int* size) {  \
    return tell(size, m + n, int64_t{m} * m);                                                      \
  }                                                                                                \
  cusolverStatus_t cusolverDn##X##gesvd(cusolverDnHandle_t handle, signed char job_u,              \
                                        signed char job_v, int m, int n, T* a, int lda, R* values, \
                                        T* u, int ldu, T* vh, int ldvh, T* work, int size,         \
                                        R* spare, int* info) {                                     \
    if (m < n) return CUSOLVER_STATUS_INVALID_VALUE;                                               \
    return in_solver(handle, work, size, m + n, info, [=] {                                        \
      return LAPACKE_##x##gesvd(kLayout, job_u, job_v, m, n, matrix<U>(a, m, n, lda), lda,         \
                                elements(values, n), matrix<U>(u, m, n, ldu), ldu,                 \
                                matrix<U>(vh, n, n, ldvh), ldvh, elements(spare, n - 1));          \
    });                                                                                            \
  }

extern "C" {

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  if (is_capturing()) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = new cublasContext;
  count("library objects");
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  count("library objects", -1);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t handle, void* work, size_t bytes) {
  handle->work = elements(static_cast<char*>(work), bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  handle->work = nullptr;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) {
  *handle = new cusolverDnContext;
  count("library objects");
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
  delete handle;
  count("library objects", -1);
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUSOLVER_STATUS_SUCCESS;
}

DEFINE_GEMM(S, s, float)
DEFINE_GEMM(D, d, double)
DEFINE_FACTORIZATIONS(S, s, float, float, float, orgqr, syevd)
DEFINE_FACTORIZATIONS(D, d, double, double, double, orgqr, syevd)
DEFINE_FACTORIZATIONS(C, c, cuComplex, std::complex<float>, float, ungqr, heevd)
DEFINE_FACTORIZATIONS(Z, z, cuDoubleComplex, std::complex<double>, double, ungqr, heevd)

}  // extern "C"

// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name,
// readability-non-const-parameter)

}  // namespace mock_driver
