// All that the compiler knows of a target, and every threshold that it tunes by. Costs are rough
// counts of instructions. Limits that keep a sum accurate, memory bounded or compile time linear
// are not tuning, and stand beside the code that they bound. The FFT plans itself, in
// runtime/cpu/fft/plan.cc, from the threads and the vector width that it is given.

#ifndef COMPILER_TARGET_TARGET_INFO_H_
#define COMPILER_TARGET_TARGET_INFO_H_

#include <absl/status/statusor.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "compiler/target/processor.h"

namespace tangram {

// Axes that are written out rather than looped over, so that vectors or threads run along a long
// one.
struct Unrolling {
  int64_t short_extent;  // Such as 3 coordinates, or the side of a 4×4 matrix.
  int64_t most_copies;   // Of a body, for several short axes together.
  int64_t long_row;      // A few rows of this length share one loop.
  // A small Cholesky factorization's code grows with the cube of this, a solve's with the square.
  int64_t most_rows_factored;
  int64_t most_rows_solved;
  // The real numbers in a matrix whose LU or QR factorization is written out, and whose eigh or
  // svd.
  int64_t most_elements_eliminated = 0;
  int64_t most_elements_rotated = 0;
  int64_t most_selected_rows = 0;  // Among so many, selects are faster than indexed loads.
  // In a tensor with an axis of `long_row`, a matrix of this side pays for its code too.
  int64_t batched_side = 0;
  // Of the matrices whose eigh or svd is iterated at once. Their copies then stay in the cache.
  int64_t most_swept_bytes = int64_t{1} << 60;
};

struct MatmulTuning {
  int64_t fewest_multiplies;  // A smaller one gains more from fusing than from blocking.
  int64_t fewest_columns;     // From one operand, at the end of a transposed result.
  // The most elements of a result that each thread may have a copy of, and how much longer than its
  // sides the contraction has to be for that to pay.
  int64_t small_result;
  int64_t long_contraction_ratio;
  // The elements of an operand that is cut up so that no thread reads all of it, if it has so many
  // times the columns that the other has rows.
  int64_t large_operand;
  int64_t wide_operand_ratio;
  // A sum over the rows of a large, computed operand goes tile by tile with what computes that, if
  // it has so many times the elements of the result.
  int64_t streamed_operand_ratio;
  bool packs_panels;          // Ahead of a loop, for an operand that every iteration shares.
  int64_t compact_row_bytes;  // Rows of at most this length are read in place.
};

struct LayoutTuning {
  int64_t repeats_worth_packing;  // A broadcast of so many pays for a copy in a better order.
  int64_t many_updates;           // With so many of one target, each thread sums its own.
  // If they are so many for each of its elements, too. It takes more once the copies of the target
  // have outgrown the caches.
  int64_t updates_per_element = 2;
  int64_t updates_per_uncached_element = 3;
  bool blocks_long_rows = false;  // A nest keeps a long sum along its last loop accurate by itself.
};

struct MaterializationTuning {
  int64_t cheap_cost;           // Each user recomputes this much: a store and a load cost the same.
  int64_t most_cost;            // Of one value's expression, which bounds its code.
  int64_t most_selected_parts;  // A concatenation of more is written part by part.
};

// Scalar code that is ordered and cut as a whole: see loop_ir/optimize/long_code.h.
struct LongCode {
  int64_t least_cost = int64_t{1} << 60;
  int64_t part_cost = 0;  // A part's code stays in the nearest cache, and LLVM's time linear.
  int64_t latency = 0;    // Of a multiply-add, in the instructions that could start meanwhile.
  int64_t lookahead = 0;  // Nodes from further on would hold registers for too long.
};

struct FusionTuning {
  int64_t min_rows;        // The iterations of its shared loops that a group keeps, to share out.
  int64_t nest_cost;       // The most, which bounds the size of its code.
  int64_t long_loop;       // From so many iterations on,
  int64_t long_nest_cost;  // a nest of more than this is cut into several,
  int64_t long_transcendental_cost;  // or of more than this, if it has a polynomial's long chains.
  int64_t most_reductions;           // In a nest. Each takes a register.
  int64_t light_share;             // A nest is light if another has this many times its iterations.
  int64_t load_cost;               // For a vector from beyond the caches.
  int64_t store_loads;             // A store costs as much as so many loads.
  bool joins_overwritten = false;  // The start of a scatter may share its tiles.
  LongCode long_code = {};
};

// Which buffers may share memory, beside those that are handed on whole.
struct BufferReuse {
  // A scan's carry of up to this size may swap two places, rather than be copied back.
  int64_t most_alternating_bytes;
  bool alternates_in_whiles;
  bool overwrites_dead_inputs;  // It takes nests whose loads all come before their stores.
};

struct Caches {
  int64_t nearest_bytes;  // A matmul's packed panel stays there.
  int64_t private_bytes;  // Of one core. A larger value is written over a dead input.
  int64_t shared_bytes;   // A larger value goes to memory, and may be better recomputed.
};

struct CpuSchedule {
  // Threads.
  // With less, handing work to another thread costs more than it saves.
  double parallel_work = 60'000;
  int64_t parallel_matrix_elements = 2048;  // A factorization of fewer is over by then.
  // So a thread that starts late, or is interrupted, holds nobody up.
  int64_t blocks_per_thread = 8;

