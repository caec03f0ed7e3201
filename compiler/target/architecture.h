// Tangram runs on x86-64, and compiles libraries for AArch64 too.

#ifndef COMPILER_TARGET_ARCHITECTURE_H_
#define COMPILER_TARGET_ARCHITECTURE_H_

#include <absl/status/status.h>

#include <string_view>

#include "compiler/target/processor.h"

namespace tangram {

enum class Architecture : uint8_t { kX86, kArm };

Architecture architecture_of(const Processor& processor);

// The model that LLVM tunes for.
std::string_view tuning_of(const Processor& processor);

// Whether this machine has all of the processor's instructions.
absl::Status check_runs_here(const Processor& processor);

}  // namespace tangram

#endif  // COMPILER_TARGET_ARCHITECTURE_H_
