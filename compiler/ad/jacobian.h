#ifndef COMPILER_AD_JACOBIAN_H_
#define COMPILER_AD_JACOBIAN_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::ad {

enum class Sweep {
  kForward,  // One batched JVP for each argument.
  kReverse,  // One batched VJP for each result.
  kCheaper,  // Whichever has fewer batch elements in all its batches, if both can be had.
};

// (x…) -> a block for each inexact result z and each argument w in `wrt`, with z outermost. A block
// has the type of z, and its shape followed by that of w. A complex w adds a last axis, for its
// real and its imaginary part. The last `auxiliary` results get no blocks, and come first as they
// are.
absl::StatusOr<ir::Graph> jacobian(ir::Function function, const Ints& wrt, Sweep sweep,
                                   size_t auxiliary = 0);

}  // namespace tangram::ad

#endif  // COMPILER_AD_JACOBIAN_H_
