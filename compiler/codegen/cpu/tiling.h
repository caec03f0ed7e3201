#ifndef COMPILER_CODEGEN_CPU_TILING_H_
#define COMPILER_CODEGEN_CPU_TILING_H_

#include <vector>

#include "compiler/loop_ir/program.h"
#include "compiler/target/target_info.h"

namespace tangram::cpu {

// How a group's outer loops are cut up. A tile is one index of each but the last of them, and
// `rows` indices of the last. A block is a run of tiles that one thread takes at a time.
struct Tiling {
  Ints outer;  // Empty if the whole group is one tile.
  int64_t rows = 1;
  int64_t blocks = 1;
  int64_t threads = 1;

  int64_t depth() const { return std::ssize(outer); }
  int64_t tiles() const;
};

Tiling choose_tiling(const loop_ir::Group& group, const std::vector<loop_ir::Buffer>& buffers,
                     const TargetInfo& target);

// Whether several tiles add to the same elements of `output`.
bool spans_tiles(const loop_ir::Output& output, int64_t depth);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_TILING_H_
