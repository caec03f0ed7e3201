#include "compiler/ir/needs.h"

#include <algorithm>

#include "compiler/ir/callee.h"
#include "compiler/ir/control.h"
#include "compiler/ir/flow.h"

namespace tangram::ir {
namespace {

using enum OpKind;

// The mask under which a scatter adds, as in a derivative. Where it is false no index matters.
Value mask_of_updates(OpKind kind, const Values& operands) {
  if (kind != ScatterAdd) return {};
  Value updates = operands[1];
  if (updates.is(Convert)) updates = updates.producer().input();
  const bool is_masked = updates.is(Select) && is_splat(updates.producer().operand(2), 0);
  return is_masked ? updates.producer().input() : Value();
}

// How many of its operands, from the first, a plain op needs whole.
size_t undiscarded_operands(Op op) {
  if (op.kind() == Select) return 1;
  const Values operands = op.operands();
  return mask_of_updates(op.kind(), operands) ? 2 : operands.size();
}

// `need` for a tensor of `shape`, whose axes `to` are the axes `from` of `need`. Along its other
// axes, every element is needed if any is.
Value carried_over(Value need, const Ints& from, const Shape& shape, const Ints& to) {
  const Ints same = positions_where(
      all_axes(std::ssize(from)), [&](int64_t i) { return need.shape()[from[i]] == shape[to[i]]; });
  const Ints kept = pick(from, same);
  const Ints others = other_axes(need.rank(), kept);
  return broadcast_in_dim(
      reduce(ReduceMax, need, others), shape,
      pick(pick(to, same), positions_in(kept, other_axes(need.rank(), others))));
}

Value need_of_factor(Op op, int64_t position, Value need) {
  const DotAxes axes = DotAxes::of(op.spec());
  const Ints lhs_free = axes.lhs_free(op.lhs().rank());
  const int64_t batch = std::ssize(axes.lhs_batch);
  const int64_t rows = batch + std::ssize(lhs_free);
  if (position == 0)
    return carried_over(need, all_axes(rows), op.lhs().shape(), concat(axes.lhs_batch, lhs_free));
  return carried_over(need, concat(all_axes(batch), axes_between(rows, need.rank())),
                      op.rhs().shape(), concat(axes.rhs_batch, axes.rhs_free(op.rhs().rank())));
}

Value need_of_term(Op op, int64_t position, Value need) {
  const Network network = Network::of(op.spec());
  const Ints& own = network.terms[network.term_of(position)];
  const Ints& result = network.terms[network.output];
  const Ints shared = positions_where(all_axes(need.rank()), [&](int64_t axis) {
    return contains(own, result[axis]) && std::ranges::count(result, result[axis]) == 1;
  });
  return carried_over(need, shared, op.operand(position).shape(),
                      positions_in(own, pick(result, shared)));
}

Value need_of_sliced(Op op, Value need) {
  const Ints start = op.get(attr::start);
  Ints interior = op.get(attr::stride);
  Ints high = op.input().type().sizes();
  for (size_t axis = 0; axis < high.size(); ++axis) {
    high[axis] -= start[axis] + (need.shape()[axis].size() - 1) * interior[axis] + 1;
    --interior[axis];
  }
  return pad(need, full({DType::boolean, {}}, 0), start, high, interior);
}

Value need_of_padded(Op op, Value need) {
  const auto negated = [](const Ints& amounts) { return map(amounts, std::negate()); };
  const Ints none(need.rank(), 0);
  const Value spread = pad(need, full({DType::boolean, {}}, 0), negated(op.get(attr::low)),
                           negated(op.get(attr::high)), none);
  return slice(spread, none, spread.type().sizes(),
               map(op.get(attr::interior), [](int64_t gap) { return gap + 1; }));
}

Value need_of_part(Op op, int64_t position, Value need) {
  const int64_t axis = op.get(attr::axis);
  int64_t start = 0;
  for (int64_t i = 0; i < position; ++i) start += op.operand(i).shape()[axis].size();
  return slice_axis(need, axis, start, start + op.operand(position).shape()[axis].size());
}

Value need_of_scattered(Op op, const Values& mapped, int64_t position, Value need) {
  if (position == 0) return need;
  const Value mask = position > 1 ? mask_of_updates(op.kind(), mapped) : Value();
  const Value own = gather(need, all_after(mapped, 2), Indexing::of(op.spec()), mapped[1].shape());
  return mask ? own & mask : own;
}

}  // namespace

ValueSet wholly_needed(Function function, const Values& roots, const ValueSet& live) {
  Flow flow;
  Values whole = roots;
  for (Op op : function.nested_ops()) {
    const Values operands = op.operands();
    if (!is_control(op.kind())) {
      for (Value operand : first_of(operands, undiscarded_operands(op))) {
        for (Value result : op.results()) flow.link(operand, result);
      }
      continue;
    }
    const Roles<Value> roles = op.roles();
    for (const auto& [from, to] : links_of_regions(op)) {
      if (op.kind() != Switch || std::ranges::count(roles.invariants, from) == 0)
        flow.link(from, to);
    }
    if (!is_loop(op.kind())) continue;
    const Values kept =
        concat(roles.invariants, first_of(own_arguments(op, 0), roles.carries.size()));
    whole = concat(std::move(whole), pick(kept, positions_among(kept, live)));
  }
  return flow.upstream(whole);
}

Value need_of_operand(Op op, const Values& mapped, int64_t position, Value need) {
  const OpKind kind = op.kind();
  const Shape shape = mapped[position].shape();
  if (is_empty(shape) || is_empty(need.shape())) return full({DType::boolean, shape}, 0);
  const auto along = [&](const Ints& axes) { return carried_over(need, axes, shape, axes); };
  const Ints axes = all_axes(need.rank());
  if (kind == Select && position > 0)
    return need & (position == 1 ? mapped[0] : logical_not(mapped[0]));
  if (is_elementwise(kind)) return need;
  if (is_reduction(kind))
    return carried_over(need, axes, shape, other_axes(std::ssize(shape), op.get(attr::axes)));
  if (is_cumulative(kind)) return along(other_axes(need.rank(), Ints{op.get(attr::axis)}));
  if (is_scatter(kind)) return need_of_scattered(op, mapped, position, need);

  switch (kind) {
    case Reshape: return reshape(need, shape);
    case Reverse: return reverse(need, op.get(attr::axes));
    case Transpose: return transpose(need, inverse_permutation(op.get(attr::permutation)));
    case BroadcastInDim:
      return carried_over(need, op.get(attr::axes), shape, all_axes(std::ssize(shape)));
    case Slice: return need_of_sliced(op, need);
    case Pad: return position == 0 ? need_of_padded(op, need) : along({});
    case Concatenate: return need_of_part(op, position, need);
    case DotGeneral: return need_of_factor(op, position, need);
    case Einsum: return need_of_term(op, position, need);
    case CustomCall: return along(callee_of(op.spec()).batch_axes(op));
    case Gather:
      if (position > 0) return need;
      return scatter(ScatterMax, full({DType::boolean, shape}, 0), need, all_after(mapped, 1),
                     Indexing::of(op.spec()));
    case CheckIndex:
    case Require: return along(all_axes(std::ssize(shape)));
    default: return along({});
  }
}

}  // namespace tangram::ir
