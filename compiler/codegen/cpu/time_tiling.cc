#include "compiler/codegen/cpu/time_tiling.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <numeric>

#include "compiler/loop_ir/arena.h"
#include "compiler/support/integers.h"

namespace tangram::cpu {
namespace {

using loop_ir::Access;
using loop_ir::Block;
using loop_ir::Buffer;
using loop_ir::Group;
using loop_ir::Nest;
using loop_ir::StorageClass;

constexpr size_t kMostKernels = 32;              // All of them go into one function.
constexpr int64_t kMostRepeatedIterations = 16;  // Bounds the work that each unit does again.

int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

struct Use {
  const Group* kernel;
  bool is_stage;
  const Nest* nest;
  const Access* access;
  bool writes;
};

// What a step does with the buffers that share one place.
struct Memory {
  int64_t bytes = 0;
  bool is_workspace = false;
  bool is_stacked = false;  // Each step has a row of its own.
  std::vector<Use> uses;

  bool is_written() const { return std::ranges::any_of(uses, &Use::writes); }
  bool is_scratch() const {
    return is_workspace &&
           std::ranges::all_of(uses, [&](const Use& use) { return use.kernel == uses[0].kernel; });
  }
};

class ScanTiler {
 public:
  ScanTiler(const Block& block, const loop_ir::Control& scan, const TargetInfo& target)
      : block_(block), scan_(scan), step_(scan.regions[0]), target_(target) {}

  std::optional<TimeTiling> run(int64_t length) {
    for (const loop_ir::Statement& statement : step_.statements) {
      if (std::holds_alternative<loop_ir::Alias>(statement)) continue;
      const auto* const kernel = std::get_if<Group>(&statement);
      if (!kernel || !add(*kernel)) return std::nullopt;
    }
    int64_t reach = 0;
    int64_t kept_bytes = 0;
    int64_t all_bytes = 0;
    for (const auto& [place, memory] : memories_) {
      const std::optional<int64_t> own = reach_in(memory);
      if (!own) return std::nullopt;
      reach = std::max(reach, *own);
      if (memory.is_scratch()) continue;
      all_bytes = std::min(all_bytes + memory.bytes, loop_ir::kTooManyBytes);
      if (!memory.is_stacked) kept_bytes = std::min(kept_bytes + memory.bytes, all_bytes);
    }
    const CpuSchedule& schedule = target_.cpu_schedule;
    if (stages_ == 0 || kept_bytes < schedule.fewest_bytes_tiled_through_time) return std::nullopt;

    const int64_t units = ceil_div(rows_, unit_rows_);
    // The last unit may be short.
    const int64_t skew = reach == 0 ? 0 : ceil_div(reach + units * unit_rows_ - rows_, unit_rows_);
    const int64_t blocks = target_.threads;
    const int64_t cached_units = target_.caches.shared_bytes / ceil_div(all_bytes, units);
    // Two gaps must not meet.
    const int64_t steps =
        skew == 0 ? length
                  : std::min(length, std::min(cached_units, units / blocks / 2) / (skew * stages_));
    if (steps < 2 || cached_units == 0 || units < blocks * schedule.blocks_per_thread)
      return std::nullopt;
    return TimeTiling{steps, stages_, unit_rows_, units, skew, blocks, repeated_};
  }

