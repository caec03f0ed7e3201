#include "runtime/cpu/large_svd.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/cpu/real_blas.h"
#include "runtime/cpu/tall_qr.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/cpu/tiled_order.h"

namespace tangram::runtime {
namespace {

constexpr int64_t kFewestValues = 32;
constexpr int64_t kFewestStripRows = 32;
constexpr int64_t kLapackBlock = 32;
// A change in rounding may flip a vector's sign, so the pieces do not follow the threads.
constexpr int64_t kTallPieces = 8;

// Where each array starts in the scratch. Matrices are column-major.
struct Layout {
  Layout(int64_t m, int64_t n) : k(std::min(m, n)), block_work((m + n) * kLapackBlock) {
    const auto take = [&](int64_t count) {
      constexpr int64_t kAlignment = 16;
      const int64_t first = elements;
      elements += (count + kAlignment - 1) / kAlignment * kAlignment;
      return first;
    };
    q = take(m * k);
    p = take(m * n);
    right = take(k * k);
    off_diagonal = take(k);
    q_scales = take(k);
    p_scales = take(k);
    for_reflections = take(block_work);
    for_bidiagonal = take(k * (3 * k + 4));
    integers = take(8 * k);
  }

  int64_t k;
  int64_t block_work;
  int64_t elements = 0;
  int64_t q, p, right, off_diagonal, q_scales, p_scales;
  int64_t for_reflections, for_bidiagonal, integers;
};

// Row-major `product` = a·b, where `a` has `rows`. Column-major operands go by CblasTrans.
template <typename T>
void multiply(CBLAS_TRANSPOSE form, const T* a, int64_t a_step, const T* b, int64_t b_step,
              int64_t rows, int64_t columns, int64_t terms, T* product, int64_t threads) {
  const int64_t strips = std::clamp<int64_t>(rows / kFewestStripRows, 1, threads);
  for_each_block(strips, strips, [&](int64_t strip) {
    const int64_t first = rows * strip / strips;
    // As its transpose. On Arm, OpenBLAS 0.3.30 has a faulty SME kernel for a row-major product.
    for_real<T>(cblas_sgemm, cblas_dgemm)(CblasColMajor, form, form, columns,
                                          rows * (strip + 1) / strips - first, terms, 1, b, b_step,
                                          a + first * (form == CblasTrans ? 1 : a_step), a_step, 0,
                                          product + first * columns, columns);
  });
}

// False for a matrix that gesdd would scale first, or that is not finite.
template <typename T>
bool copy_by_columns(const T* a, int64_t m, int64_t n, T* copy) {
  const T least = std::sqrt(std::numeric_limits<T>::min()) / std::numeric_limits<T>::epsilon();
  bool has_size = false;
  bool is_bounded = true;
  for_each_element({0, n}, {0, m}, [&](int64_t j, int64_t i) {
    const T size = std::abs(copy[i + j * m] = a[i * n + j]);
    has_size |= size >= least;
    is_bounded &= size <= 1 / least;
  });
  return has_size && is_bounded;
}

// The steps of gesdd: A = Q·B·Pᵀ with a bidiagonal B, and then B's own svd. That gives gesdd's
// values and signs. But another thread forms Q and P meanwhile, which leaves just two matmuls.
template <typename T>
bool by_bidiagonal(const T* a, int64_t m, int64_t n, SvdResults<T> results, T* scratch,
                   int64_t threads) {
  const Layout at(m, n);
  const int64_t k = at.k;
  T* const q = scratch + at.q;
  T* const p = scratch + at.p;
  T* const left = results.vh;  // B's left vectors are spent before Vᴴ is written.
  T* const work = scratch + at.for_reflections;
  if (!copy_by_columns(a, m, n, p)) return false;
  for_real<T>(LAPACKE_sgebrd_work, LAPACKE_dgebrd_work)(
      LAPACK_COL_MAJOR, m, n, p, m, results.s, scratch + at.off_diagonal, scratch + at.q_scales,
      scratch + at.p_scales, work, at.block_work);

  bool has_converged = false;
  for_each_block(2, std::min<int64_t>(threads, 2), [&](int64_t task) {
    if (task == 0) {
      has_converged =
          for_real<T>(LAPACKE_sbdsdc_work, LAPACKE_dbdsdc_work)(
              LAPACK_COL_MAJOR, m >= n ? 'U' : 'L', 'I', k, results.s, scratch + at.off_diagonal,
              left, k, scratch + at.right, k, nullptr, nullptr, scratch + at.for_bidiagonal,
              reinterpret_cast<lapack_int*>(scratch + at.integers)) == 0;
      return;
    }
    const auto orgbr = for_real<T>(LAPACKE_sorgbr_work, LAPACKE_dorgbr_work);
    std::copy_n(p, m * k, q);
    orgbr(LAPACK_COL_MAJOR, 'Q', m, k, n, q, m, scratch + at.q_scales, work, at.block_work);
    orgbr(LAPACK_COL_MAJOR, 'P', k, n, m, p, m, scratch + at.p_scales, work, at.block_work);
  });
  if (!has_converged) return false;
  multiply(CblasTrans, q, m, left, k, m, k, k, results.u, threads);
  multiply(CblasTrans, scratch + at.right, k, p, m, k, n, k, results.vh, threads);
  return true;
}

TallQrJob qr_for(const MatrixJob& job) { return {job.rows, job.columns, kTallPieces, job.threads}; }

// A = Q·R, and then R's own svd.
template <typename T>
bool by_qr(const MatrixJob& job, const T* a, SvdResults<T> results, T* scratch) {
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  T* const q = scratch;
  T* const square = q + m * n;  // R, and then its U.
  T* const rest = square + n * n;
  if (!try_tall_qr(qr_for(job), a, q, square, rest) ||
      !by_bidiagonal(square, n, n, {square, results.s, results.vh}, rest, job.threads))
    return false;
  multiply(CblasNoTrans, q, n, square, n, m, n, n, results.u, job.threads);
  return true;
}

template <typename T>
bool try_as(const MatrixJob& job, const T* a, SvdResults<T> results, T* scratch) {
  if (is_tall(job.rows, job.columns)) return by_qr(job, a, results, scratch);
  return by_bidiagonal(a, job.rows, job.columns, results, scratch, job.threads);
}

}  // namespace

bool is_large_svd(const MatrixJob& job) {
  if (job.routine != MatrixRoutine::kSvd || job.is_complex != 0 || job.has_sizes != 0 ||
      job.values_only != 0)
    return false;
  const auto [lesser, greater] = std::minmax(job.rows, job.columns);
  // From this ratio on, gesdd starts with a QR factorization. On one thread it is the faster.
  const bool is_squarish = greater < lesser * 11 / 6;
  return is_tall(job.rows, job.columns) ||
         (is_squarish && lesser >= kFewestValues && job.threads > 1);
}

int64_t large_svd_elements(const MatrixJob& job) {
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  if (!is_tall(m, n)) return Layout(m, n).elements;
  return (m + n) * n + std::max(scratch_elements(qr_for(job)), Layout(n, n).elements);
}

bool try_large_svd(const MatrixJob& job, const float* a, SvdResults<float> results,
                   float* scratch) {
  return try_as(job, a, results, scratch);
}

bool try_large_svd(const MatrixJob& job, const double* a, SvdResults<double> results,
                   double* scratch) {
  return try_as(job, a, results, scratch);
}

}  // namespace tangram::runtime
