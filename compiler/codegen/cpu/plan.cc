#include "compiler/codegen/cpu/plan.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "compiler/codegen/cpu/families.h"
#include "compiler/codegen/cpu/prints.h"
#include "compiler/codegen/cpu/shared_bases.h"
#include "compiler/loop_ir/arena.h"
#include "compiler/support/integers.h"
#include "compiler/support/overloaded.h"
#include "compiler/support/status.h"
#include "compiler/target/callee_lowering.h"

namespace tangram::cpu {
namespace {

using loop_ir::Access;
using loop_ir::Buffer;
using loop_ir::Group;
using loop_ir::Index;
using loop_ir::Lifetime;
using loop_ir::Nest;
using loop_ir::Node;
using loop_ir::Output;
using loop_ir::StorageClass;

void for_each_pointer(Item& item, absl::FunctionRef<void(Pointer&)> visit) {
  const auto in_slots = [&](Slots& slots) { std::ranges::for_each(slots, visit, &Slot::pointer); };
  const auto in_calls = [&](std::vector<RoutineCall>& calls) {
    for (RoutineCall& call : calls) std::ranges::for_each(call.pointers, visit);
  };
  std::visit(Overloaded{[&](Kernel& kernel) {
                          in_calls(kernel.per_block);
                          in_calls(kernel.per_tile);
                        },
                        [&](LibraryCall& call) {
                          in_slots(call.operands);
                          in_slots(call.results);
                        },
                        [&](Require& require) { in_slots(require.arguments); },
                        [&](Control& control) {
                          in_slots(control.arguments);
                          visit(control.condition.pointer);
                          for (Control::Region& region : control.regions) in_slots(region.results);
                        }},
             item);
}

// A buffer as one kernel sees it.
struct View {
  Pointer pointer;
  Ints strides;
};
using Views = absl::flat_hash_map<int64_t, View>;

// What all bodies add to.
struct Shared {
  Plan plan;
  absl::flat_hash_map<Routine, int64_t> routines;
  absl::flat_hash_map<std::string_view, int64_t> tables;  // By their bytes, among the constants.
};

// Plans one body.
class Planner {
 public:
  // `time_tiling` is that of the scan whose step `block` is, if it has one.
  Planner(const loop_ir::Block& block, Shared& shared, std::optional<TimeTiling> time_tiling)
      : block_(block),
        shared_(shared),
        plan_(shared.plan),
        target_(plan_.target),
        time_tiling_(std::move(time_tiling)) {}

  Body run(bool is_function) && {
    take_buffers();
    count_users();
    for (const loop_ir::Statement& statement : block_.statements)
      std::visit([this](const auto& own) { this->add(own); }, statement);
    // A region's results may be its arguments.
    if (is_function) borrow_results();
    lay_out_workspace();
    return std::move(body_);
  }

 private:
  struct Uses {
    Lifetime nests;
    const Output* output = nullptr;
  };

  static absl::btree_map<int64_t, Uses> uses_in(const Group& group) {
    absl::btree_map<int64_t, Uses> uses;
    for (int64_t i = 0; i < std::ssize(group.nests); ++i) {
      Nest::for_each_access(group.nests[i], [&](const Access& access, DType) {
        uses.try_emplace(access.buffer, Lifetime{0, i, i}).first->second.nests.last = i;
      });
      for (const Output& output : group.nests[i].outputs)
        uses[output.access.buffer].output = &output;
    }
    return uses;
  }

  int64_t storage_of(int64_t id) const { return body_.buffers[id].storage.value_or(id); }

  void take_buffers() {
    body_.buffers = block_.buffers;
    body_.alternating = block_.alternating;
    for (Buffer& buffer : body_.buffers)
      buffer.position +=
          buffer.storage_class == StorageClass::kConstant ? std::ssize(plan_.constants) : 0;
    plan_.constants = ir::concat(std::move(plan_.constants), block_.constants);
  }

  void count_users() {
    for (const loop_ir::Statement& statement : block_.statements) {
      Ints used;
      std::ranges::set_union(reads_of(statement), writes_of(statement), std::back_inserter(used));
      for (int64_t buffer : used) ++statements_using_[storage_of(buffer)];
    }
  }

