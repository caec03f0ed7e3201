#include "runtime/cpu/triangular.h"

#include <cblas.h>

#include <algorithm>
#include <cmath>

#include "runtime/cpu/by_division.h"
#include "runtime/cpu/real_blas.h"
#include "runtime/cpu/thread_pool.h"

namespace tangram::runtime {
namespace {

// The rows of a large triangle, and the columns that skip their zeros together.
constexpr int64_t kBlock = 96;
// For a thread of a solve.
constexpr int64_t kFewestColumns = 32;
// So many pass over a large triangle one by one in less time than BLAS takes to pack it.
constexpr int64_t kFewColumns = 4;

// Whether the solve starts from the first row.
bool runs_down(const MatrixJob& job) { return (job.lower != 0) != (job.transposed != 0); }

// b ← a⁻¹·b, for some columns of b. Both have `rows`, of the job's lengths.
template <typename T>
void solve_in_place(const MatrixJob& job, const T* a, T* b, int64_t rows, int64_t columns) {
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  const CBLAS_UPLO triangle = job.lower != 0 ? CblasLower : CblasUpper;
  const CBLAS_TRANSPOSE form = job.transposed != 0 ? CblasTrans : CblasNoTrans;
  const CBLAS_DIAG diagonal = job.unit != 0 ? CblasUnit : CblasNonUnit;
  if (columns == 1) {
    return for_real<T>(cblas_strsv, cblas_dtrsv)(CblasRowMajor, triangle, form, diagonal, rows, a,
                                                 m, b, n);
  }
  for_real<T>(cblas_strsm, cblas_dtrsm)(CblasRowMajor, CblasLeft, triangle, form, diagonal, rows,
                                        columns, 1, a, m, b, n);
}

// Whether the right side may be triangular itself, as for an inverse. The zeros that a column
// starts with then stay zeros, unless the matrix would make NaN of them.
template <typename T>
bool can_skip_zeros(const MatrixJob& job, const T* a, const T* b) {
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  const T* const first_row = b + (runs_down(job) ? 0 : (m - 1) * n);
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
    const T* const row = b + (runs_down(job) ? count : job.rows - 1 - count) * job.columns;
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
void solve(const MatrixJob& job, const void* const* operands, void* result) {
  const auto* const rights = static_cast<const T*>(operands[0]);
  const auto* const matrices = static_cast<const T*>(operands[1]);
  auto* const solutions = static_cast<T*>(result);
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  const bool skips_zeros = can_skip_zeros(job, matrices, rights);
  const int64_t pieces = pieces_of(job, skips_zeros);
  for_each_block(job.count * pieces, job.threads, [&](int64_t task) {
    const int64_t first = task % pieces * n / pieces;
    const int64_t columns = (task % pieces + 1) * n / pieces - first;
    const int64_t corner = task / pieces * m * n + first;
    T* const x = solutions + corner;
    if (rights != solutions) {
      for (int64_t i = 0; i < m; ++i) std::copy_n(rights + corner + i * n, columns, x + i * n);
    }
    const T* const a = matrices + task / pieces * m * m;
    if (job.unit == 0 && by_division::is_needed_for_solve(a, m)) {
      const int64_t row_step = job.transposed != 0 ? 1 : m;
      return by_division::solve<T>({a, row_step, m / row_step}, runs_down(job), {x, n, 1}, m,
                                   columns);
    }
    const int64_t skipped = skips_zeros ? leading_zeros(job, x, columns) : 0;
    const int64_t top = runs_down(job) ? skipped : 0;
    if (skipped < m) solve_in_place(job, a + top * (m + 1), x + top * n, m - skipped, columns);
  });
}

}  // namespace

void run_real_solve(const MatrixJob& job, const void* const* operands, void* result) {
  (job.is_double != 0 ? solve<double> : solve<float>)(job, operands, result);
}

}  // namespace tangram::runtime
