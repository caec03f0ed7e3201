#include <algorithm>

#include "compiler/ad/rules.h"
#include "compiler/composites/indexing.h"

namespace tangram::ad {
namespace {

using ir::OpSpec;
using ir::Type;
using ir::Value;
using enum ir::OpKind;

// The distance from the first to past the last of `count` elements that are `step` apart.
int64_t span_of(int64_t count, int64_t step) { return count == 0 ? 0 : (count - 1) * step + 1; }

Cotangent transpose_broadcast(const OpSpec& spec, const Type& input, const Cotangent& dy) {
  Ints kept;  // The result's axes that were not stretched, in the input's order.
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    const int64_t target = spec.get(ir::attr::axes)[axis];
    if (input.shape[axis] == spec.result.shape[target]) kept.push_back(target);
  }
  Ints order = kept;
  for (int64_t& axis : order)
    axis = std::ranges::count_if(kept, [&](int64_t k) { return k < axis; });
  return sum(dy, ir::other_axes(spec.result.rank(), kept)).moved([&](Value y) {
    return reshape(transpose(y, order), input.shape);
  });
}

Cotangent padded_back(const OpSpec& spec, const Type& input, const Cotangent& dy) {
  const Ints& start = spec.get(ir::attr::start);
  Ints high(input.rank(), 0);
  Ints interior(input.rank(), 0);
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    if (input.shape[axis] == spec.result.shape[axis]) continue;
    const int64_t count = spec.result.shape[axis].size();
    const int64_t stride = count > 1 ? spec.get(ir::attr::stride)[axis] : 1;
    high[axis] = input.shape[axis].size() - start[axis] - span_of(count, stride);
    interior[axis] = stride - 1;
  }
  return pad_with_zeros(dy, start, high, interior);
}

// A small part of a large tensor is added in place, as a gather's cotangent is. Otherwise a pad is
// better, since it fuses.
void transpose_slice(const LinearOp& op, const Cotangent& dy) {
  constexpr int64_t kSmallPart = 64;
  const LinearOp::Operand& input = op.operands[0];
  if (!input.is_stored || !input.type.is_static() ||
      op.spec.result.element_count() > input.type.element_count() / kSmallPart) {
    return op.send(0, [&] { return padded_back(op.spec, input.type, dy); });
  }
  const auto add = [spec = op.spec, part = dy.settled()](Value so_far) {
    ir::Indexing indexing{.indexed = ir::all_axes(part.rank()), .unique = true};
    for (int64_t axis : indexing.indexed)
      indexing.walks.push_back({axis, axis, spec.get(ir::attr::stride)[axis]});
    const ir::Values starts = ir::map(spec.get(ir::attr::start), [&](int64_t start) {
      return ir::full(part.type().with(DType::i64), static_cast<double>(start));
    });
    return scatter(ScatterAdd, so_far, convert(part, so_far.dtype()), starts, indexing);
  };
  const auto mask = [op, dy] { return padded_back(op.spec, op.operands[0].type, dy).mask(); };
  input.accumulator->add_into(input.type, {add, mask, dy.discards()});
}

// Reads each of the input's elements back from where it was put; those cropped away get zero.
Cotangent unpad(const OpSpec& spec, const Type& input, const Cotangent& dy) {
  const Ints none(input.rank(), 0);
  Ints start = none;
  Ints limit(input.rank(), ir::kToEnd);
  Ints stride(input.rank(), 1);
  Ints cropped_low = none;
  Ints cropped_high = none;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    if (!input.shape[axis].is_static()) continue;
    const int64_t size = input.shape[axis].size();
    const auto placed = ir::PadPlacement::of(spec, axis, size);
    start[axis] = placed.start;
    limit[axis] = placed.start + span_of(placed.count, placed.step);
    stride[axis] = placed.step;
    cropped_low[axis] = placed.first;
    cropped_high[axis] = size - placed.first - placed.count;
  }
  const Cotangent kept = dy.moved([&](Value y) {
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      if (input.shape[axis].is_static()) continue;
      y = pad_axis(y, Array::scalar(y.dtype(), 0), axis, -spec.get(ir::attr::low)[axis],
                   -spec.get(ir::attr::high)[axis]);
      y = part_of(y, axis, 0, input.shape[axis], spec.get(ir::attr::interior)[axis] + 1);
    }
    return slice(y, start, limit, stride);
  });
  return pad_with_zeros(kept, cropped_low, cropped_high, none);
}

void transpose_pad(const LinearOp& op, const Cotangent& dy) {
  const Type& input = op.operands[0].type;
  op.send(0, [&] { return unpad(op.spec, input, dy); });
  op.send(1, [&] {
    const Value is_fill = ir::Builder::current().create(
        op.spec, {{ir::full(input.with(DType::boolean), 0), ir::full({DType::boolean, {}}, 1)}});
    return sum(dy.where(is_fill), ir::all_axes(input.rank()));
  });
}

void transpose_concatenate(const LinearOp& op, const Cotangent& dy) {
  const int64_t axis = op.spec.get(ir::attr::axis);
  ir::Extent start = 0;
  for (int64_t i = 0; i < std::ssize(op.operands); ++i) {
    const ir::Extent& count = op.operands[i].type.shape[axis];
    op.send(i, [&] { return dy.moved([&](Value y) { return part_of(y, axis, start, count); }); });
    start = start.plus(count).value();
  }
}

template <ir::OpKind kInverse>
void transpose_resize(const LinearOp& op, const Cotangent& dy) {
  const int64_t axis = op.spec.get(ir::attr::axis);
  op.send(0, [&] {
    return Cotangent(resize(kInverse, dy.settled(), op.operands[1].coefficient, axis,
                            op.operands[0].type.shape[axis]));
  });
}

}  // namespace

void add_structure_rules(Rules& rules) {
  rules.linear(Transpose, [](const OpSpec& spec, const Type&, const Cotangent& dy) {
    const Ints inverse = ir::inverse_permutation(spec.get(ir::attr::permutation));
    return dy.moved([&](Value y) { return transpose(y, inverse); });
  });
  rules.linear(Reshape, [](const OpSpec&, const Type& input, const Cotangent& dy) {
    return dy.moved([&](Value y) { return reshape(y, input.shape); });
  });
  rules.linear(Reverse, [](const OpSpec& spec, const Type&, const Cotangent& dy) {
    return dy.moved([&](Value y) { return reverse(y, spec.get(ir::attr::axes)); });
  });
  rules.linearize(Mark, [](ir::Op, const Tangents& d) { return d[0]; });
  rules.flat(Mark, 1);
  rules.linear(BroadcastInDim, transpose_broadcast);
  rules.linear(Slice, transpose_slice);
  rules.linear(Pad, transpose_pad);
  rules.linear(Concatenate, transpose_concatenate);
  rules.linear(DynamicTruncate, transpose_resize<PadToMatch>);
  rules.linear(PadToMatch, transpose_resize<DynamicTruncate>);
}

}  // namespace tangram::ad
