// A nest, scheduled onto threads.

#ifndef COMPILER_CODEGEN_CUDA_PHASE_H_
#define COMPILER_CODEGEN_CUDA_PHASE_H_

#include <absl/functional/function_ref.h>

#include <optional>
#include <vector>

#include "compiler/loop_ir/nest.h"
#include "compiler/target/target_info.h"
#include "runtime/cuda/program.h"

namespace tangram::cuda {

inline constexpr int64_t kWarp = 32;
inline constexpr int64_t kMostThreads = 256;  // In a block.

// All amounts are bytes.
struct Address {
  static constexpr int64_t kScratch = -1;

  int64_t memory = runtime::cuda::kStatics;          // As runtime/cuda/program.h numbers them.
  std::optional<int64_t> allocation = std::nullopt;  // In the workspace; the offset is from there.
  int64_t offset = 0;
  Ints steps = {};  // With each counter of the scans around it, outermost first.
};

// The threads that share a phase. A block may be cut into several teams, which keep in step.
enum class Team : uint8_t { kThread, kBlock, kGrid };

// How the threads of a block share a reduction.
struct Spread {
  int64_t lanes = 1;  // The threads that add to one reduction.
  // From one of those to the next. Neighbouring threads take neighbours in memory: terms if this is
  // 1, and otherwise reductions.
  int64_t lane_step = 1;
};

// Its loops are those of a row, then those that threads share, and last those that are reduced
// over, or have to run in order.
struct Phase {
  int64_t parallel_count() const { return count_between(first_parallel, first_serial); }
  int64_t serial_count() const { return count_between(first_serial, nest.loops()); }
  int64_t count_between(int64_t first, int64_t limit) const {
    return product(std::span(nest.extents).subspan(first, limit - first));
  }
  bool reduces() const;
  // `threads` are those of the team, or of one of a grid's blocks.
  Spread spread(Team team, int64_t threads, const GpuSchedule& schedule) const;
  // How many of its `trips` a thread makes at once, so that their loads overlap.
  int64_t overlapped(int64_t trips, const GpuSchedule& schedule) const;

  loop_ir::Nest nest;  // Each access has one flat index, and the position of an address.
  std::vector<Address> addresses = {};
  int64_t first_parallel = 0;
  int64_t first_serial = 0;
  int64_t vector = 1;  // The neighbouring elements that a thread loads as one.
  // So many blocks each take a part of every reduction, and write it beside the others'.
  int64_t splits = 1;
};

// Whether one block takes no longer over it than a kernel of its own would.
bool is_small(const loop_ir::Nest& nest, const GpuSchedule& schedule);

// A thread holds one element of each reduction, so the outputs of a part all reduce over the same
// loops.
std::vector<loop_ir::Nest> parts_of(loop_ir::Nest nest);

// The loops of such a part that threads cannot simply share.
Ints serial_loops(const loop_ir::Nest& part);

struct View {
  Address address;
  Ints strides;
};

Phase schedule(loop_ir::Nest part, int64_t row_loops,
               absl::FunctionRef<View(int64_t buffer)> view_of);

// Where a copy's loops find their elements.
struct Walk {
  Address address;
  loop_ir::Index index;
};

Phase copy_phase(const Ints& extents, DType dtype, const Walk& from, const Walk& to);

// Where every access allows, makes a thread load and store 16 bytes at a time.
void vectorize(Phase& phase, const GpuSchedule& schedule);

// If `phase` has too few reductions to fill the device, makes it write partial ones to memory from
// `allocate(bytes)`, and returns the phase that combines those.
std::optional<Phase> split_reductions(Phase& phase, const GpuSchedule& schedule,
                                      absl::FunctionRef<Address(int64_t)> allocate);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_PHASE_H_