 private:
  // False if the kernel can neither be a stage nor be repeated.
  bool add(const Group& kernel) {
    const Tiling tiling = choose_tiling(kernel, step_.buffers, target_);
    const bool is_stage = tiling.depth() > 0;
    if (is_stage) {
      ++stages_;
      rows_ = std::max(rows_, tiling.outer[0]);
      if (tiling.depth() == 1) unit_rows_ = std::lcm(unit_rows_, tiling.rows);
    }
    for (const Nest& nest : kernel.nests) {
      if (nest.is_matmul() || (!is_stage && nest.iterations() > kMostRepeatedIterations))
        return false;
      for (const loop_ir::Node& node : nest.nodes) {
        if (node.kind == loop_ir::Node::Kind::kLoad)
          memory_of(node.access).uses.push_back({&kernel, is_stage, &nest, &node.access, false});
      }
      for (const loop_ir::Output& output : nest.outputs) {
        if (spans_tiles(output, tiling.depth())) return false;
        memory_of(output.access).uses.push_back({&kernel, is_stage, &nest, &output.access, true});
        if (!is_stage) repeated_.push_back(step_.storage_of(output.access.buffer));
      }
    }
    return true;
  }

  // A carry's argument and result are one memory, even if they alternate.
  Memory& memory_of(const Access& access) {
    const int64_t id = step_.storage_of(access.buffer);
    const Buffer& buffer = step_.buffers[id];
    const bool is_argument = buffer.storage_class == StorageClass::kArgument;
    const bool is_outer = is_argument || buffer.storage_class == StorageClass::kResult;
    const loop_ir::Slot slot =
        is_outer ? (is_argument ? scan_.arguments : scan_.results)[buffer.position]
                 : loop_ir::Slot{};
    Memory& memory = memories_[{is_outer, is_outer ? block_.storage_of(slot.buffer) : id}];
    memory.bytes = buffer.byte_size();
    memory.is_workspace = buffer.storage_class == StorageClass::kWorkspace;
    memory.is_stacked = slot.row_bytes > 0;
    return memory;
  }

  // How many rows apart two stages may be when they touch one element, and one of them writes it.
  std::optional<int64_t> reach_in(const Memory& memory) const {
    if (!memory.is_written()) return 0;
    const auto is_staged_write = [](const Use& use) { return use.writes && use.is_stage; };
    if (std::ranges::none_of(memory.uses, is_staged_write))
      return memory.is_workspace ? std::optional<int64_t>(0) : std::nullopt;

    int64_t row_length = 0;
    int64_t of_any = 0;
    int64_t of_writes = 0;
    for (const Use& use : memory.uses) {
      if (!use.is_stage || use.access->indexed_from) return std::nullopt;
      const Nest& nest = *use.nest;
      loop_ir::Index index =
          flatten(use.access->indices, step_.buffers[use.access->buffer].strides(), nest.loops());
      const int64_t own_length = std::exchange(index.steps[0], 0);
      if (own_length <= 0 || (row_length != 0 && own_length != row_length)) return std::nullopt;
      row_length = own_length;
      const auto [least, greatest] = index.range(Ints(nest.loops(), 0), nest.extents);
      const int64_t first = floor_div(least, row_length);
      const int64_t last = floor_div(greatest, row_length);
      // The far end of the grid counts as near, so whole turns around it are taken off.
      const int64_t turns = floor_div(first + rows_ / 2, rows_) * rows_;
      const int64_t distance = std::min(std::max(turns - first, last - turns), rows_);
      of_any = std::max(of_any, distance);
      if (use.writes) of_writes = std::max(of_writes, distance);
    }
    return of_any + of_writes;
  }

  const Block& block_;
  const loop_ir::Control& scan_;
  const Block& step_;
  const TargetInfo& target_;
  // By whether the buffer is the enclosing block's, and its number.
  absl::btree_map<std::pair<bool, int64_t>, Memory> memories_;
  Ints repeated_;
  int64_t stages_ = 0;
  int64_t rows_ = 0;
  int64_t unit_rows_ = 1;
};

}  // namespace

std::optional<TimeTiling> choose_time_tiling(const Block& block, const loop_ir::Control& control,
                                             const TargetInfo& target) {
  const auto* const scan = std::get_if<loop_ir::For>(&control.flow);
  if (!scan || control.regions[0].statements.size() > kMostKernels) return std::nullopt;
  return ScanTiler(block, control, target).run(scan->length);
}

}  // namespace tangram::cpu
