#include "compiler/target/architecture.h"

#include <fmt/ranges.h>
#include <llvm/TargetParser/AArch64TargetParser.h>

#include "compiler/support/status.h"

namespace tangram {
namespace {

bool is_any_arm(std::string_view model) { return model == "aarch64" || model == "armv8-a"; }

}  // namespace

Architecture architecture_of(const Processor& processor) {
  const std::string& model = processor.model;
  // LLVM has a "generic" for each, and takes an x86 host that it does not know for one.
  const bool is_arm = is_any_arm(model) || (model != "generic" && llvm::AArch64::parseCpu(model));
  return is_arm ? Architecture::kArm : Architecture::kX86;
}

std::string_view tuning_of(const Processor& processor) {
  return is_any_arm(processor.model) ? "generic" : std::string_view(processor.model);
}

absl::Status check_runs_here(const Processor& processor) {
  if (architecture_of(processor) == Architecture::kArm) {
    return error(
        "code for {} cannot run on this x86-64 machine\nhelp: compile a library, and run that on "
        "the Arm machine",
        processor.model);
  }
  const Processor lacking{.features = processor.features & ~runtime::usable_features()};
  if (lacking.features == 0) return absl::OkStatus();
  return error("--cpu: this processor lacks {} of {}", fmt::join(lacking.instructions(), ", "),
               processor.model);
}

}  // namespace tangram
