// Operations on tensors, with NumPy's names, broadcasting and negative axes. Inside a traced
// function they are recorded; anywhere else they compute at once.

#ifndef TANGRAM_OPS_H_
#define TANGRAM_OPS_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tangram/tensor.h"

namespace tangram {

// A tensor or a C++ number, and the line that passed it. A number takes the element type of the
// tensor beside it.
struct Operand {
  Operand(Tensor tensor, Site site = Site::current()) : value(std::move(tensor)), site(site) {}
  template <std::floating_point T>
  Operand(T number, Site site = Site::current()) : value(static_cast<double>(number)), site(site) {}
  template <std::integral T>
  Operand(T number, Site site = Site::current()) : site(site) {
    if (std::cmp_greater(+number, INT64_MAX)) {
      value = static_cast<double>(number);
    } else {
      value.emplace<std::conditional_t<std::same_as<T, bool>, bool, std::int64_t>>(number);
    }
  }

  std::variant<Tensor, bool, std::int64_t, double> value;
  Site site;
};

// One axis, several, or `all_axes`.
struct Axes {
  template <std::integral T>
  Axes(T axis) : list(std::vector<std::int64_t>(1, axis)) {}
  Axes(std::initializer_list<std::int64_t> axes) : list(axes) {}
  Axes(std::vector<std::int64_t> axes) : list(std::move(axes)) {}
  Axes(std::nullopt_t) {}
  Axes(bool) = delete;

  std::optional<std::vector<std::int64_t>> list;
};
inline constexpr std::nullopt_t all_axes = std::nullopt;

// ---- Making tensors

Tensor full(const Shape& shape, const Operand& value, DType dtype = DType::f64);
Tensor zeros(const Shape& shape, DType dtype = DType::f64, Site site = Site::current());
Tensor ones(const Shape& shape, DType dtype = DType::f64, Site site = Site::current());
Tensor zeros_like(const Operand& x);
Tensor ones_like(const Operand& x);
// Each element's index along `axis`.
Tensor iota(const Shape& shape, std::int64_t axis = 0, DType dtype = DType::i64,
            Site site = Site::current());

// ---- Elementwise

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
// Integers truncate, and x / 0 is -1.
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator-(const Operand& x);
inline Tensor& operator+=(Tensor& a, const Operand& b) { return a = Operand(a, b.site) + b; }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return a = Operand(a, b.site) - b; }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return a = Operand(a, b.site) * b; }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return a = Operand(a, b.site) / b; }

Tensor operator==(const Operand& a, const Operand& b);
Tensor operator!=(const Operand& a, const Operand& b);
Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);

// Logical on bools, and bitwise on integers.
Tensor operator&(const Operand& a, const Operand& b);
Tensor operator|(const Operand& a, const Operand& b);
Tensor operator^(const Operand& a, const Operand& b);
Tensor operator~(const Operand& x);

Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
Tensor pow(const Operand& a, const Operand& b);

Tensor abs(const Operand& x);
Tensor sign(const Operand& x);
Tensor square(const Operand& x);
Tensor sqrt(const Operand& x);
Tensor rsqrt(const Operand& x);
Tensor exp(const Operand& x);
Tensor expm1(const Operand& x);
Tensor log(const Operand& x);
Tensor log1p(const Operand& x);
Tensor sin(const Operand& x);
Tensor cos(const Operand& x);
Tensor tanh(const Operand& x);
Tensor logistic(const Operand& x);
Tensor erf(const Operand& x);
Tensor is_finite(const Operand& x);

// The side that is not chosen contributes nothing to a derivative, not even a NaN.
Tensor select(const Operand& condition, const Operand& on_true, const Operand& on_false);
// A float becomes an integer by truncation, saturating, with NaN as 0.
Tensor convert(const Operand& x, DType dtype);
// `x`, with derivative zero.
Tensor stop_gradient(const Operand& x);

// ---- Reductions

struct ReduceOptions {
  bool keep_dims = false;  // Leave the reduced axes, with extent 1.
};

Tensor sum(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});
Tensor prod(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});
Tensor mean(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});
Tensor max(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});
Tensor min(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});
Tensor any(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});
Tensor all(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});

// ---- Products

// As NumPy's: vectors too, and leading axes broadcast.
Tensor matmul(const Operand& a, const Operand& b);

struct DotAxes {
  std::vector<std::int64_t> lhs_contracting = {};
  std::vector<std::int64_t> rhs_contracting = {};
  std::vector<std::int64_t> lhs_batch = {};
  std::vector<std::int64_t> rhs_batch = {};
};
// The result has the batch axes, then the other axes of `lhs`, then those of `rhs`.
Tensor dot_general(const Operand& lhs, const Operand& rhs, const DotAxes& axes);

// ---- Structure

// One extent may be -1.
Tensor reshape(const Operand& x, const Shape& shape);
// Axis i of the result is axis `permutation[i]` of `x`. By default, the axes are reversed.
Tensor transpose(const Operand& x, const Axes& permutation = all_axes);
Tensor broadcast_to(const Operand& x, const Shape& shape);
// Axis i of `x` becomes axis `axes[i]` of the result.
Tensor broadcast_in_dim(const Operand& x, const Shape& shape,
                        const std::vector<std::int64_t>& axes);

// Python's start:stop:step, with a positive step.
struct Slice {
  std::int64_t axis = 0;
  std::int64_t start = 0;
  std::optional<std::int64_t> stop = std::nullopt;
  std::int64_t step = 1;
};
Tensor slice(const Operand& x, const Slice& range);

// Elements to put before, after and between those of an axis. A negative `low` or `high` crops.
struct Padding {
  std::int64_t low = 0;
  std::int64_t high = 0;
  std::int64_t interior = 0;
};
// One Padding for each axis.
Tensor pad(const Operand& x, const std::vector<Padding>& padding, const Operand& fill = false);

Tensor concatenate(const std::vector<Tensor>& parts, std::int64_t axis = 0,
                   Site site = Site::current());

}  // namespace tangram

#endif  // TANGRAM_OPS_H_
