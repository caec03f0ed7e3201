#ifndef RUNTIME_CUDA_COLLECTIVES_H_
#define RUNTIME_CUDA_COLLECTIVES_H_

#include "runtime/cuda/api.h"
#include "runtime/mpi/collectives.h"

namespace tangram::runtime::cuda {

// Through NCCL, on the device's stream. One rank alone does not need the library.
void communicate(const mpi::Job& job, Pointer input, Pointer output, Pointer token);

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_COLLECTIVES_H_
