#include <algorithm>

#include "compiler/ad/rules.h"
#include "compiler/ir/status.h"

namespace tangram::ad {
namespace {

using ir::DotAxes;
using ir::join;
using ir::Op;
using ir::pick;
using ir::Value;
using enum ir::OpKind;

// The mean of the tangents of the elements that attain the extremum.
Tangent linearize_extremum(Op op, const Tangent& dx) {
  const Value x = op.input();
  const Ints axes = op.ints("axes");
  if (std::ranges::count(pick(x.shape(), axes), 0) > 0) return dx.zero(op.result().type());
  const Value attains = convert(equal(x, unreduce(op.result(), x.shape(), axes)), x.dtype());
  return sum(attains * dx, axes) / sum(attains, axes);
}

// The product rule on a balanced tree of pairs. It never divides, so it holds with zeros among the
// factors, at every order.
absl::StatusOr<Tangent> linearize_prod(Op op, const Tangents& d) {
  Value x = op.input();
  Tangent dx = d[0];
  for (int64_t axis : op.ints("axes")) {
    const ir::Extent extent = x.shape()[axis];
    if (!extent.is_static()) {
      return error("cannot differentiate a product over the extent {}, which is not static",
                   extent);
    }
    if (extent.size() == 0) return dx.zero(op.result().type());
    for (int64_t size = extent.size(); size > 1; size = (size + 1) / 2) {
      const int64_t half = size / 2;
      const Value a = slice_axis(x, axis, 0, half);
      const Value b = slice_axis(x, axis, half, 2 * half);
      const Tangent from_a = b * slice_axis(dx, axis, 0, half);
      const Tangent paired = from_a + a * slice_axis(dx, axis, half, 2 * half);
      if (size % 2 == 0) {
        x = a * b;
        dx = paired;
      } else {
        x = ir::concatenate({a * b, slice_axis(x, axis, size - 1, size)}, axis);
        dx = apply_linear({Concatenate, {{"axis", axis}}},
                          {paired, slice_axis(dx, axis, size - 1, size)});
      }
    }
  }
  return reshape(dx, op.result().shape());
}

Tangent linearize_dot(Op op, const Tangent& da, const Tangent& db) {
  const DotAxes axes = DotAxes::of(op.spec());
  const Tangent zero = da.zero(op.result().type());
  const Tangent first = da.is_zero() ? zero : dot_general(da, op.rhs(), axes);
  return first + (db.is_zero() ? zero : dot_general(op.lhs(), db, axes));
}

// The cotangent of one operand: `dy` contracted with the other over the other's free axes.
Cotangent transpose_dot(const LinearOp& op, int64_t position, Value dy) {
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
  return Cotangent(transpose(product, ir::inverse_permutation(own_axes)));
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules.linear(ReduceSum, [](const ir::OpSpec& spec, const ir::Type& input, const Cotangent& dy) {
    return dy.moved([&](Value y) { return unreduce(y, input.shape, spec.ints("axes")); });
  });
  rules.linearize(ReduceProd, linearize_prod);
  rules.linearize(ReduceMax, linearize_extremum);
  rules.linearize(ReduceMin, linearize_extremum);

  rules.linearize(DotGeneral, linearize_dot);
  rules.transpose(DotGeneral, Linearity::kEither, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] { return transpose_dot(op, 0, dy.settled()); });
    op.send(1, [&] { return transpose_dot(op, 1, dy.settled()); });
  });
}

}  // namespace tangram::ad
