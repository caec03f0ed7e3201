#ifndef COMPILER_CODEGEN_CPU_MACHINE_CODE_H_
#define COMPILER_CODEGEN_CPU_MACHINE_CODE_H_

#include <absl/status/statusor.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>

#include <memory>
#include <string_view>

#include "compiler/codegen/cpu/emit_program.h"
#include "compiler/codegen/to_llvm.h"
#include "compiler/target/architecture.h"

namespace tangram::cpu {

absl::StatusOr<llvm::orc::JITTargetMachineBuilder> host_target();

// It has only the instructions that every processor of the architecture has.
absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> baseline_machine(Architecture architecture);

absl::StatusOr<std::unique_ptr<llvm::Module>> optimized_llvm(const Plan& plan, Part part,
                                                             const Timers* timers,
                                                             llvm::LLVMContext& context,
                                                             llvm::TargetMachine& machine);

// The whole plan, for a baseline machine. Each function names the plan's processor for itself.
absl::StatusOr<std::unique_ptr<llvm::Module>> library_llvm(const Plan& plan,
                                                           llvm::LLVMContext& context,
                                                           llvm::TargetMachine& machine);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_MACHINE_CODE_H_
