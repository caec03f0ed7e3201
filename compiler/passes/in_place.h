// Lets buffers share their memory. Each buffer still holds one value, so fusion need not know.

#ifndef COMPILER_PASSES_IN_PLACE_H_
#define COMPILER_PASSES_IN_PLACE_H_

#include <vector>

#include "compiler/passes/fusion.h"

namespace tangram::passes {

// A nest that copies one buffer to another, for an op to write over.
struct Handover {
  int64_t nest;
  int64_t from;
  int64_t to;
};

// Before fusion: where nothing reads the source later, the two share their memory, and the copy
// becomes a placeholder that keeps the source's readers ahead of it.
void hand_over_memory(Nests& program, const std::vector<Handover>& copies);

// After fusion: drops those placeholders, and computes each carry in its argument's memory if the
// argument is not needed by then. Any other is copied there at the end; or, with `may_alternate`,
// is left as a result, and has its buffer returned.
Ints settle_carries(Nests& program, std::vector<Group>& groups, bool may_alternate);

// After that: a large value is written over one that it is computed from, if that is then dead.
void reuse_dead_inputs(std::vector<Buffer>& buffers, const std::vector<Group>& groups);

inline int64_t storage_of(const std::vector<Buffer>& buffers, int64_t id) {
  return buffers[id].storage.value_or(id);
}

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_IN_PLACE_H_
