#include "runtime/cpu/tall_qr.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/cpu/real_blas.h"
#include "runtime/cpu/thread_pool.h"

namespace tangram::runtime {
namespace {

constexpr int64_t kFewestColumns = 8;
constexpr int64_t kFewestElements = 4096;
constexpr int64_t kTallness = 4;  // The least ratio of rows to columns, and so in each piece.

int64_t pieces_of(const TallQrJob& job) {
  return std::min(job.pieces, job.rows / (kTallness * job.columns));
}

// Q = A·R⁻¹, with R from the Cholesky factorization of Aᵀ·A, is all matmuls, but is orthogonal only
// to the square of the condition number. If that leaves it near, a second round is as accurate as
// reflections are.
template <typename T>
class TallQr {
 public:
  TallQr(const TallQrJob& job, T* q, T* r, T* scratch)
      : m_(job.rows),
        n_(job.columns),
        pieces_(pieces_of(job)),
        threads_(std::min(job.threads, pieces_)),
        q_(q),
        r_(r),
        top_(scratch),
        gram_(scratch + n_ * n_) {}

  bool factor(const T* a) {
    in_pieces(
        [&](int64_t piece, int64_t first, int64_t rows) { form_gram(a, piece, first, rows); });
    add_grams();
    if (!is_in_range() || !take_root()) return false;
    std::copy_n(gram_, n_ * n_, r_);
    in_pieces([&](int64_t piece, int64_t first, int64_t rows) {
      std::copy_n(a + first * n_, rows * n_, q_ + first * n_);
      divide(q_ + first * n_, rows, r_);
      form_gram(q_, piece, first, rows);
    });
    add_grams();
    if (!is_near_identity() || !take_root() || !adopt_signs_of_reflections()) return false;
    multiply(CblasLeft, r_, n_);
    // This root is near the identity, so its inverse is as good as a solve, and faster.
    for_real<T>(LAPACKE_strtri_work, LAPACKE_dtrtri_work)(LAPACK_COL_MAJOR, 'L', 'N', n_, gram_,
                                                          n_);
    in_pieces(
        [&](int64_t, int64_t first, int64_t rows) { multiply(CblasRight, q_ + first * n_, rows); });
    for (int64_t i = 0; i < n_; ++i) std::fill_n(r_ + i * n_, i, 0);
    return true;
  }

 private:
  static constexpr T kEpsilon = std::numeric_limits<T>::epsilon();

  template <typename Work>
  void in_pieces(Work work) const {
    for_each_block(pieces_, threads_, [&](int64_t piece) {
      const int64_t first = m_ * piece / pieces_;
      work(piece, first, m_ * (piece + 1) / pieces_ - first);
    });
  }

  // Only the upper triangle.
  void form_gram(const T* a, int64_t piece, int64_t first, int64_t rows) const {
    T* const own = gram_ + piece * n_ * n_;
    std::fill_n(own, n_ * n_, 0);
    for_real<T>(cblas_ssyrk, cblas_dsyrk)(CblasRowMajor, CblasUpper, CblasTrans, n_, rows, 1,
                                          a + first * n_, n_, 1, own, n_);
  }

  void add_grams() const {
    for (int64_t piece = 1; piece < pieces_; ++piece) {
      for (int64_t i = 0; i < n_ * n_; ++i) gram_[i] += gram_[piece * n_ * n_ + i];
    }
  }

  // It also fails for a NaN or an infinity in the matrix.
  bool is_in_range() const {
    const T least = std::numeric_limits<T>::min() / (kEpsilon * kEpsilon);
    for (int64_t i = 0; i < n_; ++i) {
      if (const T square = gram_[i * (n_ + 1)]; !(square > least && square < 1 / least))
        return false;
    }
    return true;
  }

  bool is_near_identity() const {
    constexpr T kMostSquaredDistance = 0.01;
    T squared_distance = 0;
    for (int64_t i = 0; i < n_ * n_; ++i) {
      const T difference = gram_[i] - (i % (n_ + 1) == 0 ? 1 : 0);
      squared_distance += difference * difference;
    }
    return squared_distance < kMostSquaredDistance;
  }

  // The upper triangle of rows is the lower one of columns.
  bool take_root() const {
    return for_real<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work)(LAPACK_COL_MAJOR, 'L', n_, gram_,
                                                                 n_) == 0;
  }

  void divide(T* a, int64_t rows, const T* root) const {
    for_real<T>(cblas_strsm, cblas_dtrsm)(CblasRowMajor, CblasRight, CblasUpper, CblasNoTrans,
                                          CblasNonUnit, rows, n_, 1, root, n_, a, n_);
  }

  void multiply(CBLAS_SIDE side, T* a, int64_t rows) const {
    for_real<T>(cblas_strmm, cblas_dtrmm)(CblasRowMajor, side, CblasUpper, CblasNoTrans,
                                          CblasNonUnit, rows, n_, 1, gram_, n_, a, n_);
  }

  // A reflection gives each diagonal element of R the sign opposite to the pivot that it meets.
  // Eliminating Q − diag(signs) meets the same pivots. One of about 0 or ±1 leaves the sign to
  // LAPACK's conventions.
  bool adopt_signs_of_reflections() const {
    constexpr T kMargin = 64 * kEpsilon;
    std::copy_n(q_, n_ * n_, top_);
    divide(top_, n_, gram_);
    for (int64_t k = 0; k < n_; ++k) {
      T* const row = top_ + k * (n_ + 1);
      if (std::abs(*row) < kMargin || std::abs(*row) > 1 - std::sqrt(kMargin)) return false;
      const T sign = *row > 0 ? -1 : 1;
      const int64_t later = n_ - k - 1;
      for_real<T>(cblas_sger, cblas_dger)(CblasRowMajor, later, later, -1 / (*row - sign), row + n_,
                                          n_, row + 1, 1, row + n_ + 1, n_);
      for (int64_t j = k; j < n_; ++j) gram_[k * n_ + j] *= sign;
    }
    return true;
  }

  int64_t m_;
  int64_t n_;
  int64_t pieces_;
  int64_t threads_;
  T* q_;
  T* r_;
  T* top_;
  T* gram_;  // One for each piece. The first becomes their sum, and then its root.
};

}  // namespace

bool is_tall(int64_t rows, int64_t columns) {
  return columns >= kFewestColumns && rows >= kTallness * columns &&
         rows * columns >= kFewestElements;
}

int64_t scratch_elements(const TallQrJob& job) {
  return (1 + pieces_of(job)) * job.columns * job.columns;
}

bool try_tall_qr(const TallQrJob& job, const float* a, float* q, float* r, float* scratch) {
  return TallQr<float>(job, q, r, scratch).factor(a);
}

bool try_tall_qr(const TallQrJob& job, const double* a, double* q, double* r, double* scratch) {
  return TallQr<double>(job, q, r, scratch).factor(a);
}

}  // namespace tangram::runtime
