#include <algorithm>

#include "compiler/ad/rules.h"
#include "compiler/ir/control.h"
#include "compiler/ir/indexing.h"
#include "compiler/ir/status.h"
#include "runtime/float_format.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::pick;
using ir::Value;
using enum ir::OpKind;

// The mean of the tangents of the elements that attain the extremum.
Tangent linearize_extremum(Op op, const Tangent& dx) {
  const Value x = op.input();
  const Ints axes = op.ints("axes");
  if (std::ranges::count(pick(x.shape(), axes), 0) > 0) return dx.zero(op.result().type());
  // A count in f16 or bf16 could overflow.
  const DType wide = accumulator_of(x.dtype());
  const Value attains = convert(equal(x, unreduce(op.result(), x.shape(), axes)), wide);
  const Tangent total = sum(attains * convert(dx, wide), axes);
  return convert(total / sum(attains, axes), x.dtype());
}

// The tangents of the product along an axis and of its running products, one factor after another.
// It is for an extent that is not static, which no tree can be built over.
Tangent step_through_product(Value x, const Tangent& dx, int64_t axis, bool is_running) {
  const Value earlier = shifted(cumulative(Cumprod, x, axis), Array::scalar(x.dtype(), 1), axis, 1);
  const Ints order = ir::with_first(axis, x.rank());
  return (earlier * dx).through({x}, [&](Value terms, const ir::Values& factors) {
    const ir::Values stacks = {transpose(factors[0], order), transpose(terms, order)};
    const Value start = ir::full({x.dtype(), all_after(stacks[0].shape(), 1)}, 0);
    const auto step = [](const ir::Values& own) { return ir::Values(2, own[0] * own[1] + own[2]); };
    const ir::Values results =
        ir::scan({start}, stacks, x.shape()[axis], /*reverse=*/false, step).value();
    return is_running ? transpose(results[1], ir::inverse_permutation(order)) : results[0];
  });
}

// The product rule on a balanced tree of pairs. It never divides, so it holds with zeros among the
// factors, at every order.
Tangent linearize_prod(Op op, const Tangent& given) {
  Value x = op.input();
  Tangent dx = given;
  for (int64_t axis : op.ints("axes")) {
    if (!x.shape()[axis].is_static()) {
      ir::Shape shape = x.shape();
      shape[axis] = 1;
      dx = reshape(step_through_product(x, dx, axis, /*is_running=*/false), shape);
      x = reshape(reduce(ReduceProd, x, {axis}), shape);
      continue;
    }
    const int64_t count = x.shape()[axis].size();
    if (count == 0) return dx.zero(op.result().type());
    for (int64_t size = count; size > 1; size = (size + 1) / 2) {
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

// The product rule on runs of doubling length, which never divides either.
Tangent linearize_cumprod(Op op, const Tangent& given) {
  Value x = op.input();
  Tangent dx = given;
  const int64_t axis = op.spec().integer("axis");
  if (!x.shape()[axis].is_static()) return step_through_product(x, dx, axis, /*is_running=*/true);
  const int64_t size = x.shape()[axis].size();
  for (int64_t distance = 1; distance < size; distance *= 2) {
    const Value earlier = shifted(x, Array::scalar(x.dtype(), 1), axis, distance);
    const Tangent from_own = earlier * dx;
    dx = from_own + x * apply_linear(earlier.producer().spec(), {dx, dx.zero({x.dtype(), {}})});
    x = x * earlier;
  }
  return dx;
}

// The tangent of the element that last set a record.
Tangent linearize_running_extremum(Op op, const Tangent& dx) {
  const Value y = op.result();
  const int64_t axis = op.spec().integer("axis");

  const Value is_record = not_equal(y, shifted(y, Array::scalar(y.dtype(), 0), axis, 1));
  const Value holders =
      cumulative(Cummax, select(is_record, iota(y.type().with(DType::i64), axis), 0), axis);
  const ir::Indexing along_axis{{axis}, ir::walks_in_step(y.rank(), {axis})};
  return apply_linear(along_axis.spec(Gather, y.type()), {dx, holders});
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules.linear(ReduceSum, [](const ir::OpSpec& spec, const ir::Type& input, const Cotangent& dy) {
    return dy.moved([&](Value y) { return unreduce(y, input.shape, spec.ints("axes")); });
  });
  rules.linearize(ReduceProd, linearize_prod);
  rules.linearize(ReduceMax, linearize_extremum);
  rules.linearize(ReduceMin, linearize_extremum);

  rules.linear(Cumsum, [](const ir::OpSpec& spec, const ir::Type&, const Cotangent& dy) {
    const int64_t axis = spec.integer("axis");
    const auto from_end = [&](ir::OpKind kind, Value y) {
      return reverse(cumulative(kind, reverse(y, {axis}), axis), {axis});
    };
    const Value total = from_end(Cumsum, dy.settled());
    return dy.discards() ? Cotangent::zero_outside(total, from_end(Cummax, dy.mask()))
                         : Cotangent(total);
  });
  rules.linearize(Cumprod, linearize_cumprod);
  rules.linearize(Cummax, linearize_running_extremum);
  rules.linearize(Cummin, linearize_running_extremum);
}

}  // namespace tangram::ad
