#include "compiler/codegen/cuda/plan.h"

#include <absl/container/btree_map.h>

#include <algorithm>
#include <utility>

#include "compiler/codegen/cuda/launches.h"
#include "compiler/codegen/cuda/matmuls.h"
#include "compiler/ir/checks.h"
#include "compiler/loop_ir/arena.h"
#include "compiler/support/integers.h"
#include "compiler/support/overloaded.h"
#include "compiler/support/status.h"

namespace tangram::cuda {
namespace {

using loop_ir::Access;
using loop_ir::Buffer;
using loop_ir::Group;
using loop_ir::Nest;
using loop_ir::StorageClass;

// Where a body finds its arguments and results, and how many counters the scans around it have.
struct Frame {
  std::vector<Address> arguments;
  std::vector<Address> results;
  int64_t counters = 0;
};

// What all bodies share. Time moves on with each group.
struct Shared {
  Plan plan;
  std::vector<loop_ir::Lifetime> lifetimes;
  int64_t now = 0;
};

Phase copy_whole(const Address& from, const Address& to, const Buffer& buffer) {
  const loop_ir::Index element = loop_ir::Index::counter(0, 1);
  return copy_phase({product(buffer.shape)}, buffer.dtype, {from, element}, {to, element});
}

// Plans one body.
class Planner {
 public:
  Planner(const loop_ir::Block& block, Frame frame, Shared& shared)
      : block_(block),
        frame_(std::move(frame)),
        shared_(shared),
        schedule_(shared.plan.target.gpu_schedule),
        launches_(schedule_),
        addresses_(block.buffers.size()),
        touches_(block.buffers.size()) {}

  absl::StatusOr<std::vector<Item>> run() && {
    std::vector<std::vector<Nest>> parts;
    for (const loop_ir::Statement& statement : block_.statements)
      count_touches(statement, parts.emplace_back(parts_in(statement)));
    for (size_t i = 0; i < parts.size(); ++i) {
      ++shared_.now;
      TG_RETURN_IF_ERROR(std::visit(Overloaded{[&](const Group& group) {
                                                 add_group(parts[i], group.depth);
                                                 return absl::OkStatus();
                                               },
                                               [&](const Nest&) {
                                                 add_group(parts[i], 0);
                                                 return absl::OkStatus();
                                               },
                                               [&](const auto& step) { return add_step(step); }},
                                    block_.statements[i]));
      for (int64_t allocation : std::exchange(in_use_, {}))
        shared_.lifetimes[allocation].last = shared_.now;
    }
    return std::move(launches_).take();
  }

 private:
  // ---- Memory

  Address allocate(int64_t bytes) {
    shared_.lifetimes.push_back({bytes, shared_.now, shared_.now});
    return {.memory = runtime::cuda::kWorkspace, .allocation = std::ssize(shared_.lifetimes) - 1};
  }

  Address first_address_of(const Buffer& buffer) {
    switch (buffer.storage_class) {
      case StorageClass::kArgument: return frame_.arguments[buffer.position];
      case StorageClass::kResult: return frame_.results[buffer.position];
      case StorageClass::kWorkspace: return allocate(buffer.byte_size());
      case StorageClass::kConstant: break;
    }
    std::string& static_data = shared_.plan.static_data;
    const Address address{.offset = std::ssize(static_data)};
    static_data.append(reinterpret_cast<const char*>(block_.constants[buffer.position].data()),
                       buffer.byte_size());
    static_data.resize(round_up(std::ssize(static_data), kAlignment));
    return address;
  }

  View view_of(int64_t id) {
    const int64_t storage = block_.storage_of(id);
    const Buffer& buffer = block_.buffers[storage];
    std::optional<Address>& address = addresses_[storage];
    if (!address) address = first_address_of(buffer);
    if (buffer.storage_class == StorageClass::kWorkspace)
      in_use_.push_back(address->allocation.value());
    return {*address, block_.buffers[id].strides()};
  }

  auto viewer() {
    return [this](int64_t id) { return view_of(id); };
  }
  auto allocator() {
    return [this](int64_t bytes) { return allocate(bytes); };
  }

  // ---- Nests

  // Its nests, each of which is one phase or one call to cuBLAS.
  std::vector<Nest> parts_in(const loop_ir::Statement& statement) const {
    std::vector<Nest> nests;
    if (const auto* group = std::get_if<Group>(&statement)) nests = group->nests;
    if (const auto* nest = std::get_if<Nest>(&statement)) nests = {*nest};
    std::vector<Nest> parts;
    for (Nest& nest : nests) {
      if (is_large_matmul(nest, shared_.plan.target)) {
        parts.push_back(std::move(nest));
        continue;
      }
      if (nest.is_matmul()) nest.form = loop_ir::Independent();
      parts = ir::concat(std::move(parts), parts_of(std::move(nest)));
    }
    return parts;
  }

