#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include "compiler/ir/indexing.h"
#include "compiler/ir/status.h"
#include "compiler/passes/contraction_order.h"
#include "compiler/passes/lowerings.h"
#include "compiler/passes/rewrite.h"

namespace tangram::passes {
namespace {

using ir::contains;
using ir::pick;
using ir::positions_in;
using ir::Value;

struct Labelled {
  Value value;
  Ints labels;
};

// In the order of their first appearance.
Ints distinct(const Ints& labels) {
  Ints found;
  for (int64_t label : labels) {
    if (!contains(found, label)) found.push_back(label);
  }
  return found;
}

Ints filtered(Ints labels, const Ints& others, bool among_others) {
  std::erase_if(labels, [&](int64_t label) { return contains(others, label) != among_others; });
  return labels;
}

// One network at one set of sizes, and the products that its einsums have made so far.
class Contractions {
 public:
  Contractions(const std::vector<Ints>& terms, const std::vector<Ints>& shapes) {
    std::map<int64_t, int64_t> numbers;
    ClosedNetwork network;
    for (size_t term = 0; term < terms.size(); ++term) {
      Ints& labels = terms_.emplace_back();
      for (size_t axis = 0; axis < terms[term].size(); ++axis) {
        const auto [entry, is_new] = numbers.try_emplace(terms[term][axis], std::ssize(numbers));
        if (is_new) network.extents.push_back(shapes[term][axis]);
        labels.push_back(entry->second);
      }
      std::ranges::sort(network.terms.emplace_back(distinct(labels)));
    }
    tree_ = plan_contraction(network);
    extents_ = ir::shape_of(network.extents);
  }

  // `tensors` has one for each term, and null at `output`.
  absl::StatusOr<Value> contract(const ir::Values& tensors, int64_t output) {
    // The edges that lead away from the result, each before those beyond it.
    std::vector<std::pair<int64_t, const ContractionTree::Edge*>> edges = {
        {output, tree_.nodes[output].data()}};
    for (size_t i = 0; i < edges.size(); ++i) {
      const int64_t node = edges[i].second->neighbour;
      for (const ContractionTree::Edge& edge : tree_.nodes[node]) {
        if (edge.neighbour != edges[i].first) edges.emplace_back(node, &edge);
      }
    }

    std::vector<const Labelled*> partial(tree_.nodes.size());
    for (const auto& [parent, edge] : std::views::reverse(edges)) {
      if (std::ssize(edge->labels) > ir::kMaxRank ||
          !ir::validate({.shape = pick(extents_, edge->labels)}).ok()) {
        return error(
            "the best order found for this einsum needs a tensor of {} axes, which is too large",
            edge->labels.size());
      }
      const int64_t node = edge->neighbour;
      std::vector<const Labelled*> factors;
      for (const ContractionTree::Edge& other : tree_.nodes[node]) {
        if (other.neighbour != parent) factors.push_back(partial[other.neighbour]);
      }
      const bool is_leaf = factors.empty();
      const auto [entry, is_new] =
          made_.try_emplace(Key(edge, is_leaf ? tensors[node] : factors[0]->value,
                                is_leaf ? Value() : factors[1]->value));
      if (is_new) {
        entry->second = is_leaf ? trimmed(tensors[node], terms_[node], edge->labels)
                                : multiplied(*factors[0], *factors[1], edge->labels);
      }
      partial[node] = &entry->second;
    }
    return spread(*partial[edges[0].second->neighbour], terms_[output]);
  }

 private:
  using Key = std::tuple<const ContractionTree::Edge*, Value, Value>;

  // Takes diagonals, and sums over the labels that no other term has.
  Labelled trimmed(Value x, const Ints& term, const Ints& kept) const {
    const Ints labels = distinct(term);
    if (labels != term) x = diagonal(x, positions_in(labels, term), pick(extents_, labels));
    return {sum(x, positions_in(labels, filtered(labels, kept, false))),
            filtered(labels, kept, true)};
  }

  // The reverse, for the result.
  Value spread(const Labelled& x, const Ints& term) const {
    const Ints labels = distinct(term);
    const Value y =
        labels.size() == x.labels.size()
            ? transpose(x.value, positions_in(x.labels, labels))
            : broadcast_in_dim(x.value, pick(extents_, labels), positions_in(labels, x.labels));
    return labels == term ? y : embed_diagonal(y, positions_in(labels, term), pick(extents_, term));
  }

  static Labelled multiplied(const Labelled& a, const Labelled& b, const Ints& kept) {
    const Ints shared = filtered(a.labels, b.labels, true);
    const Ints batch = filtered(shared, kept, true);
    const Ints summed = filtered(shared, kept, false);
    const ir::DotAxes axes{positions_in(a.labels, batch), positions_in(b.labels, batch),
                           positions_in(a.labels, summed), positions_in(b.labels, summed)};
    return {dot_general(a.value, b.value, axes),
            ir::join(batch, filtered(a.labels, shared, false), filtered(b.labels, shared, false))};
  }

  std::vector<Ints> terms_;
  ir::Shape extents_;
  ContractionTree tree_;
  absl::node_hash_map<Key, Labelled> made_;
};

}  // namespace

absl::StatusOr<ir::Graph> lower_einsums(ir::Function function) {
  absl::node_hash_map<std::pair<std::vector<Ints>, std::vector<Ints>>, Contractions> networks;
  return rewrite(function, [&](ir::Op op, ir::Values tensors) -> absl::StatusOr<Value> {
    if (op.kind() != ir::OpKind::Einsum) return Value();
    const auto [terms, output] = ir::Network::of(op.spec());
    tensors.insert(tensors.begin() + output, Value());
    std::vector<Ints> shapes;
    for (Value tensor : tensors) shapes.push_back((tensor ? tensor : op.result()).type().sizes());

    return networks.try_emplace({terms, shapes}, terms, shapes)
        .first->second.contract(tensors, output);
  });
}

}  // namespace tangram::passes
