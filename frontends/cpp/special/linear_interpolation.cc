#include <fmt/format.h>

#include <vector>

#include "frontends/cpp/special/intervals.h"
#include "tangram/indexing.h"

namespace tangram {
namespace {

using detail::Interpolation;
using detail::Tensors;
using Intervals = std::vector<Interpolation::Interval>;

// Between the corners of a cell whose first indices are `corner`.
Tensor blend(const Tensor& values, const Intervals& intervals, std::vector<Subscript> corner) {
  if (corner.size() == intervals.size()) return gather(values, corner, {OutOfRange::clamp});
  const Interpolation::Interval& interval = intervals[corner.size()];
  corner.emplace_back(interval.index);
  const Tensor low = blend(values, intervals, corner);
  corner.back() = interval.index + 1;
  const Tensor high = blend(values, intervals, corner);
  const Tensor t =
      detail::with_trailing_axes(interval.fraction, values.rank() - std::ssize(intervals));
  // From the nearer end, so that the values at the knots, and a constant, come back exactly.
  const Tensor rise = high - low;
  const Tensor along = select(t < 0.5, low + t * rise, high - (1 - t) * rise);
  // An infinite end would give ∞ − ∞ there, or 0·∞ on the other knot.
  const Tensor weighed = select(t == 0, low, select(t == 1, high, (1 - t) * low + t * high));
  return select(is_finite(rise), along, weighed);
}

Tensor multilinear(const Interpolation& call, const Tensors& knots, const Tensor& values,
                   const Tensors& coordinates, Outside outside, bool is_sorted) {
  Intervals intervals;
  for (int64_t axis = 0; axis < std::ssize(knots); ++axis) {
    call.require_table(knots[axis], values, axis);
    if (!is_sorted) call.require_increasing(knots[axis]);
    intervals.push_back(call.locate(coordinates[axis], knots[axis], outside));
  }
  return call.result(blend(values, intervals, {}));
}

}  // namespace

Tensor interp(const Operand& x, const Operand& knots, const Operand& values,
              const InterpOptions& options) {
  const Interpolation call("interp", {x, knots, values});
  const Tensors& given = call.operands();
  return multilinear(call, {given[1]}, given[2], {given[0]},
                     options.outside.value_or(Outside::clamp), options.sorted);
}

Tensor interpn(const std::vector<Tensor>& knots, const Operand& values, const Operand& points,
               const InterpOptions& options) {
  // Each axis doubles the corners that are read.
  constexpr int64_t kMostAxes = 10;
  std::vector<Operand> operands = {values, points};
  for (const Tensor& along : knots) operands.emplace_back(along, values.site);
  const Interpolation call("interpn", operands);
  const Tensors& given = call.operands();
  const int64_t axes = std::ssize(knots);
  if (axes < 1 || axes > kMostAxes)
    call.refuse(fmt::format("needs knots for 1 to {} axes, not {}", kMostAxes, axes));
  if (given[1].rank() == 0 || given[1].extent(-1, points.site) != axes)
    call.refuse(fmt::format("needs points whose last axis has {} coordinates", axes));
  return multilinear(call, {given.begin() + 2, given.end()}, given[0], unstack(given[1], -1),
                     options.outside.value_or(Outside::error), options.sorted);
}

}  // namespace tangram
