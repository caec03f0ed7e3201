#include "compiler/target/processor.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include "compiler/support/status.h"

namespace tangram {

using runtime::kFeatures;

absl::StatusOr<Processor> Processor::named(std::string_view name) {
  // Asking the processor is slow in a virtual machine.
  static const auto* const native =
      new Processor{llvm::sys::getHostCPUName().str(), runtime::usable_features()};
  if (name == "native") return *native;
  if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) == llvm::X86::CK_None) {
    return error(
        "no x86-64 processor is called `{}`\nhelp: give native, a level from x86-64 and x86-64-v2 "
        "to x86-64-v4, or a model as clang's -march takes it, such as skylake or znver3",
        name);
  }
  llvm::SmallVector<llvm::StringRef> listed;
  llvm::X86::getFeaturesForCPU(name, listed);
  llvm::StringMap<bool> implied;
  for (llvm::StringRef feature : listed) {
    implied[feature] = true;
    llvm::X86::updateImpliedFeatures(feature, true, implied);
  }
  Processor processor{std::string(name)};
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
