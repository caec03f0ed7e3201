#ifndef COMPILER_PASSES_CONSTANTS_H_
#define COMPILER_PASSES_CONSTANTS_H_

#include "compiler/ir/graph.h"

namespace tangram::passes {

// The op's result as a constant, if it is small and follows from constants and iotas alone; or
// else null. Unrolled code then has the masks of a small matrix settled when it is compiled.
ir::Value fold_small_constants(const ir::OpSpec& spec, const ir::Values& operands);

// Does the elementwise work on constant data once, and not in each call. That settles the checks of
// its indices and of its values. It stops at a budget, since the evaluator is slow.
class DataFolder {
 public:
  // A constant, or else null.
  ir::Value fold(const ir::OpSpec& spec, const ir::Values& operands);

 private:
  int64_t budget_ = 1 << 21;  // Elements, times the cost of their op.
};

// An iota along a short axis of a large tensor as a broadcast, so that what follows from it is
// small; or else null.
ir::Value short_iota_as_broadcast(const ir::OpSpec& spec);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_CONSTANTS_H_