  // Tiles.
  // What a tile touches stays in the private cache between its nests.
  int64_t tile_bytes = 64 << 10;
  int64_t line_elements = 16;  // Enough to use up the cache lines of a transposed read.
  // Where vectors run across the rows, a tile has so many, or calls would outweigh the loops.
  int64_t fewest_rows_in_lanes = 64;
  // Each block has its own copy of a sum, which so many terms an element have to pay for.
  int64_t fewest_terms_per_block = 16;
  int64_t fewest_matmul_terms_per_block = 256;
  // Each tile of a matmul packs an operand again, so it takes more rows the larger that operand is.
  struct RowsPerTile {
    int64_t from_elements;
    int64_t rows;
  };
  std::array<RowsPerTile, 3> matmul_rows = {{{0, 32}, {4096, 64}, {32768, 128}}};
  // A matmul's few tiles are made even, in multiples of up to so many rows, unless they are tiny.
  int64_t even_rows = 64;
  int64_t fewest_even_rows = 8;

  // A scan whose steps touch less is served about as fast by the caches.
  int64_t fewest_bytes_tiled_through_time = 4 << 20;

  // Vectors.
  double strided_lane_cost = 1.5;  // For each lane of an access that is not contiguous.
  double lane_fold_cost = 8;       // For combining a vector's lanes.
  double shuffle_cost = 3;         // For a load that runs backwards, or takes every other element.
  // An outer loop leaves the order of memory, so has to be this much cheaper.
  double outer_loop_share = 0.8;
  int64_t prefetched_streams = 32;
  // Several registers for each value hide the latency of dependent instructions, while they fit.
  struct Interleaving {
    int64_t most_cost;
    int64_t most_reductions;
    int64_t registers;
  };
  std::array<Interleaving, 2> interleavings = {{{32, 2, 4}, {400, 8, 2}}};
  // Splitting loops at the seams of pads copies the body. Past either limit, seams become masks.
  int64_t most_split_cost = 1024;
  int64_t most_split_copies = 12;

  // A routine with more pointers than stay in registers reaches its buffers from a few.
  int64_t most_pointers = 10;

  // A matmul's registers.
  int64_t most_panel_vectors = 4;  // A wider panel leaves too few registers for the sums of rows.
  int64_t most_block_rows = 10;    // Each row takes an integer register for its address.
  int64_t sums_in_flight = 10;     // So many hide the latency of a multiply-add.
  // Of two blockings with equal arithmetic, that with fewer loads wins.
  double operand_load_cost = 0.25;
  // So many columns pay for a copy of the left operand; fewer, if its terms are so far apart.
  int64_t fewest_columns_for_packing = 128;
  int64_t fewest_columns_for_far_terms = 48;
  int64_t far_term_bytes = 1024;
};

struct GpuSchedule {
  int64_t resident_threads;  // About as many as keep a device busy.
  int64_t block_threads;     // Of a kernel without reductions.
  // One block takes no longer over so many iterations than a launch would, unless they cost more
  // than `small_cost` together.
  int64_t small_work;
  int64_t small_cost;
  int64_t small_call;  // One block takes a call's pieces in turn if they need no more threads.

  // Rows.
  int64_t short_row;  // A thread takes a whole row of this length, and a team any other.
  // Fewer rows than fill the device are not left to a team each if they are longer than this.
  int64_t many_rows;
  int64_t long_row;
  int64_t elements_per_member;  // Of a team, where there are rows enough.
  int64_t stack_bytes;          // More of a thread's scratch would not stay in registers.
  int64_t shared_memory_bytes;  // Several blocks still fit on a multiprocessor.

  // Reductions.
  int64_t fewest_terms_per_lane;  // Fewer do not pay for the shuffles.
  // Fewer do not pay for a second kernel, unless they cost `least_cost_per_thread` together.
  int64_t fewest_terms_per_thread;
  int64_t least_cost_per_thread;
  // A prefix scan goes by blocks of this length, each element of which is a reduction of its own.
  int64_t prefix_block;

  // Memory is at its fastest when each thread waits for so much at once.
  int64_t bytes_in_flight;
  // Of the elements that a thread takes at once. More would spill, and is not limited by memory.
  int64_t most_cost_at_once;

  // cuBLAS takes a matmul of so many multiplies, unless two of its sides would leave tiles empty,
  double fewest_blas_multiplies;
  int64_t shortest_blas_side;
  // or it is a batch whose contraction is so many times as long as a result is large.
  double longest_batched_contraction;
  double fewest_dnn_multiplies;
  double most_launches_replayed;  // A CUDA graph takes time and memory for each.
};

enum class TargetKind : uint8_t {
  kCpu,
  kCuda,
  kReference,  // The evaluator, which runs a graph as it is.
};

// What a user asks for.
struct TargetChoices {
  TargetKind kind = TargetKind::kCpu;
  int threads = 0;                        // 0: one for each processor that this process may use.
  std::string_view processor = "native";  // As clang's -march takes it.
  bool allows_tf32 = false;               // cuBLAS may round the operands of f32 matmuls.
  int vector_bytes = 0;                   // 0: the processor's widest. Any width runs on any.
};

struct TargetInfo {
  static absl::StatusOr<TargetInfo> of(const TargetChoices& choices);

  TargetKind kind;
  Processor processor = {};
  int64_t threads = 1;
  bool allows_tf32 = false;

  int64_t vector_bytes = 0;
  int64_t vector_registers = 0;
  Caches caches = {};

  Unrolling unrolling = {};
  MatmulTuning matmuls = {};
  LayoutTuning layouts = {};
  MaterializationTuning materialization = {};
  FusionTuning fusion = {};
  BufferReuse reuse = {};
  CpuSchedule cpu_schedule = {};
  GpuSchedule gpu_schedule = {};
};

}  // namespace tangram

#endif  // COMPILER_TARGET_TARGET_INFO_H_
