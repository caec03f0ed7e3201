#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include "compiler/composites/indexing.h"
#include "compiler/passes/legalize/contraction_order.h"
#include "compiler/passes/legalize/legalize.h"
#include "compiler/passes/rewrite.h"
#include "compiler/support/status.h"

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

  // The sum of einsums that have `output` as their result, and these operands.
  absl::StatusOr<Value> contract(const std::vector<ir::Values>& einsums, int64_t output) {
    // The edges that lead away from the result, each before those beyond it.
    std::vector<std::pair<int64_t, const Edge*>> edges = {{output, tree_.nodes[output].data()}};
    for (size_t i = 0; i < edges.size(); ++i) {
      const auto [parent, edge] = edges[i];
      if (!ir::validate({.shape = pick(extents_, edge->labels)}).ok()) {
        return error(
            "the best order found for this einsum needs a tensor of {} axes, which is too large",
            edge->labels.size());
      }
      for (const Edge& next : tree_.nodes[edge->neighbour]) {
        if (next.neighbour != parent) edges.emplace_back(edge->neighbour, &next);
      }
    }

    Ints roots;
    Ints partial(tree_.nodes.size());
    for (const ir::Values& operands : einsums) {
      for (const auto& [parent, edge] : std::views::reverse(edges)) {
        const int64_t node = edge->neighbour;
        Product product{edge};
        if (node < std::ssize(terms_)) product.leaf = operands[node < output ? node : node - 1];
        for (const Edge& next : tree_.nodes[node]) {
          if (next.neighbour != parent)
            product.factors[product.factors[0] < 0 ? 0 : 1] = partial[next.neighbour];
        }
        const auto [entry, is_new] = numbers_.try_emplace(
            std::tuple(edge, product.leaf, product.factors), std::ssize(products_));
        if (is_new) products_.push_back(product);
        partial[node] = entry->second;
      }
      roots.push_back(partial[edges[0].second->neighbour]);
    }
    std::ranges::sort(roots);
    return spread(sum_of(roots), terms_[output]);
  }

 private:
  using Edge = ContractionTree::Edge;

  // The part of one einsum that lies beyond an edge: an operand, or two other such parts.
  struct Product {
    const Edge* edge;
    Value leaf = {};
    std::array<int64_t, 2> factors = {-1, -1};
  };

  // Products of one edge, in ascending order, that are to be added.
  using Sum = Ints;

  // A sum as fewer products of sums: a·c + b·c is (a + b)·c. The terms of a tangent differ in one
  // operand each, so this leaves two products at each node.
  std::vector<std::array<Sum, 2>> factored(const Sum& sum) const {
    std::map<int64_t, Sum> by_second;
    for (int64_t number : sum)
      by_second[products_[number].factors[1]].push_back(products_[number].factors[0]);
    std::map<Sum, Sum> by_first;
    for (auto& [second, firsts] : by_second) {
      std::ranges::sort(firsts);
      by_first[firsts].push_back(second);
    }
    std::vector<std::array<Sum, 2>> pairs;
    pairs.reserve(by_first.size());
    for (const auto& [firsts, seconds] : by_first) pairs.push_back({firsts, seconds});
    return pairs;
  }

  // With a stack of its own, since a tree may be as deep as its network is long.
  const Labelled& sum_of(const Sum& wanted) {
    for (std::vector<Sum> pending = {wanted}; !pending.empty();) {
      const Sum sum = pending.back();
      const size_t waiting = pending.size();
      const bool is_ready = made_.contains(sum) || products_[sum[0]].leaf;
      for (const auto& pair : is_ready ? std::vector<std::array<Sum, 2>>() : factored(sum)) {
        std::ranges::copy_if(pair, std::back_inserter(pending),
                             [&](const Sum& factor) { return !made_.contains(factor); });
      }
      if (pending.size() > waiting) continue;
      if (!made_.contains(sum)) made_.emplace(sum, add_up(sum));
      pending.pop_back();
    }
    return made_.at(wanted);
  }

  // Its factors have been made.
  Labelled add_up(const Sum& sum) const {
    const Product& first = products_[sum[0]];
    const auto add = [](Value total, Value term) { return total ? total + term : term; };
    Labelled total;
    if (first.leaf) {
      for (int64_t number : sum) total.value = add(total.value, products_[number].leaf);
      return trimmed(total.value, terms_[first.edge->neighbour], first.edge->labels);
    }
    for (const auto& [a, b] : factored(sum)) {
      const Labelled term = multiplied(made_.at(a), made_.at(b), first.edge->labels);
      total = {add(total.value, term.value), term.labels};
    }
    return total;
  }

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
    return {
        dot_general(a.value, b.value, axes),
        ir::concat(batch, filtered(a.labels, shared, false), filtered(b.labels, shared, false))};
  }

  std::vector<Ints> terms_;
  ir::Shape extents_;
  ContractionTree tree_;
  std::vector<Product> products_;
  absl::flat_hash_map<std::tuple<const Edge*, Value, std::array<int64_t, 2>>, int64_t> numbers_;
  absl::flat_hash_map<Sum, Labelled> made_;
};

// The operands of each einsum in a sum of them.
std::vector<ir::Values> einsums_in(ir::Values pending) {
  std::vector<ir::Values> einsums;
  while (!pending.empty()) {
    const ir::Op op = pending.back().producer();
    pending.pop_back();
    if (op.kind() == ir::OpKind::Einsum) {
      einsums.push_back(op.operands());
    } else {
      pending.insert(pending.end(), {op.lhs(), op.rhs()});
    }
  }
  return einsums;
}

}  // namespace

absl::StatusOr<ir::Graph> lower_einsums(ir::Function function) {
  // By block too, since a product made in one region is not to be had in another.
  absl::node_hash_map<std::tuple<const void*, std::vector<Ints>, std::vector<Ints>>, Contractions>
      networks;
  // The network and the result's term of each einsum, and of each sum of those that agree in them.
  ir::ValueMap<std::pair<Contractions*, int64_t>> families;
  absl::flat_hash_set<Value> summands;
  for (ir::Op op : function.nested_ops()) {
    if (op.kind() == ir::OpKind::Einsum) {
      const auto [terms, output] = ir::Network::of(op.spec());
      std::vector<Ints> shapes;
      for (Value operand : op.operands()) shapes.push_back(operand.type().sizes());
      shapes.insert(shapes.begin() + output, op.result().type().sizes());
      families[op.result()] = {
          &networks.try_emplace({&op.parent().block(), terms, shapes}, terms, shapes).first->second,
          output};
    }
    const auto is_summand = [&](Value x) { return x.has_one_use() && families.contains(x); };
    if (op.kind() != ir::OpKind::Add || !std::ranges::all_of(op.operands(), is_summand)) continue;
    const auto family = families.at(op.lhs());
    if (family != families.at(op.rhs())) continue;
    families[op.result()] = family;
    summands.insert({op.lhs(), op.rhs()});
  }

  // Summands are copied as they are, for their sum to find, and are then unused.
  return rewrite(function, [&](ir::Op op, const ir::Values& operands) -> absl::StatusOr<Value> {
    if (!families.contains(op.result()) || summands.contains(op.result())) return Value();
    const auto [network, output] = families.at(op.result());
    return network->contract(
        op.kind() == ir::OpKind::Add ? einsums_in(operands) : std::vector(1, operands), output);
  });
}

}  // namespace tangram::passes