  void append(Item item, int64_t scratch_bytes) {
    body_.items.push_back(std::move(item));
    scratch_bytes_.push_back(scratch_bytes);
  }

  // ---- Steps

  Slot slot_of(const loop_ir::Slot& slot) const {
    return {{slot.buffer < 0 ? -1 : storage_of(slot.buffer)}, slot.row_bytes};
  }
  Slots slots_of(const loop_ir::Slots& slots) const {
    return ir::map(slots, [&](const loop_ir::Slot& slot) { return slot_of(slot); });
  }

  int64_t add_table(const Array& table) {
    const std::string_view bytes(reinterpret_cast<const char*>(table.data()), table.byte_size());
    const auto [entry, is_new] = shared_.tables.try_emplace(bytes, std::ssize(plan_.constants));
    if (is_new) plan_.constants.push_back(table);
    return entry->second;
  }

  int64_t add_failure(codegen::Failure failure) {
    plan_.failures.push_back(std::move(failure));
    return std::ssize(plan_.failures);
  }

  void add_call(const loop_ir::Step& step, std::string label, const CpuCall& lowered) {
    LibraryCall call{
        std::move(label),
        step.location,
        lowered.symbol,
        add_table(Array::copy_of(DType::i64, {std::ssize(lowered.job)}, lowered.job.data())),
        slots_of(step.arguments),
        slots_of(step.results)};
    plan_.symbols.insert(call.symbol);
    if (const auto* table = std::get_if<Array>(&lowered.extra_operand))
      call.extra_operand = add_table(*table);
    if (const auto* symbol = std::get_if<std::string>(&lowered.extra_operand))
      call.extra_operand = *plan_.symbols.insert(*symbol).first;
    if (!lowered.failure.empty())
      call.failure = add_failure({ErrorKind::custom_call, step.location.place(), lowered.failure,
                                  runtime::FailureDetail::kText});
    append(std::move(call), lowered.scratch_bytes);
  }

  void add(const loop_ir::Call& call) {
    const ir::CallTypes types = ir::CallTypes::of(call.spec, call.operands).value();
    add_call(call, fmt::format("{} of {}", call.spec.get(ir::attr::callee), types.operands[0]),
             ir::callee_as<CalleeLowering>(call.spec).on_cpu(call.spec, types, target_));
  }

  void add(const loop_ir::Print& print) {
    add_call(print, "print", {std::string(kRunPrint), job_for(print)});
  }

  void add(const loop_ir::Require& require) {
    append(Require{slots_of(require.arguments), add_failure(codegen::Failure::of(require))}, 0);
  }

  void add(const loop_ir::Control& source) {
    Control control{source.flow, slots_of(source.arguments), slot_of(source.condition)};
    control.time_tiling = choose_time_tiling(block_, source, target_);
    int64_t bytes = 0;
    for (const loop_ir::Block& region : source.regions) {
      Body body = Planner(region, shared_, control.time_tiling).run(/*is_function=*/false);
      bytes = std::max(bytes, body.workspace_bytes);
      control.regions.push_back(
          {std::ssize(plan_.bodies), slots_of(source.results_of(control.regions.size()))});
      plan_.bodies.push_back(std::move(body));
    }
    // They lie past every region's workspace, since a while's test runs between its steps.
    const Body& step = plan_.bodies[control.regions[0].body];
    for (int64_t carry : step.alternating) {
      control.spares.push_back(bytes);
      bytes = std::min(bytes + round_up(step.buffers[carry].byte_size(), kAlignment),
                       loop_ir::kTooManyBytes);
    }
    append(std::move(control), bytes);
  }

  // ---- Kernels

  void add(const Nest& nest) { add(Group{{nest}, nest.free_loops()}); }
  static void add(const loop_ir::Alias&) {}

