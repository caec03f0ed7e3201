// Operations on tensors, with NumPy's names, broadcasting and negative axes. Inside a traced
// function they are recorded; anywhere else they compute at once.

#ifndef TANGRAM_OPS_H_
#define TANGRAM_OPS_H_

#include <complex>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "tangram/tensor.h"

namespace tangram {

class Quantized;

// A tensor or a C++ number, and the line that passed it. A number never widens the tensor beside
// it.
struct Operand {
  Operand(Tensor tensor, Site site = Site::current()) : value(std::move(tensor)), site(site) {}
  Operand(const Quantized& quantized, Site site = Site::current());
  template <std::floating_point T>
  Operand(std::complex<T> number, Site site = Site::current())
      : value(std::complex<double>(number)), site(site) {}
  template <std::floating_point T>
  Operand(T number, Site site = Site::current()) : value(static_cast<double>(number)), site(site) {}
  template <std::integral T>
  Operand(T number, Site site = Site::current()) : site(site) {
    if (std::cmp_greater(+number, INT64_MAX)) {
      value = static_cast<std::uint64_t>(number);
    } else {
      value.emplace<std::conditional_t<std::same_as<T, bool>, bool, std::int64_t>>(number);
    }
  }

  std::variant<Tensor, bool, std::int64_t, std::uint64_t, double, std::complex<double>> value;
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
  template <typename T>
    requires std::floating_point<T> || std::same_as<T, Tensor>
  Axes(const T&) {
    static_assert(
        std::integral<T>,
        "an axis has to be an integer: max(x, axis) and min(x, axis) reduce along it. For "
        "the larger or the smaller of two, write maximum(a, b) or minimum(a, b)");
  }

