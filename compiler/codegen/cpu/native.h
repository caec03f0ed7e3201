// From generated code to machine code for this processor.

#ifndef COMPILER_CODEGEN_CPU_NATIVE_H_
#define COMPILER_CODEGEN_CPU_NATIVE_H_

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "compiler/codegen/cpu/emit_program.h"
#include "compiler/codegen/to_llvm.h"

namespace tangram::cpu {

absl::StatusOr<std::string> compile_part(const Plan& plan, Part part, const Timers* timers,
                                         codegen::Artifact artifact);

// The whole program, as object files.
using Objects = std::vector<std::string>;
absl::StatusOr<Objects> compile_objects(const Plan& plan, const Timers* timers);

struct LoadedProgram {
  Entry entry;
  std::shared_ptr<void> memory;  // Holds the code.
};
// Links them into this process, against the runtime and the `symbols` of their plan.
absl::StatusOr<LoadedProgram> load_objects(const Objects& objects,
                                           const std::set<std::string>& symbols);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_NATIVE_H_
