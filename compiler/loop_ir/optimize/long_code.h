// Long scalar code, such as a robot's dynamics or their derivative, is thousands of small nests
// over one loop or none. Its speed depends on how few of its values leave the registers, so fusion
// makes one nest of it, which is then put in a good order and cut up again.

#ifndef COMPILER_LOOP_IR_OPTIMIZE_LONG_CODE_H_
#define COMPILER_LOOP_IR_OPTIMIZE_LONG_CODE_H_

#include "compiler/loop_ir/program.h"
#include "compiler/target/target_info.h"

namespace tangram::loop_ir {

inline constexpr int64_t kNoLongCode = -1;

// For each statement, a number that it shares with the rest of its long code, or kNoLongCode.
Ints find_long_code(const Block& block, const FusionTuning& tuning);

// Replaces each nest of a group that `is_in_order` by parts that are. What passes between those
// gets new buffers.
void cut_long_code(Block& block, const LongCode& tuning);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_OPTIMIZE_LONG_CODE_H_
