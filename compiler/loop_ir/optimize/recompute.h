#ifndef COMPILER_LOOP_IR_OPTIMIZE_RECOMPUTE_H_
#define COMPILER_LOOP_IR_OPTIMIZE_RECOMPUTE_H_

#include "compiler/loop_ir/program.h"
#include "compiler/target/target_info.h"

namespace tangram::loop_ir {

// Ahead of fusion: finds the large values that would pass through memory between groups but cost
// less to compute again, and gives each later group its own copy of their nest.
void recompute(Block& block, const TargetInfo& target);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_OPTIMIZE_RECOMPUTE_H_
