// These have lapacke.h use std::complex.
#define HAVE_LAPACK_CONFIG_H
#define LAPACK_COMPLEX_CPP

#include "runtime/lapack.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>
#include <numeric>
#include <tuple>
#include <type_traits>
#include <utility>

#include "runtime/blas.h"

namespace tangram::runtime {
namespace {

constexpr int kLayout = LAPACK_COL_MAJOR;

template <typename T>
using Real = decltype(std::abs(T()));
template <typename T>
constexpr bool kIsComplex = !std::is_same_v<T, Real<T>>;

// That of the four functions which is for T.
template <typename T, typename... Functions>
auto for_type(Functions... functions) {
  return std::get<(kIsComplex<T> ? 2 : 0) + (std::is_same_v<Real<T>, double> ? 1 : 0)>(
      std::tuple(functions...));
}

// The arguments that only a complex routine takes.
template <typename T, typename... Arguments>
auto if_complex(Arguments... arguments) {
  return std::get<kIsComplex<T> ? 1 : 0>(std::pair(std::tuple(), std::tuple(arguments...)));
}

// Moves one member of the batch after another between the tensors and LAPACK's column-major copies.
// Without scratch, it only adds up how much of that a routine takes.
template <typename T>
class Batch {
 public:
  Batch(const MatrixJob& job, const void* const* operands, void* const* results, void* scratch)
      : job_(job),
        operands_(operands),
        results_(results),
        scratch_(static_cast<std::byte*>(scratch)) {}

  const MatrixJob& job() const { return job_; }
  int64_t bytes() const { return bytes_; }

  template <typename U = T>
  U* take(int64_t count) {
    constexpr int64_t kCacheLine = 64;
    U* const first = scratch_ ? reinterpret_cast<U*>(scratch_ + bytes_) : nullptr;
    bytes_ += (count * static_cast<int64_t>(sizeof(U)) / kCacheLine + 1) * kCacheLine;
    return first;
  }

  // `routine(work, size)` with the workspace that it asks for.
  template <typename Routine>
  auto with_work(Routine routine) {
    T wanted = 0;
    routine(&wanted, -1);
    // As a float, the size may have been rounded down.
    const auto size = static_cast<lapack_int>(std::real(wanted) * 1.001 + 1);
    return [routine, size, work = take(size)] { return routine(work, size); };
  }

  bool next() {
    next_result_ = 0;
    has_failed_ = false;
    return scratch_ && ++member_ < job_.count;
  }
  void fail_unless(bool is_well) { has_failed_ = has_failed_ || !is_well; }
  bool has_failed() const { return has_failed_; }

  // Returns whether all elements are finite.
  bool read(int64_t operand, int64_t rows, int64_t columns, T* copy) const {
    const auto part = [&](int64_t which) {
      return static_cast<const Real<T>*>(operands_[which]) + member_ * rows * columns;
    };
    bool is_finite = true;
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        T& x = copy[i + j * rows];
        if constexpr (kIsComplex<T>) {
          x = {part(2 * operand)[i * columns + j], part(2 * operand + 1)[i * columns + j]};
        } else {
          x = part(operand)[i * columns + j];
        }
        is_finite = is_finite && std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
      }
    }
    return is_finite;
  }

  // The lower triangle of the first operand's Hermitian part.
  bool read_hermitian(T* copy) const {
    const int64_t n = job_.rows;
    const bool is_finite = read(0, n, n, copy);
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t i = j; i < n; ++i) {
        T mirror = copy[j + i * n];
        if constexpr (kIsComplex<T>) mirror = std::conj(mirror);
        copy[i + j * n] = copy[i + j * n] / Real<T>(2) + mirror / Real<T>(2);
      }
    }
    return is_finite;
  }

  // The next result. After a failure its floats are NaN.
  template <typename Element>
  void write(int64_t rows, int64_t columns, Element element) {
    using U = decltype(element(0, 0));
    if constexpr (kIsComplex<U>) {
      write(rows, columns, [&](int64_t i, int64_t j) { return element(i, j).real(); });
      write(rows, columns, [&](int64_t i, int64_t j) { return element(i, j).imag(); });
    } else {
      write_real<U>(rows, columns, element);
    }
  }
  template <typename U>
  void write_stored(int64_t rows, int64_t columns, const U* copy) {
    write(rows, columns, [=](int64_t i, int64_t j) { return copy[i + j * rows]; });
  }

 private:
  template <typename U, typename Element>
  void write_real(int64_t rows, int64_t columns, const Element& element) {
    U* next = static_cast<U*>(results_[next_result_++]) + member_ * rows * columns;
    const bool is_nan = has_failed_ && std::is_floating_point_v<U>;
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j)
        *next++ = is_nan ? std::numeric_limits<U>::quiet_NaN() : element(i, j);
    }
  }

  const MatrixJob& job_;
  const void* const* operands_;
  void* const* results_;
  std::byte* scratch_;
  int64_t bytes_ = 0;
  int64_t member_ = -1;
  int64_t next_result_ = 0;
  bool has_failed_ = false;
};

