#ifndef RUNTIME_CUDA_DEVICE_H_
#define RUNTIME_CUDA_DEVICE_H_

#include "runtime/cuda/api.h"

namespace tangram::runtime::cuda {

// An atomic update of a narrower element touches its whole word.
inline constexpr int64_t kWordBytes = 4;

// The first GPU, in its primary context, with one stream. While one of these lives, its thread has
// them to itself.
class Device {
 public:
  Device();
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  static Handle context();
  static Handle stream();
  // Puts the stream behind what the caller has asked of the default one.
  static void wait_for_default_stream();
  static Handle blas();
  static Handle solver();
  static Handle dnn();
  // With their memory. They are made again when they are next needed.
  static void destroy_handles();

  struct MemoryBytes {
    size_t free = 0;
    size_t total = 0;
  };
  static MemoryBytes memory_bytes();
  static Pointer allocate(int64_t bytes, bool is_managed = false);
  // Copies into managed memory, whose pages are then on the device.
  static void upload(Pointer managed, const void* source, int64_t bytes);
  // Waits for the stream, and copies to the host.
  static void read(void* host, Pointer source, int64_t bytes);
  // Whether kernels can reach it.
  static bool holds(const void* memory);

 private:
  bool has_context_ = false;
};

inline Pointer pointer_to(const void* memory) { return reinterpret_cast<Pointer>(memory); }

}  // namespace tangram::runtime::cuda

#endif  // RUNTIME_CUDA_DEVICE_H_
