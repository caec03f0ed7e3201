#include "compiler/driver/library.h"

#include "compiler/driver/compile.h"
#include "compiler/driver/instruments.h"

namespace tangram::driver {

absl::StatusOr<aot::Library> compile_library(std::span<const aot::Export> exports,
                                             const aot::Options& library, const TargetInfo& target,
                                             const Options& options) {
  if (target.kind == TargetKind::kReference) return error("a library's target is cpu or cuda");
  std::vector<Entry> entries;
  std::vector<aot::Export> padded;
  for (const auto& [name, function, casadi] : exports) {
    TG_ASSIGN_OR_RETURN(Entry entry, Entry::of(function));
    padded.push_back({name, entries.emplace_back(std::move(entry)).function(), casadi});
  }
  TG_ASSIGN_OR_RETURN(const aot::Interface interface, interface_of(library.name, padded));
  std::vector<cpu::Plan> plans;
  std::vector<cuda::Program> programs;
  for (const Entry& entry : entries) {
    TG_ASSIGN_OR_RETURN(Program program, compile(entry.function(), target, options));
    if (auto* plan = std::get_if<cpu::Plan>(&program.plan)) {
      plans.push_back(std::move(*plan));
    } else {
      const PassTimer timer(kCodeGeneration, options);
      TG_ASSIGN_OR_RETURN(
          programs.emplace_back(),
          make_program(std::get<cuda::Plan>(program.plan), entry.arguments(), entry.results()));
    }
  }
  const PassTimer timer(programs.empty() ? kCodeGeneration : kLinking, options);
  return programs.empty() ? build(interface, plans, library) : build(interface, programs, library);
}

}  // namespace tangram::driver
