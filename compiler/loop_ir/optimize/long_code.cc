#include "compiler/loop_ir/optimize/long_code.h"

#include <absl/container/flat_hash_map.h>
#include <llvm/ADT/IntEqClasses.h>

#include <algorithm>
#include <numeric>

#include "compiler/loop_ir/optimize/node_order.h"

namespace tangram::loop_ir {
namespace {

const Nest* as_scalar_code(const Statement& statement) {
  const auto* const nest = std::get_if<Nest>(&statement);
  const bool is_plain = nest && !nest->overwrites &&
                        std::holds_alternative<Independent>(nest->form) &&
                        std::ranges::all_of(nest->outputs, &Output::is_plain);
  return is_plain && nest->loops() <= 1 ? nest : nullptr;
}

// Nests are in one class if they have the same extents, and a buffer in common.
llvm::IntEqClasses by_shared_buffers(const std::vector<const Nest*>& nests) {
  llvm::IntEqClasses classes(nests.size());
  absl::flat_hash_map<std::pair<int64_t, Ints>, size_t> first_users;
  for (size_t i = 0; i < nests.size(); ++i) {
    if (!nests[i]) continue;
    Nest::for_each_access(*nests[i], [&](const Access& access, DType) {
      classes.join(i, first_users.try_emplace({access.buffer, nests[i]->extents}, i).first->second);
    });
  }
  classes.compress();
  return classes;
}

struct Work {
  void add(const Nest& nest) {
    int64_t before = 0;
    for (const Node& node : nest.nodes) {
      if (node.is_transcendental()) polynomials += ir::info(node.op).cost;
      if (const auto found = paths.find(node.access.buffer); found != paths.end())
        before = std::max(before, found->second);
    }
    cost += nest.cost();
    longest_path = std::max(longest_path, before + nest.cost());
    for (const Output& output : nest.outputs) paths[output.access.buffer] = before + nest.cost();
  }

  // Whether one iteration has enough to do while it waits for a result.
  bool overlaps_by_itself(const LongCode& tuning) const {
    return cost >= tuning.latency * std::max(longest_path, polynomials);
  }

