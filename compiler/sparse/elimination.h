// The chain rule as vertex elimination. A graph's edges carry partial derivatives, and a derivative
// is the sum over all paths of the products along them. Forward mode removes the inner vertices
// first to last, and reverse mode last to first; other orders often need far fewer products.

#ifndef COMPILER_SPARSE_ELIMINATION_H_
#define COMPILER_SPARSE_ELIMINATION_H_

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/array.h"

namespace tangram::sparse {

// Vertices count from 0, and each edge leads to a later one.
template <typename Label>
struct ChainGraph {
  using Edges = absl::btree_map<int64_t, Label>;

  int64_t size() const { return std::ssize(into); }
  bool is_inner(int64_t vertex) const { return !into[vertex].empty() && !out_of[vertex].empty(); }
  int64_t products_at(int64_t vertex) const {
    return std::ssize(into[vertex]) * std::ssize(out_of[vertex]);
  }

  int64_t add_vertex(Edges edges) {
    for (const auto& [from, label] : edges) out_of[from].insert(size());
    into.push_back(std::move(edges));
    out_of.emplace_back();
    return size() - 1;
  }

  // `chain(first, second, beside)` labels the edge that replaces two. `beside` points to the label
  // of an edge that was already there, or is null.
  template <typename Chain>
  void eliminate(int64_t vertex, Chain chain) {
    const Edges firsts = std::exchange(into[vertex], {});
    for (const auto& [from, first] : firsts) out_of[from].erase(vertex);
    for (int64_t to : std::exchange(out_of[vertex], {})) {
      const Label second = into[to].extract(vertex).mapped();
      for (const auto& [from, first] : firsts) {
        const auto [edge, is_new] = into[to].try_emplace(from);
        edge->second = chain(first, second, is_new ? nullptr : &edge->second);
        if (is_new) out_of[from].insert(to);
      }
    }
  }

  std::vector<Edges> into;
  std::vector<absl::btree_set<int64_t>> out_of;
};

// What is known of a partial derivative. It decides whether a product takes an instruction.
enum class Partial : uint8_t { kUnit, kConstant, kAny };

struct Elimination {
  Ints order;  // Of all inner vertices.
  int64_t products;
};

// A cheap order, unless it needs more products than `most`.
std::optional<Elimination> plan_elimination(const ChainGraph<Partial>& graph, int64_t most);

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_ELIMINATION_H_
