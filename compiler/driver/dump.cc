#include "compiler/driver/dump.h"

#include "compiler/codegen/cpu/executable.h"
#include "compiler/codegen/cuda/program.h"
#include "compiler/driver/compile.h"
#include "compiler/driver/instruments.h"

namespace tangram::driver {
namespace {

absl::StatusOr<std::string> list(const cpu::Plan& plan, Stage stage) {
  switch (stage) {
    case Stage::kKernels: return list_code(plan, cpu::Listing::kKernels);
    case Stage::kLlvm: return list_code(plan, cpu::Listing::kLlvm);
    case Stage::kAssembly: return list_code(plan, cpu::Listing::kAssembly);
    default: return error("the CPU has no such stage; its last two are llvm and asm");
  }
}

absl::StatusOr<std::string> list(const cuda::Plan& plan, Stage stage) {
  switch (stage) {
    case Stage::kKernels: return list_code(plan, cuda::Listing::kKernels);
    case Stage::kNvvm: return list_code(plan, cuda::Listing::kNvvm);
    case Stage::kPtx: return list_code(plan, cuda::Listing::kPtx);
    default:
      return error("the GPU has no stage {}; its last two are nvvm and ptx",
                   stage == Stage::kLlvm ? "llvm" : "asm");
  }
}

}  // namespace

absl::StatusOr<std::string> dump(ir::Function function, Stage stage, const TargetInfo& target,
                                 const Options& options) {
  TG_ASSIGN_OR_RETURN(const Program program, compile(function, target, options));
  if (stage == Stage::kFused) return print_plan(program);
  const PassTimer timer(kCodeGeneration, options);
  return std::visit([&](const auto& plan) { return list(plan, stage); }, program.plan);
}

}  // namespace tangram::driver
