#include "runtime/cpu/lapack.h"

#include <algorithm>
#include <cstddef>

#include "runtime/cpu/cholesky.h"
#include "runtime/cpu/lapack_routines.h"
#include "runtime/cpu/large_lu.h"
#include "runtime/cpu/large_svd.h"
#include "runtime/cpu/real_blas.h"
#include "runtime/cpu/tall_qr.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/cpu/triangular.h"

namespace tangram::runtime {
namespace {

// Each thread takes a share of the batch, and has scratch of its own.
int64_t shares_of(const MatrixJob& job) { return std::min(job.threads, job.count); }

// A matrix has all the threads only if it is alone.
MatrixJob for_a_share(MatrixJob job) {
  if (job.count > 1) job.threads = 1;
  return job;
}

bool is_tall_qr(const MatrixJob& job) {
  return job.routine == MatrixRoutine::kQr && job.is_complex == 0 && job.has_sizes == 0 &&
         is_tall(job.rows, job.columns);
}

TallQrJob as_tall_qr(const MatrixJob& job) {
  return {job.rows, job.columns, job.threads, job.threads};
}

// False for a matrix that has to go to LAPACK after all.
template <typename T>
bool try_qr_or_svd(const MatrixJob& job, int64_t batch_index, const void* const* operands,
                   void* const* results, void* scratch) {
  const int64_t m = job.rows;
  const int64_t n = job.columns;
  const int64_t k = std::min(m, n);
  const T* const a = static_cast<const T*>(operands[0]) + batch_index * m * n;
  const auto result = [&](int64_t which, int64_t size) {
    return static_cast<T*>(results[which]) + batch_index * size;
  };
  T* const own = static_cast<T*>(scratch);
  if (is_tall_qr(job))
    return try_tall_qr(as_tall_qr(job), a, result(0, m * k), result(1, k * n), own);
  return try_large_svd(job, a, {result(0, m * k), result(1, k), result(2, k * n)}, own);
}

int64_t bytes_for_a_share(const MatrixJob& job) {
  if (is_large_lu(job)) return large_lu_bytes(job);
  int64_t elements = 0;
  if (is_tall_qr(job)) elements = scratch_elements(as_tall_qr(job));
  if (is_large_svd(job)) elements = large_svd_elements(job);
  return std::max(bytes_of_reals(job, elements), lapack_bytes(job));
}

void run_share(const MatrixJob& job, int64_t first, int64_t end, const void* const* operands,
               void* const* results, void* scratch) {
  if (is_large_lu(job)) {
    for (int64_t i = first; i < end; ++i) run_large_lu(job, i, operands, results, scratch);
  } else if (is_tall_qr(job) || is_large_svd(job)) {
    const auto attempt = job.is_double != 0 ? try_qr_or_svd<double> : try_qr_or_svd<float>;
    for (int64_t i = first; i < end; ++i) {
      if (!attempt(job, i, operands, results, scratch))
        run_lapack(job, i, i + 1, operands, results, scratch);
    }
  } else {
    run_lapack(job, first, end, operands, results, scratch);
  }
}

}  // namespace

int64_t scratch_bytes(const MatrixJob& job) {
  if (is_real_solve(job)) return 0;
  if (is_real_cholesky(job)) return real_cholesky_bytes(job);
  return shares_of(job) * bytes_for_a_share(for_a_share(job));
}

int64_t busy_threads(const MatrixJob& job) {
  const MatrixJob own = for_a_share(job);
  const bool shares_a_matrix = is_real_solve(job) || is_real_cholesky(job) || is_large_lu(own) ||
                               is_tall_qr(own) || is_large_svd(own);
  return shares_a_matrix ? job.threads : shares_of(job);
}

void run_matrix_job(const MatrixJob* job, const void* const* operands, void* const* results,
                    void* scratch) {
  if (is_real_solve(*job)) return run_real_solve(*job, operands, results[0]);
  if (is_real_cholesky(*job)) return run_real_cholesky(*job, operands, results[0], scratch);
  const MatrixJob own = for_a_share(*job);
  const int64_t shares = shares_of(*job);
  const int64_t bytes = shares > 1 ? bytes_for_a_share(own) : 0;
  for_each_block(shares, job->threads, [&](int64_t share) {
    run_share(own, job->count * share / shares, job->count * (share + 1) / shares, operands,
              results, static_cast<std::byte*>(scratch) + share * bytes);
  });
}

}  // namespace tangram::runtime
