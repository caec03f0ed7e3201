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

using llvm::orc::JITTargetMachineBuilder;

JITTargetMachineBuilder with_our_options(JITTargetMachineBuilder builder) {
  builder.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  // Which multiplies fuse with adds is the planner's choice: see Materialization::contractible.
  builder.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return builder;
}

JITTargetMachineBuilder arm_target() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();  // The runtime of a library has inline assembly.
  });
  return with_our_options(JITTargetMachineBuilder(llvm::Triple("aarch64-unknown-linux-gnu")));
}

std::string features_of(const Processor& processor) {
  // A Cortex-A53 may get a 64-bit multiply-add wrong right after a load or a store.
  if (architecture_of(processor) == Architecture::kArm) return "+neon,+fix-cortex-a53-835769";
  std::string features = "+sse2";
  for (const std::string_view name : processor.instructions())
    features += fmt::format(",+{}", name);
  return features;
}

}  // namespace

absl::StatusOr<JITTargetMachineBuilder> host_target() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();  // The runtime of a library has a CPUID.
  });
  TG_ASSIGN_OR_RETURN(auto builder, codegen::from_llvm(JITTargetMachineBuilder::detectHost()));
  return with_our_options(std::move(builder));
}

absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> baseline_machine(Architecture architecture) {
  const bool is_arm = architecture == Architecture::kArm;
  TG_ASSIGN_OR_RETURN(auto target, is_arm ? arm_target() : host_target());
  target.setCPU(is_arm ? "generic" : "x86-64").setFeatures("");
  target.getOptions().EmulatedTLS = false;  // That would need libgcc.
  return codegen::from_llvm(target.createTargetMachine());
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

absl::StatusOr<std::unique_ptr<llvm::Module>> library_llvm(const Plan& plan,
                                                           llvm::LLVMContext& context,
                                                           llvm::TargetMachine& machine) {
  TG_ASSIGN_OR_RETURN(auto module,
                      optimized_llvm(plan, Part::whole(plan), nullptr, context, machine));
  const std::string features = features_of(plan.target.processor);
  for (llvm::Function& function : *module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("target-features", features);
    function.addFnAttr("tune-cpu", tuning_of(plan.target.processor));
  }
  return module;
}

}  // namespace tangram::cpu
