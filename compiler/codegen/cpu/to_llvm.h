#ifndef COMPILER_CODEGEN_CPU_TO_LLVM_H_
#define COMPILER_CODEGEN_CPU_TO_LLVM_H_

#include <absl/status/statusor.h>

#include <memory>

#include "compiler/codegen/code.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace tangram::cpu {

// Lowers `code`, in place, to MLIR's LLVM dialect, and translates that.
absl::StatusOr<std::unique_ptr<llvm::Module>> to_llvm(codegen::CodeModule& code,
                                                      llvm::LLVMContext& context);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_TO_LLVM_H_
