// Loops that are composed from others.

#ifndef COMPILER_COMPOSITES_LOOPS_H_
#define COMPILER_COMPOSITES_LOOPS_H_

#include "compiler/ir/control.h"

namespace tangram::ir {

// As `scan`, in checkpointed blocks of about √length steps. Reverse mode then keeps the carries
// between the blocks, and the residuals of one block.
absl::StatusOr<Values> scan_in_blocks(const Values& carries, const Values& inputs, int64_t length,
                                      bool reverse, Body body);

// A while loop that fails at run time rather than exceed a bound.
absl::StatusOr<Values> while_within(const Control& loop, int64_t max_trips);

// The same as a scan, whose steps after the last iteration do nothing.
absl::StatusOr<Values> while_as_scan(const Control& loop, int64_t max_trips);

}  // namespace tangram::ir

#endif  // COMPILER_COMPOSITES_LOOPS_H_
