#include <algorithm>
#include <utility>

#include "compiler/ad/masks.h"
#include "compiler/ad/rules.h"
#include "compiler/composites/indexing.h"
#include "compiler/composites/marks.h"
#include "compiler/support/status.h"
#include "runtime/float_format.h"

namespace tangram::ad {
namespace {

using ir::Indexing;
using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// An indexed read becomes an indexed add, and not an add of whole tensors.
void transpose_gather(const LinearOp& op, const Cotangent& dy) {
  const LinearOp::Operand& input = op.operands[0];
  const Values indices = op.coefficients_from(1);
  const Indexing indexing = Indexing::of(op.spec);
  const auto add = [=, updates = dy.settled()](Value so_far) {
    return scatter(ScatterAdd, so_far, convert(updates, so_far.dtype()), indices, indexing);
  };
  const auto mask = [=, shape = input.type.shape] {
    return gathered_from(dy.mask(), indices, indexing, shape);
  };
  input.accumulator->add_into(input.type, {add, mask, dy.discards()});
}

// `move` rearranges, repeats or zeroes elements.
Cotangent indexed(const Cotangent& dy, absl::FunctionRef<Value(Value)> move) {
  const Value moved = move(dy.settled());
  return dy.discards() ? Cotangent::zero_outside(moved, move(dy.mask())) : Cotangent(moved);
}

Cotangent gathered(const LinearOp& op, const Cotangent& dy) {
  return indexed(dy, [&](Value y) {
    return gather(y, op.coefficients_from(2), Indexing::of(op.spec), op.operands[1].type.shape);
  });
}

void transpose_scatter_add(const LinearOp& op, const Cotangent& dy) {
  op.send(0, [&] { return dy; });
  op.send(1, [&] { return gathered(op, dy); });
}

// As are those of one element or one row.
bool are_all_apart(const Indexing& indexing, const ir::Type& updates) {
  return updates.is_static() &&
         std::ranges::all_of(ir::all_axes(updates.rank()), [&](int64_t axis) {
           return keeps_apart(indexing, axis, updates.sizes());
         });
}

// Which updates no later one overwrites.
Value winners(const ir::Type& input, const ir::Type& updates, const Values& indices,
              const Indexing& indexing) {
  const auto numbered = [](const ir::Type& type) {
    return flat_positions(type.with(DType::i64), ir::all_axes(type.rank()));
  };
  const int64_t count = updates.is_static() ? updates.element_count() : 0;
  if (count == 0 || !input.is_static() || count > input.element_count() / count) {
    const Value numbers = numbered(updates);
    const Value last =
        scatter(ScatterSet, ir::full(input.with(DType::i64), 0), numbers, indices, indexing);
    return equal(gather(last, indices, indexing, updates.shape), numbers);
  }
  // A few are compared in pairs, so that a step of a loop does not cost the whole input. One that
  // is dropped has the place 0.
  const Value places =
      reshape(gather(numbered(input) + 1, indices, indexing, updates.shape), {count});
  const ir::Type pairs{DType::i64, {count, count}};
  const Value own = broadcast_in_dim(places, pairs.shape, {0});
  const Value meets = equal(own, broadcast_in_dim(places, pairs.shape, {1}));
  const Value last = reduce(ReduceMax, select(meets, iota(pairs, 1), 0), {1});
  return reshape(equal(last, iota(last.type(), 0)), updates.shape);
}

void transpose_scatter_set(const LinearOp& op, const Cotangent& dy) {
  const Indexing indexing = Indexing::of(op.spec);
  const Values indices = op.coefficients_from(2);
  const ir::Type& updates = op.operands[1].type;
  op.send(0, [&] {
    return indexed(dy, [&](Value y) {
      return scatter(ScatterSet, y, ir::full(updates.with(y.dtype()), 0), indices, indexing);
    });
  });
  op.send(1, [&] {
    if (indexing.unique || are_all_apart(indexing, updates)) return gathered(op, dy);
    const Value wins = winners(op.spec.result, updates, indices, indexing);
    return gathered(op, dy).where(mark(wins, {ir::Role::kChoice}));
  });
}

// The mean of the tangents of the element and the updates that attain the extremum.
Tangent linearize_extremum(Op op, const Tangents& d) {
  const Indexing indexing = Indexing::of(op.spec());
  const Values operands = op.operands();
  const Values indices(operands.begin() + 2, operands.end());
  const Value y = op.result();
  const DType wide = accumulator_of(y.dtype());
  const Value input_attains = convert(equal(operands[0], y), wide);
  const Value update_attains =
      convert(equal(operands[1], gather(y, indices, indexing, operands[1].shape())), wide);
  const Value count = scatter(ScatterAdd, input_attains, update_attains, indices, indexing);

  std::vector<Factor> terms = {input_attains * convert(d[0], wide),
                               update_attains * convert(d[1], wide)};
  terms.insert(terms.end(), indices.begin(), indices.end());
  return convert(apply_linear(indexing.spec(ScatterAdd, count.type()), terms) / count, y.dtype());
}

}  // namespace

void add_indexing_rules(Rules& rules) {
  rules.linear(Gather, transpose_gather);
  rules.linear(ScatterAdd, transpose_scatter_add);
  rules.linear(ScatterSet, transpose_scatter_set);
  rules.linearize(ScatterMax, linearize_extremum);
  rules.linearize(ScatterMin, linearize_extremum);
}

}  // namespace tangram::ad
