#ifndef COMPILER_AOT_EXPORTS_H_
#define COMPILER_AOT_EXPORTS_H_

#include <absl/status/statusor.h>

#include <span>
#include <string>

#include "compiler/aot/interface.h"
#include "compiler/codegen/cpu/plan.h"
#include "compiler/codegen/cuda/program.h"
#include "compiler/target/architecture.h"

namespace tangram::aot {

// One object file, with the code of each function's plan and as much of the runtime as that calls.
// It defines the interface's names and no others, so any number of libraries can share a program.
absl::StatusOr<std::string> compile_exports(const Interface& interface,
                                            std::span<const cpu::Plan> plans,
                                            const Processor& processor);
absl::StatusOr<std::string> compile_exports(const Interface& interface,
                                            std::span<const cuda::Program> programs);

// An object file of all that a module of the runtime defines.
absl::StatusOr<std::string> compile_bitcode(std::span<const unsigned char> bitcode,
                                            Architecture architecture);

}  // namespace tangram::aot

#endif  // COMPILER_AOT_EXPORTS_H_
