// Where a matrix op keeps its column-major copies. Kernels fill and empty them, and between those
// either a kernel or cuSOLVER factors them, by LAPACK's conventions.

#ifndef RUNTIME_CUDA_MATRIX_SCRATCH_H_
#define RUNTIME_CUDA_MATRIX_SCRATCH_H_

#include "runtime/matrix_job.h"

namespace tangram::runtime::cuda {

enum class MatrixPhase : int64_t { kWhole, kLoad, kStore };

// Scratch starts with one for each batch element. It has to be zero before loading.
struct MatrixStatus {
  int32_t is_not_finite;
  int32_t info;  // Positive if the factorization failed, or for a zero pivot of `lu`.
  int32_t has_rotated;
  int32_t unused;
};

// In bytes. An SVD's matrix is kept tall: as its adjoint, if it is wide.
struct MatrixScratch {
  constexpr MatrixScratch(const MatrixJob& job, int64_t batch_index) {
    using enum MatrixRoutine;
    const MatrixRoutine routine = job.routine;
    const int64_t element = int64_t{4} << job.is_double
                                       << (job.is_complex || routine == kEig ? 1 : 0);
    const int64_t lesser = job.rows < job.columns ? job.rows : job.columns;
    int64_t size = 0;
    const auto take = [&](bool is_needed, int64_t count) {
      const int64_t first = size;
      size += is_needed ? (count * element + 255) / 256 * 256 : 0;
      return first;
    };
    const bool is_spectral = routine == kSvd || routine == kEigh || routine == kEig;
    take(true, job.count * int64_t{sizeof(MatrixStatus)} / element);
    matrix = take(true, job.rows * job.columns);
    triangle = take(routine == kTriangularSolve, job.rows * job.rows);
    basis = take(routine == kQr || routine == kSvd, job.rows * job.columns);
    rotations = take(is_spectral, lesser * lesser);
    right = take(routine == kSvd || routine == kEig, lesser * lesser);
    scalars = take(true, lesser);
    values = take(is_spectral, lesser);
    const int64_t bytes_per_matrix = size - matrix;
    bytes = matrix + job.count * bytes_per_matrix;
    shift = batch_index * bytes_per_matrix;
  }

  int64_t shift = 0;  // The batch element's, to add to each of these:
  int64_t matrix = 0;
  int64_t triangle = 0;
  int64_t basis = 0;      // Q or U.
  int64_t rotations = 0;  // Their product so far.
  int64_t right = 0;      // The adjoint of V, or a triangle's eigenvectors.
  int64_t scalars = 0;    // Those of the reflections or rotations, or i32 pivots from 1.
  int64_t values = 0;

  int64_t bytes = 0;  // For the whole batch.
};

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_MATRIX_SCRATCH_H_
