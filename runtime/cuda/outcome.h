#ifndef RUNTIME_CUDA_OUTCOME_H_
#define RUNTIME_CUDA_OUTCOME_H_

#include <cstdint>

namespace tangram::runtime::cuda {

enum class Outcome : uint8_t { kOk, kNoMemory, kUnsuitableMachine, kDeviceFailure };

// Why this thread's last call had another outcome than kOk.
const char* last_error();

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_OUTCOME_H_
