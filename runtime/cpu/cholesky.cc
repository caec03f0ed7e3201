// Each goes by panels of columns of the lower triangle. A panel is worked on as its transpose, in
// the rows above the diagonal, since OpenBLAS multiplies and solves those faster.

#include "runtime/cpu/cholesky.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/cpu/real_blas.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/cpu/tiled_order.h"

namespace tangram::runtime {
namespace {

constexpr int64_t kPanel = 64;
constexpr int64_t kFewestStripColumns = 48;  // Each strip packs the panel's own rows again.
constexpr int64_t kCornerCost = 48;          // A panel's corner takes as long as so many columns.

template <typename T>
struct Square {
  T& operator()(int64_t i, int64_t j) const { return elements[i * n + j]; }
  T* at(Span down, Span across) const { return elements + down.first * n + across.first; }

  T* elements;
  int64_t n;
};

// Cuts `columns` into strips, and returns how many. The first is narrower by `head_start`.
int64_t for_each_strip(Span columns, int64_t head_start, int64_t threads, auto work) {
  const int64_t total = columns.size() + head_start;
  const int64_t strips = std::clamp<int64_t>(total / kFewestStripColumns, 1, threads);
  const auto start = [&](int64_t strip) {
    if (strip == strips) return columns.end;
    const int64_t before = std::max<int64_t>(total * strip / strips - head_start, 0);
    return columns.first + before / kRowsAtOnce * kRowsAtOnce;
  };
  for_each_block(strips, strips,
                 [&](int64_t strip) { work(strip, Span{start(strip), start(strip + 1)}); });
  return strips;
}

// The steps that the three routines share, on one matrix.
template <typename T>
class Panels {
 public:
  // The factorization has its result as `root`.
  Panels(const T* given, const T* root, T* result, int64_t n, int64_t threads)
      : given_{given, n}, root_{root, n}, result_{result, n}, n_(n), threads_(threads) {}

  // L·Lᵀ = A. A NaN or an infinity anywhere reaches a pivot.
  bool factor() const {
    for (Span panel = panel_at(0); panel.size() > 0; panel = panel_at(panel.end)) {
      bool is_well = false;
      for_each_strip(after(panel), kCornerCost, threads_, [&](int64_t strip, Span columns) {
        if (strip == 0) is_well = factor_corner(panel);
        load_symmetric(panel, columns);
        subtract_products(panel, columns, before(panel), root_.elements, root_.elements);
      });
      if (!is_well) return false;
      if (panel.end == n_) break;
      for_each_strip(after(panel), 0, threads_, [&](int64_t, Span columns) {
        divide(panel, columns, CblasNoTrans);
        move_below(panel, columns);
      });
    }
    return true;
  }

  // The lower triangular Y with Y·Lᵀ + L·Yᵀ = D.
  void push_forward() const {
    for (Span panel = panel_at(0); panel.size() > 0; panel = panel_at(panel.end)) {
      for_each_strip(after(panel), kCornerCost, threads_, [&](int64_t strip, Span columns) {
        if (strip == 0) push_corner(panel);
        load_symmetric(panel, columns);
        subtract_products(panel, columns, before(panel), result_.elements, root_.elements);
        subtract_products(panel, columns, before(panel), root_.elements, result_.elements);
      });
      if (panel.end == n_) break;
      for_each_strip(after(panel), 0, threads_, [&](int64_t, Span columns) {
        subtract_products(panel, columns, panel, result_.elements, root_.elements);
        divide(panel, columns, CblasNoTrans);
        move_below(panel, columns);
      });
    }
  }

  // The symmetric S for which 2·S·L has the lower triangle of G. `sums` has a square of kPanel for
  // each thread.
  void pull_back(T* sums) const {
    for (int64_t first = (n_ - 1) / kPanel * kPanel; first >= 0; first -= kPanel) {
      const Span panel = panel_at(first);
      const auto pull = [&](int64_t strip, Span columns) {
        pull_strip(panel, columns, sums + strip * kPanel * kPanel);
      };
      pull_corner(panel, sums,
                  panel.end < n_ ? for_each_strip(after(panel), 0, threads_, pull) : 0);
    }
  }

 private:
  static constexpr T kHalf = 0.5;

  static auto gemm() { return for_real<T>(cblas_sgemm, cblas_dgemm); }

