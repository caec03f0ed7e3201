#include "compiler/codegen/cuda/launches.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "compiler/support/integers.h"

namespace tangram::cuda {
namespace {

// A kernel's loop over its work takes care of any more.
constexpr int64_t kMostBlocks = 1 << 20;

// It keeps compile time linear.
constexpr int64_t kMostCost = 8192;

constexpr int64_t kCallCost = 512;

void note_memories(Kernel& kernel, const std::vector<Address>& addresses) {
  for (const Address& address : addresses) {
    if (address.memory != Address::kScratch) kernel.memories.insert(address.memory);
  }
}

void add_phase(Kernel& kernel, Phase phase) {
  note_memories(kernel, phase.addresses);
  kernel.cost += phase.nest.cost();
  kernel.tasks.emplace_back(std::move(phase));
}

// Takes in all of `other` but its tasks, if there is room.
bool absorb(Kernel& kernel, const Kernel& other) {
  absl::btree_set<int64_t> memories = kernel.memories;
  memories.insert(other.memories.begin(), other.memories.end());
  if (!kernel.is_one_block() || !other.is_one_block() || kernel.cost + other.cost > kMostCost ||
      memories.size() > kMostMemories)
    return false;
  kernel.memories = std::move(memories);
  kernel.cost += other.cost;
  kernel.threads = std::max(kernel.threads, other.threads);
  return true;
}

bool can_share_block(const Kernel& kernel, int64_t team_size, const GpuSchedule& schedule) {
  return kernel.scratch_bytes * schedule.block_threads <= schedule.shared_memory_bytes * team_size;
}

// A smaller team has fewer members idle, and fewer shuffles. But the teams have to fill the device
// together, and their scratch to fit.
int64_t team_size(const Kernel& kernel, const std::vector<Phase>& phases,
                  const GpuSchedule& schedule) {
  constexpr int64_t kFewest = 4;  // Their neighbouring loads fill a sector of memory.
  const int64_t rows = product(kernel.rows);
  int64_t longest = 0;
  for (const Phase& phase : phases) longest = std::max(longest, phase.nest.iterations() / rows);
  const auto occupied = [&](int64_t size) {
    double cost = 0;
    for (const Phase& phase : phases)
      cost +=
          static_cast<double>(round_up(phase.nest.iterations() / rows, size)) * phase.nest.cost();
    return cost;
  };
  int64_t size = threads_for(longest / 2);
  for (int64_t half = size / 2; half >= kFewest; half /= 2) {
    const bool pays =
        longest <= half * schedule.elements_per_member || occupied(half) < 0.75 * occupied(size);
    if (!can_share_block(kernel, half, schedule) || !pays ||
        rows < schedule.resident_threads / 4 / half)
      break;
    size = half;
  }
  return size;
}

}  // namespace

int64_t threads_for(int64_t iterations) {
  return std::bit_ceil<uint64_t>(std::clamp(iterations, kWarp, kMostThreads));
}

void Launches::append(Kernel kernel) {
  Kernel* const last = items_.empty() ? nullptr : std::get_if<Kernel>(&items_.back());
  if (last && absorb(*last, kernel)) {
    std::ranges::move(kernel.tasks, std::back_inserter(last->tasks));
  } else {
    items_.emplace_back(std::move(kernel));
  }
}

void Launches::add(Phase phase, Allocate allocate) {
  std::optional<Phase> rest =
      is_small(phase.nest, schedule_) ? std::nullopt : split_reductions(phase, schedule_, allocate);
  add_as_it_is(std::move(phase));
  if (rest) add(*std::move(rest), allocate);
}

void Launches::add_zeros(const Address& address, DType dtype, int64_t count) {
  const loop_ir::Nest fill = loop_ir::Nest::fill(count, Array::scalar(dtype, 0));
  add_as_it_is(schedule(fill, 0, [&](int64_t) { return View{address, {1}}; }));
}

void Launches::add_as_it_is(Phase phase) {
  if (is_small(phase.nest, schedule_)) {
    Kernel kernel{.team = Team::kBlock, .threads = threads_for(phase.nest.iterations())};
    add_phase(kernel, std::move(phase));
    return append(std::move(kernel));
  }
  vectorize(phase, schedule_);
  Kernel kernel{.team = Team::kGrid,
                .threads = phase.reduces() ? kMostThreads : schedule_.block_threads};
  const int64_t width = kernel.threads / phase.spread(kernel.team, kernel.threads, schedule_).lanes;
  const int64_t count = phase.parallel_count() / phase.vector;
  const int64_t trips =
      phase.reduces() ? 1 : phase.overlapped(count / schedule_.resident_threads, schedule_);
  kernel.blocks = std::min(ceil_div(count, width * trips) * phase.splits, kMostBlocks);
  add_phase(kernel, std::move(phase));
  append(std::move(kernel));
}

void Launches::add(Kernel kernel, std::vector<Phase> phases) {
  const int64_t size = kernel.team == Team::kThread ? 1 : team_size(kernel, phases, schedule_);
  const bool shares_block = size == 1 || can_share_block(kernel, size, schedule_);
  kernel.threads = shares_block ? std::max(size, schedule_.block_threads) : size;
  kernel.teams = kernel.threads / size;
  kernel.blocks = std::min(ceil_div(product(kernel.rows), kernel.teams), kMostBlocks);
  for (Phase& phase : phases) add_phase(kernel, std::move(phase));
  append(std::move(kernel));
}

void Launches::add(Call call, int64_t threads) {
  const bool is_small = call.count * threads <= schedule_.small_call;
  Kernel kernel{.team = is_small ? Team::kBlock : Team::kGrid,
                .threads = threads,
                .blocks = is_small ? 1 : std::min(call.count, kMostBlocks),
                .cost = kCallCost};
  note_memories(kernel, call.addresses);
  kernel.tasks.emplace_back(std::move(call));
  append(std::move(kernel));
}

void Launches::add(Check check) {
  Kernel kernel{.team = Team::kBlock, .threads = kWarp, .cost = 1};
  note_memories(kernel, {Address(), check.condition, check.detail.value_or(Address())});
  kernel.tasks.emplace_back(std::move(check));
  append(std::move(kernel));
}

void Launches::add(Control<Item> control) {
  Kernel kernel{.team = Team::kBlock, .threads = kWarp, .cost = 1};
  note_memories(kernel, {Address(), control.condition});
  const auto fits = [&](const std::vector<Item>& region) {
    const Kernel* const only = region.size() == 1 ? std::get_if<Kernel>(region.data()) : nullptr;
    return region.empty() || (only && absorb(kernel, *only));
  };
  if (!std::ranges::all_of(control.regions, fits)) {
    items_.emplace_back(std::move(control));
    return;
  }
  Control<Task> inside{control.flow, control.condition, control.condition_type, {}};
  for (std::vector<Item>& region : control.regions)
    inside.regions.push_back(region.empty() ? std::vector<Task>()
                                            : std::move(std::get<Kernel>(region[0]).tasks));
  kernel.tasks.emplace_back(std::move(inside));
  append(std::move(kernel));
}

}  // namespace tangram::cuda
