#include <algorithm>
#include <utility>

#include "compiler/ad/rules.h"
#include "compiler/ad/rules/widening.h"
#include "compiler/composites/indexing.h"
#include "compiler/ir/control.h"
#include "compiler/ir/scaling.h"
#include "compiler/support/status.h"
#include "runtime/float_format.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::pick;
using ir::Scaled;
using ir::Value;
using enum ir::OpKind;

// The mean of the tangents of the elements that attain the extremum.
Tangent linearize_extremum(Op op, const Tangent& dx) {
  const Value x = op.input();
  const Ints axes = op.get(ir::attr::axes);
  if (std::ranges::count(pick(x.shape(), axes), 0) > 0) return dx.zero(op.result().type());
  // A count in f16 or bf16 could overflow.
  const DType wide = accumulator_of(x.dtype());
  const Value attains = convert(equal(x, unreduce(op.result(), x.shape(), axes)), wide);
  const Tangent total = sum(attains * convert(dx, wide), axes);
  return convert(total / sum(attains, axes), x.dtype());
}

Scaled ones_like(const Scaled& x) {
  return x.moved([](Value part, double one) { return full_like(part, one); });
}

// The product along an axis, and for each element that of those before it, or after it.
std::pair<Scaled, Scaled> step_through(const Scaled& x, int64_t axis, bool reverse) {
  const Ints order = ir::with_first(axis, x.mantissa.rank());
  const Scaled rows = x.moved([&](Value part, double) { return transpose(part, order); });
  const Scaled start = rows.moved([](Value part, double one) {
    return ir::full({part.dtype(), all_after(part.shape(), 1)}, one);
  });
  const auto step = [](const ir::Values& own) {
    const Scaled next = (Scaled{own[0], own[1]} * Scaled{own[2], own[3]}).normalized();
    return ir::Values{next.mantissa, next.exponent, own[0], own[1]};
  };
  const ir::Values all = ir::scan({start.mantissa, start.exponent}, {rows.mantissa, rows.exponent},
                                  x.mantissa.shape()[axis], reverse, step)
                             .value();
  return {{all[0], all[1]}, Scaled{all[2], all[3]}.moved([&](Value part, double) {
            return transpose(part, ir::inverse_permutation(order));
          })};
}

// For each element, the product of the others along `axes`, which ascend. It never divides, so it
// holds with zeros among the factors, at every order.
Scaled product_of_others(const Scaled& x, Ints axes) {
  const ir::Shape shape = x.mantissa.shape();
  std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
  if (axes.empty()) return ones_like(x);
  const int64_t axis = axes.back();

  if (!shape[axis].is_static()) {
    axes.pop_back();
    const auto [total, before] = step_through(x, axis, /*reverse=*/false);
    const Scaled along = before * step_through(x, axis, /*reverse=*/true).second;
    return along * product_of_others(total, axes).moved([&](Value part, double) {
      return unreduce(part, shape, {axis});
    });
  }

  // Up a balanced tree of pairs, and down again.
  const auto part_of = [&](const Scaled& whole, int64_t start, int64_t limit) {
    return whole.moved([&](Value part, double) { return slice_axis(part, axis, start, limit); });
  };
  const int64_t size = shape[axis].size();
  const int64_t half = (size + 1) / 2;
  const Scaled a = part_of(x, 0, half);
  const Scaled b = padded_with_ones(part_of(x, half, size), axis, half);
  const Scaled other_pairs = product_of_others((a * b).normalized(), axes);
  const Scaled for_a = other_pairs * b;
  const Scaled for_b = part_of(other_pairs * a, 0, size - half);
  return {ir::concatenate({for_a.mantissa, for_b.mantissa}, axis),
          ir::concatenate({for_a.exponent, for_b.exponent}, axis)};
}

Tangent linearize_prod(Op op, const Tangents& d) {
  const Ints axes = op.get(ir::attr::axes);
  if (is_empty(op.input().shape())) return d[0].zero(op.result().type());
  const auto [first, second] =
      product_of_others(Scaled::of(op.input()), axes).normalized().factors();
  return sum(first * (convert(second, first.dtype()) * d[0]), axes);
}

