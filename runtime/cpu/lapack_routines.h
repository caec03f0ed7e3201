// One call of LAPACK for each matrix, on a copy, and on the caller's thread.

#ifndef RUNTIME_CPU_LAPACK_ROUTINES_H_
#define RUNTIME_CPU_LAPACK_ROUTINES_H_

#include <cstdint>

#include "runtime/matrix_job.h"

namespace tangram::runtime {

int64_t lapack_bytes(const MatrixJob& job);

// For the matrices of the batch from `first` to `end`.
void run_lapack(const MatrixJob& job, int64_t first, int64_t end, const void* const* operands,
                void* const* results, void* scratch);

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_LAPACK_ROUTINES_H_
