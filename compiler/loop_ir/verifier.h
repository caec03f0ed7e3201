#ifndef COMPILER_LOOP_IR_VERIFIER_H_
#define COMPILER_LOOP_IR_VERIFIER_H_

#include "compiler/loop_ir/program.h"

namespace tangram::loop_ir {

// Fails on the first broken rule, which is a fault in a pass. The error names the statement.
absl::Status verify(const Block& block);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_VERIFIER_H_
