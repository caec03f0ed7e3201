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
  std::optional<Phase> rest = phase.nest.iterations() > schedule_.small_work
                                  ? split_reductions(phase, schedule_, allocate)
                                  : std::nullopt;
  add_as_it_is(std::move(phase));
  if (rest) add(*std::move(rest), allocate);
}

void Launches::add_zeros(const Address& address, DType dtype, int64_t count) {
  const loop_ir::Nest fill = loop_ir::Nest::fill(count, Array::scalar(dtype, 0));
  add_as_it_is(schedule(fill, 0, [&](int64_t) { return View{address, {1}}; }));
}

void Launches::add_as_it_is(Phase phase) {
  if (const int64_t work = phase.nest.iterations(); work <= schedule_.small_work) {
    Kernel kernel{.team = Team::kBlock, .threads = threads_for(work)};
    add_phase(kernel, std::move(phase));
    return append(std::move(kernel));
  }
  vectorize(phase, schedule_);
  Kernel kernel{.team = Team::kGrid,
                .threads = phase.reduces() ? kMostThreads : schedule_.block_threads};
  const int64_t width = kernel.threads / phase.spread(kernel.team, kernel.threads, schedule_).lanes;
  kernel.blocks =
      std::min(ceil_div(phase.parallel_count() / phase.vector, width) * phase.splits, kMostBlocks);
  add_phase(kernel, std::move(phase));
  append(std::move(kernel));
}

void Launches::add(Kernel kernel, std::vector<Phase> phases) {
  const bool by_threads = kernel.team == Team::kThread;
  if (by_threads) kernel.threads = schedule_.block_threads;
  kernel.blocks =
      std::min(ceil_div(product(kernel.rows), by_threads ? kernel.threads : 1), kMostBlocks);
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
