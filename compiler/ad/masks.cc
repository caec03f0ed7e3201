#include "compiler/ad/masks.h"

#include <algorithm>

namespace tangram::ad {
namespace {

using ir::Indexing;
using ir::Value;
using enum ir::OpKind;

// A mask may be as deep as the graph, and the answer only saves work.
constexpr int kMostOpsSearched = 64;

bool may_vary_along(Value x, int64_t axis, int& budget) {
  const ir::Op op = x.producer();
  if (x.shape()[axis] == 1 || splat_of(x)) return false;
  if (!op || --budget < 0) return true;
  const auto in_input = [&](int64_t own) { return may_vary_along(op.input(), own, budget); };
  if (ir::is_elementwise(op.kind()))
    return std::ranges::any_of(op.operands(),
                               [&](Value y) { return may_vary_along(y, axis, budget); });
  if (ir::is_reduction(op.kind()))
    return in_input(ir::other_axes(op.input().rank(), op.get(ir::attr::axes))[axis]);
  switch (op.kind()) {
    case Iota: return op.get(ir::attr::axis) == axis;
    case Slice: return in_input(axis);
    case Transpose: return in_input(op.get(ir::attr::permutation)[axis]);
    case BroadcastInDim:
      return ir::contains(op.get(ir::attr::axes), axis) &&
             in_input(ir::positions_in(op.get(ir::attr::axes), {axis})[0]);
    default: return true;
  }
}

// Past broadcasts, conversions and constant offsets.
Value source_of(Value x) {
  while (x.is(BroadcastInDim) || x.is(Reshape) || x.is(Convert) ||
         ((x.is(Add) || x.is(Sub)) && splat_of(x.producer().rhs())))
    x = x.producer().input();
  return x;
}

}  // namespace

bool is_structural(Value condition) {
  const ir::Op test = source_of(condition).producer();
  if (!test || info(test.kind()).form != ir::Form::Compare) return false;
  const Value left = source_of(test.lhs());
  const Value right = source_of(test.rhs());
  // Imported factorizations test a status that is always 0.
  return (left.is(Iota) && right.is(Iota)) ||
         (test.kind() == Eq && is_splat(left, 0) && is_splat(right, 0));
}

bool may_vary_along(Value x, int64_t axis) {
  int budget = kMostOpsSearched;
  return may_vary_along(x, axis, budget);
}

Value gathered_from(Value kept, const ir::Values& indices, const Indexing& indexing,
                    const ir::Shape& shape) {
  // Where whole rows are taken and kept, one element stands for each.
  ir::Values operands = concat(ir::Values{kept}, indices);
  ir::Shape narrow = shape;
  for (const Indexing::Walk& walk : indexing.walks) {
    const ir::Extent& extent = shape[walk.axis];
    const auto varies = [&](Value x) { return may_vary_along(x, walk.follows); };
    if (!extent.is_static() || extent == 0 || kept.shape()[walk.follows] != extent ||
        ir::contains(indexing.indexed, walk.axis) ||
        std::ranges::count(indexing.walks, walk.follows, &Indexing::Walk::follows) > 1 ||
        std::ranges::any_of(operands, varies))
      continue;
    for (Value& x : operands) x = slice_axis(x, walk.follows, 0, 1);
    narrow[walk.axis] = 1;
  }
  const Value reached = scatter(ScatterMax, ir::full({DType::boolean, narrow}, 0), operands[0],
                                all_after(operands, 1), indexing);
  return broadcast_in_dim(reached, shape, ir::all_axes(reached.rank()));
}

Value cleared(Value x, Value kept) {
  if (!x.is(Gather) || x.producer().operands().size() > 1) return select(kept, x, 0);
  // An element that is in a window that is kept spoils the sum with or without the others.
  const Value viewed = x.producer().input();
  const auto indexing = Indexing::of(x.producer().spec());
  const Value is_needed = gathered_from(kept, {}, indexing, viewed.shape());
  return gather(select(is_needed, viewed, 0), {}, indexing, x.shape());
}

}  // namespace tangram::ad
