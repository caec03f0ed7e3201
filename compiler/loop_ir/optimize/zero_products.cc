#include "compiler/loop_ir/optimize/zero_products.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bitset>
#include <optional>

#include "compiler/loop_ir/optimize/dataflow.h"

namespace tangram::loop_ir {
namespace {

using enum ir::OpKind;

// A set of the values that are used otherwise than in sums, products, sines and cosines.
using Sinks = std::bitset<256>;
// No product that reaches this one is dropped. It stands for those whose sign may be read, and for
// all that there is no room for.
constexpr size_t kExactSink = 0;

bool is_zero_constant(const Node& node) {
  return node.kind == Node::Kind::kConstant && is_float(node.dtype) && node.scalar().real(0) == 0;
}
bool is_product(const Node& node) {
  return node.kind == Node::Kind::kMultiplyAdd || node.op == Mul;
}
// Its result is not finite if an operand is not.
bool is_arithmetic(const Node& node) {
  return is_float(node.dtype) &&
         (is_product(node) || node.op == Add || node.op == Sub || node.op == Neg);
}

bool reads_sign_of(const Node& node, size_t operand) {
  return node.op == Atan2 || node.op == Bitcast || node.op == Rsqrt || node.op == Pow ||
         (node.op == Div && operand == 1);
}

// What is known of a value.
struct Facts {
  bool is_zero_or_nan = false;
  // Of a product with a zero: which operand that is, and whether the other is left out.
  std::optional<int64_t> zero_factor = std::nullopt;
  bool drops_factor = false;

  bool is_sink = false;
  Sinks reached = {};       // They are NaN if it is.
  Sinks poisoned = {};      // They are NaN unless it is finite.
  Ints zero_products = {};  // Those that it is the other factor of, the last first.

  // Once the products are dropped:
  bool is_certain_zero = false;  // It cannot be NaN.
  bool is_gone = false;          // And it had such a product, so a sum may leave it out.
};

void find_zeros(const Dataflow& flow, std::vector<Facts>& facts) {
  for (size_t id = 0; id < facts.size(); ++id) {
    const auto& [node, operands, escapes] = flow.values[id];
    const auto is_zero = [&](int64_t operand) { return facts[operand].is_zero_or_nan; };
    Facts& own = facts[id];
    own.is_sink = escapes;
    if (!is_arithmetic(*node)) {
      own.is_zero_or_nan = is_zero_constant(*node);
      for (size_t i = 0; i < operands.size() && node->op != Sin && node->op != Cos; ++i) {
        facts[operands[i]].is_sink = true;
        if (reads_sign_of(*node, i)) facts[operands[i]].reached.set(kExactSink);
      }
    } else if (is_product(*node)) {
      for (int64_t side : {0, 1})
        own.zero_factor = is_zero(operands[side]) ? side : own.zero_factor;
      own.is_zero_or_nan = own.zero_factor && (operands.size() == 2 || is_zero(operands[2]));
    } else {
      own.is_zero_or_nan = std::ranges::all_of(operands, is_zero);
    }
  }
}

// Backwards. A value that is not finite stays so through arithmetic, and becomes NaN at a sine, a
// cosine or a product with 0 that is kept. Where that makes NaN all the sinks that another such
// product of it reaches, the other adds nothing.
void choose_drops(const Dataflow& flow, std::vector<Facts>& facts) {
  size_t sinks = 0;
  for (int64_t id = std::ssize(facts) - 1; id >= 0; --id) {
    const auto& [node, operands, escapes] = flow.values[id];
    Facts& own = facts[id];
    if (own.is_sink && is_float(node->dtype))
      own.reached.set(++sinks < own.reached.size() ? sinks : kExactSink);
    for (int64_t user : own.zero_products) {
      const Sinks& reached = facts[user].reached;
      facts[user].drops_factor = !reached[kExactSink] && (reached & ~own.poisoned).none();
      own.poisoned |= reached;
    }
    const bool is_angle = node->op == Sin || node->op == Cos;
    for (int64_t i = 0; i < std::ssize(operands) && (is_angle || is_arithmetic(*node)); ++i) {
      Facts& operand = facts[operands[i]];
      operand.reached |= own.reached;
      if (own.zero_factor == 1 - i && !operand.is_zero_or_nan) {
        operand.zero_products.push_back(id);
      } else {
        operand.poisoned |= is_angle ? own.reached : own.poisoned;
      }
    }
  }
}

// In order: which values are left with no term that could be NaN.
void find_remains(const Dataflow& flow, std::vector<Facts>& facts) {
  for (size_t id = 0; id < facts.size(); ++id) {
    const auto& [node, operands, escapes] = flow.values[id];
    Facts& own = facts[id];
    const auto is_certain = [&](int64_t operand) { return facts[operand].is_certain_zero; };
    const auto is_gone = [&](int64_t operand) { return facts[operand].is_gone; };
    if (own.zero_factor) {
      own.drops_factor |= is_certain(operands[1 - *own.zero_factor]) && !own.reached[kExactSink];
      own.is_gone = own.is_certain_zero = own.drops_factor &&
                                          is_certain(operands[*own.zero_factor]) &&
                                          (operands.size() == 2 || is_certain(operands[2]));
    } else if (own.is_zero_or_nan) {
      own.is_certain_zero = std::ranges::all_of(operands, is_certain);
      own.is_gone = own.is_certain_zero && std::ranges::any_of(operands, is_gone);
    }
  }
}

using Constants = absl::flat_hash_map<int64_t, Node>;  // By value.

// Writes a nest again, after those before it. The ones that the zeros leave behind go too.
class Rewriter {
 public:
  Rewriter(Nest& nest, const std::vector<Facts>& facts, Constants& constants)
      : nest_(nest), table_(nest), facts_(facts), constants_(constants) {}

