#include "compiler/codegen/cpu/native.h"

#include <fmt/ranges.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include "compiler/codegen/cpu/executable.h"
#include "compiler/codegen/cpu/machine_code.h"
#include "compiler/codegen/cpu/prints.h"
#include "compiler/support/status.h"
#include "compiler/target/symbols.h"
#include "runtime/cpu/blas.h"
#include "runtime/cpu/thread_pool.h"
#include "runtime/stack.h"

namespace tangram::cpu {

namespace {

using codegen::from_llvm;

// Small parts stay in the cache while they are compiled, however large the program is.
constexpr int64_t kCostOfAPart = 2048;
constexpr int64_t kCostOfLoops = 32;

std::vector<Part> parts_of(const Plan& plan) {
  std::vector<Part> parts = {{0, 0, true}};  // The entry first, since it may be the largest.
  for (size_t next = 0; next < plan.routines.size();) {
    const size_t first = next;
    for (int64_t cost = 0; cost < kCostOfAPart && next < plan.routines.size(); ++next)
      cost += kCostOfLoops + plan.routines[next].nest.cost();
    parts.push_back({first, next, false});
  }
  return parts.size() > 2 ? parts : std::vector{Part::whole(plan)};
}

}  // namespace

std::string host_description() {
  std::set<std::string> features;
  for (const auto& [name, is_present] : llvm::sys::getHostCPUFeatures()) {
    if (is_present) features.insert(name.str());
  }
  return fmt::format("{} {}", llvm::sys::getHostCPUName().str(), features);
}

absl::StatusOr<std::string> compile_part(const Plan& plan, Part part, const Timers* timers,
                                         codegen::Artifact artifact) {
  TG_ASSIGN_OR_RETURN(auto builder, host_target());
  TG_ASSIGN_OR_RETURN(const auto machine, from_llvm(builder.createTargetMachine()));
  llvm::LLVMContext context;
  TG_ASSIGN_OR_RETURN(const auto module, optimized_llvm(plan, part, timers, context, *machine));
  return emit_machine_code(*module, *machine, artifact);
}

absl::StatusOr<Objects> compile_objects(const Plan& plan, const Timers* timers) {
  const std::vector<Part> parts = parts_of(plan);
  Objects objects(parts.size());
  std::atomic<size_t> next = 0;
  const auto work = [&]() -> absl::Status {
    for (size_t i = next++; i < parts.size(); i = next++) {
      TG_ASSIGN_OR_RETURN(objects[i],
                          compile_part(plan, parts[i], timers, codegen::Artifact::kObject));
    }
    return absl::OkStatus();
  };
  // Not on the pool, which other callers would have to do without.
  std::vector<std::future<absl::Status>> helpers(
      std::min({plan.target.threads, std::ssize(parts), int64_t{runtime::available_threads()}}) -
      1);
  for (auto& helper : helpers) {
    const runtime::SignalsBlocked blocked;
    helper = std::async([&] { return runtime::with_stack(runtime::kStackToCompile, work); });
  }
  absl::Status status = work();
  for (auto& helper : helpers) status.Update(helper.get());
  TG_RETURN_IF_ERROR(status);
  return objects;
}

absl::StatusOr<LoadedProgram> load_objects(const Objects& objects,
                                           const std::set<std::string>& symbols) {
  TG_ASSIGN_OR_RETURN(auto builder, host_target());
  TG_ASSIGN_OR_RETURN(
      std::shared_ptr<llvm::orc::LLJIT> jit,
      from_llvm(llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(std::move(builder)).create()));
  register_symbol(kParallelFor, runtime::parallel_for);
  register_symbol(kRunPrint, run_print);
  llvm::orc::SymbolMap addresses;
  for (const std::string& name : ir::concat(std::vector{std::string(kParallelFor)}, symbols)) {
    const void* const address = find_symbol(name);
    if (!address) return missing_function(name);
    addresses[jit->mangleAndIntern(name)] =
        llvm::orc::ExecutorSymbolDef::fromPtr(address, llvm::JITSymbolFlags::Exported);
  }
  runtime::make_blas_serial();
  TG_RETURN_IF_ERROR(
      from_llvm(jit->getMainJITDylib().define(llvm::orc::absoluteSymbols(addresses))));
  for (const std::string& object : objects)
    TG_RETURN_IF_ERROR(from_llvm(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object))));
  TG_ASSIGN_OR_RETURN(const auto address, from_llvm(jit->lookup(kEntry)));
  return LoadedProgram{address.toPtr<Entry>(), std::move(jit)};
}

}  // namespace tangram::cpu
