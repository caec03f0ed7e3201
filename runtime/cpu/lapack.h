#ifndef RUNTIME_CPU_LAPACK_H_
#define RUNTIME_CPU_LAPACK_H_

#include <cstdint>

#include "runtime/matrix_job.h"

namespace tangram::runtime {

int64_t scratch_bytes(const MatrixJob& job);

// Tensors are row-major, and a complex one is two real ones.
void run_matrix_job(const MatrixJob* job, const void* const* operands, void* const* results,
                    void* scratch);

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_LAPACK_H_