  std::optional<std::vector<std::int64_t>> list;
};
inline constexpr std::nullopt_t all_axes = std::nullopt;

namespace detail {

// The dialect's op of that name.
Tensor elementwise(std::string_view op, const Operand& x);
Tensor elementwise(std::string_view op, const Operand& a, const Operand& b);
// A custom_call of a callee of compiler/callees. The attributes' names are literals.
using CallAttributes = std::vector<std::pair<std::string_view, std::variant<std::int64_t, double>>>;
std::vector<Tensor> call_builtin(std::string_view callee, const std::vector<Operand>& operands,
                                 const CallAttributes& attributes = {});

}  // namespace detail

// The type in which an op takes tensors of these two. docs/types.md has the table.
DType promote_types(DType a, DType b);

// How values that meet in one place are put together.
enum class Combine : std::uint8_t { set, add, mul, min, max };

// ---- Making tensors

Tensor full(const Shape& shape, const Operand& value, DType dtype = DType::f64);
Tensor zeros(const Shape& shape, DType dtype = DType::f64, Site site = Site::current());
Tensor ones(const Shape& shape, DType dtype = DType::f64, Site site = Site::current());
Tensor zeros_like(const Operand& x);
Tensor ones_like(const Operand& x);
// Each element's index along `axis`.
Tensor iota(const Shape& shape, std::int64_t axis = 0, DType dtype = DType::i64,
            Site site = Site::current());

struct EyeOptions {
  std::optional<std::int64_t> columns = std::nullopt;  // By default, as many as rows.
  std::int64_t offset = 0;                             // Of the diagonal, upwards.
  DType dtype = DType::f64;
};
Tensor eye(std::int64_t rows, const EyeOptions& options = {}, Site site = Site::current());
// start, start + step, … before stop. These are C++ numbers; by default, integers give i64 and
// others f64.
Tensor arange(const Operand& stop, std::optional<DType> dtype = std::nullopt);
Tensor arange(const Operand& start, const Operand& stop, const Operand& step = 1,
              std::optional<DType> dtype = std::nullopt);
// `count` evenly spaced values along a new first axis, with both ends exactly.
Tensor linspace(const Operand& start, const Operand& stop, std::int64_t count,
                std::optional<DType> dtype = std::nullopt);

// ---- Elementwise

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
// Integers truncate, and x / 0 is -1.
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator-(const Operand& x);
// These two have the sign of `a`, as in C++. For integers, x % 0 is x.
Tensor operator%(const Operand& a, const Operand& b);
Tensor remainder(const Operand& a, const Operand& b);
// This has the sign of `b`, as in Python.
Tensor mod(const Operand& a, const Operand& b);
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
// An amount that is negative or too large shifts every bit out. `>>` keeps a signed type's sign.
inline Tensor shift_left(const Operand& x, const Operand& amount) {
  return detail::elementwise("shift_left", x, amount);
}
inline Tensor shift_right(const Operand& x, const Operand& amount) {
  return detail::elementwise("shift_right", x, amount);
}
Tensor shift_right_logical(const Operand& x, const Operand& amount);
inline Tensor operator<<(const Operand& x, const Operand& amount) { return shift_left(x, amount); }
inline Tensor operator>>(const Operand& x, const Operand& amount) { return shift_right(x, amount); }
inline Tensor popcount(const Operand& x) { return detail::elementwise("popcount", x); }
inline Tensor leading_zeros(const Operand& x) { return detail::elementwise("leading_zeros", x); }
// The same bytes as another type. A narrower type adds a last axis, and a wider one takes it away.
Tensor bitcast(const Operand& x, DType dtype);

Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
inline Tensor pow(const Operand& a, const Operand& b) { return detail::elementwise("pow", a, b); }

Tensor abs(const Operand& x);
Tensor sign(const Operand& x);
Tensor square(const Operand& x);
inline Tensor sqrt(const Operand& x) { return detail::elementwise("sqrt", x); }
inline Tensor rsqrt(const Operand& x) { return detail::elementwise("rsqrt", x); }
inline Tensor exp(const Operand& x) { return detail::elementwise("exp", x); }
inline Tensor expm1(const Operand& x) { return detail::elementwise("expm1", x); }
inline Tensor log(const Operand& x) { return detail::elementwise("log", x); }
inline Tensor log1p(const Operand& x) { return detail::elementwise("log1p", x); }
inline Tensor sin(const Operand& x) { return detail::elementwise("sin", x); }
inline Tensor cos(const Operand& x) { return detail::elementwise("cos", x); }
inline Tensor tanh(const Operand& x) { return detail::elementwise("tanh", x); }
inline Tensor logistic(const Operand& x) { return detail::elementwise("logistic", x); }
inline Tensor erf(const Operand& x) { return detail::elementwise("erf", x); }
Tensor is_finite(const Operand& x);
Tensor is_nan(const Operand& x);
inline Tensor cbrt(const Operand& x) { return detail::elementwise("cbrt", x); }
Tensor log2(const Operand& x);
Tensor log10(const Operand& x);
Tensor log_base(const Operand& x, const Operand& base);
inline Tensor tan(const Operand& x) { return detail::elementwise("tan", x); }
inline Tensor asin(const Operand& x) { return detail::elementwise("asin", x); }
inline Tensor acos(const Operand& x) { return detail::elementwise("acos", x); }
inline Tensor atan(const Operand& x) { return detail::elementwise("atan", x); }
inline Tensor sinh(const Operand& x) { return detail::elementwise("sinh", x); }
inline Tensor cosh(const Operand& x) { return detail::elementwise("cosh", x); }
inline Tensor asinh(const Operand& x) { return detail::elementwise("asinh", x); }
inline Tensor acosh(const Operand& x) { return detail::elementwise("acosh", x); }
inline Tensor atanh(const Operand& x) { return detail::elementwise("atanh", x); }
inline Tensor atan2(const Operand& y, const Operand& x) {
  return detail::elementwise("atan2", y, x);
}
inline Tensor hypot(const Operand& a, const Operand& b) {
  return detail::elementwise("hypot", a, b);
}
inline Tensor erfc(const Operand& x) { return detail::elementwise("erfc", x); }
inline Tensor erf_inv(const Operand& x) { return detail::elementwise("erf_inv", x); }
inline Tensor lgamma(const Operand& x) { return detail::elementwise("lgamma", x); }
Tensor digamma(const Operand& x);
// Derivative number `order` of digamma.
Tensor polygamma(std::int64_t order, const Operand& x);

inline Tensor floor(const Operand& x) { return detail::elementwise("floor", x); }
inline Tensor ceil(const Operand& x) { return detail::elementwise("ceil", x); }
// Ties go to the even neighbour.
inline Tensor round(const Operand& x) { return detail::elementwise("round", x); }
Tensor clamp(const Operand& x, const Operand& low, const Operand& high);
Tensor next_after(const Operand& from, const Operand& to);
// Rounds as a float with fields of these widths would, and keeps the type.
Tensor reduce_precision(const Operand& x, int exponent_bits, int fraction_bits);

Tensor complex(const Operand& real, const Operand& imag);
Tensor real(const Operand& x);
Tensor imag(const Operand& x);
Tensor conj(const Operand& x);
Tensor angle(const Operand& x);

// The side that is not chosen contributes nothing to a derivative, not even a NaN.
Tensor select(const Operand& condition, const Operand& on_true, const Operand& on_false);
// A float becomes an integer by truncation, saturating, with NaN as 0. A complex number stays
// complex: `real` and `abs` make it real.
Tensor convert(const Operand& x, DType dtype);
// `x`, with derivative zero.
inline Tensor stop_gradient(const Operand& x) { return detail::elementwise("stop_gradient", x); }
// `value`, with the derivative of `other`.
inline Tensor with_tangent(const Operand& value, const Operand& other) {
  return detail::elementwise("with_tangent", value, other);
}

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

// The Euclidean norm, with slope 0 at 0.
Tensor norm(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});
// log(sum(exp(x))), without overflow.
Tensor logsumexp(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});

