#ifndef COMPILER_PASSES_PREPARE_H_
#define COMPILER_PASSES_PREPARE_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::passes {

// A broadcast that repeats its operand this often pays for a copy in a better order.
inline constexpr int64_t kRepeatsWorthPacking = 16;

// Turns a static function into the simplified form that the planner takes, in which
//   - the lowerings of lowerings.h have run, scans are merged, and invariants hoisted;
//   - a dot_general is worth blocking; small and thin ones have become multiplies and sums;
//   - no sum adds very many terms in a row;
//   - a transpose that feeds a broadcast may stand for a copy in a better order.
// Panels are for products that are generated: see loop_products.h.
absl::StatusOr<ir::Graph> prepare(ir::Function function, bool packs_panels = true);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_PREPARE_H_
