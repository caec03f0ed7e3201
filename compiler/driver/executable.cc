#include "compiler/driver/executable.h"

#include <algorithm>

#include "compiler/codegen/cpu/executable.h"
#include "compiler/codegen/cuda/executable.h"
#include "compiler/driver/code_cache.h"
#include "compiler/driver/compile.h"
#include "compiler/driver/instruments.h"
#include "compiler/ir/ranks.h"
#include "compiler/passes/rewrite.h"
#include "compiler/reference/evaluator.h"
#include "compiler/target/architecture.h"
#include "runtime/mpi/world.h"
#include "runtime/stack.h"

namespace tangram::driver {
namespace {

using Arrays = std::vector<Array>;
using Loaded = absl::StatusOr<std::unique_ptr<codegen::Executable>>;

absl::StatusOr<cpu::Code> cpu_code(ir::Function function, const TargetInfo& target,
                                   const Options& options) {
  const bool may_use_cache =
      options.may_use_cache && options.print_after.empty() && !options.time_passes;
  const auto entry = may_use_cache ? CacheEntry::of(function, target) : std::nullopt;
  if (std::optional<cpu::Code> cached = entry ? entry->read() : std::nullopt)
    return *std::move(cached);
  TG_ASSIGN_OR_RETURN(const Program program, compile(function, target, options));
  TG_ASSIGN_OR_RETURN(cpu::Code code, timed(kCodeGeneration, options, [&] {
                        return cpu::Code::of(std::get<cpu::Plan>(program.plan));
                      }));
  if (entry) entry->write(code);
  return code;
}

Loaded load_on_cpu(const Entry& entry, const TargetInfo& target, const Options& options) {
  // A plan for another x86 processor runs here, with the instructions that the two share.
  if (architecture_of(target.processor) != Architecture::kX86)
    return check_runs_here(target.processor);
  TG_ASSIGN_OR_RETURN(const cpu::Code code, cpu_code(entry.function(), target, options));
  return timed(kLinking, options, [&] { return cpu::Executable::load(code, entry.results()); });
}

Loaded load_on_gpu(const Entry& entry, const TargetInfo& target, const Options& options) {
  TG_ASSIGN_OR_RETURN(const Program program, compile(entry.function(), target, options));
  TG_ASSIGN_OR_RETURN(cuda::Program code, timed(kCodeGeneration, options, [&] {
                        return make_program(std::get<cuda::Plan>(program.plan), entry.arguments(),
                                            entry.results());
                      }));
  return timed(kLinking, options,
               [&] { return cuda::Executable::load(std::move(code), entry.results()); });
}

}  // namespace

void end_job(const absl::Status& cause) { runtime::mpi::tangram_end_job(text_of(cause).c_str()); }

absl::StatusOr<Executable> Executable::load(ir::Function function, const TargetInfo& target,
                                            const Options& options,
                                            const passes::Layouts& layouts) {
  TG_RETURN_IF_ERROR(check_pass_names(options));
  return runtime::with_stack(runtime::kStackToCompile, [&]() -> absl::StatusOr<Executable> {
    TG_ASSIGN_OR_RETURN(const Entry entry, Entry::of(function, layouts));
    Executable executable;
    executable.arguments_ = entry.arguments();
    executable.results_ = entry.results();
    executable.bounded_results_ = entry.bounded_results();
    executable.debugs_nans_ = options.debugs_nans;
    executable.runs_collectives_ = runs_collectives(entry.function());
    if (options.debugs_nans && executable.runs_collectives_) {
      return error(ErrorKind::unsupported,
                   "debug_nans would repeat a function's collectives on some ranks alone\n"
                   "help: use it on the part between them");
    }
    if (target.kind != TargetKind::kReference) {
      TG_ASSIGN_OR_RETURN(
          executable.code_,
          (target.kind == TargetKind::kCuda ? load_on_gpu : load_on_cpu)(entry, target, options));
    }
    if (!executable.code_ || options.debugs_nans) {
      TG_ASSIGN_OR_RETURN(executable.graph_, passes::rewrite(entry.function(), passes::keep_op));
    }
    return executable;
  });
}

absl::StatusOr<Arrays> Executable::run_padded(std::span<const Array> arguments) const {
  absl::StatusOr<Arrays> results =
      code_ ? code_->run(arguments) : evaluate(graph_.value().entry(), arguments);
  if (!results.ok()) return code_ ? ending_job(results.status()) : results.status();
  if (debugs_nans_)
    TG_RETURN_IF_ERROR(reference::explain_nans(graph_.value().entry(), arguments, *results));
  return results;
}

absl::StatusOr<Arrays> Executable::run(std::span<const Array> arguments) const {
  TG_ASSIGN_OR_RETURN(Arrays results, run_padded(arguments));
  return cropped(bounded_results_, std::move(results));
}

absl::Status Executable::run_on_copies(const void* const* arguments, void* const* results) const {
  const Arrays copies = map(arguments_, [&](const ir::Type& type) {
    return Array::copy_of(type.dtype, type.sizes(), *arguments++);
  });
  TG_ASSIGN_OR_RETURN(const Arrays values, run_padded(copies));
  for (const Array& value : values)
    std::copy_n(value.data(), value.byte_size(), static_cast<std::byte*>(*results++));
  return absl::OkStatus();
}

absl::StatusOr<Arrays> evaluate(ir::Function function, std::span<const Array> arguments) {
  absl::StatusOr<Arrays> results = reference::evaluate(function, arguments);
  if (!results.ok()) {
    if (runs_collectives(function)) end_job(results.status());
    return results;
  }
  // An argument may be the caller's memory, which can change or go away.
  for (Array& result : *results) {
    if (std::ranges::count(arguments, result.data(), &Array::data) > 0)
      result = Array::copy_of(result.dtype(), result.shape(), result.data());
  }
  return results;
}

absl::StatusOr<Array> copy_to_gpu(const Array& array) { return cuda::copy_to_device(array); }
bool is_on_gpu(const void* memory) { return cuda::is_on_device(memory); }
bool lend_from_gpu(const void* memory) { return cuda::lend_from_device(memory); }
void release_gpu_memory() { cuda::release_unused_memory(); }

absl::StatusOr<std::string> profile(ir::Function function, const TargetInfo& target,
                                    const void* const* arguments, void* const* results,
                                    double seconds) {
  // Timers need each kernel to run whole.
  TargetInfo untiled = target;
  untiled.cpu_schedule.fewest_bytes_tiled_through_time = INT64_MAX;
  TG_ASSIGN_OR_RETURN(const Program program, compile(function, untiled, {}));
  return cpu::profile(std::get<cpu::Plan>(program.plan), arguments, results, seconds);
}

}  // namespace tangram::driver
