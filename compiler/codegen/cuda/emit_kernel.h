#ifndef COMPILER_CODEGEN_CUDA_EMIT_KERNEL_H_
#define COMPILER_CODEGEN_CUDA_EMIT_KERNEL_H_

#include <absl/status/status.h>

#include <string>

#include "compiler/codegen/cuda/plan.h"

namespace tangram::cuda {

// Defines it in the current CodeModule. It takes its memories, and then the `counters` of the scans
// that the host runs around it.
absl::Status emit_kernel(const Plan& plan, const Kernel& kernel, const std::string& name,
                         int64_t counters);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_EMIT_KERNEL_H_
