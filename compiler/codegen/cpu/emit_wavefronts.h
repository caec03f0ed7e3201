// The loops of a scan that is tiled through time: see time_tiling.h.

#ifndef COMPILER_CODEGEN_CPU_EMIT_WAVEFRONTS_H_
#define COMPILER_CODEGEN_CPU_EMIT_WAVEFRONTS_H_

#include <string_view>

#include "compiler/codegen/code.h"
#include "compiler/codegen/cpu/time_tiling.h"

namespace tangram::cpu {

// A thread's turn at one step, in which each stage runs on at most one unit.
struct Visit {
  using EmitTile = absl::FunctionRef<void(codegen::Reg number)>;

  codegen::Reg frame;
  codegen::Reg worker;
  codegen::Reg row;  // These two are as in codegen::Regions.
  codegen::Reg rows_done;
  absl::FunctionRef<void(int64_t stage, const Tiling&, EmitTile)> for_each_tile;
};

// Emits the scan, and the function `name`, which its threads run.
void emit_wavefronts(std::string_view name, const loop_ir::For& scan, const TimeTiling& tiling,
                     codegen::Reg frame, absl::FunctionRef<void(const Visit&)> emit_step);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_EMIT_WAVEFRONTS_H_
