// OpenBLAS as a tenant of the process. Left alone, it ends the process if it cannot map its
// buffers.

#ifndef RUNTIME_CPU_BLAS_H_
#define RUNTIME_CPU_BLAS_H_

#include "runtime/matrix_job.h"

namespace tangram::runtime {

// Each thread that is inside OpenBLAS has a buffer. They are mapped on demand, and kept.
inline constexpr int64_t kBlasBufferBytes = 129 << 20;

// For an OpenBLAS that is Tangram's own, never a host's. Work is split over our own pool, which a
// second pool would fight for the cores.
void make_blas_serial();

// As run_matrix_job(), but if OpenBLAS cannot have its buffers, it notes that and does nothing.
void run_with_blas_buffers(const MatrixJob* job, const void* const* operands, void* const* results,
                           void* scratch);

void note_lack_of_memory();
// Whether this thread has noted one since it last asked.
bool take_lack_of_memory();

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_BLAS_H_
