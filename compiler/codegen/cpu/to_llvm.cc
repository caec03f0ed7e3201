#include "compiler/codegen/cpu/to_llvm.h"

#include <llvm/IR/Module.h>
#include <mlir/Conversion/ArithToLLVM/ArithToLLVM.h>
#include <mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h>
#include <mlir/Conversion/LLVMCommon/ConversionTarget.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>
#include <mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h>
#include <mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Export.h>

#include "compiler/ir/status.h"

namespace tangram::cpu {

absl::StatusOr<std::unique_ptr<llvm::Module>> to_llvm(codegen::CodeModule& code,
                                                      llvm::LLVMContext& context) {
  mlir::MLIRContext& source = *code.mlir()->getContext();
  source.loadDialect<mlir::cf::ControlFlowDialect>();
  mlir::registerBuiltinDialectTranslation(source);
  mlir::registerLLVMDialectTranslation(source);
  absl::Status status;
  const mlir::ScopedDiagnosticHandler handler(&source, [&](mlir::Diagnostic& diagnostic) {
    status.Update(error("cannot lower to LLVM: {}", diagnostic.str()));
  });

  // One conversion rather than a pass for each dialect, since each walks the whole module.
  mlir::LLVMTypeConverter types(&source);
  mlir::RewritePatternSet patterns(&source);
  mlir::populateSCFToControlFlowConversionPatterns(patterns);
  mlir::cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  mlir::arith::populateArithToLLVMConversionPatterns(types, patterns);
  mlir::populateVectorToLLVMConversionPatterns(types, patterns);
  mlir::LLVMConversionTarget target(source);
  target.addLegalOp<mlir::ModuleOp>();
  if (mlir::applyFullConversion(code.mlir(), target, std::move(patterns)).failed()) return status;

  std::unique_ptr<llvm::Module> module =
      mlir::translateModuleToLLVMIR(code.mlir(), context, "tangram");
  if (!module) return status;
  return module;
}

}  // namespace tangram::cpu
