#include "compiler/codegen/cpu/plan.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "compiler/ir/status.h"
#include "compiler/passes/arena.h"
#include "compiler/passes/in_place.h"
#include "compiler/passes/lower_stages.h"
#include "compiler/passes/prepare.h"
#include "compiler/passes/recompute.h"
#include "runtime/lapack.h"
#include "runtime/thread_pool.h"

namespace tangram::cpu {
namespace {

using passes::Access;
using passes::Buffer;
using passes::Group;
using passes::Home;
using passes::Index;
using passes::Lifetime;
using passes::Nest;
using passes::Node;
using passes::Output;

// A matrix op on fewer is over before another thread would help.
constexpr int64_t kParallelMatrixElements = 2048;
constexpr int64_t kNestCost = 768;
// A processor overlaps the iterations of a loop only if its body is short.
constexpr int64_t kLongNestCost = 64;

// A buffer as one kernel sees it.
struct View {
  Pointer pointer;
  Ints strides;
};
using Views = absl::flat_hash_map<int64_t, View>;

using RoutineNumbers = absl::flat_hash_map<Routine, int64_t>;

// Plans one body, and adds what all share to `plan`.
class Planner {
 public:
  Planner(passes::Nests program, const Machine& machine, Plan& plan, RoutineNumbers& routines,
          bool is_scan = false)
      : machine_(machine), plan_(plan), routines_(routines) {
    std::vector<Group> groups =
        fuse_and_recompute(program, {.min_rows = std::max<int64_t>(8, 2 * machine.threads),
                                     .nest_cost = kNestCost,
                                     .long_nest_cost = kLongNestCost,
                                     .load_cost = machine.load_cost()});
    body_.alternating = settle_carries(program, groups, is_scan);
    reuse_dead_inputs(program.buffers, groups);
    body_.buffers = std::move(program.buffers);
    for (Buffer& buffer : body_.buffers)
      buffer.position += buffer.home == Home::kConstant ? std::ssize(plan.constants) : 0;
    plan.constants = ir::join(std::move(plan.constants), program.constants);
    for (const Group& group : groups) {
      for (const auto& [buffer, uses] : uses_in(group))
        ++groups_using_[storage_of(body_.buffers, buffer)];
    }
    for (const Group& group : groups) {
      if (const std::optional<int64_t> step = group.nests[0].step) {
        add_control(program.steps[*step], std::move(program.regions[*step]));
      } else {
        add_kernel(group);
      }
    }
    lay_out_workspace();
  }

  Body take() && { return std::move(body_); }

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

  void add_control(const passes::Step& step, std::vector<passes::Nests> regions) {
    Control control{step};
    const auto add_pointer = [&](passes::Step::Slot& slot) {
      if (slot.buffer < 0) return;
      control.pointers.push_back({storage_of(body_.buffers, slot.buffer)});
      slot.buffer = std::ssize(control.pointers) - 1;
    };
    std::ranges::for_each(control.step.arguments, add_pointer);
    std::ranges::for_each(control.step.results, add_pointer);
    add_pointer(control.step.condition);
    int64_t& bytes = scratch_bytes_.emplace_back();
    for (passes::Nests& region : regions) {
      Body body =
          Planner(std::move(region), machine_, plan_, routines_, step.spec.kind == ir::OpKind::Scan)
              .take();
      bytes = std::max(bytes, body.workspace_bytes);
      for (int64_t carry : body.alternating) {
        control.spares.push_back(bytes);
        bytes += passes::round_up(body.buffers[carry].byte_size(), kAlignment);
        bytes = std::min(bytes, passes::kTooManyBytes);
      }
      control.regions.push_back(std::ssize(plan_.bodies));
      plan_.bodies.push_back(std::move(body));
    }
    if (ir::is_matrix_op(step.spec.kind)) {
      runtime::MatrixJob job = codegen::job_for(step);
      if (job.count * job.rows * job.columns >= kParallelMatrixElements)
        job.threads = machine_.threads;
      bytes = job.scratch_bytes = scratch_bytes(job);
      control.job = std::ssize(plan_.constants);
      plan_.constants.push_back(Array::copy_of(DType::i64, {sizeof job / sizeof(int64_t)}, &job));
    }
    if (step.spec.kind == ir::OpKind::Print) {
      control.job = std::ssize(plan_.constants);
      plan_.constants.push_back(codegen::table_for_print(step));
    }
    if (step.spec.kind == ir::OpKind::Require) {
      plan_.failures.push_back(codegen::failure_of(step));
      control.failure = std::ssize(plan_.failures);
    }
    body_.items.emplace_back(std::move(control));
  }

