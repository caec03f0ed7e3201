// Real Cholesky factorizations, and their derivatives in both modes. Each works in the memory of
// its result, which may be the first operand's.

#ifndef RUNTIME_CPU_CHOLESKY_H_
#define RUNTIME_CPU_CHOLESKY_H_

#include <cstdint>

#include "runtime/matrix_job.h"

namespace tangram::runtime {

inline bool is_real_cholesky(const MatrixJob& job) {
  using enum MatrixRoutine;
  return job.is_complex == 0 && (job.routine == kCholesky || job.routine == kCholeskyTangent ||
                                 job.routine == kCholeskyCotangent);
}

int64_t real_cholesky_bytes(const MatrixJob& job);

void run_real_cholesky(const MatrixJob& job, const void* const* operands, void* result,
                       void* scratch);

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_CHOLESKY_H_
