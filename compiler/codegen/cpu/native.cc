#include "compiler/codegen/cpu/native.h"

#include <fmt/ranges.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <numeric>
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

// Small parts stay in the cache while they are compiled, however large the program is. Each has a
// fixed cost too, so it takes some routines to pay for a thread.
constexpr int64_t kMostCostOfAPart = 4096;
constexpr int64_t kLeastCostOfAPart = 256;
constexpr int64_t kPartsPerThread = 2;

// Roughly, the instructions that LLVM gets.
int64_t cost_to_compile(const Routine& routine) {
  constexpr int64_t kCostOfLoops = 32;
  constexpr int64_t kCostOfAMatmul = 400;
  if (routine.blocking) return kCostOfAMatmul;
  return kCostOfLoops + routine.nest.cost() * (routine.lanes > 1 ? 2 : 1);
}

std::vector<Part> parts_of(const Plan& plan) {
  const Ints costs = ir::map(plan.routines, cost_to_compile);
  const int64_t total = std::reduce(costs.begin(), costs.end());
  const int64_t threads = plan.target.threads;
  const int64_t each = threads == 1 ? kMostCostOfAPart
                                    : std::clamp(total / (threads * kPartsPerThread),
                                                 kLeastCostOfAPart, kMostCostOfAPart);
  if (total <= each) return {Part::whole(plan)};
  std::vector<std::pair<int64_t, Part>> runs;
  for (size_t next = 0; next < costs.size();) {
    const size_t first = next;
    int64_t cost = costs[next++];
    while (next < costs.size() && cost + costs[next] / 2 < each) cost += costs[next++];
    runs.emplace_back(cost, Part{first, next, false});
  }
  // The largest go first, and the entry may be one.
  std::ranges::stable_sort(runs, std::greater(), &std::pair<int64_t, Part>::first);
  return ir::concat(std::vector<Part>{{0, 0, true}},
                    ir::map(runs, &std::pair<int64_t, Part>::second));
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
  for (const runtime::Feature& feature : runtime::kFeatures) {
    if (!plan.target.processor.has(feature.name))
      builder.getFeatures().AddFeature(feature.name, /*Enable=*/false);
  }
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
