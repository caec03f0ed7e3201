// The large dense ops, which go to cuBLAS and cuSOLVER. The caller has the Device.

#ifndef RUNTIME_CUDA_DENSE_H_
#define RUNTIME_CUDA_DENSE_H_

#include "runtime/cuda/api.h"
#include "runtime/cuda/program.h"
#include "runtime/matrix_job.h"

namespace tangram::runtime::cuda {

// 1 or 0, as a library takes a factor.
const void* number(bool is_double, bool is_one);

void multiply(const Matmul& matmul, bool allows_tf32, Pointer a, Pointer b, Pointer c);

// Of matrices that are in their scratch (matrix_scratch.h). Not for `eig`, or with sizes.
void factor(const MatrixJob& job, Pointer scratch);

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_DENSE_H_