  void add(const Group& group) {
    Kernel kernel{choose_tiling(group, body_.buffers, target_)};
    const absl::btree_map<int64_t, Uses> uses = uses_in(group);
    Views views;
    std::vector<Group> reductions;
    Ints scratch;
    std::vector<Lifetime> scratch_lifetimes;
    for (const auto& [id, use] : uses) {
      const Buffer buffer = body_.buffers[id];
      View& view = views[id] = {{storage_of(id)}, buffer.strides()};
      if (time_tiling_ && ir::contains(time_tiling_->repeated_buffers, storage_of(id)))
        view.pointer.per_worker = round_up(buffer.byte_size(), kAlignment);
      if (!use.output) continue;
      if (spans_tiles(*use.output, kernel.tiling.depth())) {
        const ir::OpKind reduction = use.output->reduction.value_or(ir::OpKind::ReduceSum);
        if (kernel.tiling.blocks > 1)
          reductions.push_back(split_by_block(id, view, reduction, kernel.tiling.blocks));
        kernel.per_block.push_back(start_reduction(view.pointer, buffer, reduction));
      } else if (buffer.storage_class == StorageClass::kWorkspace && !buffer.storage &&
                 statements_using_[id] == 1) {
        scratch.push_back(id);
        scratch_lifetimes.push_back(use.nests);
        scratch_lifetimes.back().bytes = shrink_to_tile(view, use.output->access, kernel.tiling);
      }
    }

    const loop_ir::Arena arena = plan_arena(scratch_lifetimes);
    for (size_t i = 0; i < scratch.size(); ++i) {
      views[scratch[i]].pointer.offset = arena.offsets[i];
      views[scratch[i]].pointer.per_worker = arena.bytes;
    }
    for (const Nest& nest : group.nests) add_calls(nest, views, kernel);
    const int64_t threads = time_tiling_ ? target_.threads : kernel.tiling.threads;
    append(std::move(kernel),
           std::min(arena.bytes, ceil_div(loop_ir::kTooManyBytes, threads)) * threads);
    for (const Group& reduction : reductions) add(reduction);
  }

  // Makes `view` one of scratch that holds a single tile, and returns its size in bytes.
  int64_t shrink_to_tile(View& view, const Access& written, const Tiling& tiling) const {
    Buffer buffer = body_.buffers[written.buffer];
    Ints axes = ir::all_axes(tiling.depth());
    for (int64_t& loop : axes) loop = axis_of_loop(written, loop);
    for (int64_t axis : axes) buffer.shape[axis] = axis == axes.back() ? tiling.rows : 1;
    view.strides = buffer.strides();
    for (int64_t axis : axes) {
      if (axis != axes.back()) view.strides[axis] = 0;
    }
    if (!axes.empty()) view.pointer.per_row = -view.strides[axes.back()] * size_of(buffer.dtype);
    view.pointer.is_scratch = true;
    return buffer.byte_size();
  }

  // Points `view` at a partial result for each block, and returns the group that combines those.
  // That happens in a fixed order, so the bits do not depend on which thread took which block.
  Group split_by_block(int64_t id, View& view, ir::OpKind reduction, int64_t blocks) {
    const Buffer total = body_.buffers[id];
    const int64_t count = product(total.shape);
    const int64_t block_bytes = round_up(total.byte_size(), kAlignment);
    view.pointer = {.buffer = std::ssize(body_.buffers), .per_block = block_bytes};
    body_.buffers.push_back({.dtype = total.dtype,
                             .shape = {blocks, block_bytes / size_of(total.dtype)},
                             .order = {0, 1},
                             .reason = "partial results",
                             .location = total.location});

    Nest nest{.extents = count > 1 ? Ints{count, blocks} : Ints{blocks}};
    const Index element = Index::counter(0, nest.loops()).scaled(count > 1);
    const Index block = Index::counter(nest.loops() - 1, nest.loops());
    nest.nodes.push_back({.kind = Node::Kind::kLoad,
                          .dtype = total.dtype,
                          .access = {view.pointer.buffer, {block, element}}});
    nest.outputs.push_back({0, flat_access(id, total, element), reduction});
    ++statements_using_[storage_of(id)];
    return {{nest}, nest.loops() - 1};
  }

