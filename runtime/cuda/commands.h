#ifndef RUNTIME_CUDA_COMMANDS_H_
#define RUNTIME_CUDA_COMMANDS_H_

#include "runtime/cuda/api.h"
#include "runtime/cuda/program.h"

namespace tangram::runtime::cuda {

class Plans;

// What a program's commands work with in one call.
struct Resources {
  const Handle* kernels;
  const Pointer* memories;
  Plans& plans;
};

enum class Issuing : uint8_t {
  kRunning,  // The host waits for each condition, and decides.
  // Only makes the handles, plans and memory that every command needs, as a capture may not.
  kPreparing,
  kCapturing,  // Into the stream's graph, where the device decides.
};

// Puts the program's work on the stream. The caller has the Device.
void issue_commands(const Program& program, const Resources& resources, Issuing issuing);

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_COMMANDS_H_
