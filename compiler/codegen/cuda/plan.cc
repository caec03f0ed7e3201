#include "compiler/codegen/cuda/plan.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <utility>

#include "compiler/codegen/cuda/launches.h"
#include "compiler/codegen/cuda/matrices.h"
#include "compiler/codegen/cuda/products.h"
#include "compiler/ir/checks.h"
#include "compiler/ir/status.h"
#include "compiler/passes/arena.h"
#include "compiler/passes/in_place.h"
#include "compiler/passes/lower_stages.h"
#include "compiler/passes/prepare.h"
#include "compiler/passes/recompute.h"

namespace tangram::cuda {
namespace {

using passes::Access;
using passes::Buffer;
using passes::Group;
using passes::Home;
using passes::Nest;
using passes::round_up;

// Rows are worth a kernel of their own if there are enough to occupy the multiprocessors. Threads
// hide latency, so only registers and parameters limit a loop's body.
constexpr passes::FusionLimits kLimits{
    .min_rows = 64, .nest_cost = 384, .long_nest_cost = 384, .load_cost = 32};
// A thread takes a whole row of up to so many iterations, and a block any other.
constexpr int64_t kShortRow = 16;
constexpr int64_t kMostStackBytes = 512;
constexpr int64_t kMostSharedBytes = 32 << 10;
// Fewer rows than fill the card are not left to a block each if they are longer than this.
constexpr int64_t kManyRows = 512;
constexpr int64_t kLongRow = 16 << 10;

// Where a body finds its arguments and results, inside so many scans.
struct Frame {
  std::vector<Address> arguments;
  std::vector<Address> results;
  int64_t scans = 0;
};

// What all bodies share. Time moves on with each group.
struct Shared {
  Plan plan;
  std::vector<passes::Lifetime> lifetimes;
  int64_t now = 0;
};

// Plans one body.
class Planner {
 public:
  Planner(passes::Nests program, Frame frame, Shared& shared)
      : program_(std::move(program)), frame_(std::move(frame)), shared_(shared) {}

  std::vector<Item> take() && {
    std::vector<Group> groups = fuse_and_recompute(program_, kLimits);
    settle_carries(program_, groups, /*may_alternate=*/false);
    addresses_.resize(program_.buffers.size());
    touches_.resize(program_.buffers.size());
    for (Group& group : groups) {
      group.nests = with_parts(std::move(group.nests));
      for (const Nest& nest : group.nests) {
        Nest::for_each_access(nest, [&](const Access& access, DType) {
          ++touches_[storage_of(program_.buffers, access.buffer)];
        });
      }
    }
    for (const Group& group : groups) {
      ++shared_.now;
      if (const std::optional<int64_t> step = group.nests[0].step) {
        add_step(program_.steps[*step], std::move(program_.regions[*step]));
      } else {
        add_group(group);
      }
      for (int64_t allocation : std::exchange(in_use_, {}))
        shared_.lifetimes[allocation].last = shared_.now;
    }
    return std::move(launches_).take();
  }

 private:
  // ---- Memory

  Address allocate(int64_t bytes) {
    shared_.lifetimes.push_back({bytes, shared_.now, shared_.now});
    return {.allocation = std::ssize(shared_.lifetimes) - 1};
  }

  Address first_address_of(const Buffer& buffer) {
    switch (buffer.home) {
      case Home::kArgument: return frame_.arguments[buffer.position];
      case Home::kResult: return frame_.results[buffer.position];
      case Home::kWorkspace: return allocate(buffer.byte_size());
      case Home::kConstant: break;
    }
    std::string& image = shared_.plan.image;
    const Address address{.offset = std::ssize(image)};
    image.append(reinterpret_cast<const char*>(program_.constants[buffer.position].data()),
                 buffer.byte_size());
    image.resize(round_up(std::ssize(image), kAlignment));
    return address;
  }

  View view_of(int64_t id) {
    const int64_t storage = storage_of(program_.buffers, id);
    const Buffer& buffer = program_.buffers[storage];
    std::optional<Address>& address = addresses_[storage];
    if (!address) address = first_address_of(buffer);
    if (buffer.home == Home::kWorkspace) in_use_.push_back(address->allocation.value());
    return {*address, program_.buffers[id].strides()};
  }

  auto viewer() {
    return [this](int64_t id) { return view_of(id); };
  }
  auto allocator() {
    return [this](int64_t bytes) { return allocate(bytes); };
  }

