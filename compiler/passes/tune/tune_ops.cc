#include <algorithm>

#include "compiler/composites/indexing.h"
#include "compiler/ir/op_builders.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/tune/tune.h"
#include "compiler/target/cost_model.h"

namespace tangram::passes {
namespace {

using ir::concat;
using ir::Op;
using ir::pick;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// The most terms that one accumulator takes; its rounding error grows with their number.
constexpr int64_t kSumBlock = 4096;
// A sum along the last loop has at least this many accumulators, one in each lane.
constexpr int64_t kSumLanes = 8;

// The outermost axis needs nothing here: the planner cuts it into blocks.
Value blocked_sum(Value x, Ints axes, const TargetInfo& target) {
  const Ints shape = x.type().sizes();
  const int64_t outermost =
      std::ranges::find_if(shape, [](int64_t size) { return size > 1; }) - shape.begin();
  int64_t terms = 1;
  for (int64_t axis : axes) terms *= axis == outermost ? 1 : shape[axis];
  const int64_t last_loop = first_unrolled_axis(shape, target) - 1;
  const bool in_lanes = ir::contains(axes, last_loop);
  if (in_lanes && target.layouts.blocks_long_rows)
    terms = terms / shape[last_loop] * std::min(shape[last_loop], kSumBlock * kSumLanes);
  if (terms <= kSumBlock * (in_lanes ? kSumLanes : 1)) return sum(x, axes);

  const int64_t axis = axes.back();
  if (axes.size() > 1) {
    axes.pop_back();
    return blocked_sum(blocked_sum(x, {axis}, target), axes, target);
  }
  const int64_t whole = shape[axis] / kSumBlock * kSumBlock;
  ir::Shape blocks = x.shape();
  blocks[axis] = kSumBlock;
  blocks.insert(blocks.begin() + axis, whole / kSumBlock);
  const Value total =
      blocked_sum(sum(reshape(slice_axis(x, axis, 0, whole), blocks), {axis + 1}), axes, target);
  return whole == shape[axis] ? total : total + sum(slice_axis(x, axis, whole, shape[axis]), axes);
}

// Transposes a much-repeated operand so that the axis that vectors will run along comes last.
Value pack_broadcast(Value x, const ir::OpSpec& spec, const TargetInfo& target) {
  const Ints shape = spec.result.sizes();
  const Ints& axes = spec.get(ir::attr::axes);
  const auto found = std::ranges::find(axes, first_unrolled_axis(shape, target) - 1);
  if (found == axes.end() ||
      product(shape) < target.layouts.repeats_worth_packing * x.type().element_count()) {
    return {};
  }
  const Ints last = {found - axes.begin()};
  const Ints order = concat(ir::other_axes(x.rank(), last), last);
  return broadcast_in_dim(transpose(x, order), spec.result.shape, pick(axes, order));
}

// f(x)[i] as f(x[i]), where nothing else needs f(x): a lookup in a quantized table converts only
// what it reads. `x` is the mapped value of `original`.
Value gather_before(Value original, Value x, absl::FunctionRef<Value(Value)> gather,
                    int depth = 0) {
  constexpr int kMaxDepth = 8;
  const Op op = original.producer();
  if (!op || !ir::is_elementwise(op.kind()) || !original.has_one_use() || depth == kMaxDepth)
    return gather(x);
  Values operands = x.producer().operands();
  for (size_t i = 0; i < operands.size(); ++i)
    operands[i] = gather_before(op.operand(i), operands[i], gather, depth + 1);
  return ir::Builder::current().create(op.spec(), operands);
}

Value sink_gather(Op op, const Values& operands) {
  const ir::OpSpec spec = op.spec();
  const auto indexing = ir::Indexing::of(spec);
  const bool shrinks = spec.result.element_count() < op.input().type().element_count();
  if (operands.size() == 1 || !indexing.clamps || !shrinks) return {};
  return gather_before(op.input(), operands[0], [&](Value x) {
    if (const auto splat = splat_of(x)) return ir::full(spec.result.shape, *splat);
    return gather(x, {operands.begin() + 1, operands.end()}, indexing, spec.result.shape);
  });
}

Value as_select(const ir::Indexing& indexing, Value x, Value updates, Value index) {
  const int64_t axis = indexing.indexed[0];
  const Ints others = ir::other_axes(x.rank(), Ints{axis});
  const auto is_in_step = [&](const ir::Indexing::Walk& walk) {
    return walk.step == 1 && walk.axis == others[walk.follows];
  };
  if (updates.shape() != pick(x.shape(), others) || indexing.walks.size() != others.size() ||
      !std::ranges::all_of(indexing.walks, is_in_step) || x.shape()[axis].size() > INT32_MAX)
    return {};
  if (indexing.clamps)
    index = minimum(maximum(index, 0), static_cast<double>(x.shape()[axis].size() - 1));
  const Value is_chosen =
      equal(iota(x.type().with(index.dtype()), axis), unreduce(index, x.shape(), {axis}));
  return select(is_chosen, x + unreduce(updates, x.shape(), {axis}), x);
}

// A long one starts from zeros. One element for each row of a computed tensor becomes a select,
// which fuses.
Value arrange_scatter_add(const ir::OpSpec& spec, const Values& operands,
                          const TargetInfo& target) {
  const Value x = operands[0];
  const auto indexing = ir::Indexing::of(spec);
  if (is_long_scatter(spec, operands, target) && !is_splat(x, 0))
    return x + scatter(ScatterAdd, zeros_like(x), operands[1], all_after(operands, 2), indexing);
  const bool is_computed = splat_of(x) || (x.producer() && ir::is_elementwise(x.producer().kind()));
  if (!is_computed || x.rank() < 2 || indexing.indexed.size() != 1 || indexing.indexed[0] == 0)
    return {};
  return as_select(indexing, x, operands[1], operands[2]);
}

// The one axis, of a few elements, along which a gather or a scatter has its indices, if all other
// axes are in step, as those of permuted rows are.
std::optional<int64_t> short_indexed_axis(const ir::Indexing& indexing, const ir::Shape& whole,
                                          const ir::Shape& part, const TargetInfo& target) {
  if (indexing.indexed.size() != 1 || whole.size() != part.size()) return std::nullopt;
  const int64_t axis = indexing.indexed[0];
  const Ints others = ir::other_axes(std::ssize(whole), Ints{axis});
  const bool is_short =
      std::max(whole[axis].size(), part[axis].size()) <= target.unrolling.most_selected_rows;
  return is_short && pick(whole, others) == pick(part, others) &&
                 keeps_others_in_step(indexing, whole, part)
             ? std::optional(axis)
             : std::nullopt;
}

// Such a gather or scatter_add as selects, which stay in vector lanes and fuse.
Value among_few(const ir::OpSpec& spec, const Values& operands, const TargetInfo& target) {
  const auto indexing = ir::Indexing::of(spec);
  const Value x = operands[0];
  Value index = operands.back();
  const std::optional<int64_t> axis =
      short_indexed_axis(indexing, x.shape(), index.shape(), target);
  if (!axis || splat_of(index)) return {};
  const int64_t count = x.shape()[*axis].size();
  const auto spread = [&](Value y, int64_t k, const ir::Shape& shape) {
    return broadcast_in_dim(slice_axis(y, *axis, k, k + 1), shape, ir::all_axes(y.rank()));
  };
  if (indexing.clamps) index = minimum(maximum(index, 0), static_cast<double>(count - 1));
  if (spec.kind == Gather) {
    Value chosen = indexing.clamps ? spread(x, 0, index.shape()) : ir::full(spec.result, 0);
    for (int64_t k = indexing.clamps ? 1 : 0; k < count; ++k)
      chosen = select(equal(index, static_cast<double>(k)), spread(x, k, index.shape()), chosen);
    return chosen;
  }
  Value total = x;
  const Value place = iota(x.type().with(index.dtype()), *axis);
  for (int64_t k = 0; k < index.shape()[*axis].size(); ++k) {
    total = total + select(equal(place, spread(index, k, x.shape())),
                           spread(operands[1], k, x.shape()), -0.0);
  }
  return total;
}

Value tune(Op op, const Values& operands, const TargetInfo& target) {
  if (op.kind() == Gather || op.kind() == ScatterAdd) {
    if (const Value selected = among_few(op.spec(), operands, target)) return selected;
  }
  switch (op.kind()) {
    case Gather: return sink_gather(op, operands);
    case ScatterAdd: return arrange_scatter_add(op.spec(), operands, target);
    case BroadcastInDim: return pack_broadcast(operands[0], op.spec(), target);
    case ReduceSum:
      return is_float(op.result().dtype())
                 ? blocked_sum(operands[0], op.get(ir::attr::axes), target)
                 : Value();
    default: return {};
  }
}

}  // namespace

absl::StatusOr<ir::Graph> tune_ops(ir::Function function, const TargetInfo& target) {
  return rewrite_regions_apart(
      function, [&](Op op, const Values& operands) { return tune(op, operands, target); });
}

}  // namespace tangram::passes
