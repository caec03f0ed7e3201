// From generated code to machine code, through LLVM.

#ifndef COMPILER_CODEGEN_CPU_MACHINE_CODE_H_
#define COMPILER_CODEGEN_CPU_MACHINE_CODE_H_

#include <absl/status/statusor.h>
#include <llvm/Support/Error.h>

#include <memory>
#include <string>
#include <string_view>

#include "compiler/codegen/code.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
namespace orc {
class JITTargetMachineBuilder;
}
}  // namespace llvm

namespace tangram::cpu {

absl::Status from_llvm(llvm::Error failure);

template <typename T>
absl::StatusOr<T> from_llvm(llvm::Expected<T> outcome) {
  if (!outcome) return from_llvm(outcome.takeError());
  return std::move(*outcome);
}

int64_t widest_vector_bytes(absl::FunctionRef<bool(std::string_view feature)> has);

absl::StatusOr<llvm::orc::JITTargetMachineBuilder> host_target();

absl::StatusOr<std::unique_ptr<llvm::Module>> optimized_llvm(codegen::CodeModule& code,
                                                             llvm::LLVMContext& context,
                                                             llvm::TargetMachine& machine);

enum class Artifact { kLlvm, kAssembly, kObject };
absl::StatusOr<std::string> emit_machine_code(llvm::Module& module, llvm::TargetMachine& machine,
                                              Artifact artifact);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_MACHINE_CODE_H_