  // ---- Nests

  static std::vector<Nest> with_parts(std::vector<Nest> nests) {
    std::vector<Nest> all;
    for (Nest& nest : nests) {
      if (nest.step || nest.sort || is_large_product(nest)) {
        all.push_back(std::move(nest));
      } else {
        all = ir::join(std::move(all), parts_of(nest.product ? as_sum_of_products(nest) : nest));
      }
    }
    return all;
  }

  static bool keeps_to_rows(const Nest& nest, int64_t row_loops) {
    const Ints serial = nest.is_call() ? Ints{0} : serial_loops(nest);
    const int64_t rows = product(std::span(nest.extents).first(row_loops));
    return row_loops > 0 && (serial.empty() || serial[0] >= row_loops) &&
           (rows >= kManyRows || nest.iterations() <= rows * kLongRow) &&
           std::ranges::none_of(nest.outputs, &passes::Output::is_scattered_total);
  }

  void add_group(const Group& group) {
    const auto is_large = [](const Nest& nest) { return nest.iterations() > kSmallWork; };
    for (auto first = group.nests.begin(); first != group.nests.end();) {
      absl::btree_set<int64_t> buffers;
      const auto joins = [&](const Nest& nest) {
        Nest::for_each_access(nest,
                              [&](const Access& access, DType) { buffers.insert(access.buffer); });
        return buffers.size() <= kMostMemories && keeps_to_rows(nest, group.depth);
      };
      const std::span run(first, std::find_if_not(first, group.nests.end(), joins));
      if (run.size() > 1 && std::ranges::any_of(run, is_large)) {
        add_rows(run, group.depth);
        first += std::ssize(run);
      } else {
        add_alone(*first++);
      }
    }
  }

  void add_alone(const Nest& nest) {
    if (nest.sort) return add_sort(nest, *nest.sort);
    if (nest.product) {
      ProductPlan plan = plan_product(nest, viewer(), allocator());
      for (Pass& pass : plan.before) launches_.add(std::move(pass), allocator());
      launches_.add(std::move(plan.product));
      for (Pass& pass : plan.after) launches_.add(std::move(pass), allocator());
      return;
    }
    absl::btree_set<int64_t> totals;
    for (const passes::Output& output : nest.outputs) {
      const Buffer& buffer = program_.buffers[output.access.buffer];
      if (output.is_scattered_total() && totals.insert(output.access.buffer).second)
        launches_.add_zeros(view_of(output.access.buffer).address, buffer.dtype,
                            product(buffer.shape));
    }
    launches_.add(schedule(nest, 0, viewer()), allocator());
  }

  void add_sort(const Nest& nest, const passes::Sort& sort) {
    const int64_t rows = nest.iterations();
    launches_.add(Call{"tangram_argsort",
                       {sort.length, sort.count},
                       {allocate(rows * sort.length * size_of(DType::i64)),
                        view_of(nest.nodes[0].access.buffer).address,
                        view_of(nest.outputs[0].access.buffer).address},
                       rows,
                       "argsort"},
                  threads_for(sort.length));
  }

  void add_rows(std::span<const Nest> nests, int64_t row_loops) {
    const Ints rows = ir::first_of(nests[0].extents, row_loops);
    int64_t longest = 0;
    for (const Nest& nest : nests) longest = std::max(longest, nest.iterations() / product(rows));
    Kernel kernel{.team = longest <= kShortRow ? Team::kThread : Team::kBlock,
                  .rows = rows,
                  .threads = threads_for(longest / 2)};
    const absl::btree_map<int64_t, View> scratch = keep_in_scratch(nests, kernel);
    std::vector<Pass> all;
    for (const Nest& nest : nests) {
      all.push_back(schedule(nest, row_loops, [&](int64_t id) {
        return scratch.contains(id) ? scratch.at(id) : view_of(id);
      }));
    }
    launches_.add(std::move(kernel), std::move(all));
  }

