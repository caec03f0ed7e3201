#ifndef COMPILER_LOOP_IR_LOWER_LOWER_H_
#define COMPILER_LOOP_IR_LOWER_LOWER_H_

#include "compiler/loop_ir/program.h"
#include "compiler/target/target_info.h"

namespace tangram::loop_ir {

// Gives each materialized value a buffer, and the statements that write it. The function has been
// through the graph's pipeline.
Block lower_to_loops(ir::Function function, const TargetInfo& target);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_LOWER_LOWER_H_
