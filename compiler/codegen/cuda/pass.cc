#include "compiler/codegen/cuda/pass.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bit>

#include "compiler/passes/arena.h"
#include "runtime/cuda/program.h"

namespace tangram::cuda {
namespace {

using passes::Access;
using passes::ceil_div;
using passes::Index;
using passes::Nest;
using passes::Node;
using passes::Output;
using runtime::cuda::kVectorBytes;

// About as many as keep a card busy.
constexpr int64_t kCardThreads = 128 << 10;
// Fewer for each thread do not pay for a second kernel.
constexpr int64_t kFewestTermsSplit = 16;
// A longer body would spill if it were repeated for a vector, and is not limited by memory.
constexpr int64_t kMostCostInVectors = 96;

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

bool Pass::reduces() const {
  return std::ranges::any_of(nest.outputs,
                             [](const Output& output) { return output.reduction.has_value(); });
}

Spread Pass::spread(Team team, int64_t threads) const {
  if (team == Team::kThread || !reduces()) return {};
  const int64_t totals = parallel_count();
  const int64_t idle = floor_to_power((team == Team::kGrid ? kCardThreads : threads) / totals);
  const int64_t most = std::min(threads, floor_to_power(serial_count()));

  int64_t votes_for_terms = 0;
  for (const Node& node : nest.nodes) {
    if (node.kind != Node::Kind::kLoad || totals == 1) continue;
    const int64_t along_terms = std::abs(node.index().steps.back());
    const int64_t along_totals = std::abs(node.index().steps[first_serial - 1]);
    if (along_terms != 0 && along_totals != 0)
      votes_for_terms += along_terms < along_totals ? 1 : -1;
  }
  if (totals == 1 || votes_for_terms > 0) return {std::min(most, std::max(idle, kWarp)), 1};
  const int64_t width = std::min<int64_t>(kWarp, std::bit_ceil<uint64_t>(totals));
  const int64_t lanes = std::min({most, idle, threads / width});
  return {lanes, threads / lanes};
}

std::vector<Nest> parts_of(Nest nest) {
  absl::btree_map<Ints, std::vector<Output>> totals;
  std::vector<Output> others;
  for (Output& output : nest.outputs) {
    const Ints loops = reduced_loops(nest, output);
    if (loops.empty()) output.reduction.reset();
    (loops.empty() ? others : totals[loops]).push_back(output);
  }
  std::vector<Nest> parts;
  for (auto& [loops, outputs] : totals)
    parts.push_back({.extents = nest.extents, .nodes = nest.nodes, .outputs = std::move(outputs)});
  // The others go last, since one may write over what the totals read.
  if (parts.empty() || nest.dependence || has_updates(nest)) {
    nest.outputs = std::move(others);
    if (!nest.outputs.empty()) parts.push_back(std::move(nest));
  } else {
    parts.back().outputs = ir::join(parts.back().outputs, others);
  }
  for (Nest& part : parts) part.drop_unused_nodes();
  return parts;
}

Ints serial_loops(const Nest& part) {
  if (part.order() == passes::Dependence::Order::kAny) return reduced_loops(part, part.outputs[0]);
  // In a scatter the last update wins. A running total follows one loop.
  const int64_t first = part.dependence.value().free_loops;
  return ir::axes_between(first,
                          has_updates(part) ? part.loops() : std::min(first + 1, part.loops()));
}

Pass schedule(Nest part, int64_t row_loops, absl::FunctionRef<View(int64_t)> view_of) {
  const Ints serial = serial_loops(part);
  const Ints order = ir::join(ir::other_axes(part.loops(), serial), serial);
  Pass pass{.nest = std::move(part),
            .first_parallel = row_loops,
            .first_serial = std::ssize(order) - std::ssize(serial)};
  Nest& nest = pass.nest;
  absl::flat_hash_map<int64_t, int64_t> positions;
  Nest::for_each_access(nest, [&](Access& access, DType) {
    const View view = view_of(access.buffer);
    const auto [entry, is_new] = positions.try_emplace(access.buffer, std::ssize(pass.addresses));
    if (is_new) pass.addresses.push_back(view.address);
    access.buffer = entry->second;
    access.indices = {flatten(access.indices, view.strides, nest.loops())};
  });
  nest.extents = ir::pick(nest.extents, order);
  Nest::for_each_index(nest, [&](Index& index) { index.steps = ir::pick(index.steps, order); });
  for (int64_t loop = nest.loops() - 2; loop >= row_loops; --loop) {
    if (loop + 1 == pass.first_serial || !nest.can_merge_loops(loop)) continue;
    nest.merge_loops(loop);
    pass.first_serial -= loop < pass.first_serial ? 1 : 0;
  }
  return pass;
}

void vectorize(Pass& pass) {
  const Nest& nest = pass.nest;
  if (pass.serial_count() > 1 || pass.parallel_count() == 1 || has_updates(nest) ||
      nest.cost() > kMostCostInVectors || !std::ranges::all_of(nest.nodes, takes_vectors))
    return;
  int64_t widest = 4;
  Nest::for_each_access(
      nest, [&](const Access&, DType dtype) { widest = std::max(widest, size_of(dtype)); });
  const int64_t lanes = kVectorBytes / widest;
  bool is_aligned = nest.extents.back() % lanes == 0;
  Nest::for_each_access(nest, [&](const Access& access, DType dtype) {
    const auto& [offset, steps] = access.indices[0];
    if (steps.back() == 0) return;
    const Address& address = pass.addresses[access.buffer];
    const auto are_multiples = [](const Ints& numbers, int64_t unit) {
      return std::ranges::all_of(numbers, [&](int64_t number) { return number % unit == 0; });
    };
    is_aligned =
        is_aligned && steps.back() == 1 && size_of(dtype) >= 4 &&
        are_multiples(ir::join(Ints{offset}, ir::first_of(steps, steps.size() - 1)), lanes) &&
        are_multiples(ir::join(Ints{address.offset}, address.steps), lanes * size_of(dtype));
  });
  if (is_aligned) pass.vector = lanes;
}

std::optional<Pass> split_totals(Pass& pass, absl::FunctionRef<Address(int64_t)> allocate) {
  const int64_t lanes = pass.spread(Team::kGrid, kMostThreads).lanes;
  const int64_t totals = pass.parallel_count();
  const int64_t splits = std::min(kCardThreads / passes::round_up(totals * lanes, kMostThreads),
                                  ceil_div(pass.serial_count(), lanes * kFewestTermsSplit));
  if (!pass.reduces() || splits <= 2) return std::nullopt;
  pass.splits = splits;

  Pass rest{.nest = {.extents = ir::join(ir::first_of(pass.nest.extents, pass.first_serial),
                                         Ints{splits})},
            .first_serial = pass.first_serial};
  const Index partial{0, row_major_strides(rest.nest.extents)};
  const auto with_loops = [](Index index, int64_t kept, int64_t loops) {
    index.steps.resize(kept);
    index.steps.resize(loops, 0);
    return index;
  };
  for (Output& output : pass.nest.outputs) {
    if (!output.reduction) continue;
    const DType dtype = pass.nest.nodes[output.node].dtype;
    const Address partials = allocate(totals * splits * size_of(dtype));
    const int64_t first = std::ssize(rest.addresses);
    rest.addresses.insert(rest.addresses.end(), {partials, pass.addresses[output.access.buffer]});
    rest.nest.outputs.push_back(
        {std::ssize(rest.nest.nodes),
         {first + 1, {with_loops(output.access.indices[0], pass.first_serial, rest.nest.loops())}},
         output.reduction});
    rest.nest.nodes.push_back(
        {.kind = Node::Kind::kLoad, .dtype = dtype, .access = {first, {partial}}});
    output.access = {std::ssize(pass.addresses),
                     {with_loops(partial, pass.first_serial, pass.nest.loops())}};
    pass.addresses.push_back(partials);
  }
  return rest;
}

}  // namespace tangram::cuda
