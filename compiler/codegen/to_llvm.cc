#include "compiler/codegen/to_llvm.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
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

#include "compiler/support/status.h"

namespace tangram::codegen {
namespace {

// Runs `step`, and returns the first of MLIR's complaints.
absl::Status diagnosed(CodeModule& code, absl::FunctionRef<bool()> step) {
  std::string first;
  const mlir::ScopedDiagnosticHandler handler(code.mlir()->getContext(),
                                              [&](mlir::Diagnostic& diagnostic) {
                                                if (first.empty()) first = diagnostic.str();
                                              });
  return step() ? absl::OkStatus() : error(ErrorKind::internal, "cannot lower to LLVM: {}", first);
}

}  // namespace

absl::Status from_llvm(llvm::Error failure) {
  if (!failure) return absl::OkStatus();
  return error(ErrorKind::internal, "LLVM: {}", llvm::toString(std::move(failure)));
}

absl::Status lower(CodeModule& code,
                   void (*add_patterns)(mlir::LLVMTypeConverter&, mlir::RewritePatternSet&)) {
  mlir::MLIRContext& source = *code.mlir()->getContext();
  source.loadDialect<mlir::cf::ControlFlowDialect>();
  // One conversion rather than a pass for each dialect, since each walks the whole module.
  mlir::LLVMTypeConverter types(&source);
  mlir::RewritePatternSet patterns(&source);
  mlir::populateSCFToControlFlowConversionPatterns(patterns);
  mlir::cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  mlir::arith::populateArithToLLVMConversionPatterns(types, patterns);
  mlir::populateVectorToLLVMConversionPatterns(types, patterns);
  if (add_patterns) add_patterns(types, patterns);
  mlir::LLVMConversionTarget target(source);
  target.addLegalOp<mlir::ModuleOp>();
  target.addLegalDialect("nvvm");
  return diagnosed(code, [&] {
    return mlir::applyFullConversion(code.mlir(), target, std::move(patterns)).succeeded();
  });
}

absl::StatusOr<std::unique_ptr<llvm::Module>> translate(CodeModule& code,
                                                        llvm::LLVMContext& context,
                                                        const llvm::TargetMachine& machine) {
  mlir::registerBuiltinDialectTranslation(*code.mlir()->getContext());
  mlir::registerLLVMDialectTranslation(*code.mlir()->getContext());
  std::unique_ptr<llvm::Module> module;
  TG_RETURN_IF_ERROR(diagnosed(code, [&] {
    module = mlir::translateModuleToLLVMIR(code.mlir(), context, "tangram");
    return module != nullptr;
  }));
  module->setDataLayout(machine.createDataLayout());
  module->setTargetTriple(machine.getTargetTriple());
  return module;
}

absl::Status link_bitcode(llvm::Module& module, std::span<const unsigned char> bitcode) {
  const llvm::MemoryBufferRef buffer(
      {reinterpret_cast<const char*>(bitcode.data()), bitcode.size()}, "runtime");
  TG_ASSIGN_OR_RETURN(auto other,
                      from_llvm(llvm::getLazyBitcodeModule(buffer, module.getContext())));
  other->setTargetTriple(module.getTargetTriple());
  if (!llvm::Linker::linkModules(module, std::move(other), llvm::Linker::LinkOnlyNeeded))
    return absl::OkStatus();
  return error(ErrorKind::internal, "LLVM cannot link the runtime in");
}

absl::Status optimize(llvm::Module& module, llvm::TargetMachine& machine,
                      std::string_view pipeline) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager passes;
  TG_RETURN_IF_ERROR(from_llvm(builder.parsePassPipeline(passes, pipeline)));
  passes.run(module, modules);
  return absl::OkStatus();
}

absl::StatusOr<std::string> emit_machine_code(llvm::Module& module, llvm::TargetMachine& machine,
                                              Artifact artifact) {
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  if (artifact == Artifact::kLlvm) {
    stream << module;
  } else {
    llvm::legacy::PassManager passes;
    const auto type = artifact == Artifact::kObject ? llvm::CodeGenFileType::ObjectFile
                                                    : llvm::CodeGenFileType::AssemblyFile;
    if (machine.addPassesToEmitFile(passes, stream, nullptr, type)) {
      return error(ErrorKind::internal, "LLVM cannot generate code for this target");
    }
    passes.run(module);
  }
  return std::string(output);
}

}  // namespace tangram::codegen
