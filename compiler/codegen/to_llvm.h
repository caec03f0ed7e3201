// From generated code to machine code, through LLVM.

#ifndef COMPILER_CODEGEN_TO_LLVM_H_
#define COMPILER_CODEGEN_TO_LLVM_H_

#include <absl/status/statusor.h>
#include <llvm/Support/Error.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "compiler/codegen/code.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

namespace mlir {
class LLVMTypeConverter;
class RewritePatternSet;
}  // namespace mlir

namespace tangram::codegen {

absl::Status from_llvm(llvm::Error failure);

template <typename T>
absl::StatusOr<T> from_llvm(llvm::Expected<T> outcome) {
  if (!outcome) return from_llvm(outcome.takeError());
  return std::move(*outcome);
}

// In place, to MLIR's LLVM dialect. `add_patterns` covers a target's own ops.
absl::Status lower(CodeModule& code, void (*add_patterns)(mlir::LLVMTypeConverter&,
                                                          mlir::RewritePatternSet&) = nullptr);

// `code` has been lowered.
absl::StatusOr<std::unique_ptr<llvm::Module>> translate(CodeModule& code,
                                                        llvm::LLVMContext& context,
                                                        const llvm::TargetMachine& machine);

// Copies in as much of `bitcode` as the module refers to.
absl::Status link_bitcode(llvm::Module& module, std::span<const unsigned char> bitcode);

absl::Status optimize(llvm::Module& module, llvm::TargetMachine& machine,
                      std::string_view pipeline);

enum class Artifact : uint8_t { kLlvm, kAssembly, kObject };
absl::StatusOr<std::string> emit_machine_code(llvm::Module& module, llvm::TargetMachine& machine,
                                              Artifact artifact);

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_TO_LLVM_H_
