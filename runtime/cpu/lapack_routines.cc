// These have lapacke.h use std::complex.
#define HAVE_LAPACK_CONFIG_H
#define LAPACK_COMPLEX_CPP

#include "runtime/cpu/lapack_routines.h"

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <complex>
#include <numeric>
#include <tuple>
#include <type_traits>
#include <utility>

#include "runtime/cpu/by_division.h"
#include "runtime/cpu/lapack_batch.h"

namespace tangram::runtime {
namespace {

constexpr int kLayout = LAPACK_COL_MAJOR;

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

// These two are complex: cholesky.h and triangular.h have the real ones.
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
  T* const r = batch.take(k.stored * n.stored);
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
    return orgqr(kLayout, m.used, k.used, k.used, a, m.step(), tau, work, size);
  });
  while (batch.next()) {
    batch.fail_unless(batch.read(0, m, n, a) && reflect() == 0);
    for (int64_t j = 0; j < n.used; ++j) std::copy_n(a + j * m.used, k.used, r + j * k.used);
    batch.fail_unless(!batch.has_failed() && form_q() == 0);
    batch.write_stored(m, k, a);
    batch.write(k, n, [&](int64_t i, int64_t j) { return i <= j ? r[i + j * k.used] : T(0); });
  }
}

template <typename T>
void svd(Batch<T>& batch) {
  const auto gesdd = for_type<T>(LAPACKE_sgesdd_work, LAPACKE_dgesdd_work, LAPACKE_cgesdd_work,
                                 LAPACKE_zgesdd_work);
  const auto [m, n, k] = std::tie(batch.rows(), batch.columns(), batch.lesser());
  T* const a = batch.take(m.stored * n.stored);
  const bool has_vectors = batch.job().values_only == 0;
  T* const u = batch.take(has_vectors ? m.stored * k.stored : 0);
  T* const vh = batch.take(has_vectors ? k.stored * n.stored : 0);
  auto* const s = batch.template take<Real<T>>(k.stored);
  const int64_t per_value =
      has_vectors ? std::max(5 * k.stored + 7, 2 * (m.stored + n.stored) + 1) : 7;
  auto* const reals = batch.template take<Real<T>>(kIsComplex<T> ? k.stored * per_value : 0);
  auto* const integers = batch.template take<lapack_int>(8 * k.stored);
  // A block that is much taller or wider than the whole takes another path, with one more square.
  const int64_t spare = batch.job().has_sizes * (k.stored * (k.stored + 7) + m.stored + n.stored);
  const auto factor = batch.with_work(
      [&](T* work, lapack_int size) {
        const auto call = [&](auto... more) {
          return gesdd(kLayout, has_vectors ? 'S' : 'N', m.used, n.used, a, m.step(), s, u,
                       m.step(), vh, k.step(), work, size, more...);
        };
        return std::apply(call, std::tuple_cat(if_complex<T>(reals), std::tuple(integers)));
      },
      spare);
  while (batch.next()) {
    batch.fail_unless(batch.read(0, m, n, a) && factor() == 0);
    if (has_vectors) batch.write_stored(m, k, u);
    batch.write_stored(kOne, k, s);
    if (has_vectors) batch.write_stored(k, n, vh);
  }
}

template <typename T>
void eigh(Batch<T>& batch) {
  const auto heevd = for_type<T>(LAPACKE_ssyevd_work, LAPACKE_dsyevd_work, LAPACKE_cheevd_work,
                                 LAPACKE_zheevd_work);
  const Side& n = batch.rows();
  const bool has_vectors = batch.job().values_only == 0;
  const int64_t per_value = has_vectors ? 5 + 2 * n.stored : 1;
  const int64_t real_count = kIsComplex<T> ? 1 + n.stored * per_value : 0;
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
      return heevd(kLayout, has_vectors ? 'V' : 'N', 'L', n.used, a, n.step(), w, work, size,
                   more...);
    };
    return std::apply(
        call, std::tuple_cat(if_complex<T>(size < 0 ? &real_size : reals, real_count),
                             std::tuple(size < 0 ? &integer_size : integers, integer_count)));
  });
  while (batch.next()) {
    batch.fail_unless(batch.read_hermitian(a) && factor() == 0);
    batch.write_stored(kOne, n, w);
    if (has_vectors) batch.write_stored(n, n, a);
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
int64_t run_as(const MatrixJob& job, int64_t first, int64_t end, const void* const* operands,
               void* const* results, void* scratch) {
  Batch<T> batch(job, operands, results, scratch, first, end);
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
    case MatrixRoutine::kCholeskyTangent:
    case MatrixRoutine::kCholeskyCotangent: break;
  }
  return batch.bytes();
}

auto routine_for(const MatrixJob& job) {
  const auto for_reals = job.is_double ? run_as<double> : run_as<float>;
  const auto for_complex =
      job.is_double ? run_as<std::complex<double>> : run_as<std::complex<float>>;
  return job.is_complex ? for_complex : for_reals;
}

}  // namespace

int64_t lapack_bytes(const MatrixJob& job) {
  return routine_for(job)(job, 0, 0, nullptr, nullptr, nullptr);
}

void run_lapack(const MatrixJob& job, int64_t first, int64_t end, const void* const* operands,
                void* const* results, void* scratch) {
  routine_for(job)(job, first, end, operands, results, scratch);
}

}  // namespace tangram::runtime
