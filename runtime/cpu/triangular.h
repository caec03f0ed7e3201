// Real triangular solves. BLAS takes their row-major tensors as they are, and threads share the
// columns of the right side.

#ifndef RUNTIME_CPU_TRIANGULAR_H_
#define RUNTIME_CPU_TRIANGULAR_H_

#include "runtime/matrix_job.h"

namespace tangram::runtime {

inline bool is_real_solve(const MatrixJob& job) {
  return job.is_complex == 0 && job.routine == MatrixRoutine::kTriangularSolve;
}

void run_real_solve(const MatrixJob& job, const void* const* operands, void* result);

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_TRIANGULAR_H_
