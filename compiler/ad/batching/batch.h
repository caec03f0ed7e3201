#ifndef COMPILER_AD_BATCHING_BATCH_H_
#define COMPILER_AD_BATCHING_BATCH_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// The function on `size` sets of arguments at once. Those at the positions `mapped`, and all its
// results, gain a first axis. What depends on none of them is computed once.
absl::StatusOr<ir::Graph> batch(ir::Function function, const Ints& mapped, const ir::Extent& size);

// The batch elements that do not take a branch or a step gather the operands of one that does, and
// what they get is discarded. If `numbers` are that gather's indices, this gives each element's own
// number. Otherwise it is null.
ir::Value without_stand_ins(ir::Value numbers);

}  // namespace tangram::ad

#endif  // COMPILER_AD_BATCHING_BATCH_H_
