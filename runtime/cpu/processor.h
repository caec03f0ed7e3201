// The instruction sets beyond x86-64's own that a compiled library may use, and how it finds out
// whether it has them.

#ifndef RUNTIME_CPU_PROCESSOR_H_
#define RUNTIME_CPU_PROCESSOR_H_

#include <array>
#include <cstdint>

namespace tangram::runtime {

struct Feature {
  enum Register : uint8_t { kEax, kEbx, kEcx, kEdx };
  // The registers that the operating system has to save, as bits of XCR0.
  enum State : uint8_t { kNone = 0, kYmm = 0x06, kZmm = 0xe6 };

  const char* name;  // As LLVM spells it.
  uint32_t leaf;     // Of CPUID.
  Register where;
  int bit;
  State state = kNone;
};

inline constexpr std::array kFeatures = std::to_array<Feature>({
    {"sse3", 1, Feature::kEcx, 0},
    {"ssse3", 1, Feature::kEcx, 9},
    {"sse4.1", 1, Feature::kEcx, 19},
    {"sse4.2", 1, Feature::kEcx, 20},
    {"movbe", 1, Feature::kEcx, 22},
    {"popcnt", 1, Feature::kEcx, 23},
    {"bmi", 7, Feature::kEbx, 3},
    {"bmi2", 7, Feature::kEbx, 8},
    {"lzcnt", 0x80000001, Feature::kEcx, 5},
    {"avx", 1, Feature::kEcx, 28, Feature::kYmm},
    {"f16c", 1, Feature::kEcx, 29, Feature::kYmm},
    {"fma", 1, Feature::kEcx, 12, Feature::kYmm},
    {"fma4", 0x80000001, Feature::kEcx, 16, Feature::kYmm},
    {"avx2", 7, Feature::kEbx, 5, Feature::kYmm},
    {"avx512f", 7, Feature::kEbx, 16, Feature::kZmm},
    {"avx512dq", 7, Feature::kEbx, 17, Feature::kZmm},
    {"avx512cd", 7, Feature::kEbx, 28, Feature::kZmm},
    {"avx512bw", 7, Feature::kEbx, 30, Feature::kZmm},
    {"avx512vl", 7, Feature::kEbx, 31, Feature::kZmm},
});

// A bit for each of kFeatures.
using FeatureSet = uint64_t;

FeatureSet usable_features();

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_PROCESSOR_H_
