// LU and QR factorizations of one large real matrix, which threads share. Tensors are row-major.
// Each returns false, with its results spoilt, for a matrix that has to go to LAPACK's own routine.

#ifndef RUNTIME_CPU_LARGE_FACTORIZATIONS_H_
#define RUNTIME_CPU_LARGE_FACTORIZATIONS_H_

#include "runtime/matrix_job.h"

namespace tangram::runtime {

bool is_large_factorization(const MatrixJob& job);

// Of the matrix at `batch_index`. It takes no more scratch than a copy of the matrix would.
bool try_large_factorization(const MatrixJob& job, int64_t batch_index, const void* const* operands,
                             void* const* results, void* scratch);

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_LARGE_FACTORIZATIONS_H_
