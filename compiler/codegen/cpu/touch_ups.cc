#include "compiler/codegen/cpu/touch_ups.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <bit>
#include <vector>

namespace tangram::cpu {
namespace {

unsigned lanes_of(const llvm::Value& value) {
  const auto* const type = llvm::dyn_cast<llvm::FixedVectorType>(value.getType());
  return type ? type->getNumElements() : 1;
}

std::vector<llvm::Instruction*> odd_vectors_in(llvm::Function& function) {
  std::vector<llvm::Instruction*> odd;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (!std::has_single_bit(lanes_of(instruction))) odd.push_back(&instruction);
  }
  return odd;
}

// The spare lanes are poison.
llvm::Value* padded(llvm::Value* x, llvm::BasicBlock& block) {
  const unsigned lanes = lanes_of(*x);
  return llvm::IRBuilder<>(block.getTerminator())
      .CreateShuffleVector(x, llvm::createSequentialMask(0, lanes, std::bit_ceil(lanes) - lanes));
}

llvm::Value* cropped(llvm::Value* x, unsigned lanes, llvm::Instruction& before) {
  return llvm::IRBuilder<>(&before).CreateShuffleVector(x, llvm::createSequentialMask(0, lanes, 0));
}

void pad_phi(llvm::PHINode& phi) {
  const unsigned lanes = lanes_of(phi);
  llvm::PHINode* const wide = llvm::IRBuilder<>(&phi).CreatePHI(
      llvm::FixedVectorType::get(phi.getType()->getScalarType(), std::bit_ceil(lanes)), 0);
  for (llvm::BasicBlock* from : phi.blocks()) {
    // A block that comes twice has to bring the same value.
    wide->addIncoming(wide->getBasicBlockIndex(from) >= 0
                          ? wide->getIncomingValueForBlock(from)
                          : padded(phi.getIncomingValueForBlock(from), *from),
                      from);
  }
  phi.replaceAllUsesWith(cropped(wide, lanes, *phi.getParent()->getFirstInsertionPt()));
  phi.eraseFromParent();
}

void pad_for_other_blocks(llvm::Instruction& value) {
  llvm::Value* wide = nullptr;
  for (llvm::Use& use : llvm::make_early_inc_range(value.uses())) {
    auto& user = *llvm::cast<llvm::Instruction>(use.getUser());
    if (user.getParent() == value.getParent()) continue;
    if (!wide) wide = padded(&value, *value.getParent());
    use.set(cropped(wide, lanes_of(value), user));
  }
}

}  // namespace

void pad_odd_vectors(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction* value : odd_vectors_in(function)) {
      if (auto* const phi = llvm::dyn_cast<llvm::PHINode>(value)) pad_phi(*phi);
    }
    for (llvm::Instruction* value : odd_vectors_in(function)) pad_for_other_blocks(*value);
  }
}

void store_coefficients(llvm::Module& module) {
  constexpr llvm::Align kAlignment = llvm::Align::Constant<32>();
  llvm::DenseMap<llvm::Constant*, llvm::GlobalVariable*> stored;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* const call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (!call || call->getIntrinsicID() != llvm::Intrinsic::fma || lanes_of(*call) == 1) continue;
      // Only one operand can be in memory.
      const auto operands = llvm::reverse(call->args());
      const auto use = llvm::find_if(operands, llvm::IsaPred<llvm::Constant>);
      if (use == operands.end()) continue;
      auto* const value = llvm::cast<llvm::Constant>(use->get());
      llvm::GlobalVariable*& place = stored[value];
      if (!place) {
        place = new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                         llvm::GlobalValue::PrivateLinkage, value);
        place->setAlignment(kAlignment);
      }
      use->set(llvm::IRBuilder<>(call).CreateAlignedLoad(value->getType(), place, kAlignment));
    }
  }
}

void keep_long_calls_scalar(llvm::Module& module) {
  constexpr size_t kMostMergedArguments = 32;
  for (llvm::Function& function : module) {
    if (function.arg_size() <= kMostMergedArguments) continue;
    for (llvm::User* call : function.users())
      llvm::cast<llvm::Instruction>(call)->getFunction()->addFnAttr(
          llvm::Attribute::NoImplicitFloat);
  }
}

}  // namespace tangram::cpu
