// Loops and branches inside a CUDA graph, as conditional nodes. The caller has the Device.

#ifndef RUNTIME_CUDA_CONDITIONS_H_
#define RUNTIME_CUDA_CONDITIONS_H_

#include "runtime/cuda/api.h"

namespace tangram::runtime::cuda {

// That which the stream is capturing.
Handle captured_graph();

// A flag in that graph. It has to guard one body.
class Condition {
 public:
  // Whether a signed integer on the device is between two bounds. They may wrap around, so 1 to -1
  // is all but 0.
  struct Test {
    Pointer address;
    int64_t bytes;  // 1, 4 or 8.
    int64_t lowest;
    int64_t highest;
    Pointer veto = 0;  // If there is one, the i64 there has to be 0 as well.
  };

  // Loads the kernel that sets conditions, which a capture may not do.
  static void prepare();
  static void unload();

  Condition();

  void set(Test test) const;

  // What `capture_body` puts on the stream runs if, or while, it is set: by api::kIf or kWhile.
  template <typename Capture>
  void guard(int kind, Capture capture_body) const {
    Handle node = enter(kind);
    if (!is_well()) return;
    capture_body();
    leave(node);
  }

 private:
  Handle enter(int kind) const;
  void leave(Handle node) const;

  Handle graph_ = nullptr;
  uint64_t handle_ = 0;
};

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_CONDITIONS_H_
