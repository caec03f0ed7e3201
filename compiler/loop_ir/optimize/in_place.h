// Lets buffers share their memory. Each buffer still holds one value, so fusion need not know.

#ifndef COMPILER_LOOP_IR_OPTIMIZE_IN_PLACE_H_
#define COMPILER_LOOP_IR_OPTIMIZE_IN_PLACE_H_

#include <vector>

#include "compiler/loop_ir/program.h"
#include "compiler/target/target_info.h"

namespace tangram::loop_ir {

// A nest that copies one buffer to another, for an op to write over.
struct Handover {
  int64_t statement;
  int64_t from;
  int64_t to;
};

// Before fusion: where nothing reads the source later, the two share their memory, and the copy
// becomes an Alias, which keeps the source's readers ahead of it.
void hand_over_memory(Block& block, const std::vector<Handover>& copies);

// After fusion: drops the aliases, and computes each carry in its argument's memory if the argument
// is not needed by then. Any other alternates or, if it is larger, is copied there at the end.
void settle_carries(Block& block, int64_t most_alternating_bytes);

// After that: a large value is written over one that it is computed from, if that is then dead.
void reuse_dead_inputs(Block& block, const TargetInfo& target);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_OPTIMIZE_IN_PLACE_H_
