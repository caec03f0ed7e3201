#ifndef RUNTIME_CUDA_COMMANDS_H_
#define RUNTIME_CUDA_COMMANDS_H_

#include "runtime/cuda/api.h"
#include "runtime/cuda/program.h"

namespace tangram::runtime::cuda {

// Puts the program's work on the stream. The caller has the Device.
void issue_commands(const Program& program, const Handle* kernels, const Pointer* memories);

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_COMMANDS_H_
