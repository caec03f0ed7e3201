// The passes over loops, each in a file of its own.

#ifndef COMPILER_PASSES_CONTROL_LOOPS_H_
#define COMPILER_PASSES_CONTROL_LOOPS_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"
#include "compiler/target/target_info.h"

namespace tangram::passes {

// A while loop whose iterations can be counted beforehand becomes a scan. Where it reads one row of
// an invariant in each iteration, or writes one row of a carry, those become the scan's scanned
// inputs and outputs.
absl::StatusOr<ir::Graph> raise_counted_loops(ir::Function function);

// A scan that steps through another's scanned outputs, in the same direction, joins it. So forward
// mode, which linearizes into two scans, keeps no residuals.
absl::StatusOr<ir::Graph> merge_scans(ir::Function function);
bool has_scans_to_merge(ir::Function function);

// A scan that reads another's scanned outputs, as a backward pass reads residuals, computes again
// those that are cheap functions of the rest, with the same bits. Simplifying then drops them.
absl::StatusOr<ir::Graph> remake_residuals(ir::Function function, const TargetInfo& target);
bool has_scan_of_scan(ir::Function function);

// Work that is the same in every iteration moves ahead of its loops, but never out of a branch.
// Only for a graph that will not be differentiated again: a cotangent would reach it without its
// mask.
absl::StatusOr<ir::Graph> hoist_invariants(ir::Function function);

// Gives the bound to each while loop that has none.
absl::StatusOr<ir::Graph> bound_while_loops(ir::Function function, int64_t max_trips);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_CONTROL_LOOPS_H_
