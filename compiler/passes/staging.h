// Chooses the values that get a loop nest of their own. Every other value is an expression inside
// the nests that use it.

#ifndef COMPILER_PASSES_STAGING_H_
#define COMPILER_PASSES_STAGING_H_

#include <absl/container/flat_hash_set.h>

#include <string_view>

#include "compiler/passes/carries.h"

namespace tangram::passes {

struct Stage {
  std::string_view reason;
  // Whether something reads it that takes no other layout.
  bool row_major = false;
};

struct Staging {
  ir::ValueMap<Stage> stages;
  // Values that depend, element for element, on row-major memory alone. They need no unrolling:
  // their loops collapse into one.
  absl::flat_hash_set<ir::Value> contiguous;
  // Multiplies that have one user, and so may be fused into its add. With more users, the copies
  // could round differently, and x - max(x) would not be 0 at the maximum.
  absl::flat_hash_set<ir::Value> contractible;
};

// `function` is prepared (see prepare.h). It may write over the arguments in `carries`.
Staging choose_stages(ir::Function function, const Carries& carries);

// A reduction of so few terms that it is written out.
bool is_short_reduction(ir::Op op);
// A pad or concatenation that is cheaper written piece by piece than read through conditions.
bool is_written_in_parts(ir::Op op);
}  // namespace tangram::passes

#endif  // COMPILER_PASSES_STAGING_H_