// The product rule on runs of doubling length, which never divides either. An extent that is not
// static is stepped through, one factor after another.
Tangent running_product_rule(Value x, Tangent dx, int64_t axis) {
  const Array one = Array::scalar(x.dtype(), 1);
  if (!x.shape()[axis].is_static()) {
    const Value earlier = shifted(cumulative(Cumprod, x, axis), one, axis, 1);
    const Ints order = ir::with_first(axis, x.rank());
    return (earlier * dx).through({x}, [&](Value terms, const ir::Values& factors) {
      const ir::Values scanned = {transpose(factors[0], order), transpose(terms, order)};
      const Value start = ir::full({x.dtype(), all_after(scanned[0].shape(), 1)}, 0);
      const auto step = [](const ir::Values& own) {
        return ir::Values(2, own[0] * own[1] + own[2]);
      };
      return transpose(ir::scan({start}, scanned, x.shape()[axis], /*reverse=*/false, step)->back(),
                       ir::inverse_permutation(order));
    });
  }
  const int64_t size = x.shape()[axis].size();
  for (int64_t distance = 1; distance < size; distance *= 2) {
    const Value earlier = shifted(x, one, axis, distance);
    const Tangent from_own = earlier * dx;
    dx = from_own + x * apply_linear(earlier.producer().spec(), {dx, dx.zero({x.dtype(), {}})});
    x = x * earlier;
  }
  return dx;
}

// The product of a run is a quotient of two results, which may be out of range though they are not.
Tangent linearize_cumprod(Op op, const Tangents& d) {
  const Value x = op.input();
  const int64_t axis = op.get(ir::attr::axis);
  const DType wide = is_complex(x.dtype()) ? DType::c128 : DType::f64;
  if (x.dtype() != wide) {
    return linearize_in(wide, op, d, [&](Op twin, const Tangents& dx) {
      return running_product_rule(twin.input(), dx[0], axis);
    });
  }
  // There is no wider type, so such a row gets the rule on its factors divided by themselves.
  const Value units = stop_gradient(select(is_normal(x), x, 1));
  const Value totals = cumulative(Cumprod, units, axis);
  const Value least = reduce(ReduceMin, largest_part(totals), {axis});
  const Value most = reduce(ReduceMax, largest_part(totals), {axis});
  const Value is_spread = logical_not(is_normal(least / most));
  const Value is_divided =
      unreduce(is_spread & is_normal(least) & is_finite(most), x.shape(), {axis});
  const Value divisors = select(is_divided, units, 1);
  const Tangent relative = running_product_rule(x / divisors, d[0] / divisors, axis);
  return select(is_divided, totals, 1) * relative;
}

// The tangent of the element that last set a record.
Tangent linearize_running_extremum(Op op, const Tangent& dx) {
  const Value y = op.result();
  const int64_t axis = op.get(ir::attr::axis);

  const Value is_record = not_equal(y, shifted(y, Array::scalar(y.dtype(), 0), axis, 1));
  const Value holders =
      cumulative(Cummax, select(is_record, iota(y.type().with(DType::i64), axis), 0), axis);
  const ir::Indexing along_axis{{axis}, ir::walks_in_step(y.rank(), {axis})};
  return apply_linear(along_axis.spec(Gather, y.type()), {dx, holders});
}

}  // namespace

void add_reduction_rules(Rules& rules) {
  rules.linear(ReduceSum, [](const ir::OpSpec& spec, const ir::Type& input, const Cotangent& dy) {
    return dy.moved([&](Value y) { return unreduce(y, input.shape, spec.get(ir::attr::axes)); });
  });
  rules.linearize(ReduceProd, [](Op op, const Tangents& d) {
    return linearize_in(accumulator_of(op.result().dtype()), op, d, linearize_prod);
  });
  rules.linearize(ReduceMax, linearize_extremum);
  rules.linearize(ReduceMin, linearize_extremum);

  rules.linear(Cumsum, [](const ir::OpSpec& spec, const ir::Type&, const Cotangent& dy) {
    const int64_t axis = spec.get(ir::attr::axis);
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