struct VarianceOptions {
  std::int64_t correction = 0;  // The divisor is the count less this.
  bool keep_dims = false;
};
Tensor variance(const Operand& x, const Axes& axes = all_axes, VarianceOptions options = {});

// The position, as i64, of the first extremum or the first NaN. Several axes count as one, in
// row-major order.
Tensor argmax(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});
Tensor argmin(const Operand& x, const Axes& axes = all_axes, ReduceOptions options = {});

struct CumulativeOptions {
  bool reverse = false;  // From the last element to the first.
};
Tensor cumsum(const Operand& x, std::int64_t axis = -1, CumulativeOptions options = {});
Tensor cumprod(const Operand& x, std::int64_t axis = -1, CumulativeOptions options = {});
Tensor cummax(const Operand& x, std::int64_t axis = -1, CumulativeOptions options = {});
Tensor cummin(const Operand& x, std::int64_t axis = -1, CumulativeOptions options = {});

// ---- Products

// As NumPy's: vectors too, and leading axes broadcast.
Tensor matmul(const Operand& a, const Operand& b);

// These four work on last axes, and broadcast the leading ones. None conjugates.
Tensor dot(const Operand& a, const Operand& b);          // […, n], […, n] -> […]
Tensor matvec(const Operand& matrix, const Operand& x);  // […, m, n], […, n] -> […, m]
Tensor outer(const Operand& a, const Operand& b);        // […, m], […, n] -> […, m, n]
Tensor cross(const Operand& a, const Operand& b);        // […, 3], […, 3] -> […, 3]

struct DotAxes {
  std::vector<std::int64_t> lhs_contracting = {};
  std::vector<std::int64_t> rhs_contracting = {};
  std::vector<std::int64_t> lhs_batch = {};
  std::vector<std::int64_t> rhs_batch = {};
};
// The result has the batch axes, then the other axes of `lhs`, then those of `rhs`.
Tensor dot_general(const Operand& lhs, const Operand& rhs, const DotAxes& axes);

namespace detail {
using TextAtSite = AtSite<std::string_view>;
}  // namespace detail

