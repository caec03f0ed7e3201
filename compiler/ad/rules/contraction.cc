#include <algorithm>

#include "compiler/ad/masks.h"
#include "compiler/ad/rules.h"

namespace tangram::ad {
namespace {

using ir::concat;
using ir::DotAxes;
using ir::Op;
using ir::pick;
using ir::Value;
using enum ir::OpKind;

// The same contraction once for each operand, with its tangent in its place.
Tangent linearize_contraction(Op op, const Tangents& d) {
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

  // Order the operands so that the last axis comes out last, and the transpose is cheap or none.
  const bool other_first =
      !own_free.empty() && own_free.back() == op.operands[position].type.rank() - 1;
  const Value product = other_first ? dot_general(other, dy, with_other.swapped())
                                    : dot_general(dy, other, with_other);
  const Ints own_axes = other_first ? concat(axes.lhs_batch, own_contracting, own_free)
                                    : concat(axes.lhs_batch, own_free, own_contracting);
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

// For each axis of the result, the operand's axis that it follows, or -1.
Ints axes_in_operand(const LinearOp& op, int64_t position) {
  if (op.spec.kind == Einsum) {
    const ir::Network network = ir::Network::of(op.spec);
    const Ints& labels = network.terms[network.term_of(position)];
    return ir::map(network.terms[network.output], [&](int64_t label) {
      return ir::contains(labels, label) ? ir::positions_in(labels, {label})[0] : -1;
    });
  }
  const DotAxes axes = DotAxes::of(op.spec);
  const Ints left = axes.lhs_free(op.operands[0].type.rank());
  const Ints right = axes.rhs_free(op.operands[1].type.rank());
  return position == 0 ? concat(axes.lhs_batch, left, Ints(right.size(), -1))
                       : concat(axes.rhs_batch, Ints(left.size(), -1), right);
}

// Which of an operand's elements feed a result that is kept.
Value kept_in_operand(const LinearOp& op, int64_t position, Value kept) {
  Ints axes = axes_in_operand(op, position);
  const Value any =
      reduce(ReduceMax, kept, ir::positions_where(axes, [](int64_t axis) { return axis < 0; }));
  std::erase(axes, -1);
  return broadcast_in_dim(any, op.operands[position].type.shape, axes);
}

// The cotangent at `position` sums over the result's axes that it lacks. A row of a coefficient
// that is discarded there would add 0 · NaN.
LinearOp without_discarded_rows(LinearOp op, int64_t position, Value kept) {
  if (kept.rank() == 0) return op;
  const Ints own = axes_in_operand(op, position);
  for (int64_t i = 0; i < std::ssize(op.operands); ++i) {
    const Ints axes = axes_in_operand(op, i);
    const auto is_summed_with_mask = [&](int64_t axis) {
      return own[axis] < 0 && axes[axis] >= 0 && may_vary_along(kept, axis);
    };
    Value& coefficient = op.operands[i].coefficient;
    if (std::ranges::any_of(ir::all_axes(kept.rank()), is_summed_with_mask))
      coefficient = cleared(coefficient, kept_in_operand(op, i, kept));
  }
  return op;
}

// Conjugating around the matmul, and not its operands, lets it share work with the primal.
template <Value (*kTranspose)(const LinearOp&, int64_t, Value)>
void adjoint(const LinearOp& op, const Cotangent& dy) {
  for (int64_t i = 0; i < std::ssize(op.operands); ++i) {
    const auto of = [&](const LinearOp& product) {
      return conj(kTranspose(product, i, conj(dy.settled())));
    };
    op.send(i, [&] {
      if (!dy.discards()) return Cotangent(of(op));
      const Value cotangent = of(without_discarded_rows(op, i, dy.mask()));
      return Cotangent::masked(cotangent, kept_in_operand(op, i, dy.mask()));
    });
  }
}

}  // namespace

void add_contraction_rules(Rules& rules) {
  rules.linearize(DotGeneral, linearize_contraction);
  rules.transpose(DotGeneral, adjoint<transpose_dot>);
  rules.linearize(Einsum, linearize_contraction);
  rules.transpose(Einsum, adjoint<transpose_einsum>);
}

}  // namespace tangram::ad
