// From generated code to machine code for this processor.

#ifndef COMPILER_CODEGEN_CPU_NATIVE_H_
#define COMPILER_CODEGEN_CPU_NATIVE_H_

#include <absl/status/statusor.h>

#include <memory>
#include <string>

#include "compiler/codegen/code.h"
#include "compiler/codegen/cpu/emit_program.h"
#include "compiler/codegen/cpu/machine_code.h"

namespace tangram::cpu {

int64_t host_vector_bytes();
// The processor and its features.
std::string host_description();

absl::StatusOr<std::string> compile_native(codegen::CodeModule& code, Artifact artifact);

struct LoadedProgram {
  Entry entry;
  std::shared_ptr<void> memory;  // Holds the code.
};
// Links an object file into this process, against the runtime.
absl::StatusOr<LoadedProgram> load_object(const std::string& object);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_NATIVE_H_
