// Chooses the values that get a loop nest of their own. Every other value is an expression inside
// the nests that use it.

#ifndef COMPILER_LOOP_IR_LOWER_MATERIALIZATION_H_
#define COMPILER_LOOP_IR_LOWER_MATERIALIZATION_H_

#include <absl/container/flat_hash_set.h>

#include <string_view>

#include "compiler/loop_ir/lower/carries.h"

namespace tangram::loop_ir {

struct Materialized {
  std::string_view reason;
  // Whether something reads it that takes no other layout.
  bool row_major = false;
};

struct Materialization {
  const TargetInfo& target;
  ir::ValueMap<Materialized> values;
  // Values that depend, element for element, on row-major memory alone. They need no unrolling:
  // their loops collapse into one.
  absl::flat_hash_set<ir::Value> contiguous;
  // Multiplies that have one user, and so may be fused into its add. With more users, the copies
  // could round differently, and x - max(x) would not be 0 at the maximum.
  absl::flat_hash_set<ir::Value> contractible;
  // A short axis along which a value's expression is a concatenation or a pad. Unrolled, it needs
  // no select, and its parts share their loops with what they are made from.
  ir::ValueMap<int64_t> seams = {};
};

// `function` has been through the graph's pipeline. It may write over the arguments in `carries`.
Materialization choose_materialized(ir::Function function, const Carries& carries,
                                    const TargetInfo& target);

// A reduction of so few terms that it is written out.
bool is_short_reduction(ir::Op op, const TargetInfo& target);
// A pad or concatenation that is cheaper written piece by piece than read through conditions.
bool is_written_in_parts(ir::Op op, const TargetInfo& target);
}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_LOWER_MATERIALIZATION_H_
