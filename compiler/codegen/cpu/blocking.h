// How a matmul is cut into pieces that fit the registers and the caches.

#ifndef COMPILER_CODEGEN_CPU_BLOCKING_H_
#define COMPILER_CODEGEN_CPU_BLOCKING_H_

#include "compiler/codegen/cpu/tiling.h"
#include "compiler/loop_ir/nest.h"

namespace tangram::cpu {

// The right operand is taken a *panel* at a time: part of the contraction, for a few vectors of
// columns. Each block of rows of the left operand then passes over it, with its sums in registers.
struct Blocking {
  // How a panel is copied into contiguous memory.
  enum class Packing {
    kNone,
    kRuns,     // Along the last column loop.
    kSquares,  // Along the last contraction loop, and transposed in registers.
  };

  // Loops, by their role. The rows count as one flat loop, and so do the columns.
  Ints outer = {};
  Ints rows = {};
  Ints columns = {};
  Ints contraction = {};

  int64_t lanes = 1;
  int64_t block_rows = 1;
  int64_t panel_columns = 1;
  // A panel has `panel_step` counts of contraction[split], and the whole of each contraction loop
  // after that.
  int64_t split = 0;
  int64_t panel_step = 1;
  Packing packing = Packing::kNone;
  // So many panels are packed side by side, for their columns to be whole runs of the last loop.
  int64_t packed_panels = 1;
  // So many rows of the left operand are copied for each part of the contraction, in the order in
  // which the blocks read them. With 0 it is read in place.
  int64_t packed_rows = 0;

  bool operator==(const Blocking&) const = default;
};

// `nest` is a matmul with flat indices. Loops that the tiling fixes get no role.
Blocking choose_blocking(const loop_ir::Nest& nest, const Tiling& tiling, const TargetInfo& target);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_BLOCKING_H_
