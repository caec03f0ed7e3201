#include "compiler/codegen/cpu/executable.h"

#include "compiler/codegen/code.h"
#include "compiler/codegen/cpu/emit_program.h"
#include "compiler/codegen/cpu/native.h"
#include "compiler/codegen/cpu/plan.h"
#include "compiler/ir/status.h"
#include "compiler/passes/prepare.h"
#include "runtime/thread_pool.h"

namespace tangram::cpu {
namespace {

absl::StatusOr<Plan> plan_for(ir::Function function, const Options& options) {
  if (options.threads < 0 || options.threads > runtime::kMaxThreads) {
    return error("cannot use {} threads; give 1 to {}, or 0 for all processors", options.threads,
                 runtime::kMaxThreads);
  }
  TG_ASSIGN_OR_RETURN(const ir::Graph prepared, passes::prepare(function));
  const Machine machine{
      .threads = options.threads > 0 ? options.threads : runtime::available_threads(),
      .vector_bytes = options.vector_bytes > 0 ? options.vector_bytes : host_vector_bytes(),
  };
  return make_plan(prepared.entry(), machine);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Executable::compile(ir::Function function,
                                                                const Options& options) {
  TG_ASSIGN_OR_RETURN(const Plan plan, plan_for(function, options));
  codegen::CodeModule code;
  TG_RETURN_IF_ERROR(emit_program(plan));
  TG_ASSIGN_OR_RETURN(const std::string object, compile_native(code, Artifact::kObject));
  TG_ASSIGN_OR_RETURN(LoadedProgram program, load_object(object));

  std::unique_ptr<Executable> executable(new Executable(plan.main().workspace_bytes));
  executable->describe_failure_ = [failures = plan.failures](int64_t number, int64_t detail) {
    const auto& [status, has_detail] = failures[number - 1];
    return has_detail ? absl::Status(status.code(), fmt::format("{} {}", status.message(), detail))
                      : status;
  };
  executable->entry_ = program.entry;
  executable->code_ = std::move(program.memory);
  for (const ir::Port& result : function.results()) {
    executable->result_types_.push_back(result.value.type());
  }
  return executable;
}

absl::StatusOr<std::vector<Array>> Executable::run(std::span<const Array> arguments) const {
  std::vector<const void*> inputs;
  for (const Array& argument : arguments) inputs.push_back(argument.data());
  std::vector<Array> results;
  std::vector<void*> outputs;
  for (const ir::Type& type : result_types_) {
    results.push_back(Array::uninitialized(type.dtype, type.sizes()));
    outputs.push_back(results.back().data());
  }
  TG_RETURN_IF_ERROR(run(inputs.data(), outputs.data()));
  return results;
}

absl::StatusOr<std::string> dump(ir::Function function, Stage stage, const Options& options) {
  TG_ASSIGN_OR_RETURN(const Plan plan, plan_for(function, options));
  if (stage == Stage::kFused) return print_plan(plan);
  codegen::CodeModule code;
  TG_RETURN_IF_ERROR(emit_program(plan));
  if (stage == Stage::kKernels) return code.text();
  return compile_native(code, stage == Stage::kLlvm ? Artifact::kLlvm : Artifact::kAssembly);
}

}  // namespace tangram::cpu