  void add_kernel(const Group& group) {
    Kernel kernel{choose_tiling(group, body_.buffers, machine_)};
    const absl::btree_map<int64_t, Uses> uses = uses_in(group);
    Views views;
    std::vector<Group> totals;
    Ints scratch;
    std::vector<Lifetime> scratch_lifetimes;
    for (const auto& [id, use] : uses) {
      const Buffer buffer = body_.buffers[id];
      View& view = views[id] = {{storage_of(body_.buffers, id)}, buffer.strides()};
      if (!use.output) continue;
      if (spans_tiles(*use.output, kernel.tiling.depth())) {
        const ir::OpKind reduction = use.output->reduction.value_or(ir::OpKind::ReduceSum);
        if (kernel.tiling.blocks > 1)
          totals.push_back(split_by_block(id, view, reduction, kernel.tiling.blocks));
        kernel.per_block.push_back(start_total(view.pointer, buffer, reduction));
      } else if (buffer.home == Home::kWorkspace && !buffer.storage && groups_using_[id] == 1) {
        scratch.push_back(id);
        scratch_lifetimes.push_back(use.nests);
        scratch_lifetimes.back().bytes = shrink_to_tile(view, use.output->access, kernel.tiling);
      }
    }

    const passes::Arena arena = plan_arena(scratch_lifetimes);
    for (size_t i = 0; i < scratch.size(); ++i) {
      views[scratch[i]].pointer.offset = arena.offsets[i];
      views[scratch[i]].pointer.per_worker = arena.bytes;
    }
    for (const Nest& nest : group.nests) add_calls(nest, views, kernel);
    const int64_t threads = kernel.tiling.threads;
    scratch_bytes_.push_back(
        std::min(arena.bytes, passes::ceil_div(passes::kTooManyBytes, threads)) * threads);
    body_.items.emplace_back(std::move(kernel));
    for (const Group& total : totals) add_kernel(total);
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
    const int64_t block_bytes = passes::round_up(total.byte_size(), kAlignment);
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
    ++groups_using_[storage_of(body_.buffers, id)];
    return {{nest}, nest.loops() - 1};
  }

  Call start_total(const Pointer& pointer, const Buffer& buffer, ir::OpKind reduction) {
    const Nest nest = Nest::fill(product(buffer.shape), identity_of(reduction, buffer.dtype));
    return {intern(schedule(nest, 1, Tiling(), machine_)), {pointer}};
  }

  void add_calls(Nest nest, const Views& views, Kernel& kernel) {
    const Tiling& tiling = kernel.tiling;
    const Nest original = nest;
    for (Output& output : nest.outputs)
      output.accumulates = output.reduction && spans_tiles(output, tiling.depth());
    auto [routine, pointers] = bind(std::move(nest), views, tiling);

    // A total that accumulates in memory within the tile starts there, just before.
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

  std::pair<Routine, std::vector<Pointer>> bind(Nest nest, const Views& views,
                                                const Tiling& tiling) const {
    std::vector<Pointer> pointers;
    absl::flat_hash_map<int64_t, int64_t> slots;
    Nest::for_each_access(nest, [&](Access& access, DType) {
      const View& view = views.at(access.buffer);
      const auto [slot, is_new] = slots.try_emplace(view.pointer.buffer, std::ssize(pointers));
      if (is_new) pointers.push_back(view.pointer);
      access.buffer = slot->second;
      access.indices = {flatten(access.indices, view.strides, nest.loops())};
    });
    return {schedule(std::move(nest), std::ssize(pointers), tiling, machine_), pointers};
  }

  int64_t intern(Routine routine) {
    const auto [entry, is_new] = routines_.try_emplace(routine, std::ssize(plan_.routines));
    if (is_new) plan_.routines.push_back(std::move(routine));
    return entry->second;
  }

  template <typename Visit>
  void for_each_workspace_pointer(Visit visit) {
    for (int64_t k = 0; k < std::ssize(body_.items); ++k) {
      const auto visit_all = [&](std::vector<Pointer>& pointers) {
        for (Pointer& pointer : pointers) {
          if (body_.buffers[pointer.buffer].home == Home::kWorkspace) visit(k, pointer);
        }
      };
      if (auto* kernel = std::get_if<Kernel>(&body_.items[k])) {
        for (Call& call : kernel->per_block) visit_all(call.pointers);
        for (Call& call : kernel->per_tile) visit_all(call.pointers);
      } else {
        visit_all(std::get<Control>(body_.items[k]).pointers);
      }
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
      if (lifetime.bytes == 0)
        lifetime = {body_.buffers[pointer.buffer].byte_size(), kernel, kernel};
      lifetime.last = kernel;
    });
    const passes::Arena arena = plan_arena(lifetimes);
    for_each_workspace_pointer([&](int64_t kernel, Pointer& pointer) {
      pointer.offset += arena.offsets[pointer.is_scratch ? buffers + kernel : pointer.buffer];
    });
    for (int64_t k = 0; k < std::ssize(body_.items); ++k) {
      if (auto* control = std::get_if<Control>(&body_.items[k]))
        control->workspace = arena.offsets[buffers + k];
    }
    body_.workspace_bytes = arena.bytes;
  }

  Machine machine_;
  Plan& plan_;
  RoutineNumbers& routines_;
  Body body_;
  absl::flat_hash_map<int64_t, int64_t> groups_using_;

  Ints scratch_bytes_;  // For each item.
};

}  // namespace

absl::StatusOr<int64_t> thread_count(int requested) {
  if (requested < 0 || requested > runtime::kMaxThreads) {
    return error("cannot use {} threads; give 1 to {}, or 0 for all processors", requested,
                 runtime::kMaxThreads);
  }
  return requested > 0 ? requested : runtime::available_threads();
}

absl::StatusOr<Plan> make_plan(ir::Function function, const Machine& machine) {
  TG_ASSIGN_OR_RETURN(const ir::Graph prepared, passes::prepare(function));
  Plan plan;
  RoutineNumbers routines;
  Body main = Planner(passes::lower_stages(prepared.entry()), machine, plan, routines).take();
  TG_RETURN_IF_ERROR(passes::check_workspace(main.workspace_bytes));
  plan.bodies.push_back(std::move(main));
  return plan;
}

}  // namespace tangram::cpu
