#include <algorithm>
#include <limits>
#include <string_view>

#include "compiler/composites/marks.h"
#include "compiler/composites/ordering.h"
#include "compiler/ir/control.h"
#include "compiler/ir/scaling.h"
#include "frontends/cpp/ops/apply.h"
#include "runtime/float_format.h"
#include "tangram/nn.h"

namespace tangram {
namespace {

using detail::apply;
using detail::Built;
using detail::resolve_axes;
using detail::resolve_axis;
using detail::stretch;
using detail::with;
using ir::pick;
using ir::Value;
using enum ir::OpKind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// `reduce` takes the input, the axes in ascending order, and the parameters.
template <typename Reduce, typename... Parameters>
Tensor reduction(std::string_view name, const Operand& x, const Axes& axes, bool keep_dims,
                 Reduce reduce, Parameters... parameters) {
  const auto build = [](Value input, const Axes& axes, bool keep_dims, Reduce reduce,
                        Parameters... parameters) -> Built {
    TG_ASSIGN_OR_RETURN(Ints list, resolve_axes(axes, input));
    std::ranges::sort(list);
    TG_ASSIGN_OR_RETURN(const Value result, Built(reduce(input, list, parameters...)));
    if (!keep_dims) return result;
    ir::Shape shape = input.shape();
    for (int64_t axis : list) shape[axis] = 1;
    return reshape(result, shape);
  };
  return apply(name, x, with(axes, keep_dims, reduce, parameters...), build);
}

// For f16 and bf16, all of `reduce` is computed in f32.
template <typename Reduce, typename... Parameters>
Tensor inexact_reduction(std::string_view name, const Operand& x, const Axes& axes, bool keep_dims,
                         Reduce reduce, Parameters... parameters) {
  const auto widely = [](Value input, const Ints& list, Reduce reduce,
                         Parameters... parameters) -> Built {
    TG_RETURN_IF_ERROR(detail::require_inexact(input.dtype()));
    const Value wide = convert(input, accumulator_of(input.dtype()));
    TG_ASSIGN_OR_RETURN(const Value result, Built(reduce(wide, list, parameters...)));
    return is_half(input.dtype()) ? convert(result, input.dtype()) : result;
  };
  return reduction(name, x, axes, keep_dims, widely, reduce, parameters...);
}

// Bools are counted.
Value as_number(Value x) { return x.dtype() == DType::boolean ? convert(x, DType::i64) : x; }

Value mean_of(Value x, const Ints& axes, int64_t correction = 0) {
  const Value total = sum(x, axes);
  Value count = ir::full({x.dtype(), {}}, 1);
  for (int64_t axis : axes) count = count * extent_value(x.shape()[axis], x.dtype());
  if (correction != 0) count = maximum(count - static_cast<double>(correction), 0);
  return total / stretch(count, total.shape());
}

// The real part, and the imaginary one if there is one.
ir::Values parts_of(Value x) {
  return is_complex(x.dtype()) ? ir::Values{real(x), imag(x)} : ir::Values{x};
}

// Re(conj(a) · b), by the parts.
Value real_product(const ir::Values& a, const ir::Values& b) {
  const Value first = a[0] * b[0];
  return a.size() == 1 ? first : first + a[1] * b[1];
}

// A vector times `scale`, such that `square`, its squared length, is in range.
struct ScaledVector {
  ScaledVector(Value x, const Ints& axes)
      : scale(unit_scale(reduce(ReduceMax, largest_part(x), axes))),
        parts(
            map(parts_of(x), [&](Value part) { return part * unreduce(scale, x.shape(), axes); })),
        square(sum(real_product(parts, parts), axes)) {}