  Span panel_at(int64_t first) const { return {first, std::min(first + kPanel, n_)}; }
  static Span before(Span panel) { return {0, panel.first}; }
  Span after(Span panel) const { return {panel.end, n_}; }

  T symmetric_part(int64_t i, int64_t j) const {
    return given_(i, j) * kHalf + given_(j, i) * kHalf;
  }

  void load_symmetric(Span panel, Span columns) const {
    for_each_element(panel, columns,
                     [&](int64_t i, int64_t j) { result_(i, j) = symmetric_part(i, j); });
  }

  // With zeros above the diagonal.
  void load_symmetric_corner(Span panel) const {
    for (int64_t i = panel.first; i < panel.end; ++i) {
      for (int64_t j = panel.first; j <= i; ++j) result_(i, j) = symmetric_part(i, j);
    }
    for (int64_t i = panel.first; i < panel.end; ++i)
      std::fill_n(&result_(i, i) + 1, panel.end - i - 1, 0);
  }

  void move_below(Span panel, Span columns) const {
    copy_below(panel, columns);
    for (int64_t i = panel.first; i < panel.end; ++i)
      std::fill_n(&result_(i, columns.first), columns.size(), 0);
  }

  void copy_below(Span panel, Span columns) const {
    for_each_element(columns, panel, [&](int64_t i, int64_t j) { result_(i, j) = result_(j, i); });
  }

  // result[panel, columns] −= a[panel, terms] · b[columns, terms]ᵀ.
  void subtract_products(Span panel, Span columns, Span terms, const T* a, const T* b) const {
    if (columns.size() == 0 || terms.size() == 0) return;
    gemm()(CblasRowMajor, CblasNoTrans, CblasTrans, panel.size(), columns.size(), terms.size(), -1,
           a + panel.first * n_ + terms.first, n_, b + columns.first * n_ + terms.first, n_, 1,
           result_.at(panel, columns), n_);
  }

  // By the root's corner, from the left.
  void divide(Span panel, Span columns, CBLAS_TRANSPOSE form) const {
    for_real<T>(cblas_strsm, cblas_dtrsm)(CblasRowMajor, CblasLeft, CblasLower, form, CblasNonUnit,
                                          panel.size(), columns.size(), 1, root_.at(panel, panel),
                                          n_, result_.at(panel, columns), n_);
  }

  bool factor_corner(Span panel) const {
    load_symmetric_corner(panel);
    T* const corner = result_.at(panel, panel);
    if (panel.first > 0) {
      for_real<T>(cblas_ssyrk, cblas_dsyrk)(CblasRowMajor, CblasLower, CblasNoTrans, panel.size(),
                                            panel.first, -1, &root_(panel.first, 0), n_, 1, corner,
                                            n_);
    }
    // The lower triangle of rows is the upper one of columns.
    bool is_well = for_real<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work)(
                       LAPACK_COL_MAJOR, 'U', panel.size(), corner, n_) == 0;
    for (int64_t i = panel.first; i < panel.end; ++i)
      is_well = is_well && std::isfinite(result_(i, i));
    return is_well;
  }

  void push_corner(Span panel) const {
    load_symmetric_corner(panel);
    if (panel.first > 0) {
      for_real<T>(cblas_ssyr2k, cblas_dsyr2k)(CblasRowMajor, CblasLower, CblasNoTrans, panel.size(),
                                              panel.first, -1, &result_(panel.first, 0), n_,
                                              &root_(panel.first, 0), n_, 1,
                                              result_.at(panel, panel), n_);
    }
    for (int64_t j = panel.first; j < panel.end; ++j) {
      const auto subtract = [&](const T* rows, const T* row) {
        for_real<T>(cblas_sgemv, cblas_dgemv)(CblasRowMajor, CblasNoTrans, panel.end - j,
                                              j - panel.first, -1, rows, n_, row, 1, 1,
                                              &result_(j, j), n_);
      };
      subtract(&result_(j, panel.first), &root_(j, panel.first));
      subtract(&root_(j, panel.first), &result_(j, panel.first));
      result_(j, j) = result_(j, j) * kHalf / root_(j, j);
      for (int64_t i = j + 1; i < panel.end; ++i)
        result_(i, j) = (result_(i, j) - root_(i, j) * result_(j, j)) / root_(j, j);
    }
  }

