#include "compiler/sparse/elimination.h"

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <bitset>
#include <ranges>

namespace tangram::sparse {
namespace {

using Graph = ChainGraph<Partial>;
using Score = absl::FunctionRef<int64_t(const Graph&, int64_t vertex)>;

bool takes_instruction(Partial first, Partial second, const Partial* beside) {
  const bool is_folded = std::max({first, second, beside ? *beside : first}) != Partial::kAny;
  return !is_folded && (beside || std::min(first, second) != Partial::kUnit);
}

struct Attempt {
  Elimination elimination = {{}, 0};
  int64_t instructions = 0;
};

// It always takes the vertex with the lowest score.
std::optional<Attempt> greedily(Graph graph, Score score, int64_t most_products) {
  Attempt attempt;
  const auto chain = [&](Partial first, Partial second, const Partial* beside) {
    attempt.instructions += takes_instruction(first, second, beside);
    return beside ? std::max({first, second, *beside, Partial::kConstant})
                  : std::max(first, second);
  };
  absl::btree_set<std::pair<int64_t, int64_t>> queue;
  Ints scores(graph.size());
  const auto update = [&](int64_t vertex) {
    if (!graph.is_inner(vertex)) return;
    queue.erase({scores[vertex], vertex});
    scores[vertex] = score(graph, vertex);
    queue.emplace(scores[vertex], vertex);
  };
  for (int64_t vertex = 0; vertex < graph.size(); ++vertex) update(vertex);
  while (!queue.empty()) {
    const int64_t vertex = queue.extract(queue.begin()).value().second;
    attempt.elimination.order.push_back(vertex);
    attempt.elimination.products += graph.products_at(vertex);
    if (attempt.elimination.products > most_products) return std::nullopt;
    Ints neighbours(graph.out_of[vertex].begin(), graph.out_of[vertex].end());
    for (const auto& [from, label] : graph.into[vertex]) neighbours.push_back(from);
    graph.eliminate(vertex, chain);
    std::ranges::for_each(neighbours, update);
  }
  return attempt;
}

// One pass over the graph, in either direction, which costs each edge as many products as there
// are ends behind it. Beforehand, it pays to remove the vertices that leave it fewer edges.
class Sweep {
 public:
  Sweep(const Graph& graph, bool is_reverse) : is_reverse_(is_reverse), widths_(graph.size()) {
    // Ends that share a bit count once, which only makes the estimate low.
    constexpr size_t kBits = 512;
    std::vector<std::bitset<kBits>> ends(graph.size());
    size_t found = 0;
    for (int64_t step = 0; step < graph.size(); ++step) {
      const int64_t vertex = is_reverse ? graph.size() - 1 - step : step;
      if (is_reverse) {
        for (int64_t to : graph.out_of[vertex]) ends[vertex] |= ends[to];
      } else {
        for (const auto& [from, label] : graph.into[vertex]) ends[vertex] |= ends[from];
      }
      if (ends[vertex].none()) ends[vertex].set(found++ % kBits);
      widths_[vertex] = static_cast<int64_t>(ends[vertex].count());
    }
  }

  // Below 0 for a vertex that is better removed beforehand, and otherwise its turn in the pass.
  int64_t operator()(const Graph& graph, int64_t vertex) const {
    constexpr int64_t kMostProductsTried = 256;
    const int64_t change =
        graph.products_at(vertex) <= kMostProductsTried ? change_without(graph, vertex) : 0;
    if (change < 0) return change;
    return is_reverse_ ? graph.size() - vertex : vertex;
  }

 private:
  int64_t cost_of_edge(int64_t from, int64_t to) const { return widths_[is_reverse_ ? to : from]; }

  int64_t change_without(const Graph& graph, int64_t vertex) const {
    int64_t change = 0;
    for (const auto& [from, first] : graph.into[vertex]) change -= cost_of_edge(from, vertex);
    for (int64_t to : graph.out_of[vertex]) {
      change -= cost_of_edge(vertex, to);
      const Graph::Edges& others = graph.into[to];
      for (const auto& [from, first] : graph.into[vertex]) {
        const auto other = others.find(from);
        const Partial* const beside = other == others.end() ? nullptr : &other->second;
        change += takes_instruction(first, others.at(vertex), beside) +
                  (beside ? 0 : cost_of_edge(from, to));
      }
    }
    return change;
  }

  bool is_reverse_;
  Ints widths_;
};

}  // namespace

std::optional<Elimination> plan_elimination(const Graph& graph, int64_t most) {
  std::optional<Attempt> best;
  for (bool is_reverse : {false, true}) {
    std::optional<Attempt> own = greedily(graph, Sweep(graph, is_reverse), most);
    if (own && (!best || own->instructions < best->instructions)) best = std::move(own);
  }
  return best ? std::optional(best->elimination) : std::nullopt;
}

}  // namespace tangram::sparse