  Value scale;
  ir::Values parts;
  Value square;
};

// It has a rule of its own, x / norm, since the scale could take a tangent out of range.
Built norm_of(Value x, const Ints& axes) {
  const auto length = [&](const ir::Values& own) {
    const ScaledVector vector(own[0], axes);
    return ir::Values{sqrt(vector.square) / vector.scale};
  };
  const auto rule = [&](const ir::Values& own) {
    const ScaledVector vector(own[0], axes);
    const Value divisor =
        unreduce(sqrt(select(equal(vector.square, 0), 1, vector.square)), x.shape(), axes);
    const ir::Values direction = map(vector.parts, [&](Value part) { return part / divisor; });
    return ir::Values{sum(real_product(direction, parts_of(own[2])), axes)};
  };
  const Value is_tip =
      unreduce(equal(reduce(ReduceMax, largest_part(x), axes), 0), x.shape(), axes);
  const ir::Values parts = map(parts_of(x), [&](Value part) { return at_cone(part, is_tip); });
  const Value marked = parts.size() == 1 ? parts[0] : complex(parts[0], parts[1]);
  TG_ASSIGN_OR_RETURN(const ir::Values results, with_rule(CustomJvp, {marked}, length, rule));
  return results[0];
}

// x less its mean, for real x. A mean is only as accurate as the elements are large, so that of the
// differences is subtracted too. The first is kept between the extremes, to be exact for a
// constant.
Value centred(Value x, const Ints& axes) {
  const Value frozen = stop_gradient(x);
  const Value mean = mean_of(frozen, axes);
  const Value raised = maximum(mean, reduce(ReduceMin, frozen, axes));
  const Value rough = minimum(raised, reduce(ReduceMax, frozen, axes));
  const Value rest = x - unreduce(rough, x.shape(), axes);
  return rest - unreduce(mean_of(rest, axes), x.shape(), axes);
}

// What to subtract so that no exponential overflows. The results do not depend on it.
Value exponent_shift(Value x, const Ints& axes) {
  const Value largest = stop_gradient(reduce(ReduceMax, real(x), axes));
  return convert(select(is_finite(largest), largest, 0), x.dtype());
}

Value shifted_down(Value x, const Ints& axes) {
  return x - unreduce(exponent_shift(x, axes), x.shape(), axes);
}

// Σ exp(x) - 1. The 1 is taken from a largest term, beside which the others would be lost.
Value excess_of_exponentials(Value shifted, const Ints& axes) {
  const Value ones = convert(equal(shifted, 0), shifted.dtype());
  const Value others = sum(exp(shifted) - ones, axes);
  return others + (sum(ones, axes) - 1);
}

Value logsumexp_of(Value x, const Ints& axes) {
  const Value excess = excess_of_exponentials(shifted_down(x, axes), axes);
  const Value is_zero = equal(excess, -1);
  const Value logarithm = log1p(excess);
  return choose(is_zero, full_like(logarithm, -kInfinity), logarithm + exponent_shift(x, axes));
}

Built position_of(ir::OpKind extremum, Value x, const Ints& axes) {
  const ir::Type searched{x.dtype(), pick(x.shape(), axes)};
  if (is_empty(searched.shape)) return error("finds no element along an empty axis");
  const DType dtype =
      searched.is_static() && searched.element_count() < INT32_MAX ? DType::i32 : DType::i64;
  Value position = convert(first_extremum(extremum, x, axes, dtype), DType::i64);
  for (const ir::Extent& extent : searched.shape) {
    if (extent.is_static()) continue;
    position = require(position, greater(extent_value(extent, DType::i64), 0),
                       "argmax or argmin finds no element along an empty axis");
  }
  return position;
}

Tensor running(std::string_view name, ir::OpKind kind, const Operand& x, int64_t axis,
               CumulativeOptions options) {
  const auto build = [](Value v, ir::OpKind kind, int64_t axis,
                        CumulativeOptions options) -> Built {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v.rank()));
    const Ints flipped = options.reverse ? Ints{axis} : Ints{};
    if (kind == Cumsum || kind == Cumprod) v = as_number(v);
    return reverse(cumulative(kind, reverse(v, flipped), axis), flipped);
  };
  return apply(name, x, with(kind, axis, options), build);
}

}  // namespace

#define TANGRAM_REDUCTION(function, over, expression)                          \
  Tensor function(const Operand& x, const Axes& axes, ReduceOptions options) { \
    return over(#function, x, axes, options.keep_dims,                         \
                [](Value v, const Ints& list) { return expression; });         \
  }
#define TANGRAM_CUMULATIVE(function, kind)                                     \
  Tensor function(const Operand& x, int64_t axis, CumulativeOptions options) { \
    return running(#function, kind, x, axis, options);                         \
  }

TANGRAM_REDUCTION(sum, reduction, reduce(ReduceSum, as_number(v), list))
TANGRAM_REDUCTION(prod, reduction, reduce(ReduceProd, as_number(v), list))
TANGRAM_REDUCTION(max, reduction, reduce(ReduceMax, v, list))
TANGRAM_REDUCTION(min, reduction, reduce(ReduceMin, v, list))
TANGRAM_REDUCTION(any, reduction, reduce(ReduceMax, convert(v, DType::boolean), list))
TANGRAM_REDUCTION(all, reduction, reduce(ReduceMin, convert(v, DType::boolean), list))
TANGRAM_REDUCTION(argmax, reduction, position_of(ReduceMax, v, list))
TANGRAM_REDUCTION(argmin, reduction, position_of(ReduceMin, v, list))
TANGRAM_REDUCTION(mean, inexact_reduction, mean_of(v, list))
TANGRAM_REDUCTION(norm, inexact_reduction, norm_of(v, list))
TANGRAM_REDUCTION(logsumexp, inexact_reduction, logsumexp_of(v, list))
TANGRAM_CUMULATIVE(cumsum, Cumsum)
TANGRAM_CUMULATIVE(cumprod, Cumprod)
TANGRAM_CUMULATIVE(cummax, Cummax)
TANGRAM_CUMULATIVE(cummin, Cummin)

Tensor variance(const Operand& x, const Axes& axes, VarianceOptions options) {
  const auto build = [](Value v, const Ints& list, int64_t correction) {
    const ir::Values parts = map(parts_of(v), [&](Value part) { return centred(part, list); });
    return mean_of(real_product(parts, parts), list, correction);
  };
  return inexact_reduction("variance", x, axes, options.keep_dims, build, options.correction);
}

Tensor softmax(const Operand& x, const Axes& axes) {
  return inexact_reduction("softmax", x, axes, false, [](Value v, const Ints& list) {
    const Value weights = exp(shifted_down(v, list));
    return weights / unreduce(sum(weights, list), v.shape(), list);
  });
}

Tensor log_softmax(const Operand& x, const Axes& axes) {
  return inexact_reduction("log_softmax", x, axes, false, [](Value v, const Ints& list) {
    const Value logits = shifted_down(v, list);
    return logits - unreduce(log1p(excess_of_exponentials(logits, list)), v.shape(), list);
  });
}

}  // namespace tangram