  // S₂₁ = (G₂₁/2 − S₂₂·L₂₁)·L₁₁⁻¹, and this strip's part of S₂₁ᵀ·L₂₁ in `sum`.
  void pull_strip(Span panel, Span columns, T* sum) const {
    const Span later = after(panel);
    T* const strip = result_.at(panel, columns);
    for_each_element(panel, columns,
                     [&](int64_t i, int64_t j) { result_(i, j) = given_(j, i) * kHalf; });
    gemm()(CblasRowMajor, CblasTrans, CblasNoTrans, panel.size(), columns.size(), later.size(), -1,
           root_.at(later, panel), n_, result_.at(later, columns), n_, 1, strip, n_);
    divide(panel, columns, CblasTrans);
    copy_below(panel, columns);
    // As its transpose, for the reason that large_svd.cc gives.
    gemm()(CblasColMajor, CblasNoTrans, CblasNoTrans, panel.size(), panel.size(), columns.size(), 1,
           root_.at(columns, panel), n_, strip, n_, 0, sum, kPanel);
  }

  // The same, for one column after another.
  void pull_corner(Span panel, const T* sums, int64_t strips) const {
    for (int64_t i = 0; i < panel.size(); ++i) {
      T* const row = &result_(panel.first + i, panel.first);
      for (int64_t j = 0; j <= i; ++j) row[j] = given_(panel.first + i, panel.first + j) * kHalf;
      for (int64_t strip = 0; strip < strips; ++strip) {
        for (int64_t j = 0; j <= i; ++j) row[j] -= sums[(strip * kPanel + i) * kPanel + j];
      }
    }
    for (int64_t j = panel.end - 1; j >= panel.first; --j) {
      const int64_t later = panel.end - j - 1;
      if (later > 0) {
        for_real<T>(cblas_sgemv, cblas_dgemv)(CblasRowMajor, CblasNoTrans, later, later, -1,
                                              &result_(j + 1, j + 1), n_, &root_(j + 1, j), n_, 1,
                                              &result_(j + 1, j), n_);
      }
      T rest = result_(j, j);
      for (int64_t i = j + 1; i < panel.end; ++i) {
        result_(j, i) = result_(i, j) /= root_(j, j);
        rest -= result_(j, i) * root_(i, j);
      }
      result_(j, j) = rest / root_(j, j);
    }
  }

  Square<const T> given_;
  Square<const T> root_;
  Square<T> result_;
  int64_t n_;
  int64_t threads_;
};

template <typename T>
void run_as(const MatrixJob& job, const void* const* operands, void* results, void* scratch) {
  const int64_t n = job.rows;
  const bool factors = job.routine == MatrixRoutine::kCholesky;
  // Threads share either the batch, or each matrix's strips: whichever there are more of.
  const int64_t threads = job.count >= std::min(job.threads, n / kPanel) ? 1 : job.threads;
  for_each_block_by_worker(job.count, job.threads / threads, [&](int64_t index, int64_t worker) {
    T* const result = static_cast<T*>(results) + index * n * n;
    const T* const root = factors ? result : static_cast<const T*>(operands[1]) + index * n * n;
    const Panels<T> panels(static_cast<const T*>(operands[0]) + index * n * n, root, result, n,
                           threads);
    if (factors ? !panels.factor() : std::isnan(*root)) {
      std::fill_n(result, n * n, std::numeric_limits<T>::quiet_NaN());
    } else if (job.routine == MatrixRoutine::kCholeskyTangent) {
      panels.push_forward();
    } else if (job.routine == MatrixRoutine::kCholeskyCotangent) {
      panels.pull_back(static_cast<T*>(scratch) + worker * kPanel * kPanel);
    }
  });
}

}  // namespace

int64_t real_cholesky_bytes(const MatrixJob& job) {
  if (job.routine != MatrixRoutine::kCholeskyCotangent) return 0;
  return bytes_of_reals(job, job.threads * kPanel * kPanel);
}

void run_real_cholesky(const MatrixJob& job, const void* const* operands, void* result,
                       void* scratch) {
  (job.is_double != 0 ? run_as<double> : run_as<float>)(job, operands, result, scratch);
}

}  // namespace tangram::runtime
