// What the thread pool needs of the processor, and C++ has no words for.

#ifndef RUNTIME_CPU_INSTRUCTIONS_H_
#define RUNTIME_CPU_INSTRUCTIONS_H_

#include <cstdint>

namespace tangram::runtime {

#ifdef __aarch64__

// Most cores take `yield` for a no-op.
inline void pause_briefly() { asm volatile("isb"); }

// How to round, and whether to flush subnormals. The raised flags are in another register.
struct FloatMode {
  uint64_t control = 0;

  static FloatMode current() {
    FloatMode mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode.control));
    return mode;
  }
  void adopt() const {
    if (*this != current()) asm volatile("msr fpcr, %0" : : "r"(control));
  }
  bool operator==(const FloatMode&) const = default;
};

#else

inline void pause_briefly() { __builtin_ia32_pause(); }

// How to round, and whether to flush subnormals. Some of OpenBLAS's kernels use the x87 unit.
struct FloatMode {
  uint32_t sse = 0;
  uint16_t x87 = 0;

  static FloatMode current() {
    FloatMode mode;
    asm volatile("stmxcsr %0; fnstcw %1" : "=m"(mode.sse), "=m"(mode.x87));
    constexpr uint32_t kRaisedFlags = 0x3f;
    mode.sse &= ~kRaisedFlags;
    return mode;
  }
  void adopt() const {
    if (*this != current()) asm volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(sse), "m"(x87));
  }
  bool operator==(const FloatMode&) const = default;
};

#endif

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_INSTRUCTIONS_H_
