// These have lapacke.h use std::complex.
#define HAVE_LAPACK_CONFIG_H
#define LAPACK_COMPLEX_CPP

#include "runtime/cpu/lapack.h"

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

#include "runtime/cpu/by_division.h"
#include "runtime/cpu/large_factorizations.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/cpu/triangular.h"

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

// Each thread takes a share of the batch, and has scratch of its own.
int64_t shares_of(const MatrixJob& job) { return std::min(job.threads, job.count); }

// A number of rows or of columns: that of the tensors, and that of the block which is factored.
struct Side {
  int64_t stored;
  int64_t used = stored;

  // As the distance between columns, which LAPACK wants positive.
  int64_t step() const { return std::max<int64_t>(used, 1); }
};

constexpr Side kOne{1};

// Moves one batch element after another between the tensors and LAPACK's column-major copies.
// Without scratch, it only adds up how much of that a routine takes.
template <typename T>
class Batch {
 public:
  Batch(const MatrixJob& job, const void* const* operands, void* const* results, void* scratch,
        int64_t share)
      : job_(job),
        operands_(operands),
        results_(results),
        scratch_(static_cast<std::byte*>(scratch)),
        rows_{job.rows},
        columns_{job.columns},
        lesser_{std::min(job.rows, job.columns)},
        batch_index_(job.count * share / shares_of(job) - 1),
        end_(job.count * (share + 1) / shares_of(job)) {}

  // These follow the batch elements.
  const Side& rows() const { return rows_; }
  const Side& columns() const { return columns_; }
  const Side& lesser() const { return lesser_; }

  const MatrixJob& job() const { return job_; }
  int64_t bytes() const { return bytes_; }

  template <typename U = T>
  U* take(int64_t count) {
    constexpr int64_t kCacheLine = 64;
    U* const first = scratch_ ? reinterpret_cast<U*>(scratch_ + bytes_) : nullptr;
    bytes_ += (count * static_cast<int64_t>(sizeof(U)) / kCacheLine + 1) * kCacheLine;
    return first;
  }

  // `routine(work, size)` with the workspace that it asks for, and `spare` elements more.
  template <typename Routine>
  auto with_work(Routine routine, int64_t spare = 0) {
    T wanted = 0;
    routine(&wanted, -1);
    // As a float, the size may have been rounded down.
    return with_work_of(routine, static_cast<int64_t>(std::real(wanted) * 1.001) + 1 + spare);
  }

  template <typename Routine>
  auto with_work_of(Routine routine, int64_t wanted) {
    const auto size = static_cast<lapack_int>(
        std::clamp<int64_t>(wanted, 1, std::numeric_limits<lapack_int>::max()));
    return [routine, size, work = take(size)] { return routine(work, size); };
  }

  // Moves to the next matrix that is left to LAPACK.
  bool next() {
    next_result_ = 0;
    has_failed_ = false;
    do {
      if (!scratch_ || ++batch_index_ == end_) return false;
    } while (is_large_factorization(job_) && try_shared());
    if (job_.has_sizes == 0) return true;
    const auto* sizes =
        static_cast<const int64_t*>(operands_[kIsComplex<T> ? 2 : 1]) + 2 * batch_index_;
    const bool is_square =
        job_.routine == MatrixRoutine::kEigh || job_.routine == MatrixRoutine::kEig;
    rows_.used = std::clamp<int64_t>(sizes[0], 0, rows_.stored);
    columns_.used = std::clamp<int64_t>(sizes[is_square ? 0 : 1], 0, columns_.stored);
    lesser_.used = std::min(rows_.used, columns_.used);
    return true;
  }
  void fail_unless(bool is_well) { has_failed_ = has_failed_ || !is_well; }
  bool has_failed() const { return has_failed_; }

