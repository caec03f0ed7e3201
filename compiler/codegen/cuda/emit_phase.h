#ifndef COMPILER_CODEGEN_CUDA_EMIT_PHASE_H_
#define COMPILER_CODEGEN_CUDA_EMIT_PHASE_H_

#include <absl/status/status.h>

#include "compiler/codegen/cuda/plan.h"
#include "compiler/codegen/cuda/threads.h"

namespace tangram::cuda {

// Where in its kernel a thread is.
struct Position {
  Reg thread;
  Reg block;
  Regs row;             // The counters of the kernel's rows.
  Reg has_row;          // A block's last teams may have none, but wait at its barriers.
  Reg partial_results;  // Shared memory, with 8 bytes for each thread.
};

// `number`, which is below the product of `extents`, as a counter for each.
Regs counters_of(Reg number, std::span<const int64_t> extents);

// Every thread of the team has to come here. There is a pointer for each of the phase's addresses.
absl::Status emit_phase(const Phase& phase, const Kernel& kernel, const Position& at,
                        const Regs& pointers, const GpuSchedule& schedule);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_EMIT_PHASE_H_