  int64_t cost = 0;
  int64_t polynomials = 0;  // Their part of the cost. Each is one long chain.
  int64_t longest_path = 0;
  absl::flat_hash_map<int64_t, int64_t> paths;  // The costliest to each buffer.
};

// Those that cost no more to make again than to load.
std::vector<bool> remade_nodes(const Nest& nest, const Block& block) {
  std::vector<bool> is_remade;
  for (const Node& node : nest.nodes) {
    bool own = node.operands.empty() || (node.op == ir::OpKind::Neg && is_remade[node.operands[0]]);
    if (own && node.kind == Node::Kind::kLoad && nest.loops() == 1) {
      const int64_t step =
          flatten(node.access.indices, block.buffers[node.access.buffer].strides(), 1).steps[0];
      own = step == 0 || step == 1;
    }
    is_remade.push_back(own);
  }
  return is_remade;
}

// For each place in `order`, how many values from before it are used from there on.
Ints live_counts(const Nest& nest, const Ints& order) {
  absl::flat_hash_map<int64_t, int64_t> last_uses;
  for (int64_t place = 0; place < std::ssize(order); ++place) {
    for (int64_t operand : nest.nodes[order[place]].operands) last_uses[operand] = place;
  }
  Ints counts(order.size() + 1, 0);
  for (int64_t place = 0; place < std::ssize(order); ++place) {
    const auto last = last_uses.find(order[place]);
    if (last == last_uses.end()) continue;
    ++counts[place + 1];
    --counts[last->second + 1];
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  return counts;
}

// The end of the part that starts at `first`: where the fewest values are live, in the second half
// of what it may cost.
int64_t end_of_part(const Nest& nest, const Ints& order, const Ints& live, int64_t first,
                    int64_t most) {
  int64_t cost = 0;
  int64_t best = first;
  for (int64_t end = first + 1; end < std::ssize(order); ++end) {
    const Node& last = nest.nodes[order[end - 1]];
    cost += ir::info(last.op).cost;
    // Such neighbours may share their work, or a vector.
    if (last.is_transcendental() && nest.nodes[order[end]].is_transcendental() && cost < 2 * most)
      continue;
    if (2 * cost >= most && (best == first || live[end] <= live[best])) best = end;
    if (cost >= most) return best;
  }
  return std::ssize(order);
}

class Cutter {
 public:
  Cutter(const Nest& whole, const std::vector<bool>& is_remade, Block& block)
      : whole_(whole),
        is_remade_(is_remade),
        block_(block),
        outputs_(whole.nodes.size()),
        homes_(whole.nodes.size()) {
    for (const Output& output : whole.outputs) outputs_[output.node].push_back(output.access);
  }

  void add_part(std::span<const int64_t> nodes) {
    parts_.push_back({.extents = whole_.extents, .is_in_order = true});
    local_.clear();
    for (int64_t id : nodes) {
      homes_[id] = {std::ssize(parts_) - 1, copy(id)};
      for (const Access& access : outputs_[id])
        parts_.back().outputs.push_back({homes_[id].node, access});
    }
  }

  std::vector<Nest> parts() && {
    for (Nest& part : parts_) std::ranges::stable_sort(part.outputs, {}, &Output::node);
    return std::move(parts_);
  }

 private:
  struct Home {
    int64_t part;
    int64_t node;
    std::optional<Access> stored = std::nullopt;
  };

  int64_t append(int64_t id, Node node) {
    parts_.back().nodes.push_back(std::move(node));
    return local_[id] = std::ssize(parts_.back().nodes) - 1;
  }

  int64_t copy(int64_t id) {
    if (const auto found = local_.find(id); found != local_.end()) return found->second;
    Node node = whole_.nodes[id];
    for (int64_t& operand : node.operands)
      operand = is_remade_[operand] || local_.contains(operand) ? copy(operand) : load(operand);
    return append(id, std::move(node));
  }

  int64_t load(int64_t id) {
    Home& home = homes_[id];
    const DType dtype = whole_.nodes[id].dtype;
    if (!home.stored) {
      const Ints loops = ir::all_axes(whole_.loops());
      home.stored = {std::ssize(block_.buffers), {}};
      for (int64_t loop : loops)
        home.stored->indices.push_back(Index::counter(loop, whole_.loops()));
      block_.buffers.push_back(
          {.dtype = dtype,
           .shape = whole_.extents,
           .order = loops,
           .reason = "passes between the parts of long code",
           .location = block_.buffers[whole_.outputs[0].access.buffer].location});
      parts_[home.part].outputs.push_back({home.node, *home.stored});
    }
    return append(id, {.kind = Node::Kind::kLoad, .dtype = dtype, .access = *home.stored});
  }

  const Nest& whole_;
  const std::vector<bool>& is_remade_;
  Block& block_;
  std::vector<std::vector<Access>> outputs_;  // For each of the whole's nodes, as is the next.
  std::vector<Home> homes_;
  std::vector<Nest> parts_;
  absl::flat_hash_map<int64_t, int64_t> local_;  // The last part's nodes, by the whole's.
};

std::vector<Nest> parts_of(const Nest& nest, Block& block, const LongCode& tuning) {
  const std::vector<bool> is_remade = remade_nodes(nest, block);
  const Ints order = order_nodes(nest, is_remade, tuning);
  const Ints live = live_counts(nest, order);
  Cutter cutter(nest, is_remade, block);
  for (int64_t first = 0; first < std::ssize(order);) {
    const int64_t end = end_of_part(nest, order, live, first, tuning.part_cost);
    cutter.add_part(std::span(order).subspan(first, end - first));
    first = end;
  }
  return std::move(cutter).parts();
}

}  // namespace

Ints find_long_code(const Block& block, const FusionTuning& tuning) {
  const std::vector<const Nest*> nests = ir::map(block.statements, as_scalar_code);
  const llvm::IntEqClasses classes = by_shared_buffers(nests);
  std::vector<Work> works(classes.getNumClasses());
  for (size_t i = 0; i < nests.size(); ++i) {
    if (nests[i]) works[classes[i]].add(*nests[i]);
  }
  return ir::map(ir::all_axes(std::ssize(nests)), [&](int64_t i) -> int64_t {
    const Work& work = works[classes[i]];
    // A long loop is otherwise cut very short, so that its iterations overlap in the processor.
    const bool is_long =
        work.cost >= tuning.long_code.least_cost &&
        (nests[i]->iterations() < tuning.long_loop || work.overlaps_by_itself(tuning.long_code));
    return is_long ? int64_t{classes[i]} : kNoLongCode;
  });
}

void cut_long_code(Block& block, const LongCode& tuning) {
  for (Statement& statement : block.statements) {
    auto* const group = std::get_if<Group>(&statement);
    if (!group) continue;
    for (Nest& nest : std::exchange(group->nests, {})) {
      if (nest.is_in_order) {
        std::ranges::move(parts_of(nest, block, tuning), std::back_inserter(group->nests));
      } else {
        group->nests.push_back(std::move(nest));
      }
    }
  }
}

}  // namespace tangram::loop_ir
