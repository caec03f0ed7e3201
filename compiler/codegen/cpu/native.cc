#include "compiler/codegen/cpu/native.h"

#include <fmt/ranges.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Host.h>

#include <set>

#include "compiler/codegen/cpu/emit_routine.h"
#include "compiler/codegen/cpu/machine_code.h"
#include "compiler/ir/status.h"
#include "runtime/lapack.h"
#include "runtime/sort.h"
#include "runtime/thread_pool.h"

namespace tangram::cpu {

int64_t host_vector_bytes() {
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return widest_vector_bytes([&](std::string_view name) { return features.lookup(name); });
}

std::string host_description() {
  std::set<std::string> features;
  for (const auto& [name, is_present] : llvm::sys::getHostCPUFeatures()) {
    if (is_present) features.insert(name.str());
  }
  return fmt::format("{} {}", llvm::sys::getHostCPUName().str(), features);
}

absl::StatusOr<std::string> compile_native(codegen::CodeModule& code, Artifact artifact) {
  TG_ASSIGN_OR_RETURN(auto builder, host_target());
  TG_ASSIGN_OR_RETURN(const auto machine, from_llvm(builder.createTargetMachine()));
  llvm::LLVMContext context;
  TG_ASSIGN_OR_RETURN(const auto module, optimized_llvm(code, context, *machine));
  return emit_machine_code(*module, *machine, artifact);
}

absl::StatusOr<LoadedProgram> load_object(const std::string& object) {
  TG_ASSIGN_OR_RETURN(auto builder, host_target());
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
