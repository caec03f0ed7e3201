#include "compiler/codegen/cuda/phase.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bit>

#include "compiler/support/integers.h"
#include "runtime/cuda/program.h"

namespace tangram::cuda {
namespace {

using loop_ir::Access;
using loop_ir::Index;
using loop_ir::Nest;
using loop_ir::Node;
using loop_ir::Output;
using runtime::cuda::kVectorBytes;

int64_t floor_to_power(int64_t n) { return std::bit_floor<uint64_t>(std::max<int64_t>(n, 1)); }

Ints reduced_loops(const Nest& nest, const Output& output) {
  return ir::positions_where(ir::all_axes(nest.loops()), [&](int64_t loop) {
    return output.reduction && std::ranges::none_of(output.access.indices, [&](const Index& index) {
             return index.steps[loop] != 0;
           });
  });
}

bool has_updates(const Nest& nest) {
  return std::ranges::any_of(nest.outputs,
                             [](const Output& output) { return output.update.has_value(); });
}

bool takes_vectors(const Node& node) {
  using enum ir::OpKind;
  // These have a slow path for one element at a time.
  if (node.op == Sin || node.op == Cos || node.op == Tan || node.op == Rem) return false;
  return node.kind == Node::Kind::kLoad ? node.operands.empty() : node.access.indices.empty();
}

}  // namespace

bool Phase::reduces() const {
  return std::ranges::any_of(nest.outputs,
                             [](const Output& output) { return output.reduction.has_value(); });
}

bool is_small(const Nest& nest, const GpuSchedule& schedule) {
  const int64_t work = nest.iterations();
  return work <= kMostThreads ||
         (work <= schedule.small_work && work * nest.cost() <= schedule.small_cost);
}

int64_t Phase::overlapped(int64_t trips, const GpuSchedule& schedule) const {
  constexpr int64_t kMostTrips = 4;
  if (!reduces() && serial_count() > 1) return 1;
  const int64_t last = reduces() ? nest.loops() - 1 : first_serial - 1;
  int64_t bytes = 0;
  for (const Node& node : nest.nodes) {
    if (node.kind == Node::Kind::kLoad && last >= 0 && node.index().steps[last] != 0)
      bytes += size_of(node.dtype) * vector;
  }
  return floor_to_power(
      std::min({trips, kMostTrips, schedule.bytes_in_flight / std::max<int64_t>(bytes, 1),
                schedule.most_cost_at_once / (nest.cost() * vector)}));
}

Spread Phase::spread(Team team, int64_t threads, const GpuSchedule& schedule) const {
  if (team == Team::kThread || !reduces()) return {};
  const int64_t reductions = parallel_count();
  const int64_t idle =
      floor_to_power((team == Team::kGrid ? schedule.resident_threads : threads) / reductions);
  const int64_t most = std::min(threads, floor_to_power(serial_count()));

  int64_t votes_for_reduced = 0;
  for (const Node& node : nest.nodes) {
    if (node.kind != Node::Kind::kLoad || reductions == 1) continue;
    const int64_t along_reduced = std::abs(node.index().steps.back());
    const int64_t along_results = std::abs(node.index().steps[first_serial - 1]);
    if (along_reduced != 0 && along_results != 0)
      votes_for_reduced += along_reduced < along_results ? 1 : -1;
  }
  if (reductions == 1 || votes_for_reduced > 0) {
    const int64_t paying = floor_to_power(serial_count() / schedule.fewest_terms_per_lane);
    return {std::min(most, std::max(idle, std::min(paying, kWarp))), 1};
  }
  const int64_t width =
      std::min({threads, kWarp, static_cast<int64_t>(std::bit_ceil<uint64_t>(reductions))});
  const int64_t lanes = std::min({most, idle, threads / width});
  return {lanes, threads / lanes};
}

std::vector<Nest> parts_of(Nest nest) {
  absl::btree_map<Ints, std::vector<Output>> reductions;
  std::vector<Output> others;
  for (Output& output : nest.outputs) {
    const Ints loops = reduced_loops(nest, output);
    if (loops.empty()) output.reduction.reset();
    (loops.empty() ? others : reductions[loops]).push_back(output);
  }
  std::vector<Nest> parts;
  for (auto& [loops, outputs] : reductions)
    parts.push_back({.extents = nest.extents, .nodes = nest.nodes, .outputs = std::move(outputs)});
  // The others go last, since one may write over what the reductions read.
  if (parts.empty() || nest.is_dependent() || has_updates(nest)) {
    nest.outputs = std::move(others);
    if (!nest.outputs.empty()) parts.push_back(std::move(nest));
  } else {
    parts.back().outputs = ir::concat(parts.back().outputs, others);
  }
  for (Nest& part : parts) part.drop_unused_nodes();
  return parts;
}

Ints serial_loops(const Nest& part) {
  if (part.order() == loop_ir::Dependent::Order::kAny) return reduced_loops(part, part.outputs[0]);
  // In a scatter the last update wins. A prefix scan follows one loop.
  const int64_t first = part.free_loops();
  return ir::axes_between(first,
                          has_updates(part) ? part.loops() : std::min(first + 1, part.loops()));
}

Phase schedule(Nest part, int64_t row_loops, absl::FunctionRef<View(int64_t)> view_of) {
  const Ints serial = serial_loops(part);
  const Ints order = ir::concat(ir::other_axes(part.loops(), serial), serial);
  Phase phase{.nest = std::move(part),
              .first_parallel = row_loops,
              .first_serial = std::ssize(order) - std::ssize(serial)};
  Nest& nest = phase.nest;
  absl::flat_hash_map<int64_t, int64_t> positions;
  Nest::for_each_access(nest, [&](Access& access, DType) {
    const View view = view_of(access.buffer);
    const auto [entry, is_new] = positions.try_emplace(access.buffer, std::ssize(phase.addresses));
    if (is_new) phase.addresses.push_back(view.address);
    access.buffer = entry->second;
    access.indices = {flatten(access.indices, view.strides, nest.loops())};
  });
  nest.extents = ir::pick(nest.extents, order);
  Nest::for_each_index(nest, [&](Index& index) { index.steps = ir::pick(index.steps, order); });
  for (int64_t loop = nest.loops() - 2; loop >= row_loops; --loop) {
    if (loop + 1 == phase.first_serial || !nest.can_merge_loops(loop)) continue;
    nest.merge_loops(loop);
    phase.first_serial -= loop < phase.first_serial ? 1 : 0;
  }
  return phase;
}

Phase copy_phase(const Ints& extents, DType dtype, const Walk& from, const Walk& to) {
  const Nest copy{
      .extents = extents,
      .nodes = {{.kind = Node::Kind::kLoad, .dtype = dtype, .access = {0, {from.index}}}},
      .outputs = {{0, {1, {to.index}}}}};
  return schedule(copy, 0,
                  [&](int64_t which) { return View{(which == 0 ? from : to).address, {1}}; });
}

void vectorize(Phase& phase, const GpuSchedule& schedule) {
  const Nest& nest = phase.nest;
  if (phase.serial_count() > 1 || phase.parallel_count() == 1 || has_updates(nest) ||
      !std::ranges::all_of(nest.nodes, takes_vectors))
    return;
  int64_t widest = 4;
  Nest::for_each_access(
      nest, [&](const Access&, DType dtype) { widest = std::max(widest, size_of(dtype)); });
  const int64_t lanes = kVectorBytes / widest;
  if (nest.cost() * lanes > schedule.most_cost_at_once) return;
  bool is_aligned = nest.extents.back() % lanes == 0;
  Nest::for_each_access(nest, [&](const Access& access, DType dtype) {
    const auto& [offset, steps] = access.indices[0];
    if (steps.back() == 0) return;
    const Address& address = phase.addresses[access.buffer];
    const auto are_multiples = [](const Ints& numbers, int64_t unit) {
      return std::ranges::all_of(numbers, [&](int64_t number) { return number % unit == 0; });
    };
    is_aligned =
        is_aligned && steps.back() == 1 && size_of(dtype) >= 4 &&
        are_multiples(ir::concat(Ints{offset}, ir::first_of(steps, steps.size() - 1)), lanes) &&
        are_multiples(ir::concat(Ints{address.offset}, address.steps), lanes * size_of(dtype));
  });
  if (is_aligned) phase.vector = lanes;
}

std::optional<Phase> split_reductions(Phase& phase, const GpuSchedule& schedule,
                                      absl::FunctionRef<Address(int64_t)> allocate) {
  const int64_t lanes = phase.spread(Team::kGrid, kMostThreads, schedule).lanes;
  const int64_t reductions = phase.parallel_count();
  const int64_t terms = std::clamp<int64_t>(schedule.least_cost_per_thread / phase.nest.cost(), 2,
                                            schedule.fewest_terms_per_thread);
  const int64_t splits =
      std::min(schedule.resident_threads / round_up(reductions * lanes, kMostThreads),
               ceil_div(phase.serial_count(), lanes * terms));
  if (!phase.reduces() || splits <= 2) return std::nullopt;
  phase.splits = splits;

  Phase rest{.nest = {.extents = ir::concat(ir::first_of(phase.nest.extents, phase.first_serial),
                                            Ints{splits})},
             .first_serial = phase.first_serial};
  const Index partial{0, row_major_strides(rest.nest.extents)};
  const auto with_loops = [](Index index, int64_t kept, int64_t loops) {
    index.steps.resize(kept);
    index.steps.resize(loops, 0);
    return index;
  };
  for (Output& output : phase.nest.outputs) {
    if (!output.reduction) continue;
    const DType dtype = phase.nest.nodes[output.node].dtype;
    const Address partials = allocate(reductions * splits * size_of(dtype));
    const int64_t first = std::ssize(rest.addresses);
    rest.addresses.insert(rest.addresses.end(), {partials, phase.addresses[output.access.buffer]});
    rest.nest.outputs.push_back(
        {std::ssize(rest.nest.nodes),
         {first + 1, {with_loops(output.access.indices[0], phase.first_serial, rest.nest.loops())}},
         output.reduction});
    rest.nest.nodes.push_back(
        {.kind = Node::Kind::kLoad, .dtype = dtype, .access = {first, {partial}}});
    output.access = {std::ssize(phase.addresses),
                     {with_loops(partial, phase.first_serial, phase.nest.loops())}};
    phase.addresses.push_back(partials);
  }
  return rest;
}

}  // namespace tangram::cuda
