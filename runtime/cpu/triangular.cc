#include "runtime/cpu/triangular.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "runtime/cpu/by_division.h"
#include "runtime/cpu/real_blas.h"
#include "runtime/cpu/thread_pool.h"

namespace tangram::runtime {
namespace {

// The side of a block of the factorization, and of a square that is transposed within the cache.
constexpr int64_t kBlock = 96;
constexpr int64_t kSquare = 16;
// For a thread of a solve.
constexpr int64_t kFewestColumns = 32;
// So many pass over a large triangle one by one in less time than BLAS takes to pack it.
constexpr int64_t kFewColumns = 4;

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
    if (for_real<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work)(LAPACK_COL_MAJOR, 'U', width,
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
      for_real<T>(cblas_strsm, cblas_dtrsm)(CblasRowMajor, CblasRight, CblasLower, CblasTrans,
                                            CblasNonUnit, rows, width, 1, at(k, k), n, at(row, k),
                                            n);
    });
    in_strips([&](int64_t row, int64_t rows) {
      for_real<T>(cblas_sgemm, cblas_dgemm)(CblasRowMajor, CblasNoTrans, CblasTrans, rows,
                                            row - next, width, -1, at(row, k), n, at(next, k), n, 1,
                                            at(row, next), n);
      for_real<T>(cblas_ssyrk, cblas_dsyrk)(CblasRowMajor, CblasLower, CblasNoTrans, rows, width,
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

// b ← a⁻¹·b, for some columns of b. Both have `rows`, of the job's lengths.
template <typename T>
void solve_in_place(const MatrixJob& job, const T* a, T* b, int64_t rows, int64_t columns) {
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  const CBLAS_UPLO triangle = job.lower != 0 ? CblasLower : CblasUpper;
  const CBLAS_DIAG diagonal = job.unit != 0 ? CblasUnit : CblasNonUnit;
  if (columns == 1) {
    return for_real<T>(cblas_strsv, cblas_dtrsv)(CblasRowMajor, triangle, CblasNoTrans, diagonal,
                                                 rows, a, m, b, n);
  }
  for_real<T>(cblas_strsm, cblas_dtrsm)(CblasRowMajor, CblasLeft, triangle, CblasNoTrans, diagonal,
                                        rows, columns, 1, a, m, b, n);
}

// Whether the right side may be triangular itself, as in a Cholesky factor's derivative. The zeros
// that a column starts with then stay zeros, unless the matrix would make NaN of them.
template <typename T>
bool can_skip_zeros(const MatrixJob& job, const T* a, const T* b) {
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  const T* const first_row = b + (job.lower != 0 ? 0 : (m - 1) * n);
  if (job.count > 1 || std::min(m, n) < 2 * kBlock ||
      std::count(first_row, first_row + n, 0) < n / 2)
    return false;
  bool is_sound = true;
  for (int64_t i = 0; i < m; ++i) {
    is_sound =
        is_sound && (job.unit != 0 || a[i * (m + 1)] != 0) &&
        std::all_of(a + i * m + (job.lower != 0 ? 0 : i), a + i * m + (job.lower != 0 ? i + 1 : m),
                    [](T x) { return std::isfinite(x); });
  }
  return is_sound;
}

// The rows, in the order of the solve, before the first in which some columns are not all zero.
template <typename T>
int64_t leading_zeros(const MatrixJob& job, const T* b, int64_t columns) {
  int64_t count = 0;
  for (; count < job.rows; ++count) {
    const T* const row = b + (job.lower != 0 ? count : job.rows - 1 - count) * job.columns;
    if (std::count(row, row + columns, 0) < columns) break;
  }
  return count;
}

// Into which the columns of each matrix are cut.
int64_t pieces_of(const MatrixJob& job, bool skips_zeros) {
  if (skips_zeros) return job.columns / kBlock;
  if (job.columns <= kFewColumns && job.rows >= kBlock) return job.columns;
  return std::max<int64_t>(std::min(job.threads / job.count, job.columns / kFewestColumns), 1);
}

template <typename T>
void solve(const MatrixJob& job, const T* rights, const T* matrices, T* solutions) {
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  const bool skips_zeros = can_skip_zeros(job, matrices, rights);
  const int64_t pieces = pieces_of(job, skips_zeros);
  for_each_block(job.count * pieces, job.threads, [&](int64_t task) {
    const int64_t first = task % pieces * n / pieces;
    const int64_t columns = (task % pieces + 1) * n / pieces - first;
    const int64_t corner = task / pieces * m * n + first;
    T* const x = solutions + corner;
    for (int64_t i = 0; i < m; ++i) std::copy_n(rights + corner + i * n, columns, x + i * n);
    const T* const a = matrices + task / pieces * m * m;
    if (job.unit == 0 && by_division::is_needed_for_solve(a, m))
      return by_division::solve<T>({a, m, 1}, job.lower != 0, {x, n, 1}, m, columns);
    const int64_t skipped = skips_zeros ? leading_zeros(job, x, columns) : 0;
    const int64_t top = job.lower != 0 ? skipped : 0;
    if (skipped < m) solve_in_place(job, a + top * (m + 1), x + top * n, m - skipped, columns);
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
