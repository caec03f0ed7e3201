#include "compiler/codegen/cuda/ptx.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <initializer_list>
#include <mutex>

#include "compiler/codegen/to_llvm.h"
#include "compiler/support/status.h"

namespace tangram::cuda {
namespace {

// runtime/cuda/kernels, and the functions of libdevice that are named below.
const std::initializer_list<unsigned char> kDeviceBitcode = {
#include "runtime/cuda/device_bitcode.inc"
};

absl::StatusOr<std::unique_ptr<llvm::TargetMachine>> ptx_machine() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string why;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, why);
  if (!target) return error("LLVM: {}", why);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;  // As on the CPU.
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(triple, "sm_80", "+ptx70", options, std::nullopt));
}

// Where the CPU's code calls the C library. LLVM's own remainder is not exact on a GPU.
void call_libdevice(llvm::Module& module) {
  for (const std::string name : {"sin", "sinf", "cos", "cosf", "tan"}) {
    if (llvm::Function* function = module.getFunction(name)) function->setName("__nv_" + name);
  }
  // libdevice's own may be 4 ULP off.
  if (llvm::Function* const tanf = module.getFunction("tanf")) {
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", tanf));
    llvm::Type* const wide = builder.getDoubleTy();
    llvm::Value* const exact =
        builder.CreateCall(module.getOrInsertFunction("__nv_tan", wide, wide),
                           builder.CreateFPExt(tanf->getArg(0), wide));
    builder.CreateRet(builder.CreateFPTrunc(exact, builder.getFloatTy()));
  }
  for (llvm::Function& function : module) {
    for (llvm::Instruction& op : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (op.getOpcode() != llvm::Instruction::FRem) continue;
      llvm::Type* const type = op.getType();
      const llvm::FunctionCallee fmod = module.getOrInsertFunction(
          type->isFloatTy() ? "__nv_fmodf" : "__nv_fmod", type, type, type);
      op.replaceAllUsesWith(
          llvm::IRBuilder<>(&op).CreateCall(fmod, {op.getOperand(0), op.getOperand(1)}));
      op.eraseFromParent();
    }
  }
}

// Our own functions are inlined, so that their jobs fold. libdevice's are rare paths, and stay
// apart.
void hide_all_but_kernels(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : module.globals())
    variable.setLinkage(llvm::GlobalValue::InternalLinkage);
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.getCallingConv() == llvm::CallingConv::PTX_Kernel)
      continue;
    function.setLinkage(llvm::GlobalValue::InternalLinkage);
    function.setComdat(nullptr);
    const bool is_ours = !function.getName().starts_with("__");
    function.removeFnAttr(is_ours ? llvm::Attribute::NoInline : llvm::Attribute::AlwaysInline);
    function.addFnAttr(is_ours ? llvm::Attribute::AlwaysInline : llvm::Attribute::NoInline);
  }
}

}  // namespace

absl::StatusOr<std::string> to_ptx(codegen::CodeModule& code) {
  TG_ASSIGN_OR_RETURN(const auto machine, ptx_machine());
  llvm::LLVMContext context;
  TG_ASSIGN_OR_RETURN(const auto module, codegen::translate(code, context, *machine));
  call_libdevice(*module);
  TG_RETURN_IF_ERROR(codegen::link_bitcode(*module, kDeviceBitcode));
  hide_all_but_kernels(*module);
  TG_RETURN_IF_ERROR(codegen::optimize(*module, *machine, "default<O2>"));
  return codegen::emit_machine_code(*module, *machine, codegen::Artifact::kAssembly);
}

}  // namespace tangram::cuda
