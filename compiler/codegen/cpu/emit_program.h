#ifndef COMPILER_CODEGEN_CPU_EMIT_PROGRAM_H_
#define COMPILER_CODEGEN_CPU_EMIT_PROGRAM_H_

#include <absl/status/status.h>

#include <string_view>

#include "compiler/codegen/cpu/plan.h"
#include "compiler/codegen/cpu/profile.h"

namespace tangram::cpu {

// The program's one exported function. `failure` starts as 0, and is left with the number of the
// first failure, followed by its detail.
using Entry = void (*)(const void* const* arguments, void* const* results, void* workspace,
                       int64_t* failure);
inline constexpr std::string_view kEntry = "tangram_main";
// The name under which generated code calls runtime::parallel_for.
inline constexpr std::string_view kParallelFor = "tangram_parallel_for";

// A run of the program's routines, which can be compiled apart from the others.
struct Part {
  static Part whole(const Plan& plan) { return {0, plan.routines.size(), true}; }

  size_t first;
  size_t limit;
  bool has_entry;  // And all else that is no routine.
};

// Defines it in the current CodeModule. With `timers`, their counters follow `failure`.
inline constexpr int64_t kFirstCounter = 2;
absl::Status emit_program(const Plan& plan, Part part, const Timers* timers = nullptr);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_EMIT_PROGRAM_H_