  void count_touches(const loop_ir::Statement& statement, const std::vector<Nest>& parts) {
    const auto touch = [&](int64_t id) { ++touches_[block_.storage_of(id)]; };
    if (parts.empty())
      std::ranges::for_each(ir::concat(reads_of(statement), writes_of(statement)), touch);
    for (const Nest& nest : parts)
      Nest::for_each_access(nest, [&](const Access& access, DType) { touch(access.buffer); });
  }

  bool keeps_to_rows(const Nest& nest, int64_t row_loops) const {
    const Ints serial = nest.is_matmul() ? Ints{0} : serial_loops(nest);
    const int64_t rows = product(std::span(nest.extents).first(row_loops));
    return row_loops > 0 && (serial.empty() || serial[0] >= row_loops) &&
           (rows >= schedule_.many_rows || nest.iterations() <= rows * schedule_.long_row);
  }

  void add_group(const std::vector<Nest>& nests, int64_t depth) {
    const auto is_large = [&](const Nest& nest) { return !is_small(nest, schedule_); };
    for (auto first = nests.begin(); first != nests.end();) {
      absl::btree_set<int64_t> buffers;
      const auto joins = [&](const Nest& nest) {
        Nest::for_each_access(nest,
                              [&](const Access& access, DType) { buffers.insert(access.buffer); });
        return buffers.size() <= kMostMemories && keeps_to_rows(nest, depth);
      };
      const std::span run(first, std::find_if_not(first, nests.end(), joins));
      if (run.size() > 1 && std::ranges::any_of(run, is_large)) {
        add_rows(run, depth);
        first += std::ssize(run);
      } else {
        add_alone(*first++);
      }
    }
  }

  void add_alone(const Nest& nest) {
    if (!nest.is_matmul()) return launches_.add(schedule(nest, 0, viewer()), allocator());
    MatmulPlan plan = plan_matmul(nest, viewer(), allocator());
    for (Phase& phase : plan.before) launches_.add(std::move(phase), allocator());
    launches_.add(std::move(plan.matmul));
    for (Phase& phase : plan.after) launches_.add(std::move(phase), allocator());
  }

