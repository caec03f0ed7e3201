#ifndef COMPILER_CODEGEN_CPU_ROUTINE_H_
#define COMPILER_CODEGEN_CPU_ROUTINE_H_

#include <absl/container/btree_map.h>

#include "compiler/codegen/cpu/blocking.h"
#include "compiler/codegen/cpu/tiling.h"
#include "compiler/loop_ir/nest.h"

namespace tangram::cpu {

// One native function: a nest with its loops scheduled. It takes a pointer for each buffer and,
// if `depth` is not 0, its tile: the counters of depth - 1 loops, and a range of the next.
struct Routine {
  // Each access has one flat index, and its `buffer` is the position of a pointer.
  loop_ir::Nest nest;
  int64_t pointers = 0;
  int64_t depth = 0;
  // The loops that the routine runs itself, outermost first. One takes `lanes` at a time.
  Ints order = {};
  int64_t along = -1;
  int64_t lanes = 1;
  // The caller's range counts rows of this many elements, where loops have collapsed.
  int64_t row_length = 1;
  // The position in `order` outside of which a reduction goes to memory, lest it take too many
  // terms.
  int64_t outermost_accumulator = 0;
  // Its one output is stored after each term of its reduction, along the last loop: a prefix scan.
  bool keeps_prefixes = false;
  // For a matmul, in place of the six above.
  std::optional<Blocking> blocking = std::nullopt;
  // The constant nodes whose values it reads, 8 bytes each, through one more pointer: families.h.
  Ints passed = {};
  // The pointers that it does not take, but finds beside an earlier one: shared_bases.h.
  struct Derived {
    bool operator==(const Derived&) const = default;
    int64_t base;
    int64_t bytes;
  };
  absl::btree_map<int64_t, Derived> derived = {};

  // The position in `order` from which every loop is one that `output` reduces over. Within
  // those, its accumulator stays in a register.
  int64_t accumulator_level(const loop_ir::Output& output) const;

  bool operator==(const Routine&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Routine& routine) {
    for (const loop_ir::Output& output : routine.nest.outputs) {
      hash = Hash::combine(std::move(hash), output.access);
    }
    return Hash::combine(std::move(hash), routine.nest.extents, routine.nest.nodes);
  }
};

// Collapses loops, and chooses the one to vectorize and the width. Marks the outputs that have to
// accumulate in memory, beside those that are marked already.
Routine schedule(loop_ir::Nest nest, int64_t pointers, const Tiling& tiling,
                 const TargetInfo& target);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_ROUTINE_H_
