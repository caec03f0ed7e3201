#include "runtime/cpu/large_factorizations.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>

#include "runtime/cpu/by_division.h"
#include "runtime/cpu/real_blas.h"
#include "runtime/cpu/thread_pool.h"

namespace tangram::runtime {
namespace {

constexpr int64_t kFewestLuRows = 128;
constexpr int64_t kPanelColumns = 48;
constexpr int64_t kPanelCost = 80;  // Factoring one takes as long as updating so many columns.
constexpr int64_t kFewestStripColumns = 64;  // Each strip packs the panel again.
constexpr int64_t kFewestQrColumns = 8;
constexpr int64_t kFewestQrElements = 4096;
constexpr int64_t kTallness = 4;  // The least ratio of rows to columns, and so in each piece.

// It tests bits, which the compiler may do in vectors.
template <typename T>
bool copy_finite(const T* from, int64_t count, T* to) {
  using Bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  constexpr auto kExponent = std::bit_cast<Bits>(std::numeric_limits<T>::infinity());
  Bits shortfalls = 0;
  for (int64_t i = 0; i < count; ++i) {
    to[i] = from[i];
    shortfalls |= kExponent - 1 - (std::bit_cast<Bits>(from[i]) & kExponent);
  }
  return shortfalls >= 0;
}

// Right-looking, by panels of columns. Each thread updates a strip of columns. The first strip is
// narrow, since its thread goes on to factor the next panel.
template <typename T>
class BlockedLu {
 public:
  BlockedLu(T* a, int64_t n, int32_t* pivots, T* panel)
      : a_(a), n_(n), pivots_(pivots), panel_(panel) {}

  void factor(int64_t threads) {
    factor_panel(0);
    for (int64_t first = 0; first < n_; first += kPanelColumns) {
      const int64_t next = end_of(first);
      const int64_t work = n_ - next + kPanelCost;
      const int64_t strips = std::clamp<int64_t>(work / kFewestStripColumns, 1, threads);
      const int64_t second = std::max(end_of(next), next + work / strips - kPanelCost);
      for_each_block(strips, strips, [&](int64_t strip) {
        const auto end = [&](int64_t i) {
          return strips == 1 ? n_ : second + (n_ - second) * i / (strips - 1);
        };
        update(first, strip == 0 ? next : end(strip - 1), end(strip));
        if (strip == 0 && next < n_) factor_panel(next);
        if (strip == strips - 1) swap_rows(first, 0, first);
      });
    }
  }

  bool is_sound() const { return is_sound_; }

 private:
  T* at(int64_t row, int64_t column) const { return a_ + row * n_ + column; }
  int64_t end_of(int64_t first) const { return std::min(first + kPanelColumns, n_); }

  void factor_panel(int64_t first) {
    constexpr int64_t kRowsAtOnce = 8;
    const int64_t rows = n_ - first;
    const int64_t columns = end_of(first) - first;
    const auto for_each_element = [&](auto visit) {
      for (int64_t top = 0; top < rows; top += kRowsAtOnce) {
        for (int64_t j = 0; j < columns; ++j) {
          for (int64_t i = top; i < std::min(top + kRowsAtOnce, rows); ++i)
            visit(*at(first + i, first + j), panel_[i + j * rows]);
        }
      }
    };
    for_each_element([](T& own, T& copy) { copy = own; });
    for_real<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work)(LAPACK_COL_MAJOR, rows, columns, panel_,
                                                          rows, pivots_ + first);
    if (by_division::is_needed_for_lu<T>({panel_, 1, rows}, rows, columns)) is_sound_ = false;
    for_each_element([](T& own, T& copy) { own = copy; });
    for (int64_t j = first; j < first + columns; ++j) pivots_[j] += static_cast<int32_t>(first) - 1;
  }

  // As the panel from `first` has chosen, in some columns.
  void swap_rows(int64_t first, int64_t begin, int64_t end) const {
    for (int64_t i = first; i < end_of(first); ++i) {
      if (pivots_[i] != i) std::swap_ranges(at(i, begin), at(i, end), at(pivots_[i], begin));
    }
  }

