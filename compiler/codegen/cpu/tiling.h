#ifndef COMPILER_CODEGEN_CPU_TILING_H_
#define COMPILER_CODEGEN_CPU_TILING_H_

#include <vector>

#include "compiler/passes/fusion.h"

namespace tangram::cpu {

struct Machine {
  int64_t threads;
  int64_t vector_bytes;

  // AVX2 has 16; AVX-512 and NEON have 32. SSE alone is too rare to tell from NEON.
  int64_t vector_registers() const { return vector_bytes == 32 ? 16 : 32; }
  // In instructions, for a vector from beyond the nearest caches.
  int64_t load_cost() const { return vector_bytes / 4; }
};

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

Tiling choose_tiling(const passes::Group& group, const std::vector<passes::Buffer>& buffers,
                     const Machine& machine);

// Whether several tiles add to the same elements of `output`.
bool spans_tiles(const passes::Output& output, int64_t depth);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_TILING_H_
