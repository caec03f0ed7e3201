#include "compiler/codegen/cpu/native.h"

#include <fmt/ranges.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <mutex>
#include <set>

#include "compiler/codegen/cpu/emit_routine.h"
#include "compiler/codegen/cpu/to_llvm.h"
#include "compiler/ir/status.h"
#include "runtime/lapack.h"
#include "runtime/sort.h"
#include "runtime/thread_pool.h"

namespace tangram::cpu {
namespace {

// The code arrives fused, vectorized and hoisted, so little is left for LLVM but cleaning up.
constexpr llvm::StringLiteral kPasses =
    "function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),simplifycfg,adce)";

absl::Status from_llvm(llvm::Error failure) {
  if (!failure) return absl::OkStatus();
  return error("LLVM: {}", llvm::toString(std::move(failure)));
}

template <typename T>
absl::StatusOr<T> from_llvm(llvm::Expected<T> outcome) {
  if (!outcome) return from_llvm(outcome.takeError());
  return std::move(*outcome);
}

absl::StatusOr<llvm::orc::JITTargetMachineBuilder> host() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
  });
  TG_ASSIGN_OR_RETURN(auto builder, from_llvm(llvm::orc::JITTargetMachineBuilder::detectHost()));
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  // Which multiplies fuse with adds is the planner's choice: see Staging::contractible.
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return builder;
}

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

int64_t host_vector_bytes() {
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  if (features.lookup("avx512f")) return 64;
  return features.lookup("avx") ? 32 : 16;
}

std::string host_description() {
  std::set<std::string> features;
  for (const auto& [name, is_present] : llvm::sys::getHostCPUFeatures()) {
    if (is_present) features.insert(name.str());
  }
  return fmt::format("{} {}", llvm::sys::getHostCPUName().str(), features);
}

absl::StatusOr<std::string> compile_native(codegen::CodeModule& code, Artifact artifact) {
  TG_ASSIGN_OR_RETURN(auto builder, host());
  TG_ASSIGN_OR_RETURN(const auto machine, from_llvm(builder.createTargetMachine()));
  llvm::LLVMContext context;
  TG_ASSIGN_OR_RETURN(const auto module, to_llvm(code, context));
  module->setDataLayout(machine->createDataLayout());
  module->setTargetTriple(machine->getTargetTriple());
  TG_RETURN_IF_ERROR(optimize(*module, *machine));

  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  if (artifact == Artifact::kLlvm) {
    stream << *module;
  } else {
    llvm::legacy::PassManager passes;
    const auto type = artifact == Artifact::kObject ? llvm::CodeGenFileType::ObjectFile
                                                    : llvm::CodeGenFileType::AssemblyFile;
    if (machine->addPassesToEmitFile(passes, stream, nullptr, type)) {
      return error("LLVM cannot generate code for this processor");
    }
    passes.run(*module);
  }
  return std::string(output);
}

absl::StatusOr<LoadedProgram> load_object(const std::string& object) {
  TG_ASSIGN_OR_RETURN(auto builder, host());
  TG_ASSIGN_OR_RETURN(
      std::shared_ptr<llvm::orc::LLJIT> jit,
      from_llvm(llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(std::move(builder)).create()));
  llvm::orc::SymbolMap symbols;
  const auto provide = [&](std::string_view name, auto* function) {
    symbols[jit->mangleAndIntern(name)] =
        llvm::orc::ExecutorSymbolDef::fromPtr(function, llvm::JITSymbolFlags::Exported);
  };
  provide(kParallelFor, &runtime::parallel_for);
  provide(kArgsort, &runtime::argsort);
  provide(kRunMatrixJob, &runtime::run_matrix_job);
  TG_RETURN_IF_ERROR(from_llvm(jit->getMainJITDylib().define(llvm::orc::absoluteSymbols(symbols))));
  TG_RETURN_IF_ERROR(from_llvm(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object))));
  TG_ASSIGN_OR_RETURN(const auto address, from_llvm(jit->lookup(kEntry)));
  return LoadedProgram{address.toPtr<Entry>(), std::move(jit)};
}

}  // namespace tangram::cpu
