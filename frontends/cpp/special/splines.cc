#include <optional>

#include "compiler/composites/matrix_functions.h"
#include "compiler/composites/tridiagonal.h"
#include "frontends/cpp/ops/apply.h"
#include "frontends/cpp/special/intervals.h"
#include "tangram/indexing.h"

namespace tangram {
namespace {

using detail::Interpolation;
using detail::Tensors;

// A row for each interval: its width, and the secant of each column of values.
struct Pieces {
  Pieces reversed() const { return {reverse(widths, 0), reverse(secants, 0)}; }

  Tensor widths;
  Tensor secants;
};

// own·(the slope at an end) + next·(the slope at the next knot) = total.
struct EndCondition {
  Tensor own;
  Tensor next;
  Tensor total;
};

EndCondition weighted(double own, double next, const Tensor& total) {
  return {full({1}, own, total.dtype()), full({1}, next, total.dtype()), total};
}

// At the start of `pieces`. Each condition reads the same from either end.
EndCondition end_condition(const Pieces& pieces, SplineEnds ends, bool is_other_end_given) {
  const Tensor secant = pieces.secants[0];
  const int64_t count = pieces.widths.extent(0);
  if (ends == SplineEnds::natural) return weighted(2, 1, 3 * secant);
  if (count == 1) return weighted(1, 0, secant);
  // The two ends would ask the same of the one inner knot, so the spline is the parabola.
  if (count == 2 && !is_other_end_given) return weighted(1, 1, 2 * secant);
  const Tensor share = pieces.widths[0] / (pieces.widths[0] + pieces.widths[1]);
  const Tensor rest = pieces.widths[1] / (pieces.widths[0] + pieces.widths[1]);
  return {rest, ones_like(rest), (2 + share) * rest * secant + share * share * pieces.secants[1]};
}

// The second derivative is continuous at a knot where
// before·(the slope before it) + 2·(its own) + after·(the slope after it) = total.
struct Joints {
  Joints(const Pieces& left, const Pieces& right)
      : before(right.widths / (left.widths + right.widths)),
        after(left.widths / (left.widths + right.widths)),
        total(3 * (before * left.secants + after * right.secants)) {}

