#include "compiler/codegen/cpu/machine_code.h"

#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>

#include <mutex>

#include "compiler/codegen/cpu/to_llvm.h"
#include "compiler/ir/status.h"

namespace tangram::cpu {
namespace {

// The code arrives fused, vectorized and hoisted, so little is left for LLVM but cleaning up.
constexpr llvm::StringLiteral kPasses =
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),simplifycfg,adce)";

absl::Status optimize(llvm::Module& module, llvm::TargetMachine& machine) {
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
  TG_RETURN_IF_ERROR(from_llvm(builder.parsePassPipeline(passes, kPasses)));
  passes.run(module, modules);
  return absl::OkStatus();
}

}  // namespace

absl::Status from_llvm(llvm::Error failure) {
  if (!failure) return absl::OkStatus();
  return error("LLVM: {}", llvm::toString(std::move(failure)));
}

int64_t widest_vector_bytes(absl::FunctionRef<bool(std::string_view)> has) {
  if (has("avx512f")) return 64;
  return has("avx") ? 32 : 16;
}

absl::StatusOr<llvm::orc::JITTargetMachineBuilder> host_target() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();  // The runtime of a library has a CPUID.
  });
  TG_ASSIGN_OR_RETURN(auto builder, from_llvm(llvm::orc::JITTargetMachineBuilder::detectHost()));
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  // Which multiplies fuse with adds is the planner's choice: see Staging::contractible.
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return builder;
}

absl::StatusOr<std::unique_ptr<llvm::Module>> optimized_llvm(codegen::CodeModule& code,
                                                             llvm::LLVMContext& context,
                                                             llvm::TargetMachine& machine) {
  TG_ASSIGN_OR_RETURN(auto module, to_llvm(code, context));
  module->setDataLayout(machine.createDataLayout());
  module->setTargetTriple(machine.getTargetTriple());
  TG_RETURN_IF_ERROR(optimize(*module, machine));
  return module;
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
      return error("LLVM cannot generate code for this processor");
    }
    passes.run(module);
  }
  return std::string(output);
}

}  // namespace tangram::cpu
