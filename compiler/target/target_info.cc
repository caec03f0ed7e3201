#include "compiler/target/target_info.h"

#include <algorithm>

#include "compiler/support/status.h"
#include "compiler/target/architecture.h"
#include "runtime/cpu/thread_pool.h"

namespace tangram {
namespace {

constexpr int64_t kNever = INT64_MAX;

int64_t widest_vector_bytes(const Processor& processor) {
  if (processor.has("avx512f")) return 64;
  return processor.has("avx") ? 32 : 16;
}

absl::StatusOr<TargetInfo> cpu_target(const TargetChoices& choices) {
  if (choices.threads < 0 || choices.threads > runtime::kMaxThreads) {
    return error("cannot use {} threads; give 1 to {}, or 0 for all processors", choices.threads,
                 runtime::kMaxThreads);
  }
  TG_ASSIGN_OR_RETURN(const Processor processor, Processor::named(choices.processor));
  const int64_t threads = choices.threads > 0 ? choices.threads : runtime::available_threads();
  const int64_t vector_bytes =
      choices.vector_bytes > 0 ? choices.vector_bytes : widest_vector_bytes(processor);
  const bool is_arm = architecture_of(processor) == Architecture::kArm;
  return TargetInfo{
      .kind = TargetKind::kCpu,
      .processor = processor,
      .threads = threads,
      .vector_bytes = vector_bytes,
      .vector_registers = is_arm || vector_bytes == 64 ? 32 : 16,
      // The least that current processors have. The host's own sizes would make the order of sums,
      // and so the results' bits, differ between machines.
      .caches = {.nearest_bytes = 32 << 10, .private_bytes = 256 << 10, .shared_bytes = 2 << 20},
      .unrolling = {.short_extent = 4,
                    .most_copies = 16,
                    .long_row = 256,
                    .most_rows_factored = 8,
                    .most_rows_solved = 16,
                    .most_elements_eliminated = 72,
                    .most_elements_rotated = 36,
                    .most_selected_rows = 4,
                    .batched_side = 6,
                    .most_swept_bytes = threads * (512 << 10)},
      .matmuls = {.fewest_multiplies = 1024,
                  .fewest_columns = 16,  // About a vector.
                  .small_result = 1 << 16,
                  .long_contraction_ratio = 8,
                  .large_operand = 1 << 19,
                  .wide_operand_ratio = 4,
                  .streamed_operand_ratio = 8,
                  .packs_panels = true,
                  .compact_row_bytes = 256},
      .layouts = {.repeats_worth_packing = 16, .many_updates = 8192, .blocks_long_rows = true},
      .materialization = {.cheap_cost = 4, .most_cost = 192, .most_selected_parts = 4},
      .fusion =
          {.min_rows = std::max<int64_t>(8, 2 * threads),
           .nest_cost = 768,
           .long_loop = 16 << 10,
           // A processor overlaps only the iterations of a body that fits its registers.
           .long_nest_cost = 64,
           .long_transcendental_cost = vector_bytes == 64 ? 64 : 40,
           .most_reductions = 16,
           .light_share = 64,
           .load_cost = vector_bytes / 4,
           .store_loads = 2,  // It reads its cache line first.
           .joins_overwritten = true,
           .long_code = {.least_cost = 1536, .part_cost = 1536, .latency = 5, .lookahead = 32}},
      .reuse = {.most_alternating_bytes = kNever,
                .alternates_in_whiles = true,
                .overwrites_dead_inputs = true},
  };
}

TargetInfo cuda_target(bool allows_tf32) {
  return {
      .kind = TargetKind::kCuda,
      .allows_tf32 = allows_tf32,
      .vector_bytes = 16,      // The widest load of a thread.
      .vector_registers = 63,  // Of that width, among a thread's 255.
      // A multiprocessor has one cache. The smallest devices from sm_80 on share 2 MiB.
      .caches = {.nearest_bytes = 128 << 10, .private_bytes = 128 << 10, .shared_bytes = 2 << 20},
      // A thread has the registers for a small matrix, as a CPU's lane has.
      .unrolling = {.short_extent = 4,
                    .most_copies = 16,
                    .long_row = 256,
                    .most_rows_factored = 8,
                    .most_rows_solved = 16,
                    .most_elements_eliminated = 72,
                    .most_selected_rows = 4},
      // cuBLAS packs and divides its own work, so a matmul keeps the order of its result.
      .matmuls = {.fewest_multiplies = 1024,
                  .fewest_columns = 16,
                  .small_result = 0,
                  .long_contraction_ratio = 1,
                  .large_operand = kNever,
                  .wide_operand_ratio = 1,
                  .streamed_operand_ratio = 1,
                  .packs_panels = false,
                  .compact_row_bytes = 0},
      // Packing makes a warp's loads contiguous. Scatters update by atomics, in one copy.
      .layouts = {.repeats_worth_packing = 16, .many_updates = kNever, .blocks_long_rows = false},
      .materialization = {.cheap_cost = 4, .most_cost = 192, .most_selected_parts = 4},
      // Rows get a kernel if there are enough for the multiprocessors. Threads hide latency, so
      // only registers and parameters limit a body, however long its loop.
      .fusion = {.min_rows = 64,
                 .nest_cost = 384,
                 .long_loop = kNever,
                 .long_nest_cost = 384,
                 .long_transcendental_cost = 384,
                 .most_reductions = 16,
                 .light_share = 64,
                 .load_cost = 32,
                 .store_loads = 1},  // A warp writes whole lines, and reads none.
      // A carry's two places are beside its own, a while loop's addresses are fixed in its CUDA
      // graph, and a nest may be several phases.
      .reuse = {.most_alternating_bytes = 1 << 30,
                .alternates_in_whiles = false,
                .overwrites_dead_inputs = false},
      // Measured on an H100, within the limits of sm_80.
      .gpu_schedule = {.resident_threads = 256 << 10,
                       .block_threads = 128,
                       .small_work = 4096,
                       .small_cost = 32 << 10,
                       .small_call = 256,
                       .short_row = 8,
                       .many_rows = 512,
                       .long_row = 16 << 10,
                       .elements_per_member = 8,
                       .stack_bytes = 512,
                       .shared_memory_bytes = 32 << 10,
                       .fewest_terms_per_lane = 4,
                       .fewest_terms_per_thread = 8,
                       .least_cost_per_thread = 128,
                       .prefix_block = 16,
                       .bytes_in_flight = 32,
                       .most_cost_at_once = 384,
                       .fewest_blas_multiplies = 1 << 22,
                       .shortest_blas_side = 16,
                       .longest_batched_contraction = 64,
                       .fewest_dnn_multiplies = 1 << 18,
                       .most_launches_replayed = 20'000},
  };
}

}  // namespace

absl::StatusOr<TargetInfo> TargetInfo::of(const TargetChoices& choices) {
  if (choices.kind == TargetKind::kCpu) return cpu_target(choices);
  if (choices.kind == TargetKind::kReference) return TargetInfo{TargetKind::kReference};
  if (choices.processor == "native") return cuda_target(choices.allows_tf32);
  return error(
      "a library for the GPU runs on any x86-64 processor, and on no other; leave out `{}`",
      choices.processor);
}

}  // namespace tangram