  Tensor before;
  Tensor after;
  Tensor total;
};

Pieces part(const Pieces& pieces, Range range) {
  return {pieces.widths[range], pieces.secants[range]};
}

Tensor solve_slopes(const Pieces& pieces, const EndCondition& start, const EndCondition& end) {
  const Joints joints(part(pieces, {0, -1}), part(pieces, {1}));
  const Tensor unread = zeros_like(start.own);
  const Tensor below = concatenate({unread, flatten(joints.before), end.next});
  const Tensor on = concatenate({start.own, 2 * ones_like(flatten(joints.before)), end.own});
  const Tensor above = concatenate({start.next, flatten(joints.after), unread});
  const Tensor totals = concatenate({start.total[new_axis], joints.total, end.total[new_axis]});
  return detail::Call("cubic_spline", {below, on, above, totals}).one([](const ir::Values& v) {
    return ir::Tridiagonal{v[0], v[1], v[2]}.solve(v[3], /*perturbs=*/false);
  });
}

// The slopes are those with 0 at both ends, plus a multiple of what a slope of 1 there adds.
Tensor periodic_slopes(const Pieces& pieces) {
  const auto with_ends = [&](const Tensor& secants, double slope) {
    const EndCondition end = weighted(1, 0, zeros_like(secants[0]) + slope);
    return solve_slopes({pieces.widths, secants}, end, end);
  };
  const Tensor flat = with_ends(pieces.secants, 0);
  const Tensor unit = with_ends(zeros_like(pieces.widths), 1);
  const Joints seam(part(pieces, {-1}), part(pieces, {0, 1}));
  const auto neighbours = [&](const Tensor& slopes) {
    return seam.before * slopes[-2] + seam.after * slopes[1];
  };
  return flat + unit * ((seam.total - neighbours(flat)) / (2 + neighbours(unit)));
}

}  // namespace

Tensor CubicSpline::operator()(const Operand& x, int order) const {
  const Interpolation call("a cubic spline",
                           {x, {knots, x.site}, {values, x.site}, {slopes, x.site}});
  const Tensors& given = call.operands();
  call.require_table(given[1], given[2], 0);
  if (given[2].shape(x.site) != given[3].shape(x.site))
    call.refuse("needs slopes of the same shape as its values");
  if (order < 0 || order > 3)
    call.refuse(fmt::format("gives derivatives of the orders 0 to 3, not {}", order));

  const Interpolation::Interval interval = call.locate(given[0], given[1], outside);
  const auto per_row = [&](const Tensor& y) {
    return detail::with_trailing_axes(y, values.rank() - 1);
  };
  const auto row = [&](const Tensor& table, int offset) {
    return take(table, interval.index + offset, 0, {OutOfRange::clamp});
  };
  const Tensor width = per_row(interval.width);
  const Tensor t = per_row(interval.fraction);
  const Tensor start = row(given[3], 0);
  const Tensor secant = (row(given[2], 1) - row(given[2], 0)) / width;
  const Tensor cubic = (start - secant) + (row(given[3], 1) - secant);
  const Tensor quadratic = (secant - start) - cubic;
  if (order == 0)
    return call.result(row(given[2], 0) + width * t * (start + t * (quadratic + t * cubic)));

  Tensor y = start + t * (2 * quadratic + 3 * t * cubic);
  if (order == 2) y = (2 * quadratic + 6 * t * cubic) / width;
  if (order == 3) y = select(is_nan(t), t, 6 * cubic / width / width);
  if (outside == Outside::clamp)
    y = select(per_row((given[0] < given[1][0]) | (given[0] > given[1][-1])), 0, y);
  return call.result(y);
}

CubicSpline cubic_spline(const Operand& knots, const Operand& values,
                         const SplineOptions& options) {
  const Interpolation call("cubic_spline", {knots, values, options.start_slope.value_or(false),
                                            options.end_slope.value_or(false)});
  const Tensors& given = call.operands();
  const Tensor& x = given[0];
  call.require_table(x, given[1], 0);
  call.require_increasing(x);
  const Shape shape = given[1].shape(values.site);
  const Tensor y = reshape(given[1], {shape[0], given[1].size() / shape[0]});
  const Tensor widths = expand_dims(x[Range{1}] - x[Range{0, -1}], 1);
  const Pieces pieces = {widths, (y[Range{1}] - y[Range{0, -1}]) / widths};

  const bool is_periodic = options.ends == SplineEnds::periodic;
  const bool has_slope = options.start_slope || options.end_slope;
  Tensor slopes;
  if (is_periodic) {
    if (has_slope) call.refuse("cannot be periodic and have a given slope at an end");
    const Tensor rounding = 16 * ir::epsilon_of(y.dtype()) * max(abs(y), 0);
    call.require(~(abs(y[0] - y[-1]) > rounding),
                 "needs equal first and last values to be periodic");
    slopes = periodic_slopes(pieces);
  } else {
    const auto condition = [&](const Pieces& from, bool is_given, const Tensor& slope) {
      if (!is_given) return end_condition(from, options.ends, has_slope);
      const Tensor row = broadcast_to({slope, knots.site}, {shape.begin() + 1, shape.end()});
      return weighted(1, 0, reshape(row, {y.extent(1)}));
    };
    slopes = solve_slopes(pieces, condition(pieces, options.start_slope.has_value(), given[2]),
                          condition(pieces.reversed(), options.end_slope.has_value(), given[3]));
  }
  return {call.result(x), call.result(given[1]), call.result(reshape(slopes, shape)),
          options.outside.value_or(is_periodic ? Outside::wrap : Outside::extrapolate)};
}

}  // namespace tangram
