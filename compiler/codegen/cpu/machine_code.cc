#include "compiler/codegen/cpu/machine_code.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>

#include <mutex>

#include "compiler/codegen/cpu/touch_ups.h"
#include "compiler/support/status.h"

namespace tangram::cpu {
namespace {

// The code arrives fused, vectorized and hoisted, so little is left for LLVM but cleaning up.
constexpr std::string_view kPasses =
    "function(lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),simplifycfg,adce)";

}  // namespace

absl::StatusOr<llvm::orc::JITTargetMachineBuilder> host_target() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();  // The runtime of a library has a CPUID.
  });
  TG_ASSIGN_OR_RETURN(auto builder,
                      codegen::from_llvm(llvm::orc::JITTargetMachineBuilder::detectHost()));
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  // Which multiplies fuse with adds is the planner's choice: see Materialization::contractible.
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return builder;
}

absl::StatusOr<std::unique_ptr<llvm::Module>> optimized_llvm(const Plan& plan, Part part,
                                                             const Timers* timers,
                                                             llvm::LLVMContext& context,
                                                             llvm::TargetMachine& machine) {
  codegen::CodeModule code;
  TG_RETURN_IF_ERROR(emit_program(plan, part, timers));
  TG_RETURN_IF_ERROR(lower(code));
  TG_ASSIGN_OR_RETURN(auto module, translate(code, context, machine));
  TG_RETURN_IF_ERROR(codegen::optimize(*module, machine, kPasses));
  pad_odd_vectors(*module);
  keep_long_calls_scalar(*module);
  if (plan.target.vector_bytes == 32) store_coefficients(*module);
  return module;
}

}  // namespace tangram::cpu
