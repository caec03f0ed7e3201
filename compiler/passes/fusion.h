#ifndef COMPILER_PASSES_FUSION_H_
#define COMPILER_PASSES_FUSION_H_

#include <vector>

#include "compiler/passes/nest.h"

namespace tangram::passes {

// Nests that can run tile by tile: their first `depth` loops have the same extents, and whatever
// one reads of another's outputs was written at the same counters of those loops.
struct Group {
  std::vector<Nest> nests;
  int64_t depth;
  Ints stages = {};  // The program's nests that went into these.
};

// What a target asks of fusion.
struct FusionLimits {
  int64_t min_rows;   // The iterations of its shared loops that a group keeps.
  int64_t nest_cost;  // The most, which bounds the size of its code.
  // A long loop with a greater cost is cut into several nests, which pass values through a tile.
  int64_t long_nest_cost;
  int64_t load_cost;  // In instructions, for a vector from beyond the nearest caches.
};

// Merges nests over the same loops into one, where values pass in registers, and gathers nests
// that share outer loops into groups.
std::vector<Group> fuse(const Nests& program, const FusionLimits& limits);

// The axis of `access` that is exactly the counter of `loop`, or -1.
int64_t axis_of_loop(const Access& access, int64_t loop);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_FUSION_H_
