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

// Running sums within blocks, to each of which the total of the earlier blocks is added.
Value blocked_cumsum(Value x, int64_t axis) {
  const int64_t size = x.shape()[axis].size();
  if (size <= kRunningBlock) return cumulative(Cumsum, x, axis);
  const int64_t count = ceil_div(size, kRunningBlock);
  const Array zero = Array::scalar(x.dtype(), -0.0);
  const Value padded = pad_axis(x, zero, axis, 0, count * kRunningBlock - size);
  ir::Shape shape = x.shape();
  shape[axis] = count;
  ir::Shape blocks = shape;
  blocks.insert(blocks.begin() + axis + 1, kRunningBlock);

  const Value within = cumulative(Cumsum, reshape(padded, blocks), axis + 1);
  const Value totals =
      reshape(slice_axis(within, axis + 1, kRunningBlock - 1, kRunningBlock), shape);
  const Value earlier = shifted(blocked_cumsum(totals, axis), zero, axis, 1);
  return slice_axis(reshape(within + unreduce(earlier, blocks, {axis + 1}), padded.shape()), axis,
                    0, size);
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

Value expand(ir::Op op, const ir::Values& operands) {
  switch (op.kind()) {
    case NextAfter: return next_after(operands[0], operands[1]);
    case ReducePrecision: return reduce_precision(operands[0], op.spec());

    case Cumsum:
      return is_float(op.result().dtype()) ? blocked_cumsum(operands[0], op.get(ir::attr::axis))
                                           : Value();
    case ScatterAdd: return widened_scatter(op.spec(), operands);
    default: return {};
  }
}

}  // namespace

absl::StatusOr<ir::Graph> expand_ops(ir::Function function) { return rewrite(function, expand); }

}  // namespace tangram::passes