  RoutineCall start_reduction(const Pointer& pointer, const Buffer& buffer, ir::OpKind reduction) {
    const Nest nest = Nest::fill(product(buffer.shape), identity_of(reduction, buffer.dtype));
    return {intern(schedule(nest, 1, Tiling(), target_)), {pointer}};
  }

  void add_calls(Nest nest, const Views& views, Kernel& kernel) {
    const Tiling& tiling = kernel.tiling;
    const Nest original = nest;
    for (Output& output : nest.outputs)
      output.accumulates = output.reduction && spans_tiles(output, tiling.depth());
    auto [routine, pointers] = bind(std::move(nest), views, tiling);

    // A reduction that accumulates in memory within the tile starts there, just before.
    for (size_t i = 0; i < original.outputs.size(); ++i) {
      const Output& output = original.outputs[i];
      if (!routine.nest.outputs[i].accumulates || spans_tiles(output, tiling.depth())) continue;
      const DType dtype = original.nodes[output.node].dtype;
      Nest start{.extents = original.extents,
                 .nodes = {Node::constant(identity_of(output.reduction.value(), dtype))},
                 .outputs = {{0, output.access}}};
      for (int64_t loop = start.loops() - 1; loop >= 0; --loop) {
        if (axis_of_loop(output.access, loop) < 0) start.erase_loop(loop);
      }
      auto [start_routine, start_pointers] = bind(std::move(start), views, tiling);
      kernel.per_tile.push_back({intern(std::move(start_routine)), std::move(start_pointers)});
    }
    kernel.per_tile.push_back({intern(std::move(routine)), std::move(pointers)});
  }

  // Each pointer starts where its first access does, so that slices of one value share their code.
  std::pair<Routine, std::vector<Pointer>> bind(Nest nest, const Views& views,
                                                const Tiling& tiling) const {
    std::vector<Pointer> pointers;
    Ints starts;
    absl::flat_hash_map<int64_t, int64_t> slots;
    Nest::for_each_access(nest, [&](Access& access, DType dtype) {
      const View& view = views.at(access.buffer);
      const Index index = flatten(access.indices, view.strides, nest.loops());
      const auto [slot, is_new] = slots.try_emplace(view.pointer.buffer, std::ssize(pointers));
      if (is_new) {
        const int64_t elements = product(body_.buffers[access.buffer].shape);
        starts.push_back(std::clamp<int64_t>(index.offset, 0, elements));
        pointers.emplace_back(view.pointer).offset += starts.back() * size_of(dtype);
      }
      access.buffer = slot->second;
      access.indices = {index.shifted(-starts[slot->second])};
    });
    return {schedule(std::move(nest), std::ssize(pointers), tiling, target_), pointers};
  }

  int64_t intern(Routine routine) {
    const auto [entry, is_new] = shared_.routines.try_emplace(routine, std::ssize(plan_.routines));
    if (is_new) plan_.routines.push_back(std::move(routine));
    return entry->second;
  }

  template <typename Visit>
  void for_each_workspace_pointer(Visit visit) {
    for (int64_t k = 0; k < std::ssize(body_.items); ++k) {
      for_each_pointer(body_.items[k], [&](Pointer& pointer) {
        if (pointer.buffer >= 0 &&
            body_.buffers[pointer.buffer].storage_class == StorageClass::kWorkspace)
          visit(k, pointer);
      });
    }
  }

