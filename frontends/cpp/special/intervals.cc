#include "frontends/cpp/special/intervals.h"

#include <limits>

#include "frontends/cpp/ops/apply.h"
#include "runtime/float_format.h"
#include "tangram/debug.h"
#include "tangram/indexing.h"

namespace tangram::detail {

Interpolation::Interpolation(std::string_view name, const std::vector<Operand>& operands)
    : name_(name), site_(operands[0].site) {
  const Call call(name, operands);
  dtype_ = call.dtype();
  if (!is_float(dtype_))
    refuse(fmt::format("needs real floating-point elements, not {}", name_of(dtype_)));
  for (const Tensor& operand : call.operands())
    operands_.push_back(convert({operand, site_}, accumulator_of(dtype_)));
}

void Interpolation::refuse(std::string_view need) const {
  fail(fmt::format("{} {}", name_, need), site_);
}

void Interpolation::require(const Tensor& condition, std::string_view need) const {
  tangram::check({condition, site_}, fmt::format("{} {}", name_, need));
}

void Interpolation::require_table(const Tensor& knots, const Tensor& values, int64_t axis) const {
  if (knots.rank() != 1 || knots.extent(0, site_) < 2)
    refuse(fmt::format("needs a vector of two or more knots, not {}", knots.state(site_).type));
  if (values.rank() <= axis || values.extent(axis, site_) != knots.extent(0)) {
    refuse(fmt::format("needs a value for each of {} knots along axis {} of {}", knots.extent(0),
                       axis, values.state(site_).type));
  }
}

void Interpolation::require_increasing(const Tensor& knots) const {
  const Tensor widths = knots[Range{1}] - knots[Range{0, -1}];
  require((widths > 0) & is_finite(widths), "needs finite knots that increase strictly");
}

Interpolation::Interval Interpolation::locate(const Tensor& x, const Tensor& knots,
                                              Outside outside) const {
  const Tensor first = knots[0];
  const Tensor last = knots[-1];
  const Tensor is_outside = (x < first) | (x > last);
  Tensor point = x;
  switch (outside) {
    case Outside::clamp: point = select(x < first, first, select(x > last, last, x)); break;
    case Outside::wrap: point = select(is_outside, first + mod(x - first, last - first), x); break;
    case Outside::nan:
      point = x + select(is_outside, std::numeric_limits<double>::quiet_NaN(), zeros_like(x));
      break;
    case Outside::error:
      require(~is_outside,
              "was given a point outside its knots\nhelp: the option `outside` can clamp or "
              "extrapolate instead");
      break;
    case Outside::extrapolate: break;
  }

  const auto knot = [&](const Tensor& i) { return take(knots, i, 0, {OutOfRange::clamp}); };
  // A binary search whose steps do not depend on the point.
  Tensor index = zeros_like(convert(is_outside, DType::i64));
  for (int64_t count = knots.extent(0) - 1; count > 1; count -= count / 2) {
    const Tensor middle = index + count / 2;
    index = select(knot(middle) <= point, middle, index);
  }
  const Tensor width = knot(index + 1) - knot(index);
  return {index, width, (point - knot(index)) / width};
}

Tensor with_trailing_axes(Tensor x, int64_t count) {
  for (int64_t i = 0; i < count; ++i) x = expand_dims(x, -1);
  return x;
}

}  // namespace tangram::detail