  void update(int64_t first, int64_t begin, int64_t end) const {
    if (begin == end) return;
    const int64_t next = end_of(first);
    swap_rows(first, begin, end);
    for_real<T>(cblas_strsm, cblas_dtrsm)(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans,
                                          CblasUnit, next - first, end - begin, 1, at(first, first),
                                          n_, at(first, begin), n_);
    for_real<T>(cblas_sgemm, cblas_dgemm)(CblasRowMajor, CblasNoTrans, CblasNoTrans, n_ - next,
                                          end - begin, next - first, -1, at(next, first), n_,
                                          at(first, begin), n_, 1, at(next, begin), n_);
  }

  T* a_;
  int64_t n_;
  int32_t* pivots_;
  T* panel_;  // Column-major.
  bool is_sound_ = true;
};

template <typename T>
// NOLINTNEXTLINE(readability-non-const-parameter): BlockedLu writes the pivots.
bool lu(const T* a, int64_t n, T* factors, int32_t* pivots, int32_t* order, T* scratch,
        int64_t threads) {
  std::atomic<bool> is_finite = true;
  for_each_block(threads, threads, [&](int64_t piece) {
    const int64_t first = n * n * piece / threads;
    if (!copy_finite(a + first, n * n * (piece + 1) / threads - first, factors + first))
      is_finite = false;
  });
  if (!is_finite) return false;
  BlockedLu<T> blocked(factors, n, pivots, scratch);
  blocked.factor(threads);
  std::iota(order, order + n, 0);
  for (int64_t i = 0; i < n; ++i) std::swap(order[i], order[pivots[i]]);
  return blocked.is_sound();
}

// Q = A·R⁻¹, with R from the Cholesky factorization of Aᵀ·A, is all matmuls, but is orthogonal only
// to the square of the condition number. If that leaves it near, a second round is as accurate as
// reflections are.
template <typename T>
class TallQr {
 public:
  TallQr(int64_t m, int64_t n, T* q, T* r, T* scratch, int64_t threads)
      : m_(m),
        n_(n),
        pieces_(std::min(threads, m / (kTallness * n))),
        q_(q),
        r_(r),
        top_(scratch),
        gram_(scratch + n * n) {}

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
    for_each_block(pieces_, pieces_, [&](int64_t piece) {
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
  T* q_;
  T* r_;
  T* top_;
  T* gram_;  // One for each piece. The first becomes their sum, and then its root.
};

template <typename T>
bool try_as(const MatrixJob& job, int64_t batch_index, const void* const* operands,
            void* const* results, T* scratch) {
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  const T* const a = static_cast<const T*>(operands[0]) + batch_index * m * n;
  T* const first = static_cast<T*>(results[0]) + batch_index * m * n;
  if (job.routine == MatrixRoutine::kQr) {
    T* const r = static_cast<T*>(results[1]) + batch_index * n * n;
    return TallQr<T>(m, n, first, r, scratch, job.threads).factor(a);
  }
  return lu(a, n, first, static_cast<int32_t*>(results[1]) + batch_index * n,
            static_cast<int32_t*>(results[2]) + batch_index * n, scratch, job.threads);
}

}  // namespace

bool is_large_factorization(const MatrixJob& job) {
  if (job.is_complex != 0 || job.has_sizes != 0) return false;
  if (job.routine == MatrixRoutine::kLu)
    return job.rows == job.columns && job.rows >= kFewestLuRows;
  return job.routine == MatrixRoutine::kQr && job.columns >= kFewestQrColumns &&
         job.rows >= kTallness * job.columns && job.rows * job.columns >= kFewestQrElements;
}

bool try_large_factorization(const MatrixJob& job, int64_t batch_index, const void* const* operands,
                             void* const* results, void* scratch) {
  return job.is_double != 0
             ? try_as(job, batch_index, operands, results, static_cast<double*>(scratch))
             : try_as(job, batch_index, operands, results, static_cast<float*>(scratch));
}

}  // namespace tangram::runtime
