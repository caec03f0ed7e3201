#include "compiler/library/library.h"

#include "compiler/codegen/cpu/plan.h"
#include "compiler/ir/status.h"
#include "compiler/library/exports.h"
#include "compiler/library/interface.h"
#include "compiler/library/linking.h"
#include "compiler/library/processor.h"

namespace tangram::library {

absl::StatusOr<Library> compile(std::span<const Member> members, const Options& options) {
  TG_ASSIGN_OR_RETURN(const Processor processor, Processor::named(options.cpu));
  TG_ASSIGN_OR_RETURN(const int64_t threads, cpu::thread_count(options.threads));
  TG_ASSIGN_OR_RETURN(Interface interface, interface_of(options.name, members));
  std::vector<cpu::Plan> plans;
  for (size_t i = 0; i < members.size(); ++i) {
    TG_ASSIGN_OR_RETURN(plans.emplace_back(),
                        cpu::make_plan(members[i].function, {threads, processor.vector_bytes()}));
    interface.functions[i].workspace_bytes = plans.back().main().workspace_bytes;
  }
  TG_ASSIGN_OR_RETURN(const std::string object, compile_exports(interface, plans, processor));
  TG_ASSIGN_OR_RETURN(const Dependencies dependencies, dependencies_of(object));
  TG_ASSIGN_OR_RETURN(std::string binary, link(object, dependencies, options));
  return Library{std::move(binary), print_header(interface, {processor.instructions(), threads,
                                                             dependencies.link_flags()})};
}

}  // namespace tangram::library