  // The buffers that only these nests touch need hold just a row, as far as there is room.
  absl::btree_map<int64_t, View> keep_in_scratch(std::span<const Nest> nests,
                                                 Kernel& kernel) const {
    absl::btree_map<int64_t, std::vector<Ints>> row_axes;
    absl::btree_set<int64_t> updated;  // Atomics do not reach a stack.
    for (const Nest& nest : nests) {
      for (const passes::Output& output : nest.outputs) {
        if (output.update) updated.insert(output.access.buffer);
      }
      Nest::for_each_access(nest, [&](const Access& access, DType) {
        row_axes[access.buffer].push_back(
            ir::each(ir::all_axes(std::ssize(kernel.rows)),
                     [&](int64_t loop) { return axis_of_loop(access, loop); }));
      });
    }
    const int64_t room = kernel.team == Team::kThread ? kMostStackBytes : kMostSharedBytes;
    absl::btree_map<int64_t, View> views;
    for (const auto& [id, all] : row_axes) {
      Buffer row = program_.buffers[id];
      if (row.home != Home::kWorkspace || std::ranges::count(all, all[0]) != touches_[id] ||
          row.storage || ir::contains(all[0], -1) || updated.contains(id))
        continue;
      for (int64_t axis : all[0]) row.shape[axis] = 1;
      if (kernel.scratch_bytes + row.byte_size() > room) continue;
      View& view = views[id] = {{.memory = Address::kScratch, .offset = kernel.scratch_bytes},
                                row.strides()};
      for (int64_t axis : all[0]) view.strides[axis] = 0;
      kernel.scratch_bytes += round_up(row.byte_size(), sizeof(double));
    }
    return views;
  }

  // ---- Steps

  Address address_of(const passes::Step::Slot& slot) {
    if (slot.buffer < 0) return {};
    Address address = view_of(slot.buffer).address;
    if (slot.row_bytes != 0) {
      address.steps.resize(frame_.scans, 0);
      address.steps.push_back(slot.row_bytes);
    }
    return address;
  }

  void add_step(const passes::Step& step, std::vector<passes::Nests> regions) {
    using enum ir::OpKind;
    const ir::OpKind kind = step.spec.kind;
    const auto address = [&](const passes::Step::Slot& slot) { return address_of(slot); };
    Frame frame{ir::each(step.arguments, address), ir::each(step.results, address),
                frame_.scans + (kind == Scan)};
    const Address condition = address_of(step.condition);
    if (ir::is_matrix_op(kind))
      return add_matrix_op(step, ir::join(frame.arguments, frame.results), allocator(), launches_);
    if (kind == Require) {
      shared_.plan.failures.push_back(codegen::failure_of(step));
      return launches_.add(cuda::Check{
          condition, step.arguments.size() > 2 ? std::optional(frame.arguments[2]) : std::nullopt,
          std::ssize(shared_.plan.failures)});
    }
    Control<Item> control{
        step.spec,
        condition,
        step.condition.buffer < 0 ? DType::boolean : program_.buffers[step.condition.buffer].dtype,
        {}};
    for (passes::Nests& region : regions) {
      if (kind == While && !control.regions.empty()) frame.results = {condition};
      control.regions.push_back(Planner(std::move(region), frame, shared_).take());
    }
    launches_.add(std::move(control));
  }

  passes::Nests program_;
  Frame frame_;
  Shared& shared_;
  Launches launches_;
  std::vector<std::optional<Address>> addresses_;  // Of each storage.
  Ints touches_;                                   // The loads and stores of each storage.
  Ints in_use_;                                    // The allocations of the current group.
};

}  // namespace

absl::StatusOr<Plan> make_plan(ir::Function function) {
  TG_RETURN_IF_ERROR(ir::refuse_prints(function, "on the GPU"));
  TG_ASSIGN_OR_RETURN(const ir::Graph prepared, passes::prepare(function, /*packs_panels=*/false));
  int64_t memory = Address::kWorkspace;
  const auto next_memory = [&](const ir::Port&) { return Address{++memory}; };
  const Frame frame{ir::each(function.arguments(), next_memory),
                    ir::each(function.results(), next_memory)};

  Shared shared;
  Plan& plan = shared.plan;
  plan.image.resize(kAlignment);  // It starts with the failure.
  plan.items = Planner(passes::lower_stages(prepared.entry()), frame, shared).take();
  const passes::Arena arena = plan_arena(shared.lifetimes);
  TG_RETURN_IF_ERROR(passes::check_workspace(arena.bytes));
  plan.offsets =
      ir::each(arena.offsets, [&](int64_t offset) { return offset + std::ssize(plan.image); });
  plan.workspace_bytes = std::ssize(plan.image) + arena.bytes;
  return std::move(plan);
}

}  // namespace tangram::cuda
