#include <algorithm>

#include "compiler/ad/rules.h"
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

absl::StatusOr<int64_t> factor_count(Value x, int64_t axis) {
  const ir::Extent extent = x.shape()[axis];
  if (extent.is_static()) return extent.size();
  return error(
      "cannot differentiate a product or a running extremum over the extent {}, which is not "
      "static",
      extent);
}

// The product rule on a balanced tree of pairs. It never divides, so it holds with zeros among the
// factors, at every order.
absl::StatusOr<Tangent> linearize_prod(Op op, const Tangents& d) {
  Value x = op.input();
  Tangent dx = d[0];
  for (int64_t axis : op.ints("axes")) {
    TG_ASSIGN_OR_RETURN(const int64_t count, factor_count(x, axis));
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
absl::StatusOr<Tangent> linearize_cumprod(Op op, const Tangents& d) {
  Value x = op.input();
  Tangent dx = d[0];
  const int64_t axis = op.spec().integer("axis");
  TG_ASSIGN_OR_RETURN(const int64_t size, factor_count(x, axis));
  for (int64_t distance = 1; distance < size; distance *= 2) {
    const Value earlier = shifted(x, Array::scalar(x.dtype(), 1), axis, distance);
    const Tangent from_own = earlier * dx;
    dx = from_own + x * apply_linear(earlier.producer().spec(), {dx, dx.zero({x.dtype(), {}})});
    x = x * earlier;
  }
  return dx;
}

// The tangent of the element that last set a record.
absl::StatusOr<Tangent> linearize_running_extremum(Op op, const Tangents& d) {
  const Value y = op.result();
  const int64_t axis = op.spec().integer("axis");
  TG_RETURN_IF_ERROR(factor_count(y, axis).status());
  const Value is_record = not_equal(y, shifted(y, Array::scalar(y.dtype(), 0), axis, 1));
  const Value holders =
      cumulative(Cummax, select(is_record, iota(y.type().with(DType::i64), axis), 0), axis);
  const ir::Indexing along_axis{{axis}, ir::walks_in_step(y.rank(), {axis})};
  return apply_linear(along_axis.spec(Gather, y.type()), {d[0], holders});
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
    return Cotangent(reverse(cumulative(Cumsum, reverse(dy.settled(), {axis}), axis), {axis}));
  });
  rules.linearize(Cumprod, linearize_cumprod);
  rules.linearize(Cummax, linearize_running_extremum);
  rules.linearize(Cummin, linearize_running_extremum);
}

}  // namespace tangram::ad
