// The conditions of pads and concatenations, as far as they are known when compiling.

#ifndef COMPILER_CODEGEN_CPU_SEAMS_H_
#define COMPILER_CODEGEN_CPU_SEAMS_H_

#include <absl/container/btree_set.h>

#include <optional>

#include "compiler/loop_ir/nest.h"

namespace tangram::cpu {

// The counters of `loop` at which a condition on that loop alone changes.
absl::btree_set<int64_t> seams_of(const loop_ir::Nest& nest, int64_t loop);

struct Range {
  int64_t begin;
  int64_t end;
};

// The part of a nest in which each counter l is in [begin[l], end[l]).
struct Piece {
  const loop_ir::Nest& nest;
  Ints begin;
  Ints end;

  // A bool node's value, if it is the same throughout.
  std::optional<bool> known(int64_t condition) const;
  // The counters of `loop`, in this piece or not, at which a condition holds; if the other loops
  // have no say in that.
  std::optional<Range> range_where(int64_t condition, int64_t loop) const;
};

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_SEAMS_H_
