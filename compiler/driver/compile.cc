#include "compiler/driver/compile.h"

#include "compiler/driver/instruments.h"
#include "compiler/ir/saved_form.h"
#include "compiler/loop_ir/lower/lower.h"
#include "compiler/loop_ir/pipeline.h"
#include "compiler/loop_ir/printer.h"
#include "compiler/loop_ir/verifier.h"
#include "compiler/passes/pipeline.h"
#include "runtime/stack.h"

namespace tangram::driver {
namespace {

absl::Status check_still_wanted(const Options& options) {
  if (!options.is_cancelled || !*options.is_cancelled) return absl::OkStatus();
  return error("the compilation was cancelled");
}

absl::Status inspect(std::string_view pass, const loop_ir::Block& block, const Options& options) {
  TG_RETURN_IF_ERROR(check_still_wanted(options));
  print_after(pass, options, [&] { return print(block); });
  const absl::Status status = options.verifies_loops ? verify(block) : absl::OkStatus();
  return status.ok() ? status
                     : reworded(status, fmt::format("the loop IR is broken after {}: {}", pass,
                                                    status.message()));
}

absl::StatusOr<Program> plan(Entry entry, const loop_ir::Block& block, const TargetInfo& target) {
  if (target.kind == TargetKind::kCuda) {
    TG_ASSIGN_OR_RETURN(cuda::Plan own, cuda::make_plan(block, std::ssize(entry.arguments()),
                                                        std::ssize(entry.results()), target));
    return Program{std::move(entry), std::move(own)};
  }
  TG_ASSIGN_OR_RETURN(cpu::Plan own, cpu::make_plan(block, target));
  return Program{std::move(entry), std::move(own)};
}

}  // namespace

absl::StatusOr<Program> compile(ir::Function function, const TargetInfo& target,
                                const Options& options) {
  if (target.kind == TargetKind::kReference)
    return error(ErrorKind::unsupported, "only the cpu and cuda targets are compiled");
  return runtime::with_stack(runtime::kStackToCompile, [&]() -> absl::StatusOr<Program> {
    TG_ASSIGN_OR_RETURN(Entry entry, Entry::of(function));

    TG_ASSIGN_OR_RETURN(const loop_ir::Block block,
                        make_loops(entry.function(), loop_ir::pipeline(), target, options));
    TG_ASSIGN_OR_RETURN(Program program, timed(kPlanning, options, [&] {
                          return plan(std::move(entry), block, target);
                        }));
    print_after(kPlanning, options, [&] { return print_plan(program); });
    TG_RETURN_IF_ERROR(check_still_wanted(options));
    return program;
  });
}

absl::StatusOr<ir::Graph> optimize(ir::Function function, const TargetInfo& target,
                                   const Options& options) {
  TG_RETURN_IF_ERROR(check_pass_names(options));
  TG_RETURN_IF_ERROR(require_static(function));
  ir::Graph graph = ir::Graph::beside(function);  // The first pass always runs, and fills it.
  for (const passes::Pass& pass : passes::pipeline()) {
    TG_RETURN_IF_ERROR(check_still_wanted(options));
    if (pass.is_needed(function)) {
      TG_ASSIGN_OR_RETURN(graph,
                          timed(pass.name, options, [&] { return pass.run(function, target); }));
      function = graph.entry();
    }
    print_after(pass.name, options, [&] { return serialize(graph, ir::Encoding::kListing); });
  }
  return graph;
}

absl::StatusOr<loop_ir::Block> make_loops(ir::Function function,
                                          std::span<const loop_ir::Pass> passes,
                                          const TargetInfo& target, const Options& options) {
  TG_ASSIGN_OR_RETURN(const ir::Graph graph, optimize(function, target, options));
  loop_ir::Block block = timed(loop_ir::kLowering, options,
                               [&] { return loop_ir::lower_to_loops(graph.entry(), target); });
  TG_RETURN_IF_ERROR(inspect(loop_ir::kLowering, block, options));
  for (const loop_ir::Pass& pass : passes) {
    timed(pass.name, options, [&] { pass.run(block, target); });
    TG_RETURN_IF_ERROR(inspect(pass.name, block, options));
  }
  return block;
}

std::string print_plan(const Program& program) {
  return std::visit([](const auto& own) { return print_plan(own); }, program.plan);
}

}  // namespace tangram::driver
