#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/composites/bits.h"
#include "compiler/composites/indexing.h"
#include "compiler/passes/legalize/legalize.h"
#include "compiler/passes/rewrite.h"
#include "compiler/support/integers.h"
#include "runtime/float_format.h"

namespace tangram::passes {
namespace {

using ir::Value;
using enum ir::OpKind;

// The most terms that one prefix scan takes; its rounding error grows with their number.
constexpr int64_t kRunningBlock = 1024;
constexpr int64_t kLongScatter = 4096;

// Floats of one sign are in the order of their bits.
Value next_after(Value from, Value to) {
  const DType dtype = from.dtype();
  const DType integer = signed_of(size_of(dtype));
  const Value a = convert(from, accumulator_of(dtype));
  const Value b = convert(to, accumulator_of(dtype));
  const Value bits = bitcast(from, integer);
  const Value shrinks = select(greater(a, 0), less(b, a), greater(b, a));
  const Value stepped = select(shrinks, bits - 1, bits + 1);
  const Value sign_of_target = bitcast(to, integer) & -std::numeric_limits<double>::infinity();
  const Value next = bitcast(select(equal(a, 0), sign_of_target | 1, stepped), dtype);
  return select(is_nan(a), from, select(equal(a, b) | is_nan(b), to, next));
}

Value reduce_precision(Value x, const ir::OpSpec& spec) {
  const FloatFormat own = FloatFormat::of(x.dtype());
  Value bits = bitcast(x, unsigned_of(size_of(x.dtype())));
  const auto number = [&](uint64_t value) {
    return integer_like(bits, static_cast<int64_t>(value));
  };

  if (const int64_t dropped = own.fraction_bits - spec.get(ir::attr::fraction_bits); dropped > 0) {
    // Adding just under half, and the last bit that stays, rounds ties to even.
    const uint64_t last = uint64_t{1} << dropped;
    bits = (bits + number(last / 2 - 1) + ((bits >> number(dropped)) & 1)) & number(-last);
  }
  if (const int64_t exponent_bits = spec.get(ir::attr::exponent_bits);
      exponent_bits < own.exponent_bits) {
    const int range = FloatFormat{static_cast<int>(exponent_bits), 0}.bias();
    const uint64_t all_ones = ((uint64_t{1} << own.exponent_bits) - 1) << own.fraction_bits;
    const Value exponent = (bits & number(all_ones)) >> own.fraction_bits;
    const Value sign = bits & number(uint64_t{1} << (own.exponent_bits + own.fraction_bits));
    bits = select(greater(exponent, own.bias() - range), bits, sign);
    bits = select(greater(exponent, own.bias() + range), sign | number(all_ones), bits);
  }
  return select(is_nan(convert(x, accumulator_of(x.dtype()))), x, bitcast(bits, x.dtype()));
}

// A prefix scan in which no element waits for another: each reduces all terms up to its own.
Value all_at_once(ir::OpKind kind, Value x, int64_t axis) {
  const int64_t term = x.rank();
  ir::Shape square = x.shape();
  square.push_back(square[axis]);
  Ints axes = ir::all_axes(x.rank());
  axes[axis] = term;
  const ir::Type places{DType::i32, square};
  const Value terms =
      select(greater(iota(places, term), iota(places, axis)),
             ir::full(square, identity_of(kind, x.dtype())), broadcast_in_dim(x, square, axes));
  return reduce(reduction_by(combiner_of(kind)), terms, {term});
}

// Prefix scans `within` blocks, each of which is combined with the total of the earlier blocks.
Value by_blocks(ir::OpKind kind, Value x, int64_t axis, int64_t block,
                Value (*within)(ir::OpKind, Value, int64_t)) {
  const int64_t size = x.shape()[axis].size();
  if (size <= block) return within(kind, x, axis);
  const int64_t count = ceil_div(size, block);
  const Array identity =
      kind == Cumsum ? Array::scalar(x.dtype(), -0.0) : identity_of(kind, x.dtype());
  const Value padded = pad_axis(x, identity, axis, 0, count * block - size);
  ir::Shape shape = x.shape();
  shape[axis] = count;
  ir::Shape blocks = shape;
  blocks.insert(blocks.begin() + axis + 1, block);

  const Value own = within(kind, reshape(padded, blocks), axis + 1);
  const Value totals = reshape(slice_axis(own, axis + 1, block - 1, block), shape);
  const Value ends = by_blocks(kind, totals, axis, block, within);
  const auto spread = [&](Value y) { return unreduce(y, blocks, {axis + 1}); };
  Value both = ir::apply(combiner_of(kind), {own, spread(shifted(ends, identity, axis, 1))});
  // Unless the totals were added one by one, a block's end is rounded in two ways. No sum may pass
  // it for that reason alone, or those of terms that are not negative could decrease.
  if (kind == Cumsum && is_float(x.dtype()) && (within == all_at_once || count > block)) {
    const Value total = spread(totals);
    const Value end = spread(ends);
    both = select((ir::apply(Le, {own, total}) & greater(both, end)) |
                      (ir::apply(Ge, {own, total}) & less(both, end)),
                  end, both);
  }
  return slice_axis(reshape(both, padded.shape()), axis, 0, size);
}

// A GPU's thread can follow the axis by itself if that is short, or it has many neighbours, side by
// side in memory.
bool needs_more_threads(Value x, int64_t axis, const TargetInfo& target) {
  const GpuSchedule& schedule = target.gpu_schedule;
  const Ints shape = x.type().sizes();
  return target.kind == TargetKind::kCuda && shape[axis] > schedule.prefix_block &&
         product(shape) > 0 &&
         (product(ir::all_after(shape, axis + 1)) < schedule.prefix_block ||
          product(shape) / shape[axis] < schedule.resident_threads / schedule.prefix_block);
}

Value prefix_scan(ir::OpKind kind, Value x, int64_t axis, const TargetInfo& target) {
  if (needs_more_threads(x, axis, target))
    return by_blocks(kind, x, axis, target.gpu_schedule.prefix_block, all_at_once);
  if (kind != Cumsum || !is_float(x.dtype())) return {};
  return by_blocks(kind, x, axis, kRunningBlock, ir::cumulative);
}

// A scatter cannot be cut into blocks as a sum is, so one that may be long adds in f64.
Value widened_scatter(const ir::OpSpec& spec, const ir::Values& operands) {
  const auto indexing = ir::Indexing::of(spec);
  if (spec.result.dtype != DType::f32 || indexing.unique) return {};
  const Ints shape = operands[1].type().sizes();
  int64_t most_in_one_place = 1;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
    most_in_one_place *= keeps_apart(indexing, axis, shape) ? 1 : shape[axis];
  if (indexing.indexed.empty() || most_in_one_place <= kLongScatter) return {};
  const Value x = convert(operands[0], DType::f64);
  return convert(scatter(ScatterAdd, x, convert(operands[1], DType::f64),
                         {operands.begin() + 2, operands.end()}, indexing),
                 DType::f32);
}

Value expand(ir::Op op, const ir::Values& operands, const TargetInfo& target) {
  switch (op.kind()) {
    case NextAfter: return next_after(operands[0], operands[1]);
    case ReducePrecision: return reduce_precision(operands[0], op.spec());

    case Cumsum:
    case Cummax:
    case Cummin: return prefix_scan(op.kind(), operands[0], op.get(ir::attr::axis), target);
    case ScatterAdd: return widened_scatter(op.spec(), operands);
    default: return {};
  }
}

}  // namespace

absl::StatusOr<ir::Graph> expand_ops(ir::Function function, const TargetInfo& target) {
  return rewrite(function, [&](ir::Op op, const ir::Values& operands) {
    return expand(op, operands, target);
  });
}

}  // namespace tangram::passes
