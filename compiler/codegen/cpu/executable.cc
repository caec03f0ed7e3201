#include "compiler/codegen/cpu/executable.h"

#include <llvm/IR/Module.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "compiler/codegen/code.h"
#include "compiler/codegen/cpu/emit_program.h"
#include "compiler/codegen/cpu/machine_code.h"
#include "compiler/codegen/cpu/native.h"
#include "compiler/codegen/cpu/plan.h"
#include "compiler/support/host.h"
#include "compiler/support/status.h"
#include "runtime/cpu/blas.h"

namespace tangram::cpu {
namespace {

using codegen::Artifact;

absl::Status no_memory_for_lapack() {
  return no_memory_for("OpenBLAS's buffer", runtime::kBlasBufferBytes);
}

// As this process would run it or, if it cannot, as a library would have it.
absl::StatusOr<std::string> list_machine_code(const Plan& plan, Artifact artifact) {
  const Processor& processor = plan.target.processor;
  if (check_runs_here(processor).ok())
    return compile_part(plan, Part::whole(plan), nullptr, artifact);
  TG_ASSIGN_OR_RETURN(const auto machine, baseline_machine(architecture_of(processor)));
  llvm::LLVMContext context;
  TG_ASSIGN_OR_RETURN(const auto module, library_llvm(plan, context, *machine));
  return emit_machine_code(*module, *machine, artifact);
}

}  // namespace

absl::StatusOr<Code> Code::of(const Plan& plan) {
  TG_ASSIGN_OR_RETURN(Objects objects, compile_objects(plan, nullptr));
  return Code{std::move(objects), plan.main().workspace_bytes, plan.failures, plan.symbols};
}

absl::StatusOr<std::unique_ptr<Executable>> Executable::load(const Code& code, ir::Types results) {
  TG_ASSIGN_OR_RETURN(LoadedProgram program, load_objects(code.objects, code.symbols));
  std::unique_ptr<Executable> executable(new Executable(code, std::move(results)));
  executable->entry_ = program.entry;
  executable->code_ = std::move(program.memory);
  return executable;
}

absl::Status Executable::run(const void* const* arguments, void* const* results) const {
  std::array<int64_t, 2> failure = {};
  workspaces_.lend([&](void* workspace) { entry_(arguments, results, workspace, failure.data()); });
  if (runtime::take_lack_of_memory()) return no_memory_for_lapack();
  return failure[0] == 0 ? absl::OkStatus() : describe_failure(failure[0], failure[1]);
}

absl::StatusOr<std::string> profile(const Plan& plan, const void* const* arguments,
                                    void* const* results, double seconds) {
  const Timers timers(plan);
  TG_ASSIGN_OR_RETURN(const Objects objects, compile_objects(plan, &timers));
  TG_ASSIGN_OR_RETURN(const LoadedProgram program, load_objects(objects, plan.symbols));
  const std::shared_ptr<std::byte> workspace = allocate_bytes(plan.main().workspace_bytes);
  Ints counters(kFirstCounter + timers.counters());
  const auto call = [&] { program.entry(arguments, results, workspace.get(), counters.data()); };
  call();  // It faults the memory in.
  if (runtime::take_lack_of_memory()) return no_memory_for_lapack();
  std::ranges::fill(counters, 0);

  const auto start = std::chrono::steady_clock::now();
  int64_t calls = 0;
  std::chrono::duration<double> elapsed{};
  for (; calls == 0 || elapsed.count() < seconds;
       elapsed = std::chrono::steady_clock::now() - start) {
    call();
    ++calls;
  }
  return print_profile(plan, std::span(counters).subspan(kFirstCounter), calls,
                       elapsed.count() / calls);
}

absl::StatusOr<std::string> list_code(const Plan& plan, Listing listing) {
  if (listing != Listing::kKernels)
    return list_machine_code(plan,
                             listing == Listing::kLlvm ? Artifact::kLlvm : Artifact::kAssembly);
  const codegen::CodeModule code;
  TG_RETURN_IF_ERROR(emit_program(plan, Part::whole(plan)));
  return code.text();
}

}  // namespace tangram::cpu
