// The device's memory that a call needs only while it runs. Calls take turns, so all programs share
// it, and it is as large as the largest need. The caller has the Device.

#ifndef RUNTIME_CUDA_SHARED_MEMORY_H_
#define RUNTIME_CUDA_SHARED_MEMORY_H_

#include "runtime/cuda/api.h"

namespace tangram::runtime::cuda {

class SharedMemory {
 public:
  // These two give at least so many bytes, until they are next asked. `memory` has the number of
  // the workspace, or of a parameter that needs a copy.
  static Pointer for_call(int64_t memory, int64_t bytes);
  static Pointer for_libraries(int64_t bytes);

  static void release();

  // How often any of it has been allocated, and freed. A graph from before the latter is of no use.
  static int64_t allocations();
  static int64_t releases();
};

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_SHARED_MEMORY_H_