template <typename T>
void cholesky(Batch<T>& batch, int64_t n) {
  const auto potrf = for_type<T>(LAPACKE_spotrf_work, LAPACKE_dpotrf_work, LAPACKE_cpotrf_work,
                                 LAPACKE_zpotrf_work);
  T* const a = batch.take(n * n);
  while (batch.next()) {
    batch.fail_unless(batch.read_hermitian(a) && potrf(kLayout, 'L', n, a, n) == 0);
    batch.write(n, n, [&](int64_t i, int64_t j) { return i >= j ? a[i + j * n] : T(0); });
  }
}

template <typename T>
void triangular_solve(Batch<T>& batch, int64_t m, int64_t n) {
  const auto trsm = for_type<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm);
  T* const b = batch.take(m * n);
  T* const a = batch.take(m * m);
  const auto solve = [&](auto factor) {
    trsm(CblasColMajor, CblasLeft, batch.job().lower ? CblasLower : CblasUpper, CblasNoTrans,
         batch.job().unit ? CblasUnit : CblasNonUnit, m, n, factor, a, m, b, m);
  };
  const T one = 1;
  while (batch.next()) {
    batch.read(0, m, n, b);
    batch.read(1, m, m, a);
    if constexpr (kIsComplex<T>) {
      solve(&one);
    } else {
      solve(one);
    }
    batch.write_stored(m, n, b);
  }
}

template <typename T>
void lu(Batch<T>& batch, int64_t m, int64_t n) {
  const auto getrf = for_type<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work,
                                 LAPACKE_zgetrf_work);
  const int64_t k = std::min(m, n);
  T* const a = batch.take(m * n);
  auto* const pivots = batch.template take<lapack_int>(k);
  auto* const order = batch.template take<lapack_int>(m);
  while (batch.next()) {
    // A zero pivot is no failure.
    batch.fail_unless(batch.read(0, m, n, a) && getrf(kLayout, m, n, a, m, pivots) >= 0);
    std::iota(order, order + m, 0);
    for (lapack_int i = 0; i < k; ++i) {
      pivots[i] = batch.has_failed() ? i : pivots[i] - 1;
      std::swap(order[i], order[pivots[i]]);
    }
    batch.write_stored(m, n, a);
    batch.write_stored(1, k, pivots);
    batch.write_stored(1, m, order);
  }
}

template <typename T>
void qr(Batch<T>& batch, int64_t m, int64_t n) {
  const auto geqrf = for_type<T>(LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work,
                                 LAPACKE_zgeqrf_work);
  const auto orgqr = for_type<T>(LAPACKE_sorgqr_work, LAPACKE_dorgqr_work, LAPACKE_cungqr_work,
                                 LAPACKE_zungqr_work);
  const int64_t k = std::min(m, n);
  T* const a = batch.take(m * n);
  T* const q = batch.take(m * k);
  T* const tau = batch.take(k);
  const auto reflect = batch.with_work(
      [=](T* work, lapack_int size) { return geqrf(kLayout, m, n, a, m, tau, work, size); });
  const auto form_q = batch.with_work(
      [=](T* work, lapack_int size) { return orgqr(kLayout, m, k, k, q, m, tau, work, size); });
  while (batch.next()) {
    batch.fail_unless(batch.read(0, m, n, a) && reflect() == 0);
    std::copy_n(a, m * k, q);
    batch.fail_unless(!batch.has_failed() && form_q() == 0);
    batch.write_stored(m, k, q);
    batch.write(k, n, [&](int64_t i, int64_t j) { return i <= j ? a[i + j * m] : T(0); });
  }
}

template <typename T>
void svd(Batch<T>& batch, int64_t m, int64_t n) {
  const auto gesdd = for_type<T>(LAPACKE_sgesdd_work, LAPACKE_dgesdd_work, LAPACKE_cgesdd_work,
                                 LAPACKE_zgesdd_work);
  const int64_t k = std::min(m, n);
  T* const a = batch.take(m * n);
  T* const u = batch.take(m * k);
  T* const vh = batch.take(k * n);
  auto* const s = batch.template take<Real<T>>(k);
  auto* const reals =
      batch.template take<Real<T>>(kIsComplex<T> ? k * std::max(5 * k + 7, 2 * (m + n) + 1) : 0);
  auto* const integers = batch.template take<lapack_int>(8 * k);
  const auto factor = batch.with_work([=](T* work, lapack_int size) {
    const auto call = [&](auto... more) {
      return gesdd(kLayout, 'S', m, n, a, m, s, u, m, vh, k, work, size, more...);
    };
    return std::apply(call, std::tuple_cat(if_complex<T>(reals), std::tuple(integers)));
  });
  while (batch.next()) {
    batch.fail_unless(batch.read(0, m, n, a) && factor() == 0);
    batch.write_stored(m, k, u);
    batch.write_stored(1, k, s);
    batch.write_stored(k, n, vh);
  }
}

