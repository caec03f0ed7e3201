#ifndef COMPILER_PASSES_RECOMPUTE_H_
#define COMPILER_PASSES_RECOMPUTE_H_

#include "compiler/passes/fusion.h"

namespace tangram::passes {

// Fuses, finds the large values that pass through memory between groups but cost less to compute
// again, gives each later group its own copy of their stage, and fuses again.
std::vector<Group> fuse_and_recompute(Nests& program, const FusionLimits& limits);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_RECOMPUTE_H_
