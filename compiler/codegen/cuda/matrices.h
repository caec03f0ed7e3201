#ifndef COMPILER_CODEGEN_CUDA_MATRICES_H_
#define COMPILER_CODEGEN_CUDA_MATRICES_H_

#include <vector>

#include "compiler/codegen/cuda/launches.h"

namespace tangram::cuda {

// `tensors` has the operands, and then the results.
void add_matrix_op(const passes::Step& step, const std::vector<Address>& tensors,
                   Launches::Allocate allocate, Launches& launches);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_MATRICES_H_
