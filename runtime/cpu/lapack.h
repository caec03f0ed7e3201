// Chooses the routine for a job, and shares its batch or its one matrix among the threads.

#ifndef RUNTIME_CPU_LAPACK_H_
#define RUNTIME_CPU_LAPACK_H_

#include <cstdint>

#include "runtime/matrix_job.h"

namespace tangram::runtime {

int64_t scratch_bytes(const MatrixJob& job);
// The most threads that are inside OpenBLAS at once.
int64_t busy_threads(const MatrixJob& job);

// Tensors are row-major, and a complex one is two real ones. Where the first result has the type
// of the first operand, it may be in the same memory, except for qr and svd.
void run_matrix_job(const MatrixJob* job, const void* const* operands, void* const* results,
                    void* scratch);

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_LAPACK_H_
