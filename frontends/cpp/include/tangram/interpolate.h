// Interpolation in tables, differentiable in the points, the knots and the values. Knots are a
// vector that increases strictly. See docs/special.md.

#ifndef TANGRAM_INTERPOLATE_H_
#define TANGRAM_INTERPOLATE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "tangram/fields.h"
#include "tangram/ops.h"

namespace tangram {

// What a point beyond the first or the last knot gives.
enum class Outside : std::uint8_t {
  clamp,        // The value at the nearest end.
  extrapolate,  // The piece at that end goes on.
  wrap,         // The table repeats, with the span of the knots as its period.
  nan,
  error,  // The call throws.
};

struct InterpOptions {
  // By default `clamp` for `interp`, as in NumPy, and `error` for `interpn`, as in SciPy.
  std::optional<Outside> outside = std::nullopt;
  bool sorted = false;  // A promise that the knots increase, which saves a pass over them.
};

// Piecewise linear. `values` has a row for each knot, and the result has one for each element of x.
Tensor interp(const Operand& x, const Operand& knots, const Operand& values,
              const InterpOptions& options = {});

// Multilinear, on a grid with the given knots along each of the first d axes of `values`. The last
// axis of `points` has the d coordinates.
Tensor interpn(const std::vector<Tensor>& knots, const Operand& values, const Operand& points,
               const InterpOptions& options = {});

// The piecewise cubic with these values and slopes at its knots.
struct CubicSpline {
  // A row for each element of x: the value, or the derivative of that order.
  Tensor operator()(const Operand& x, int order = 0) const;

  Tensor knots;
  Tensor values;
  Tensor slopes;
  Outside outside = Outside::extrapolate;
};
TANGRAM_FIELDS(CubicSpline, knots, values, slopes, outside);

enum class SplineEnds : std::uint8_t {
  not_a_knot,  // The two pieces at an end are one cubic.
  natural,     // The second derivative is 0.
  periodic,    // The derivatives agree at the two ends, and the values have to.
};

struct SplineOptions {
  SplineEnds ends = SplineEnds::not_a_knot;
  // The slope at one end, in place of the condition in `ends`. It broadcasts to a row of values.
  std::optional<Operand> start_slope = std::nullopt;
  std::optional<Operand> end_slope = std::nullopt;
  // By default `wrap` if the spline is periodic, and otherwise `extrapolate`.
  std::optional<Outside> outside = std::nullopt;
};

// The one through `values`, a row for each knot, whose second derivative is continuous.
CubicSpline cubic_spline(const Operand& knots, const Operand& values,
                         const SplineOptions& options = {});

}  // namespace tangram

#endif  // TANGRAM_INTERPOLATE_H_
