// Tiling through time, for a scan of stencils on a grid that outgrows the caches.
//
// The grid's rows are cut into units, and each kernel of each step is a stage. A stage needs only
// the nearby units of the one before, so a thread takes the units of its block through several
// steps while they are in the cache, each stage `skew` units behind the last. It leaves a gap at
// either end, which widens with each stage. The gaps are filled afterwards, in the same way.
//
//   stage 2   . . x x x x . . | . . x x x x . .
//   stage 1   . x x x x x x . | . x x x x x x .
//   stage 0   x x x x x x x x | x x x x x x x x
//
// The last unit counts as next to the first, as it is on a periodic grid.

#ifndef COMPILER_CODEGEN_CPU_TIME_TILING_H_
#define COMPILER_CODEGEN_CPU_TIME_TILING_H_

#include <optional>

#include "compiler/codegen/cpu/tiling.h"

namespace tangram::cpu {

struct TimeTiling {
  int64_t steps;            // At once.
  int64_t stages_per_step;  // Its kernels, but for those of a single tile.
  int64_t unit_rows;        // Whole tiles of every kernel.
  int64_t units;
  int64_t skew;
  int64_t blocks;  // One for each thread.
  // What the kernels of a single tile write. Each thread runs those for itself, unit by unit.
  Ints repeated_buffers;

  int64_t tiles_per_unit(const Tiling& tiling) const {
    return tiling.depth() == 1 ? unit_rows / tiling.rows
                               : unit_rows * (tiling.tiles() / tiling.outer[0]);
  }
};

// For a statement of `block`. Nothing if it is no such scan, or would not gain.
std::optional<TimeTiling> choose_time_tiling(const loop_ir::Block& block,
                                             const loop_ir::Control& control,
                                             const TargetInfo& target);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_TIME_TILING_H_
