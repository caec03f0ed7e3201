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

// After fusion: drops those placeholders, and sees that each carry ends up in its argument's
// memory. It is computed there if the argument is not needed by then, and is otherwise copied at
// the end.
void settle_carries(Nests& program, std::vector<Group>& groups);

inline int64_t storage_of(const std::vector<Buffer>& buffers, int64_t id) {
  return buffers[id].storage.value_or(id);
}

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_IN_PLACE_H_