  void add_rows(std::span<const Nest> nests, int64_t row_loops) {
    const Ints rows = ir::first_of(nests[0].extents, row_loops);
    int64_t longest = 0;
    for (const Nest& nest : nests) longest = std::max(longest, nest.iterations() / product(rows));
    Kernel kernel{.team = longest <= schedule_.short_row ? Team::kThread : Team::kBlock,
                  .rows = rows};
    const absl::btree_map<int64_t, View> scratch = keep_in_scratch(nests, kernel);
    std::vector<Phase> all;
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
      for (const loop_ir::Output& output : nest.outputs) {
        if (output.update) updated.insert(output.access.buffer);
      }
      Nest::for_each_access(nest, [&](const Access& access, DType) {
        row_axes[access.buffer].push_back(
            ir::map(ir::all_axes(std::ssize(kernel.rows)),
                    [&](int64_t loop) { return axis_of_loop(access, loop); }));
      });
    }
    const int64_t room =
        kernel.team == Team::kThread ? schedule_.stack_bytes : schedule_.shared_memory_bytes;
    absl::btree_map<int64_t, View> views;
    for (const auto& [id, all] : row_axes) {
      Buffer row = block_.buffers[id];
      if (row.storage_class != StorageClass::kWorkspace ||
          std::ranges::count(all, all[0]) != touches_[id] || row.storage ||
          ir::contains(all[0], -1) || updated.contains(id))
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

  Address address_of(const loop_ir::Slot& slot) {
    if (slot.buffer < 0) return {};
    Address address = view_of(slot.buffer).address;
    if (slot.row_bytes != 0) {
      address.steps.resize(frame_.counters, 0);
      address.steps.push_back(slot.row_bytes);
    }
    return address;
  }

  std::vector<Address> addresses_of(const loop_ir::Slots& slots) {
    return ir::map(slots, [&](const loop_ir::Slot& slot) { return address_of(slot); });
  }

  static absl::Status add_step(const loop_ir::Alias&) { return absl::OkStatus(); }
  static absl::Status add_step(const loop_ir::Print& print) {
    return ir::print_is_unsupported(print.location, "on the GPU");
  }

  absl::Status add_step(const loop_ir::Require& require) {
    const std::vector<Address> arguments = addresses_of(require.arguments);
    shared_.plan.failures.push_back(codegen::Failure::of(require));
    launches_.add(Check{arguments[1],
                        arguments.size() > 2 ? std::optional(arguments[2]) : std::nullopt,
                        std::ssize(shared_.plan.failures)});
    return absl::OkStatus();
  }

  absl::Status add_step(const loop_ir::Call& call) {
    TG_ASSIGN_OR_RETURN(const ir::CallTypes types, ir::CallTypes::of(call.spec, call.operands));
    TG_ASSIGN_OR_RETURN(const GpuCall lowered,
                        at(call.location.place(), ir::callee_as<CalleeLowering>(call.spec).on_gpu(
                                                      call.spec, types, shared_.plan.target)));
    const std::vector<Address> addresses =
        ir::concat(std::vector{allocate(lowered.scratch_bytes)},
                   addresses_of(ir::concat(call.arguments, call.results)));
    if (lowered.zeroed_bytes > 0)
      launches_.add_zeros(addresses[0], DType::i32,
                          ceil_div(lowered.zeroed_bytes, size_of(DType::i32)));
    const auto on_device = [&](const GpuCall::DeviceFunction& own) {
      launches_.add(Call{own.symbol, own.job, addresses, own.pieces, own.label},
                    threads_for(own.useful_threads));
    };
    const auto from_host = [&](const GpuCall::LibraryFunction& own) {
      launches_.add(LibraryCall{own, addresses});
    };
    for (const auto& phase : lowered.phases) std::visit(Overloaded{on_device, from_host}, phase);
    return absl::OkStatus();
  }

  // Gives a scan's carry two places, which change roles with each step. Returns the copy back.
  Phase alternate(const Buffer& carry, int64_t length, Frame& frame) {
    Address& argument = frame.arguments[carry.replaces.value()];
    const Address own = argument;
    const int64_t apart = round_up(carry.byte_size(), kAlignment);
    const Address places = allocate(2 * apart);
    in_use_.push_back(places.allocation.value());
    const auto moving = [&](int64_t offset, int64_t by_parity) {
      Address address = places;
      address.offset = offset;
      address.steps.resize(frame.counters, 0);
      address.steps.back() = by_parity;
      return address;
    };
    argument = moving(0, apart);
    frame.results[carry.position] = moving(apart, -apart);
    launches_.add(copy_whole(own, places, carry), allocator());
    Address last = places;
    last.offset = length % 2 * apart;
    return copy_whole(last, own, carry);
  }

  absl::Status add_step(const loop_ir::Control& source) {
    const int64_t condition = source.condition.buffer;
    Control<Item> control{source.flow,
                          address_of(source.condition),
                          condition < 0 ? DType::boolean : block_.buffers[condition].dtype,
                          {}};
    const std::vector<Address> arguments = addresses_of(source.arguments);
    const auto* const scan = std::get_if<loop_ir::For>(&source.flow);
    const int64_t counters = frame_.counters + (scan ? runtime::cuda::kCountersOfScan : 0);
    std::vector<Phase> copies_back;
    for (size_t i = 0; i < source.regions.size(); ++i) {
      const loop_ir::Block& region = source.regions[i];
      Frame frame{arguments, addresses_of(source.results_of(i)), counters};
      for (int64_t carry : region.alternating)
        copies_back.push_back(alternate(region.buffers[carry], scan->length, frame));
      TG_ASSIGN_OR_RETURN(control.regions.emplace_back(),
                          Planner(region, std::move(frame), shared_).run());
    }
    launches_.add(std::move(control));
    for (Phase& copy : copies_back) launches_.add(std::move(copy), allocator());
    return absl::OkStatus();
  }

  const loop_ir::Block& block_;
  Frame frame_;
  Shared& shared_;
  const GpuSchedule& schedule_;
  Launches launches_;
  std::vector<std::optional<Address>> addresses_;  // Of each storage.
  Ints touches_;                                   // The loads and stores of each storage.
  Ints in_use_;                                    // The allocations of the current group.
};

}  // namespace

absl::StatusOr<Plan> make_plan(const loop_ir::Block& function, int64_t arguments, int64_t results,
                               const TargetInfo& target) {
  const auto address = [](int64_t memory) {
    return Address{runtime::cuda::kFirstParameter + memory};
  };
  const Frame frame{ir::map(ir::all_axes(arguments), address),
                    ir::map(ir::axes_between(arguments, arguments + results), address)};
  Shared shared{.plan = {.target = target}};
  Plan& plan = shared.plan;
  plan.static_data.resize(kAlignment);  // It starts with the failure.
  TG_ASSIGN_OR_RETURN(plan.items, Planner(function, frame, shared).run());
  const loop_ir::Arena arena = plan_arena(shared.lifetimes);
  TG_RETURN_IF_ERROR(loop_ir::check_workspace(arena.bytes));
  plan.offsets = arena.offsets;
  plan.workspace_bytes = arena.bytes;
  return std::move(plan);
}

}  // namespace tangram::cuda
