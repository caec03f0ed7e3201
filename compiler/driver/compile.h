// The one way from a graph to code. executable.h loads what it gives, library.h links it, and
// dump.h shows it.

#ifndef COMPILER_DRIVER_COMPILE_H_
#define COMPILER_DRIVER_COMPILE_H_

#include <variant>

#include "compiler/codegen/cpu/plan.h"
#include "compiler/codegen/cuda/plan.h"
#include "compiler/driver/entry.h"
#include "compiler/driver/options.h"
#include "compiler/loop_ir/pipeline.h"

namespace tangram::driver {

// Every decision about a function has been made. What is left is to generate its code.
struct Program {
  Entry entry;
  std::variant<cpu::Plan, cuda::Plan> plan;
};

// Runs the graph's pipeline, lowers to loops, runs their pipeline, and plans for the target.
absl::StatusOr<Program> compile(ir::Function function, const TargetInfo& target,
                                const Options& options);

// Only the first of those, on a static function.
absl::StatusOr<ir::Graph> optimize(ir::Function function, const TargetInfo& target,
                                   const Options& options);

// The first three, with `passes` as the pipeline of the loops.
absl::StatusOr<loop_ir::Block> make_loops(ir::Function function,
                                          std::span<const loop_ir::Pass> passes,
                                          const TargetInfo& target, const Options& options);

std::string print_plan(const Program& program);

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_COMPILE_H_
