#ifndef COMPILER_PASSES_RECOMPUTE_H_
#define COMPILER_PASSES_RECOMPUTE_H_

#include "compiler/passes/fusion.h"

namespace tangram::passes {

// Finds the large values that pass through memory between `groups`, but cost less to compute again,
// and gives each later group its own copy of their stage. The program then needs fusing again.
// `load_cost` is in instructions, for a vector from beyond the nearest caches.
bool recompute_cheap_values(Nests& program, const std::vector<Group>& groups, int64_t load_cost);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_RECOMPUTE_H_
