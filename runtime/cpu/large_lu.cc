#include "runtime/cpu/large_lu.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <numeric>
#include <type_traits>

#include "runtime/cpu/by_division.h"
#include "runtime/cpu/real_blas.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/cpu/tiled_order.h"

namespace tangram::runtime {
namespace {

constexpr int64_t kFewestRows = 128;
constexpr int64_t kPanelColumns = 48;
constexpr int64_t kPanelCost = 80;  // Factoring one takes as long as updating so many columns.
constexpr int64_t kFewestStripColumns = 64;  // Each strip packs the panel again.

// It tests bits, which the compiler may do in vectors.
template <typename T>
bool are_finite(const T* x, int64_t count) {
  using Bits = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  constexpr auto kExponent = std::bit_cast<Bits>(std::numeric_limits<T>::infinity());
  Bits shortfalls = 0;
  for (int64_t i = 0; i < count; ++i)
    shortfalls |= kExponent - 1 - (std::bit_cast<Bits>(x[i]) & kExponent);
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

 private:
  T* at(int64_t row, int64_t column) const { return a_ + row * n_ + column; }
  int64_t end_of(int64_t first) const { return std::min(first + kPanelColumns, n_); }

  void factor_panel(int64_t first) {
    const int64_t rows = n_ - first;
    const int64_t columns = end_of(first) - first;
    const auto for_each_pair = [&](auto visit) {
      for_each_element({0, columns}, {0, rows}, [&](int64_t j, int64_t i) {
        visit(*at(first + i, first + j), panel_[i + j * rows]);
      });
    };
    for_each_pair([](T& own, T& copy) { copy = own; });
    for_real<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work)(LAPACK_COL_MAJOR, rows, columns, panel_,
                                                          rows, pivots_ + first);
    if (const by_division::Strided<T> factors{panel_, 1, rows};
        by_division::is_needed_for_lu(factors, rows, columns)) {
      for_each_pair([](T& own, T& copy) { copy = own; });
      by_division::lu(factors, rows, columns, pivots_ + first);
    }
    for_each_pair([](T& own, T& copy) { own = copy; });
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
};

template <typename T>
void run_as(const MatrixJob& job, int64_t batch_index, const void* const* operands,
            void* const* results, void* scratch) {
  const int64_t n = job.rows;
  const T* const a = static_cast<const T*>(operands[0]) + batch_index * n * n;
  T* const factors = static_cast<T*>(results[0]) + batch_index * n * n;
  int32_t* const pivots = static_cast<int32_t*>(results[1]) + batch_index * n;
  int32_t* const order = static_cast<int32_t*>(results[2]) + batch_index * n;

  std::atomic<bool> is_finite = true;
  for_each_block(job.threads, job.threads, [&](int64_t piece) {
    for (int64_t i = n * piece / job.threads; i < n * (piece + 1) / job.threads; ++i) {
      if (!are_finite(a + i * n, n)) is_finite = false;
      if (a != factors) std::copy_n(a + i * n, n, factors + i * n);
    }
  });
  if (is_finite) {
    BlockedLu<T>(factors, n, pivots, static_cast<T*>(scratch)).factor(job.threads);
  } else {
    std::fill_n(factors, n * n, std::numeric_limits<T>::quiet_NaN());
    std::iota(pivots, pivots + n, 0);
  }
  std::iota(order, order + n, 0);
  for (int64_t i = 0; i < n; ++i) std::swap(order[i], order[pivots[i]]);
}

}  // namespace

bool is_large_lu(const MatrixJob& job) {
  return job.routine == MatrixRoutine::kLu && job.is_complex == 0 && job.has_sizes == 0 &&
         job.rows == job.columns && job.rows >= kFewestRows;
}

int64_t large_lu_bytes(const MatrixJob& job) {
  return bytes_of_reals(job, job.rows * kPanelColumns);
}

void run_large_lu(const MatrixJob& job, int64_t batch_index, const void* const* operands,
                  void* const* results, void* scratch) {
  (job.is_double != 0 ? run_as<double> : run_as<float>)(job, batch_index, operands, results,
                                                        scratch);
}

}  // namespace tangram::runtime
