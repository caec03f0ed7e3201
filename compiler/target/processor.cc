#include "compiler/target/processor.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include "compiler/support/status.h"
#include "compiler/target/architecture.h"

namespace tangram {

using runtime::kFeatures;

absl::StatusOr<Processor> Processor::named(std::string_view name) {
  // Asking the processor is slow in a virtual machine.
  static const auto* const native =
      new Processor{llvm::sys::getHostCPUName().str(), runtime::usable_features()};
  if (name == "native") return *native;
  // Only Arm has a model of this name; its counterpart is x86-64.
  Processor processor{std::string(name == "generic" ? "aarch64" : name)};
  // Later versions of that architecture have nothing for our code but SVE, which it does not use.
  if (architecture_of(processor) == Architecture::kArm) return processor;
  if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) == llvm::X86::CK_None) {
    return error(
        "no x86-64 or AArch64 processor is called `{}`\nhelp: give native, x86-64, x86-64-v2 to "
        "x86-64-v4, aarch64, or a model as clang names it, such as znver3 or neoverse-n1",
        name);
  }
  llvm::SmallVector<llvm::StringRef> listed;
  llvm::X86::getFeaturesForCPU(name, listed);
  llvm::StringMap<bool> implied;
  for (llvm::StringRef feature : listed) {
    implied[feature] = true;
    llvm::X86::updateImpliedFeatures(feature, true, implied);
  }
  for (size_t i = 0; i < kFeatures.size(); ++i) {
    if (implied.lookup(kFeatures[i].name)) processor.features |= runtime::FeatureSet{1} << i;
  }
  return processor;
}

std::vector<std::string_view> Processor::instructions() const {
  std::vector<std::string_view> names;
  for (size_t i = 0; i < kFeatures.size(); ++i) {
    if ((features >> i & 1) != 0) names.emplace_back(kFeatures[i].name);
  }
  return names;
}

bool Processor::has(std::string_view instruction_set) const {
  return llvm::is_contained(instructions(), instruction_set);
}

}  // namespace tangram
