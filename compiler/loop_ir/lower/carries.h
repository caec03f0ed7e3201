// Which ops of a graph can work in place.

#ifndef COMPILER_LOOP_IR_LOWER_CARRIES_H_
#define COMPILER_LOOP_IR_LOWER_CARRIES_H_

#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/target/target_info.h"

namespace tangram::loop_ir {

// An operand, and the result that is made by writing over it.
struct Carry {
  int64_t operand;
  int64_t result;
};
using Carries = std::vector<Carry>;

// Those of a scatter, a require and a loop, and the invariants that some region of a switch or a
// checkpoint updates or passes on.
Carries carries_of(ir::Op op);

// Whether an op runs as a step of its own, between kernels.
bool is_step(ir::Op op, const TargetInfo& target);

// The ops in an order in which as much as possible has read a value before it is written over.
std::vector<ir::Op> with_readers_first(const std::vector<ir::Op>& ops, const TargetInfo& target);

// The value whose row-major elements are those of `value`.
ir::Value without_reshapes(ir::Value value);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_LOWER_CARRIES_H_
