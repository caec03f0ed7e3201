#include "compiler/codegen/cpu/executable.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "compiler/codegen/code.h"
#include "compiler/codegen/cpu/code_cache.h"
#include "compiler/codegen/cpu/emit_program.h"
#include "compiler/codegen/cpu/native.h"
#include "compiler/codegen/cpu/plan.h"
#include "compiler/ir/host.h"
#include "compiler/ir/status.h"
#include "runtime/blas.h"

namespace tangram::cpu {
namespace {

using codegen::Artifact;

absl::StatusOr<Machine> machine_for(const Options& options) {
  TG_ASSIGN_OR_RETURN(const int64_t threads, thread_count(options.threads));
  return Machine{
      .threads = threads,
      .vector_bytes = options.vector_bytes > 0 ? options.vector_bytes : host_vector_bytes(),
  };
}

absl::Status no_memory_for_lapack() {
  return no_memory_for("OpenBLAS's buffer", runtime::kBlasBufferBytes);
}

absl::StatusOr<Code> code_for(ir::Function function, const Options& options) {
  TG_ASSIGN_OR_RETURN(const Machine machine, machine_for(options));
  const auto entry = options.may_use_cache ? CacheEntry::of(function, machine) : std::nullopt;
  if (std::optional<Code> cached = entry ? entry->read() : std::nullopt) return *std::move(cached);
  TG_ASSIGN_OR_RETURN(const Plan plan, make_plan(function, machine));
  TG_ASSIGN_OR_RETURN(Objects objects, compile_objects(plan, nullptr, machine.threads));
  Code code{std::move(objects), plan.main().workspace_bytes, plan.failures};
  if (entry) entry->write(code);
  return code;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Executable::compile(ir::Function function,
                                                                const Options& options) {
  TG_ASSIGN_OR_RETURN(const Code code, code_for(function, options));
  TG_ASSIGN_OR_RETURN(LoadedProgram program, load_objects(code.objects));

  std::unique_ptr<Executable> executable(
      new Executable(function, code.failures, code.workspace_bytes));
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

absl::StatusOr<std::string> profile(ir::Function function, const Options& options,
                                    const void* const* arguments, void* const* results,
                                    double seconds) {
  TG_ASSIGN_OR_RETURN(const Machine machine, machine_for(options));
  TG_ASSIGN_OR_RETURN(const Plan plan, make_plan(function, machine));
  const Timers timers(plan);
  TG_ASSIGN_OR_RETURN(const Objects objects, compile_objects(plan, &timers, machine.threads));
  TG_ASSIGN_OR_RETURN(const LoadedProgram program, load_objects(objects));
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

absl::StatusOr<std::string> dump(ir::Function function, Stage stage, const Options& options) {
  TG_ASSIGN_OR_RETURN(const Machine machine, machine_for(options));
  TG_ASSIGN_OR_RETURN(const Plan plan, make_plan(function, machine));
  if (stage == Stage::kFused) return print_plan(plan);
  if (stage != Stage::kKernels)
    return compile_part(plan, Part::whole(plan), nullptr,
                        stage == Stage::kLlvm ? Artifact::kLlvm : Artifact::kAssembly);
  const codegen::CodeModule code;
  TG_RETURN_IF_ERROR(emit_program(plan, Part::whole(plan)));
  return code.text();
}

}  // namespace tangram::cpu
