#include "compiler/passes/legalize/contraction_order.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <iterator>
#include <limits>
#include <numeric>
#include <optional>
#include <queue>
#include <set>
#include <tuple>
#include <utility>

namespace tangram::passes {
namespace {

Ints union_of(const Ints& a, const Ints& b) {
  Ints both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

// Joins subtrees, two at a time. The last term stands for the result, and is joined last.
class Forest {
 public:
  explicit Forest(const ClosedNetwork& network)
      : extents_(network.extents), open_(network.terms), holders_(network.extents.size()) {
    tree_.nodes.resize(open_.size());
    for (int64_t leaf = 0; leaf < std::ssize(open_); ++leaf) {
      for (int64_t label : open_[leaf]) holders_[label].insert(leaf);
    }
    for (Ints& labels : open_)
      std::erase_if(labels, [&](int64_t label) { return holders_[label].size() == 1; });
  }

  const Ints& open_labels(int64_t root) const { return open_[root]; }
  const std::set<int64_t>& holders(int64_t label) const { return holders_[label]; }

  double size_of(const Ints& labels) const {
    double size = 1;
    for (int64_t label : labels) size *= static_cast<double>(extents_[label]);
    return size;
  }

  // The labels of the two that another root has too.
  Ints labels_if_joined(int64_t a, int64_t b) const {
    Ints labels = union_of(open_[a], open_[b]);
    std::erase_if(labels, [&](int64_t label) {
      return holders_[label].size() == holders_[label].count(a) + holders_[label].count(b);
    });
    return labels;
  }

  int64_t join(int64_t a, int64_t b) {
    const int64_t parent = std::ssize(open_);
    tree_.multiplies += size_of(union_of(open_[a], open_[b]));
    open_.push_back(labels_if_joined(a, b));
    tree_.nodes.emplace_back();
    for (int64_t child : {a, b}) {
      connect(child, parent);

      for (int64_t label : open_[child]) holders_[label].erase(child);
    }
    for (int64_t label : open_[parent]) holders_[label].insert(parent);
    return parent;
  }

  ContractionTree finish(int64_t root, int64_t result) && {
    connect(root, result);
    return std::move(tree_);
  }

 private:
  void connect(int64_t child, int64_t parent) {
    tree_.nodes[child].push_back({parent, open_[child]});
    tree_.nodes[parent].push_back({child, open_[child]});
  }

  Ints extents_;
  std::vector<Ints> open_;  // For each node, its subtree's labels that occur outside.
  std::vector<std::set<int64_t>> holders_;  // For each label, the roots that have it.

  ContractionTree tree_;
};

// Finds the best split of every subset of the operands, from the smallest up.
ContractionTree optimal(const ClosedNetwork& network) {
  const int64_t result = std::ssize(network.terms) - 1;
  std::vector<unsigned> holders(network.extents.size(), 0);
  for (int64_t term = 0; term <= result; ++term) {
    for (int64_t label : network.terms[term]) holders[label] |= 1U << term;
  }
  const auto multiplies = [&](unsigned a, unsigned b) {
    double count = 1;
    for (size_t label = 0; label < holders.size(); ++label) {
      const auto leaves = [&](unsigned side) {
        return holders[label] & side && holders[label] & ~side;
      };
      if (leaves(a) || leaves(b)) count *= static_cast<double>(network.extents[label]);
    }
    return count;
  };

  const unsigned all = (1U << result) - 1;
  std::vector<double> cost(all + 1, 0);
  std::vector<unsigned> best_part(all + 1, 0);
  for (unsigned set = 1; set <= all; ++set) {
    for (unsigned part = (set - 1) & set; part > (set ^ part); part = (part - 1) & set) {
      const double total = cost[part] + cost[set ^ part] + multiplies(part, set ^ part);
      if (best_part[set] != 0 && total >= cost[set]) continue;
      cost[set] = total;
      best_part[set] = part;
    }
  }

  Forest forest(network);
  const std::function<int64_t(unsigned)> build = [&](unsigned set) -> int64_t {
    if (best_part[set] == 0) return std::countr_zero(set);
    const int64_t first = build(set ^ best_part[set]);
    return forest.join(first, build(best_part[set]));
  };
  const int64_t root = build(all);
  return std::move(forest).finish(root, result);
}

// Always joins the neighbours with the least size(result) - `credit` · size(operands).
ContractionTree greedy(const ClosedNetwork& network, double credit) {
  const int64_t result = std::ssize(network.terms) - 1;
  Forest forest(network);
  const auto size_of = [&](int64_t root) { return forest.size_of(forest.open_labels(root)); };
  using Candidate = std::tuple<double, int64_t, int64_t>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  std::set<std::pair<double, int64_t>> roots;

  const auto add_root = [&](int64_t root) {
    roots.emplace(size_of(root), root);
    std::set<int64_t> neighbours;
    for (int64_t label : forest.open_labels(root)) {
      neighbours.insert(forest.holders(label).begin(), forest.holders(label).lower_bound(root));
    }
    neighbours.erase(result);
    for (int64_t other : neighbours) {
      const double score = forest.size_of(forest.labels_if_joined(other, root)) -
                           credit * (size_of(other) + size_of(root));
      candidates.emplace(std::isnan(score) ? std::numeric_limits<double>::infinity() : score, other,
                         root);
    }
  };
  for (int64_t leaf = 0; leaf < result; ++leaf) add_root(leaf);

  while (roots.size() > 1) {
    // Parts that share no label are multiplied out, the smallest first.
    int64_t a = roots.begin()->second;
    int64_t b = std::next(roots.begin())->second;
    if (!candidates.empty()) {
      std::tie(std::ignore, a, b) = candidates.top();
      candidates.pop();
    }
    if (!roots.contains({size_of(a), a}) || !roots.contains({size_of(b), b})) continue;
    for (int64_t root : {a, b}) roots.erase({size_of(root), root});
    add_root(forest.join(a, b));
  }
  return std::move(forest).finish(roots.begin()->second, result);
}

}  // namespace

ContractionTree plan_contraction(const ClosedNetwork& network) {
  if (std::ssize(network.terms) - 1 <= kMostForOptimalOrder) return optimal(network);
  // No one balance suits chains, grids and trees alike.
  ContractionTree best = greedy(network, 1);
  for (double credit : {0.0, 0.5, 2.0, 8.0}) {
    ContractionTree tree = greedy(network, credit);
    if (tree.multiplies < best.multiplies) best = std::move(tree);
  }
  return best;
}

}  // namespace tangram::passes