template <typename T>
void eigh(Batch<T>& batch, int64_t n) {
  const auto heevd = for_type<T>(LAPACKE_ssyevd_work, LAPACKE_dsyevd_work, LAPACKE_cheevd_work,
                                 LAPACKE_zheevd_work);
  const int64_t real_count = kIsComplex<T> ? 1 + 5 * n + 2 * n * n : 0;
  const int64_t integer_count = 3 + 5 * n;
  T* const a = batch.take(n * n);
  auto* const w = batch.template take<Real<T>>(n);
  auto* const reals = batch.template take<Real<T>>(real_count);
  auto* const integers = batch.template take<lapack_int>(integer_count);
  const auto factor = batch.with_work([=](T* work, lapack_int size) {
    // A query for the size writes to these too.
    Real<T> real_size = 0;
    lapack_int integer_size = 0;
    const auto call = [&](auto... more) {
      return heevd(kLayout, 'V', 'L', n, a, n, w, work, size, more...);
    };
    return std::apply(
        call, std::tuple_cat(if_complex<T>(size < 0 ? &real_size : reals, real_count),
                             std::tuple(size < 0 ? &integer_size : integers, integer_count)));
  });
  while (batch.next()) {
    batch.fail_unless(batch.read_hermitian(a) && factor() == 0);
    batch.write_stored(1, n, w);
    batch.write_stored(n, n, a);
  }
}

template <typename T>
void eig(Batch<T>& batch, int64_t n) {
  using Complex = std::complex<Real<T>>;
  const auto geev =
      for_type<T>(LAPACKE_sgeev_work, LAPACKE_dgeev_work, LAPACKE_cgeev_work, LAPACKE_zgeev_work);
  T* const a = batch.take(n * n);
  T* const v = batch.take(n * n);
  T* const w = batch.take(n);
  // For a real matrix, the eigenvalues' imaginary parts.
  auto* const reals = batch.template take<Real<T>>(2 * n);
  const auto factor = batch.with_work([=](T* work, lapack_int size) {
    if constexpr (kIsComplex<T>) {
      Real<T> real_size = 0;  // A query for the size writes to this too.
      return geev(kLayout, 'N', 'V', n, a, n, w, nullptr, 1, v, n, work, size,
                  size < 0 ? &real_size : reals);
    } else {
      return geev(kLayout, 'N', 'V', n, a, n, w, reals, nullptr, 1, v, n, work, size);
    }
  });
  while (batch.next()) {
    batch.fail_unless(batch.read(0, n, n, a) && factor() == 0);
    if constexpr (kIsComplex<T>) {
      batch.write_stored(1, n, w);
      batch.write_stored(n, n, v);
    } else {
      // A conjugate pair has its real part in one column, and its imaginary part in the next.
      batch.write(1, n, [&](int64_t, int64_t j) { return Complex(w[j], reals[j]); });
      batch.write(n, n, [&](int64_t i, int64_t j) {
        if (reals[j] == 0) return Complex(v[i + j * n]);
        return reals[j] > 0 ? Complex(v[i + j * n], v[i + (j + 1) * n])
                            : Complex(v[i + (j - 1) * n], -v[i + j * n]);
      });
    }
  }
}

template <typename T>
int64_t run_as(const MatrixJob& job, const void* const* operands, void* const* results,
               void* scratch) {
  Batch<T> batch(job, operands, results, scratch);
  switch (job.routine) {
    case MatrixRoutine::kCholesky: cholesky(batch, job.rows); break;
    case MatrixRoutine::kTriangularSolve: triangular_solve(batch, job.rows, job.columns); break;
    case MatrixRoutine::kLu: lu(batch, job.rows, job.columns); break;
    case MatrixRoutine::kQr: qr(batch, job.rows, job.columns); break;
    case MatrixRoutine::kSvd: svd(batch, job.rows, job.columns); break;
    case MatrixRoutine::kEigh: eigh(batch, job.rows); break;
    case MatrixRoutine::kEig: eig(batch, job.rows); break;
  }
  return batch.bytes();
}

int64_t run(const MatrixJob& job, const void* const* operands, void* const* results,
            void* scratch) {
  make_blas_serial();
  const auto for_reals = job.is_double ? run_as<double> : run_as<float>;
  const auto for_complex =
      job.is_double ? run_as<std::complex<double>> : run_as<std::complex<float>>;
  return (job.is_complex ? for_complex : for_reals)(job, operands, results, scratch);
}

}  // namespace

int64_t scratch_bytes(const MatrixJob& job) { return run(job, nullptr, nullptr, nullptr); }

void run_matrix_job(const MatrixJob* job, const void* const* operands, void* const* results,
                    void* scratch) {
  run(*job, operands, results, scratch);
}

}  // namespace tangram::runtime