  // A large value that is dead before a result is first written may live in that result's memory.
  void borrow_results() {
    absl::btree_map<int64_t, Lifetime> large;
    absl::flat_hash_set<int64_t> partial;
    for (int64_t k = 0; k < std::ssize(body_.items); ++k) {
      for_each_pointer(body_.items[k], [&](Pointer& pointer) {
        if (pointer.buffer < 0 || pointer.is_scratch) return;
        const int64_t bytes = body_.buffers[pointer.buffer].byte_size();
        if (bytes < target_.caches.private_bytes) return;
        large.try_emplace(pointer.buffer, Lifetime{bytes, k, k}).first->second.last = k;
        if (pointer.per_block != 0) partial.insert(pointer.buffer);
      });
    }
    std::vector<Lifetime> rooms;
    std::vector<Lifetime> guests;
    Ints hosts;
    Ints ids;
    for (const auto& [id, lifetime] : large) {
      const StorageClass storage_class = body_.buffers[id].storage_class;
      if (storage_class == StorageClass::kResult) {
        hosts.push_back(id);
        rooms.push_back({lifetime.bytes, 0, lifetime.first - 1});
      } else if (storage_class == StorageClass::kWorkspace && !partial.contains(id)) {
        ids.push_back(id);
        guests.push_back(lifetime);
      }
    }
    // The caller's memory is aligned only for its own elements.
    const auto is_aligned = [&](int64_t guest, int64_t room) {
      return size_of(real_of(body_.buffers[hosts[room]].dtype)) >=
             size_of(body_.buffers[ids[guest]].dtype);
    };
    for (const auto& [guest, room] : loop_ir::fill_rooms(rooms, guests, is_aligned)) {
      Buffer& buffer = body_.buffers[ids[guest]];
      buffer.storage_class = StorageClass::kResult;
      buffer.position = body_.buffers[hosts[room]].position;
    }
  }

  void lay_out_workspace() {
    // One lifetime for each buffer, and then one for each item's scratch or regions.
    const int64_t buffers = std::ssize(body_.buffers);
    std::vector<Lifetime> lifetimes(buffers, {0, 0, 0});
    for (int64_t k = 0; k < std::ssize(scratch_bytes_); ++k)
      lifetimes.push_back({scratch_bytes_[k], k, k});
    for_each_workspace_pointer([&](int64_t kernel, const Pointer& pointer) {
      if (pointer.is_scratch) return;
      Lifetime& lifetime = lifetimes[pointer.buffer];
      const int64_t bytes =
          std::max(body_.buffers[pointer.buffer].byte_size(), pointer.per_worker * target_.threads);
      if (lifetime.bytes == 0) lifetime = {bytes, kernel, kernel};
      lifetime.last = kernel;
    });
    // Its kernels interleave, so no two buffers may share memory.
    if (time_tiling_) {
      for (Lifetime& lifetime : lifetimes) lifetime.first = lifetime.last = 0;
    }
    const loop_ir::Arena arena = plan_arena(lifetimes);
    for_each_workspace_pointer([&](int64_t kernel, Pointer& pointer) {
      pointer.offset += arena.offsets[pointer.is_scratch ? buffers + kernel : pointer.buffer];
    });
    for (int64_t k = 0; k < std::ssize(body_.items); ++k) {
      if (auto* control = std::get_if<Control>(&body_.items[k]))
        control->workspace = arena.offsets[buffers + k];
      if (auto* call = std::get_if<LibraryCall>(&body_.items[k]))
        call->scratch = arena.offsets[buffers + k];
    }
    body_.workspace_bytes = arena.bytes;
  }

  const loop_ir::Block& block_;
  Shared& shared_;
  Plan& plan_;
  const TargetInfo& target_;
  std::optional<TimeTiling> time_tiling_;
  Body body_;
  absl::flat_hash_map<int64_t, int64_t> statements_using_;

  Ints scratch_bytes_;  // For each item.
};

}  // namespace

void for_each_call(Body& body, absl::FunctionRef<void(RoutineCall&)> visit) {
  for (Item& item : body.items) {
    auto* const kernel = std::get_if<Kernel>(&item);
    if (!kernel) continue;
    std::ranges::for_each(kernel->per_block, visit);
    std::ranges::for_each(kernel->per_tile, visit);
  }
}

absl::StatusOr<Plan> make_plan(const loop_ir::Block& function, const TargetInfo& target) {
  Shared shared{.plan = {.target = target}};
  Body main = Planner(function, shared, std::nullopt).run(/*is_function=*/true);
  TG_RETURN_IF_ERROR(loop_ir::check_workspace(main.workspace_bytes));
  shared.plan.bodies.push_back(std::move(main));
  merge_families(shared.plan);
  share_bases(shared.plan);
  return std::move(shared.plan);
}

}  // namespace tangram::cpu
