// The passes that take a static function to the form that is lowered to loops.

#ifndef COMPILER_PASSES_PIPELINE_H_
#define COMPILER_PASSES_PIPELINE_H_

#include <span>
#include <string_view>

#include "compiler/ir/graph.h"
#include "compiler/target/target_info.h"

namespace tangram::passes {

struct Pass {
  std::string_view name;
  std::string_view summary;
  absl::StatusOr<ir::Graph> (*run)(ir::Function, const TargetInfo&);
  // Each pass copies the graph, so the pipeline leaves out one that has nothing to do.
  bool (*is_needed)(ir::Function);
  bool needs_static_extents = true;
};

// In order. A name may occur more than once.
std::span<const Pass> pipeline();

// Outside the pipeline, on any function. It fails if the function lacks what the pass takes for
// granted.
absl::StatusOr<ir::Graph> run_alone(const Pass& pass, ir::Function function,
                                    const TargetInfo& target);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_PIPELINE_H_
