// Runs programs on the GPU. Compiled libraries carry this folder, so it uses only the C library.

#ifndef RUNTIME_CUDA_SESSION_H_
#define RUNTIME_CUDA_SESSION_H_

#include "runtime/cuda/outcome.h"
#include "runtime/cuda/program.h"

namespace tangram::runtime::cuda {

// A program's kernels and constants on the device.
class Session;

// These two set `*session` if it is null, and it has to stay at that address. Several threads may
// call them; their calls take turns.
Outcome load(const Program& program, Session** session);
// It returns when the outputs are complete. Tensors in the device's memory are used where they are,
// and others are copied. `failure` gets the number and the detail of a check that failed.
Outcome run(const Program& program, Session** session, const void* const* inputs,
            void* const* outputs, int64_t* failure);
void unload(Session** session);
// Unloads every session, and frees all that the libraries hold. A later call loads its own again.
void unload_all();

// All that the device has, or 0 if it cannot be asked.
int64_t device_bytes();
// Memory that stays on the device, but moves to the host where that touches it.
Outcome allocate_managed(int64_t bytes, void** memory);
void release_managed(void* memory);
// From memory of the host or of a device.
Outcome copy_to_managed(void* managed, const void* source, int64_t bytes);

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_SESSION_H_
