#include <algorithm>

#include "compiler/ad/rules.h"

namespace tangram::ad {
namespace {

using ir::DotAxes;
using ir::join;
using ir::Op;
using ir::pick;
using ir::Value;
using enum ir::OpKind;

// The same product once for each factor, with its tangent in its place.
Tangent linearize_product(Op op, const Tangents& d) {
  const ir::OpSpec spec = op.spec();
  const ir::Values operands = op.operands();
  Tangent total = d[0].zero(spec.result);
  for (size_t i = 0; i < d.size(); ++i) {
    if (d[i].is_zero()) continue;
    std::vector<Factor> factors(operands.begin(), operands.end());
    factors[i] = d[i];
    total = total + apply_linear(spec, factors);
  }
  return total;
}

// The cotangent of one operand: `dy` contracted with the other over the other's free axes.
Value transpose_dot(const LinearOp& op, int64_t position, Value dy) {
  const bool is_lhs = position == 0;
  // From here on "lhs" is the linear operand.
  const DotAxes axes = is_lhs ? DotAxes::of(op.spec) : DotAxes::of(op.spec).swapped();
  const Value other = op.operands[1 - position].coefficient;
  const Ints own_free = axes.lhs_free(op.operands[position].type.rank());
  const Ints other_free = axes.rhs_free(other.rank());

  const int64_t batch = std::ssize(axes.lhs_batch);
  Ints other_free_in_dy = ir::all_axes(std::ssize(other_free));
  for (int64_t& axis : other_free_in_dy) axis += batch + (is_lhs ? std::ssize(own_free) : 0);
  const DotAxes with_other{ir::all_axes(batch), axes.rhs_batch, other_free_in_dy, other_free};

  // What is left of the other operand are its contracting axes, in its own order.
  Ints order = ir::all_axes(std::ssize(axes.rhs_contracting));
  std::ranges::sort(order, {}, [&](int64_t i) { return axes.rhs_contracting[i]; });
  const Ints own_contracting = pick(axes.lhs_contracting, order);

  // Order the factors so that the last axis comes out last, and the transpose is cheap or none.
  const bool other_first =
      !own_free.empty() && own_free.back() == op.operands[position].type.rank() - 1;
  const Value product = other_first ? dot_general(other, dy, with_other.swapped())
                                    : dot_general(dy, other, with_other);
  const Ints own_axes = other_first ? join(axes.lhs_batch, own_contracting, own_free)
                                    : join(axes.lhs_batch, own_free, own_contracting);
  return transpose(product, ir::inverse_permutation(own_axes));
}

// The linear operand and the result change places in the network.
Value transpose_einsum(const LinearOp& op, int64_t position, Value dy) {
  ir::Network network = ir::Network::of(op.spec);
  ir::Values terms = op.coefficients_from(0);
  terms.insert(terms.begin() + network.output, dy);
  network.output = network.term_of(position);
  terms.erase(terms.begin() + network.output);
  return einsum(terms, network, op.operands[position].type.shape);
}

// Conjugating around the product, and not its factors, lets it share work with the primal.
template <Value (*kTranspose)(const LinearOp&, int64_t, Value)>
void adjoint(const LinearOp& op, const Cotangent& dy) {
  for (int64_t i = 0; i < std::ssize(op.operands); ++i) {
    op.send(i, [&] { return Cotangent(conj(kTranspose(op, i, conj(dy.settled())))); });
  }
}

}  // namespace

void add_contraction_rules(Rules& rules) {
  rules.linearize(DotGeneral, linearize_product);
  rules.transpose(DotGeneral, Linearity::kOne, adjoint<transpose_dot>);
  rules.linearize(Einsum, linearize_product);
  rules.transpose(Einsum, Linearity::kOne, adjoint<transpose_einsum>);
}

}  // namespace tangram::ad
