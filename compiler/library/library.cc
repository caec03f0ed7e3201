#include "compiler/library/library.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/codegen/cpu/plan.h"
#include "compiler/ir/status.h"
#include "compiler/library/exports.h"
#include "compiler/library/interface.h"
#include "compiler/library/linking.h"
#include "compiler/library/processor.h"

namespace tangram::library {

namespace {

struct Compiled {
  std::string object;
  std::string machine;  // What it needs, in words.
};

absl::StatusOr<Compiled> for_cpu(std::span<const Member> members, const Target& target,
                                 Interface& interface) {
  TG_ASSIGN_OR_RETURN(const Processor processor, Processor::named(target.cpu));
  TG_ASSIGN_OR_RETURN(const int64_t threads, cpu::thread_count(target.threads));
  std::vector<cpu::Plan> plans;
  for (size_t i = 0; i < members.size(); ++i) {
    TG_ASSIGN_OR_RETURN(plans.emplace_back(),
                        cpu::make_plan(members[i].function, {threads, processor.vector_bytes()}));
    interface.functions[i].workspace_bytes = plans.back().main().workspace_bytes;
  }
  TG_ASSIGN_OR_RETURN(std::string object, compile_exports(interface, plans, processor));
  return Compiled{
      std::move(object),
      fmt::format("x86-64{}{}, on up to {} of its threads", processor.features != 0 ? " with " : "",
                  fmt::join(processor.instructions(), " "), threads)};
}

absl::StatusOr<Compiled> for_gpu(std::span<const Member> members, const cuda::Options& options,
                                 const Interface& interface) {
  std::vector<cuda::Program> programs;
  for (const Member& member : members) {
    TG_ASSIGN_OR_RETURN(programs.emplace_back(), cuda::compile_program(member.function, options));
  }
  TG_ASSIGN_OR_RETURN(std::string object, compile_exports(interface, programs));
  return Compiled{
      std::move(object),
      fmt::format(
          "an NVIDIA GPU from sm_80 on, and its driver{}{}. Arrays may be in its memory",
          std::ranges::any_of(programs, &cuda::Program::calls_blas) ? ", and cuBLAS" : "",
          std::ranges::any_of(programs, &cuda::Program::calls_solver) ? ", and cuSOLVER" : "")};
}

}  // namespace

absl::StatusOr<Library> compile(std::span<const Member> members, const Options& options) {
  const Target& target = options.target;
  if (target.gpu && target.cpu != "native")
    return error("a library for the GPU runs on any x86-64 processor; leave out `{}`", target.cpu);
  TG_ASSIGN_OR_RETURN(Interface interface, interface_of(options.name, members));
  TG_ASSIGN_OR_RETURN(const Compiled compiled, target.gpu ? for_gpu(members, *target.gpu, interface)
                                                          : for_cpu(members, target, interface));
  TG_ASSIGN_OR_RETURN(const Dependencies dependencies, dependencies_of(compiled.object));
  TG_ASSIGN_OR_RETURN(std::string binary, link(compiled.object, dependencies, options));
  return Library{std::move(binary),
                 print_header(interface, compiled.machine, dependencies.link_flags())};
}

}  // namespace tangram::library
