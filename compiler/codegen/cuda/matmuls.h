#ifndef COMPILER_CODEGEN_CUDA_MATMULS_H_
#define COMPILER_CODEGEN_CUDA_MATMULS_H_

#include <optional>
#include <vector>

#include "compiler/codegen/cuda/plan.h"

namespace tangram::cuda {

// Whether a nest is a matmul that is worth a call to cuBLAS.
bool is_large_matmul(const loop_ir::Nest& nest, const TargetInfo& target);

// cuBLAS reads and writes strided matrices in place. Other views, such as a convolution's windows,
// are copied.
struct MatmulPlan {
  std::vector<Phase> before;
  Matmul matmul;
  std::vector<Phase> after;
};

MatmulPlan plan_matmul(const loop_ir::Nest& nest, absl::FunctionRef<View(int64_t buffer)> view_of,
                       absl::FunctionRef<Address(int64_t bytes)> allocate);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_MATMULS_H_
