// What the interpolants share: their operands' checks, and the search among the knots.

#ifndef FRONTENDS_CPP_SPECIAL_INTERVALS_H_
#define FRONTENDS_CPP_SPECIAL_INTERVALS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "tangram/closure.h"
#include "tangram/interpolate.h"

namespace tangram::detail {

// One call of an interpolant, which fails under its name at the caller's line.
class Interpolation {
 public:
  Interpolation(std::string_view name, const std::vector<Operand>& operands);

  // They have one type: their common one, but at least f32.
  const Tensors& operands() const { return operands_; }
  // In the common type.
  Tensor result(const Tensor& working) const { return convert(working, dtype_); }

  // That `values` has an element for each of the knots along `axis`, and at least two.
  void require_table(const Tensor& knots, const Tensor& values, std::int64_t axis) const;
  void require_increasing(const Tensor& knots) const;
  void require(const Tensor& condition, std::string_view need) const;
  [[noreturn]] void refuse(std::string_view need) const;

  struct Interval {
    Tensor index;  // Of the knot that starts it. A point on a knot is in the interval after that.
    Tensor width;
    Tensor fraction;  // Of the width, from that knot to the point.
  };
  Interval locate(const Tensor& x, const Tensor& knots, Outside outside) const;

 private:
  std::string_view name_;
  Site site_;
  DType dtype_;
  Tensors operands_;
};

// `x`, with `count` more axes of one element at its end.
Tensor with_trailing_axes(Tensor x, std::int64_t count);

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_SPECIAL_INTERVALS_H_
