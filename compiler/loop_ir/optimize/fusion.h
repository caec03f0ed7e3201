#ifndef COMPILER_LOOP_IR_OPTIMIZE_FUSION_H_
#define COMPILER_LOOP_IR_OPTIMIZE_FUSION_H_

#include <vector>

#include "compiler/loop_ir/program.h"
#include "compiler/target/target_info.h"

namespace tangram::loop_ir {

// Merges nests over the same loops into one, where values pass in registers, and gathers nests that
// share outer loops into groups. A buffer whose writer stays apart from a reader is told why.
void fuse(Block& block, const TargetInfo& target);

// The statements that fuse() would make into one, for each that it would leave.
std::vector<Ints> fusion_partition(const Block& block, const TargetInfo& target);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_OPTIMIZE_FUSION_H_
