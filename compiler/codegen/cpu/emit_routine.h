#ifndef COMPILER_CODEGEN_CPU_EMIT_ROUTINE_H_
#define COMPILER_CODEGEN_CPU_EMIT_ROUTINE_H_

#include <absl/status/status.h>

#include <string_view>

#include "compiler/codegen/cpu/routine.h"

namespace tangram::cpu {

// Defines the routine's function in the current CodeModule.
absl::Status emit_routine(const Routine& routine, std::string_view name, bool is_exported,
                          const TargetInfo& target);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_EMIT_ROUTINE_H_