  void rewrite(const Ints& values) {
    const std::vector<Node> nodes = std::exchange(nest_.nodes, {});
    Ints mapped;
    for (Node node : nodes) {
      const int64_t value = values[mapped.size()];
      const Ints operands = ir::pick(values, node.operands);
      node.operands = ir::pick(mapped, node.operands);
      if (facts_[value].is_gone) node = Node::constant(Array::scalar(node.dtype, 0));
      if (const auto known = constants_.find(value); known != constants_.end())
        node = known->second;
      mapped.push_back(is_arithmetic(node) && node.op != Neg
                           ? simplified(node, facts_[value], operands)
                           : table_.add(node));
      if (const Node& added = nest_.nodes[mapped.back()]; added.kind == Node::Kind::kConstant)
        constants_.emplace(value, added);
    }
    for (Output& output : nest_.outputs)
      output.for_each_node([&](int64_t& node) { node = mapped[node]; });
    nest_.drop_unused_nodes();
  }

 private:
  // `node` has its new operands, and `operands` are their values.
  int64_t simplified(const Node& node, const Facts& own, const Ints& operands) {
    const Ints& given = node.operands;
    const auto is_gone = [&](int64_t i) { return facts_[operands[i]].is_gone; };
    if (!is_product(node)) {
      if (is_gone(1)) return given[0];
      if (is_gone(0)) return node.op == Add ? given[1] : apply(Neg, {given[1]});
      return table_.add(node);
    }
    const bool has_term = given.size() == 3 && !is_gone(2);
    if (own.drops_factor && facts_[operands[own.zero_factor.value()]].is_certain_zero)
      return given[2];
    for (int64_t side : {0, 1}) {
      const Node& other = nest_.nodes[given[1 - side]];
      const bool is_one = other.kind == Node::Kind::kConstant && other.scalar().real(0) == 1;
      if (is_one || (own.drops_factor && own.zero_factor == side))
        return has_term ? apply(Add, {given[side], given[2]}) : given[side];
    }
    return has_term ? table_.add(node) : apply(Mul, {given[0], given[1]});
  }

  int64_t apply(ir::OpKind op, const Ints& operands) {
    return table_.add({Node::Kind::kOp, nest_.nodes[operands[0]].dtype, operands, op});
  }

  Nest& nest_;
  NodeTable table_;
  const std::vector<Facts>& facts_;
  Constants& constants_;
};

bool may_have_zero_products(const Statement& statement) {
  const Nest* const nest = std::get_if<Nest>(&statement);
  const auto is_zero = [&](int64_t node) { return is_zero_constant(nest->nodes[node]); };
  return nest && (std::ranges::any_of(nest->nodes,
                                      [&](const Node& node) {
                                        return is_product(node) && (is_zero(node.operands[0]) ||
                                                                    is_zero(node.operands[1]));
                                      }) ||
                  std::ranges::any_of(nest->outputs, is_zero, &Output::node));
}

}  // namespace

void drop_zero_products(Block& block) {
  if (std::ranges::none_of(block.statements, may_have_zero_products)) return;
  const Dataflow flow(block);
  std::vector<Facts> facts(flow.values.size());
  find_zeros(flow, facts);
  choose_drops(flow, facts);
  if (std::ranges::none_of(facts, &Facts::drops_factor)) return;
  find_remains(flow, facts);
  Constants constants;
  for (size_t i = 0; i < block.statements.size(); ++i) {
    if (!flow.of_nodes[i].empty())
      Rewriter(std::get<Nest>(block.statements[i]), facts, constants).rewrite(flow.of_nodes[i]);
  }
}

}  // namespace tangram::loop_ir
