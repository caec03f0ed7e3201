#ifndef COMPILER_CODEGEN_CUDA_PTX_H_
#define COMPILER_CODEGEN_CUDA_PTX_H_

#include <absl/status/statusor.h>

#include <string>

#include "compiler/codegen/code.h"

namespace tangram::cuda {

// `code` has been lowered to NVVM. The driver compiles the PTX for any device from sm_80 on.
absl::StatusOr<std::string> to_ptx(codegen::CodeModule& code);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_PTX_H_
