// What stands between a compiled library's C functions and its generated code. The compiler writes
// an ExportedFunction, all of whose members have 8 bytes, into the library for each.

#ifndef RUNTIME_STANDALONE_H_
#define RUNTIME_STANDALONE_H_

#include <cstdint>

#include "runtime/call.h"
#include "runtime/cuda/session.h"

namespace tangram::runtime {

// The header of each library repeats these.
enum class CallStatus : int {
  kOk,
  kFailedCheck,
  kBadArgument,
  kNoMemory,
  kUnsuitableMachine,
  kGpuFailure,
  kFailedCall
};

// A caller's workspace has this much more than the code needs, so that it may start anywhere.
inline constexpr int64_t kWorkspaceAlignment = 64;

struct ExportedFunction {
  struct Parameter {
    const char* name;
    int64_t bytes;
  };
  struct Failure {
    const char* message;
    FailureDetail detail;
  };

  const char* name;
  // For the CPU:
  void (*entry)(const void* const* inputs, void* const* outputs, void* workspace, int64_t* failure);
  int64_t workspace_bytes;
  // For the GPU:
  const cuda::Program* program;
  cuda::Session** session;
  // For both:
  int64_t inputs;
  int64_t outputs;
  const Parameter* parameters;  // The inputs, and then the outputs.
  const Failure* failures;
};

}  // namespace tangram::runtime

#endif  // RUNTIME_STANDALONE_H_