// As NumPy's: "ij,jk->ik", with `...`, repeated indices and an implicit result.
Tensor einsum(const detail::TextAtSite& equation, const std::vector<Tensor>& operands);

template <std::convertible_to<Tensor>... Rest>
Tensor einsum(const detail::TextAtSite& equation, const Tensor& first, const Rest&... rest) {
  return einsum(equation, std::vector<Tensor>{first, rest...});
}

// A tensor, with any integer as the label of each axis.
struct Labelled {
  Tensor tensor;
  std::vector<std::int64_t> labels;
};
Tensor einsum(const std::vector<Labelled>& operands, const std::vector<std::int64_t>& result,
              Site site = Site::current());

// ---- Structure

// One extent may be -1.
Tensor reshape(const Operand& x, const Shape& shape);
// Axis i of the result is axis `permutation[i]` of `x`. By default, the axes are reversed.
Tensor transpose(const Operand& x, const Axes& permutation = all_axes);
Tensor broadcast_to(const Operand& x, const Shape& shape);
// Axis i of `x` becomes axis `axes[i]` of the result.
Tensor broadcast_in_dim(const Operand& x, const Shape& shape,
                        const std::vector<std::int64_t>& axes);

// Python's start:stop:step, with a positive step. A Range (see indexing.h) may step backwards.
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
Tensor concatenate(std::initializer_list<Operand> parts, std::int64_t axis = 0,
                   Site site = Site::current());
// Along a new axis, and back. `unstack` and `split` make at most 2^20 tensors.
Tensor stack(const std::vector<Tensor>& parts, std::int64_t axis = 0, Site site = Site::current());
Tensor stack(std::initializer_list<Operand> parts, std::int64_t axis = 0,
             Site site = Site::current());
std::vector<Tensor> unstack(const Operand& x, std::int64_t axis = 0);
// Into so many equal parts, or into parts of the given sizes, of which one may be -1.
std::vector<Tensor> split(const Operand& x, std::int64_t parts, std::int64_t axis = 0);
std::vector<Tensor> split_sizes(const Operand& x, const Shape& sizes, std::int64_t axis = 0);

// Joins the axes from `first` through `last`.
Tensor flatten(const Operand& x, std::int64_t first = 0, std::int64_t last = -1);
// Makes `axis` into several. One of `sizes` may be -1.
Tensor split_axis(const Operand& x, std::int64_t axis, const Shape& sizes);
// Drops axes of one element; by default, all of them.
Tensor squeeze(const Operand& x, const Axes& axes = all_axes);
// The result has an axis of one element at each of `axes`.
Tensor expand_dims(const Operand& x, const Axes& axes);

Tensor reverse(const Operand& x, const Axes& axes = all_axes);
// Element i moves to i + shift, around the end.
Tensor roll(const Operand& x, std::int64_t shift, std::int64_t axis = -1);
// Each element `count` times in a row.
Tensor repeat(const Operand& x, std::int64_t count, std::int64_t axis = -1);
// The whole of `x`, so many times along each of the last axes.
Tensor tile(const Operand& x, const Shape& counts);

// These keep what is on and below, or on and above, a diagonal of the last two axes.
Tensor tril(const Operand& x, std::int64_t offset = 0);
Tensor triu(const Operand& x, std::int64_t offset = 0);

// The elements at i on `row_axis` and i + offset on `column_axis`.
struct Diagonal {
  std::int64_t offset = 0;
  std::int64_t row_axis = -2;
  std::int64_t column_axis = -1;
};
// The diagonal becomes the last axis.
Tensor extract_diag(const Operand& x, const Diagonal& diagonal = {});
// The last axis becomes the diagonal of zeros. By default they are the smallest square that holds
// it; `size` gives the numbers of rows and columns.
Tensor embed_diag(const Operand& x, const Diagonal& diagonal = {}, const Shape& size = {});
Tensor trace(const Operand& x, const Diagonal& diagonal = {});

}  // namespace tangram

#endif  // TANGRAM_OPS_H_