  // Returns whether all elements are finite.
  bool read(int64_t operand, Side rows, Side columns, T* copy) const {
    const auto part = [&](int64_t which) {
      return static_cast<const Real<T>*>(operands_[which]) +
             batch_index_ * rows.stored * columns.stored;
    };
    bool is_finite = true;
    for (int64_t i = 0; i < rows.used; ++i) {
      for (int64_t j = 0; j < columns.used; ++j) {
        T& x = copy[i + j * rows.used];
        const int64_t place = i * columns.stored + j;
        if constexpr (kIsComplex<T>) {
          x = {part(2 * operand)[place], part(2 * operand + 1)[place]};
        } else {
          x = part(operand)[place];
        }
        is_finite = is_finite && std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
      }
    }
    return is_finite;
  }

  // The lower triangle of the first operand's Hermitian part.
  bool read_hermitian(T* copy) const {
    const int64_t n = rows_.used;
    const bool is_finite = read(0, rows_, rows_, copy);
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
  void write(Side rows, Side columns, Element element) {
    using U = decltype(element(0, 0));
    if constexpr (kIsComplex<U>) {
      write(rows, columns, [&](int64_t i, int64_t j) { return element(i, j).real(); });
      write(rows, columns, [&](int64_t i, int64_t j) { return element(i, j).imag(); });
    } else {
      write_real<U>(rows, columns, element);
    }
  }
  template <typename U>
  void write_stored(Side rows, Side columns, const U* copy) {
    write(rows, columns, [=](int64_t i, int64_t j) { return copy[i + j * rows.used]; });
  }

 private:
  bool try_shared() const {
    MatrixJob own = job_;
    own.threads = job_.count == 1 ? job_.threads : 1;
    return try_large_factorization(own, batch_index_, operands_, results_, scratch_);
  }

  template <typename U, typename Element>
  void write_real(Side rows, Side columns, const Element& element) {
    const int64_t size = rows.stored * columns.stored;
    U* const first = static_cast<U*>(results_[next_result_++]) + batch_index_ * size;
    if (job_.has_sizes != 0) std::fill_n(first, size, U(0));
    const bool is_nan = has_failed_ && std::is_floating_point_v<U>;
    for (int64_t i = 0; i < rows.used; ++i) {
      for (int64_t j = 0; j < columns.used; ++j)
        first[i * columns.stored + j] =
            is_nan ? std::numeric_limits<U>::quiet_NaN() : element(i, j);
    }
  }

  const MatrixJob& job_;
  const void* const* operands_;
  void* const* results_;
  std::byte* scratch_;
  Side rows_;
  Side columns_;
  Side lesser_;
  int64_t batch_index_;
  int64_t end_;
  int64_t bytes_ = 0;
  int64_t next_result_ = 0;
  bool has_failed_ = false;
};

// These two are complex: triangular.h has the real ones.
template <typename T>
void cholesky(Batch<T>& batch) {
  const auto potrf = for_type<T>(nullptr, nullptr, LAPACKE_cpotrf_work, LAPACKE_zpotrf_work);
  const int64_t n = batch.rows().stored;
  T* const a = batch.take(n * n);
  while (batch.next()) {
    batch.fail_unless(batch.read_hermitian(a) && potrf(kLayout, 'L', n, a, n) == 0);
    batch.write({n}, {n}, [&](int64_t i, int64_t j) { return i >= j ? a[i + j * n] : T(0); });
  }
}

template <typename T>
void triangular_solve(Batch<T>& batch) {
  const auto trsm = for_type<T>(nullptr, nullptr, cblas_ctrsm, cblas_ztrsm);
  const int64_t m = batch.rows().stored;
  const int64_t n = batch.columns().stored;
  T* const b = batch.take(m * n);
  T* const a = batch.take(m * m);
  const T one = 1;
  while (batch.next()) {
    batch.read(0, {m}, {n}, b);
    batch.read(1, {m}, {m}, a);
    if (!batch.job().unit && by_division::is_needed_for_solve(a, m)) {
      by_division::solve<T>({a, 1, m}, batch.job().lower, {b, 1, m}, m, n);
    } else {
      trsm(CblasColMajor, CblasLeft, batch.job().lower ? CblasLower : CblasUpper, CblasNoTrans,
           batch.job().unit ? CblasUnit : CblasNonUnit, m, n, &one, a, m, b, m);
    }
    batch.write_stored({m}, {n}, b);
  }
}

template <typename T>
void lu(Batch<T>& batch) {
  const auto getrf = for_type<T>(LAPACKE_sgetrf_work, LAPACKE_dgetrf_work, LAPACKE_cgetrf_work,
                                 LAPACKE_zgetrf_work);
  const auto [m, n, k] = std::tie(batch.rows(), batch.columns(), batch.lesser());
  T* const a = batch.take(m.stored * n.stored);
  auto* const pivots = batch.template take<lapack_int>(k.stored);
  auto* const order = batch.template take<lapack_int>(m.stored);
  while (batch.next()) {
    // A zero pivot is no failure.
    batch.fail_unless(batch.read(0, m, n, a) &&
                      getrf(kLayout, m.used, n.used, a, m.step(), pivots) >= 0);
    const by_division::Strided<T> factors{a, 1, m.used};
    if (!batch.has_failed() && by_division::is_needed_for_lu(factors, m.used, k.used)) {
      batch.read(0, m, n, a);
      by_division::lu(factors, m.used, n.used, pivots);
    }
    std::iota(order, order + m.used, 0);
    for (lapack_int i = 0; i < k.used; ++i) {
      pivots[i] = batch.has_failed() ? i : pivots[i] - 1;
      std::swap(order[i], order[pivots[i]]);
    }
    batch.write_stored(m, n, a);
    batch.write_stored(kOne, k, pivots);
    batch.write_stored(kOne, m, order);
  }
}

template <typename T>
void qr(Batch<T>& batch) {
  const auto geqrf = for_type<T>(LAPACKE_sgeqrf_work, LAPACKE_dgeqrf_work, LAPACKE_cgeqrf_work,
                                 LAPACKE_zgeqrf_work);
  const auto orgqr = for_type<T>(LAPACKE_sorgqr_work, LAPACKE_dorgqr_work, LAPACKE_cungqr_work,
                                 LAPACKE_zungqr_work);
  const auto [m, n, k] = std::tie(batch.rows(), batch.columns(), batch.lesser());
  T* const a = batch.take(m.stored * n.stored);
  T* const q = batch.take(m.stored * k.stored);
  T* const tau = batch.take(k.stored);
  // geqrf asks for a whole block of rows even where it has too few to use one, and counts those
  // elements in 32 bits.
  const int64_t block = std::clamp<int64_t>(k.stored / 4, 1, 32);
  const auto reflect = batch.with_work_of(
      [&](T* work, lapack_int size) {
        return geqrf(kLayout, m.used, n.used, a, m.step(), tau, work, size);
      },
      block * n.stored);
  const auto form_q = batch.with_work([&](T* work, lapack_int size) {
    return orgqr(kLayout, m.used, k.used, k.used, q, m.step(), tau, work, size);
  });
  while (batch.next()) {
    batch.fail_unless(batch.read(0, m, n, a) && reflect() == 0);
    std::copy_n(a, m.used * k.used, q);
    batch.fail_unless(!batch.has_failed() && form_q() == 0);
    batch.write_stored(m, k, q);
    batch.write(k, n, [&](int64_t i, int64_t j) { return i <= j ? a[i + j * m.used] : T(0); });
  }
}

template <typename T>
void svd(Batch<T>& batch) {
  const auto gesdd = for_type<T>(LAPACKE_sgesdd_work, LAPACKE_dgesdd_work, LAPACKE_cgesdd_work,
                                 LAPACKE_zgesdd_work);
  const auto [m, n, k] = std::tie(batch.rows(), batch.columns(), batch.lesser());
  T* const a = batch.take(m.stored * n.stored);
  T* const u = batch.take(m.stored * k.stored);
  T* const vh = batch.take(k.stored * n.stored);
  auto* const s = batch.template take<Real<T>>(k.stored);
  const int64_t per_value = std::max(5 * k.stored + 7, 2 * (m.stored + n.stored) + 1);
  auto* const reals = batch.template take<Real<T>>(kIsComplex<T> ? k.stored * per_value : 0);
  auto* const integers = batch.template take<lapack_int>(8 * k.stored);
  // A block that is much taller or wider than the whole takes another path, with one more square.
  const int64_t spare = batch.job().has_sizes * (k.stored * (k.stored + 7) + m.stored + n.stored);
  const auto factor = batch.with_work(
      [&](T* work, lapack_int size) {
        const auto call = [&](auto... more) {
          return gesdd(kLayout, 'S', m.used, n.used, a, m.step(), s, u, m.step(), vh, k.step(),
                       work, size, more...);
        };
        return std::apply(call, std::tuple_cat(if_complex<T>(reals), std::tuple(integers)));
      },
      spare);
  while (batch.next()) {
    batch.fail_unless(batch.read(0, m, n, a) && factor() == 0);
    batch.write_stored(m, k, u);
    batch.write_stored(kOne, k, s);
    batch.write_stored(k, n, vh);
  }
}

template <typename T>
void eigh(Batch<T>& batch) {
  const auto heevd = for_type<T>(LAPACKE_ssyevd_work, LAPACKE_dsyevd_work, LAPACKE_cheevd_work,
                                 LAPACKE_zheevd_work);
  const Side& n = batch.rows();
  const int64_t real_count = kIsComplex<T> ? 1 + 5 * n.stored + 2 * n.stored * n.stored : 0;
  const int64_t integer_count = 3 + 5 * n.stored;
  T* const a = batch.take(n.stored * n.stored);
  auto* const w = batch.template take<Real<T>>(n.stored);
  auto* const reals = batch.template take<Real<T>>(real_count);
  auto* const integers = batch.template take<lapack_int>(integer_count);
  const auto factor = batch.with_work([&](T* work, lapack_int size) {
    // A query for the size writes to these too.
    Real<T> real_size = 0;
    lapack_int integer_size = 0;
    const auto call = [&](auto... more) {
      return heevd(kLayout, 'V', 'L', n.used, a, n.step(), w, work, size, more...);
    };
    return std::apply(
        call, std::tuple_cat(if_complex<T>(size < 0 ? &real_size : reals, real_count),
                             std::tuple(size < 0 ? &integer_size : integers, integer_count)));
  });
  while (batch.next()) {
    batch.fail_unless(batch.read_hermitian(a) && factor() == 0);
    batch.write_stored(kOne, n, w);
    batch.write_stored(n, n, a);
  }
}

template <typename T>
void eig(Batch<T>& batch) {
  using Complex = std::complex<Real<T>>;
  const auto geev =
      for_type<T>(LAPACKE_sgeev_work, LAPACKE_dgeev_work, LAPACKE_cgeev_work, LAPACKE_zgeev_work);
  const Side& n = batch.rows();
  T* const a = batch.take(n.stored * n.stored);
  T* const v = batch.take(n.stored * n.stored);
  T* const w = batch.take(n.stored);
  // For a real matrix, the eigenvalues' imaginary parts.
  auto* const reals = batch.template take<Real<T>>(2 * n.stored);
  const auto factor = batch.with_work([&](T* work, lapack_int size) {
    if constexpr (kIsComplex<T>) {
      Real<T> real_size = 0;  // A query for the size writes to this too.
      return geev(kLayout, 'N', 'V', n.used, a, n.step(), w, nullptr, 1, v, n.step(), work, size,
                  size < 0 ? &real_size : reals);
    } else {
      return geev(kLayout, 'N', 'V', n.used, a, n.step(), w, reals, nullptr, 1, v, n.step(), work,
                  size);
    }
  });
  while (batch.next()) {
    batch.fail_unless(batch.read(0, n, n, a) && factor() == 0);
    if constexpr (kIsComplex<T>) {
      batch.write_stored(kOne, n, w);
      batch.write_stored(n, n, v);
    } else {
      // A conjugate pair has its real part in one column, and its imaginary part in the next.
      batch.write(kOne, n, [&](int64_t, int64_t j) { return Complex(w[j], reals[j]); });
      batch.write(n, n, [&](int64_t i, int64_t j) {
        const T* const own = v + i + j * n.used;
        if (reals[j] == 0) return Complex(*own);
        return reals[j] > 0 ? Complex(*own, own[n.used]) : Complex(own[-n.used], -*own);
      });
    }
  }
}

template <typename T>
void schur(Batch<T>& batch) {
  const auto gees =
      for_type<T>(LAPACKE_sgees_work, LAPACKE_dgees_work, LAPACKE_cgees_work, LAPACKE_zgees_work);
  const Side& n = batch.rows();
  T* const a = batch.take(n.stored * n.stored);
  T* const z = batch.take(n.stored * n.stored);
  T* const w = batch.take(n.stored);
  auto* const reals = batch.template take<Real<T>>(n.stored);
  const auto factor = batch.with_work([&](T* work, lapack_int size) {
    lapack_int sorted = 0;
    if constexpr (kIsComplex<T>) {
      return gees(kLayout, 'V', 'N', nullptr, n.used, a, n.step(), &sorted, w, z, n.step(), work,
                  size, reals, nullptr);
    } else {
      return gees(kLayout, 'V', 'N', nullptr, n.used, a, n.step(), &sorted, w, reals, z, n.step(),
                  work, size, nullptr);
    }
  });
  while (batch.next()) {
    batch.fail_unless(batch.read(0, n, n, a) && factor() == 0);
    batch.write_stored(n, n, a);
    batch.write_stored(n, n, z);
  }
}

template <typename T>
int64_t run_as(const MatrixJob& job, const void* const* operands, void* const* results,
               void* scratch, int64_t share) {
  Batch<T> batch(job, operands, results, scratch, share);
  switch (job.routine) {
    case MatrixRoutine::kCholesky:
      if constexpr (kIsComplex<T>) cholesky(batch);
      break;
    case MatrixRoutine::kTriangularSolve:
      if constexpr (kIsComplex<T>) triangular_solve(batch);
      break;
    case MatrixRoutine::kLu: lu(batch); break;
    case MatrixRoutine::kQr: qr(batch); break;
    case MatrixRoutine::kSvd: svd(batch); break;
    case MatrixRoutine::kEigh: eigh(batch); break;
    case MatrixRoutine::kEig: eig(batch); break;
    case MatrixRoutine::kSchur: schur(batch); break;
  }
  return batch.bytes();
}

int64_t run(const MatrixJob& job, const void* const* operands, void* const* results, void* scratch,
            int64_t share) {
  const auto for_reals = job.is_double ? run_as<double> : run_as<float>;
  const auto for_complex =
      job.is_double ? run_as<std::complex<double>> : run_as<std::complex<float>>;
  return (job.is_complex ? for_complex : for_reals)(job, operands, results, scratch, share);
}

int64_t bytes_for_a_share(const MatrixJob& job) { return run(job, nullptr, nullptr, nullptr, 0); }

}  // namespace

int64_t scratch_bytes(const MatrixJob& job) {
  return is_real_triangular(job) ? 0 : shares_of(job) * bytes_for_a_share(job);
}

void run_matrix_job(const MatrixJob* job, const void* const* operands, void* const* results,
                    void* scratch) {
  if (is_real_triangular(*job)) return run_real_triangular(*job, operands, results[0]);
  const int64_t bytes = shares_of(*job) > 1 ? bytes_for_a_share(*job) : 0;
  for_each_block(shares_of(*job), job->threads, [&](int64_t share) {
    run(*job, operands, results, static_cast<std::byte*>(scratch) + share * bytes, share);
  });
}

}  // namespace tangram::runtime
