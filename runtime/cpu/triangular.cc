#include "runtime/cpu/triangular.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <type_traits>

#include "runtime/cpu/by_division.h"
#include "runtime/cpu/thread_pool.h"

namespace tangram::runtime {
namespace {

// The side of a block of the factorization, and of a square that is transposed within the cache.
constexpr int64_t kBlock = 96;
constexpr int64_t kSquare = 16;
// For a thread of a solve.
constexpr int64_t kFewestColumns = 32;

template <typename T>
auto for_type(auto for_float, auto for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

// The lower triangle of the symmetric part, and zeros. Returns whether all that is finite.
template <typename T>
bool copy_lower(const T* a, int64_t n, T* root, int64_t threads) {
  std::atomic<bool> is_finite = true;
  for_each_block((n + kSquare - 1) / kSquare, threads, [&](int64_t strip) {
    const int64_t first = strip * kSquare;
    const int64_t last = std::min(first + kSquare, n);
    bool is_well = true;
    for (int64_t j = 0; j < last; ++j) {
      for (int64_t i = std::max(first, j); i < last; ++i) {
        root[i * n + j] = a[i * n + j] / 2 + a[j * n + i] / 2;
        is_well &= std::isfinite(root[i * n + j]);
      }
    }
    for (int64_t i = first; i < last; ++i) std::fill(root + i * n + i + 1, root + (i + 1) * n, 0);
    if (!is_well) is_finite = false;
  });
  return is_finite;
}

template <typename T>
bool factor_in_place(T* a, int64_t n, int64_t threads) {
  const auto at = [&](int64_t row, int64_t column) { return a + row * n + column; };
  for (int64_t k = 0; k < n; k += kBlock) {
    const int64_t width = std::min(kBlock, n - k);
    // The lower triangle of rows is the upper one of columns.
    if (for_type<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work)(LAPACK_COL_MAJOR, 'U', width,
                                                              at(k, k), n) != 0)
      return false;
    const int64_t next = k + width;
    const int64_t strips = (n - next + kBlock - 1) / kBlock;
    const auto in_strips = [&](auto work) {
      for_each_block(strips, threads, [&](int64_t strip) {
        const int64_t row = next + strip * kBlock;
        work(row, std::min(kBlock, n - row));
      });
    };
    in_strips([&](int64_t row, int64_t rows) {
      for_type<T>(cblas_strsm, cblas_dtrsm)(CblasRowMajor, CblasRight, CblasLower, CblasTrans,
                                            CblasNonUnit, rows, width, 1, at(k, k), n, at(row, k),
                                            n);
    });
    in_strips([&](int64_t row, int64_t rows) {
      for_type<T>(cblas_sgemm, cblas_dgemm)(CblasRowMajor, CblasNoTrans, CblasTrans, rows,
                                            row - next, width, -1, at(row, k), n, at(next, k), n, 1,
                                            at(row, next), n);
      for_type<T>(cblas_ssyrk, cblas_dsyrk)(CblasRowMajor, CblasLower, CblasNoTrans, rows, width,
                                            -1, at(row, k), n, 1, at(row, row), n);
    });
  }
  return true;
}

template <typename T>
void cholesky(const MatrixJob& job, const T* matrices, T* roots) {
  const int64_t n = job.rows;
  // Threads share either the batch, or each matrix's strips: whichever there are more of.
  const int64_t threads = job.count >= std::min(job.threads, n / kBlock) ? 1 : job.threads;
  for_each_block(job.count, job.threads / threads, [&](int64_t batch_index) {
    T* const root = roots + batch_index * n * n;
    if (!copy_lower(matrices + batch_index * n * n, n, root, threads) ||
        !factor_in_place(root, n, threads))
      std::fill_n(root, n * n, std::numeric_limits<T>::quiet_NaN());
  });
}

template <typename T>
void solve(const MatrixJob& job, const T* rights, const T* matrices, T* solutions) {
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  const CBLAS_UPLO triangle = job.lower != 0 ? CblasLower : CblasUpper;
  const CBLAS_DIAG diagonal = job.unit != 0 ? CblasUnit : CblasNonUnit;
  const int64_t pieces =
      std::max<int64_t>(std::min(job.threads / job.count, n / kFewestColumns), 1);
  for_each_block(job.count * pieces, job.threads, [&](int64_t task) {
    const int64_t first = task % pieces * n / pieces;
    const int64_t columns = (task % pieces + 1) * n / pieces - first;
    const int64_t corner = task / pieces * m * n + first;
    for (int64_t i = 0; i < m; ++i)
      std::copy_n(rights + corner + i * n, columns, solutions + corner + i * n);
    const T* const a = matrices + task / pieces * m * m;
    if (job.unit == 0 && by_division::is_needed_for_solve(a, m))
      return by_division::solve<T>({a, m, 1}, job.lower != 0, {solutions + corner, n, 1}, m,
                                   columns);
    if (n == 1)
      return for_type<T>(cblas_strsv, cblas_dtrsv)(CblasRowMajor, triangle, CblasNoTrans, diagonal,
                                                   m, a, m, solutions + corner, 1);
    for_type<T>(cblas_strsm, cblas_dtrsm)(CblasRowMajor, CblasLeft, triangle, CblasNoTrans,
                                          diagonal, m, columns, 1, a, m, solutions + corner, n);
  });
}

template <typename T>
void run_as(const MatrixJob& job, const void* const* operands, void* result) {
  const auto* const first = static_cast<const T*>(operands[0]);
  if (job.routine == MatrixRoutine::kCholesky) return cholesky(job, first, static_cast<T*>(result));
  solve(job, first, static_cast<const T*>(operands[1]), static_cast<T*>(result));
}

}  // namespace

void run_real_triangular(const MatrixJob& job, const void* const* operands, void* result) {
  (job.is_double != 0 ? run_as<double> : run_as<float>)(job, operands, result);
}

}  // namespace tangram::runtime
