#include "compiler/loop_ir/optimize/node_order.h"

#include <algorithm>
#include <limits>

namespace tangram::loop_ir {
namespace {

// Output by output, each node comes when it is first needed. The operand with the longest way to
// it goes first, so that the others need not be kept meanwhile.
Ints depth_first(const Nest& nest, const std::vector<bool>& is_remade) {
  Ints depths;
  for (const Node& node : nest.nodes) {
    int64_t depth = 0;
    for (int64_t operand : node.operands) depth = std::max(depth, depths[operand] + 1);
    depths.push_back(depth);
  }
  Ints order;
  std::vector<bool> is_done(nest.nodes.size());
  for (const Output& output : nest.outputs) {
    for (Ints path = {output.node}; !is_done[output.node];) {
      Ints open = nest.nodes[path.back()].operands;
      std::erase_if(open, [&](int64_t id) { return is_done[id] || is_remade[id]; });
      if (!open.empty()) {
        path.push_back(std::ranges::max(open, {}, [&](int64_t id) { return depths[id]; }));
        continue;
      }
      is_done[path.back()] = true;
      order.push_back(path.back());
      path.pop_back();
    }
  }
  return order;
}

// A transcendental is followed by all others whose operands are there. They may then share a
// vector, or a sine's work with a cosine's, and their long chains overlap.
Ints with_transcendentals_together(const Nest& nest, const std::vector<bool>& is_remade,
                                   const Ints& order) {
  constexpr size_t kMostTogether = 16;
  constexpr size_t kMostTried = 64;
  Ints waiting = order;
  std::erase_if(waiting, [&](int64_t id) { return !nest.nodes[id].is_transcendental(); });
  std::vector<bool> is_done(nest.nodes.size());
  const auto is_ready = [&](int64_t id) {
    return !is_done[id] && std::ranges::all_of(nest.nodes[id].operands, [&](int64_t operand) {
      return is_done[operand] || is_remade[operand];
    });
  };
  Ints together;
  size_t next = 0;
  for (int64_t id : order) {
    Ints run = {id};
    if (nest.nodes[id].is_transcendental()) {
      const size_t limit = std::min(++next + kMostTried, waiting.size());
      for (size_t i = next; i < limit && run.size() < kMostTogether; ++i) {
        if (is_ready(waiting[i])) run.push_back(waiting[i]);
      }
    }
    if (is_done[id]) continue;
    for (int64_t own : run) is_done[own] = true;
    together = ir::concat(std::move(together), run);
  }
  return together;
}

// Depth first, each node waits for the last. So this takes, of the next few, the first whose
// operands have had time to arrive: the processor's own window is too short to find it.
Ints interleaved(const Nest& nest, const std::vector<bool>& is_remade, const Ints& order,
                 const LongCode& tuning) {
  Ints arrivals(nest.nodes.size(), std::numeric_limits<int64_t>::max());
  int64_t now = 0;
  const auto start_of = [&](int64_t id) {
    int64_t start = now;
    for (int64_t operand : nest.nodes[id].operands)
      start = is_remade[operand] ? start : std::max(start, arrivals[operand]);
    return start;
  };
  Ints all;
  Ints window;
  for (auto next = order.begin(); all.size() < order.size();) {
    while (std::ssize(window) < tuning.lookahead && next != order.end()) window.push_back(*next++);
    const auto first = std::ranges::min_element(window, {}, start_of);
    const bool is_free = nest.nodes[*first].op == ir::OpKind::Neg;  // It folds into its user.
    now = start_of(*first);
    arrivals[*first] = now + (is_free ? 0 : tuning.latency);
    now += is_free ? 0 : 1;
    all.push_back(*first);
    window.erase(first);
  }
  return all;
}

}  // namespace

Ints order_nodes(const Nest& nest, const std::vector<bool>& is_remade, const LongCode& tuning) {
  return interleaved(nest, is_remade,
                     with_transcendentals_together(nest, is_remade, depth_first(nest, is_remade)),
                     tuning);
}

}  // namespace tangram::loop_ir
