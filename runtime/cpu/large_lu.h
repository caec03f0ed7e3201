// The LU factorization of a large, real, square matrix, which threads share. It works in the memory
// of its result, which may be the operand's.

#ifndef RUNTIME_CPU_LARGE_LU_H_
#define RUNTIME_CPU_LARGE_LU_H_

#include <cstdint>

#include "runtime/matrix_job.h"

namespace tangram::runtime {

bool is_large_lu(const MatrixJob& job);

// These two are for one matrix of the batch.
int64_t large_lu_bytes(const MatrixJob& job);
void run_large_lu(const MatrixJob& job, int64_t batch_index, const void* const* operands,
                  void* const* results, void* scratch);

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_LARGE_LU_H_
