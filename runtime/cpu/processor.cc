#include "runtime/cpu/processor.h"

#ifdef __aarch64__
// A library uses only what every such processor has.
tangram::runtime::FeatureSet tangram::runtime::usable_features() { return 0; }
#else

#include <cpuid.h>

#include <cstddef>

namespace tangram::runtime {
namespace {

bool is_reported(uint32_t leaf, Feature::Register where, int bit) {
  std::array<unsigned, 4> words = {};
  auto& [eax, ebx, ecx, edx] = words;
  return __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx) != 0 && (words[where] >> bit & 1) != 0;
}

[[gnu::target("xsave")]] uint64_t saved_state() {
  constexpr int kOsXsave = 27;
  return is_reported(1, Feature::kEcx, kOsXsave) ? __builtin_ia32_xgetbv(0) : 0;
}

}  // namespace

FeatureSet usable_features() {
  const uint64_t saved = saved_state();
  FeatureSet usable = 0;
  for (size_t i = 0; i < kFeatures.size(); ++i) {
    const auto& [name, leaf, where, bit, state] = kFeatures[i];
    if (is_reported(leaf, where, bit) && (saved & state) == state) usable |= FeatureSet{1} << i;
  }
  return usable;
}

}  // namespace tangram::runtime

#endif
