#include "compiler/aot/library.h"

#include <absl/strings/strip.h>
#include <fmt/ranges.h>

#include "compiler/aot/exports.h"
#include "compiler/aot/linking.h"
#include "compiler/aot/names.h"
#include "compiler/target/symbols.h"

namespace tangram::aot {
namespace {

std::string instructions_of(const Processor& processor) {
  if (architecture_of(processor) == Architecture::kArm) return "aarch64 with NEON";
  return fmt::format("x86-64{}{}", processor.features != 0 ? " with " : "",
                     fmt::join(processor.instructions(), " "));
}

// `machine` is what the code needs, in words.
absl::StatusOr<Library> finish(const Interface& interface, const std::string& object,
                               std::string_view machine, const Options& options) {
  TG_ASSIGN_OR_RETURN(const Dependencies dependencies, dependencies_of(object));
  TG_ASSIGN_OR_RETURN(std::string binary, link(object, dependencies, options));
  return Library{std::move(binary), print_header(interface, machine, dependencies.link_flags())};
}

}  // namespace

absl::StatusOr<Library> build(Interface interface, std::span<const cpu::Plan> plans,
                              const Options& options) {
  for (size_t i = 0; i < plans.size(); ++i) {
    interface.functions[i].workspace_bytes = plans[i].main().workspace_bytes;
    for (std::string_view symbol : plans[i].symbols) {
      if (absl::ConsumePrefix(&symbol, kUserPrefix)) interface.imports.emplace(symbol);
    }
  }
  for (const std::string& symbol : interface.imports)
    TG_RETURN_IF_ERROR(check_symbol(symbol, "give the custom_call another name"));
  const TargetInfo& target = plans[0].target;
  TG_ASSIGN_OR_RETURN(const std::string object,
                      compile_exports(interface, plans, target.processor));
  return finish(interface, object,
                fmt::format("{}, on up to {} of its threads", instructions_of(target.processor),
                            target.threads),
                options);
}

absl::StatusOr<Library> build(Interface interface, std::span<const cuda::Program> programs,
                              const Options& options) {
  interface.is_for_gpu = true;
  std::set<std::string_view> libraries;
  for (const cuda::Program& program : programs)
    libraries.insert(program.libraries.begin(), program.libraries.end());
  TG_ASSIGN_OR_RETURN(const std::string object, compile_exports(interface, programs));
  return finish(
      interface, object,
      fmt::format("an NVIDIA GPU from sm_80 on, and its driver{}{}. Arrays may be in its memory",
                  libraries.empty() ? "" : ", and ", fmt::join(libraries, ", and ")),
      options);
}

}  // namespace tangram::aot
