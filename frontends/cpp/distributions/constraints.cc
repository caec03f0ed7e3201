#include "tangram/constraints.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <tuple>
#include <vector>

#include "frontends/cpp/distributions/sets.h"
#include "tangram/indexing.h"
#include "tangram/special.h"

namespace tangram::constraints {
namespace {

using namespace detail::probability;
using detail::matrix_parameter;
using detail::real_parameter;
using detail::vector_parameter;

Constrained rounded(const Tensor& value, const Tensor& log_jacobian, DType dtype) {
  return {convert(value, dtype), convert(log_jacobian, dtype)};
}

// The argument and the bounds in f64, and the result's type.
template <typename Bounds>
std::tuple<Tensor, Bounds, DType> prepare(const Bounds& bounds, const Operand& argument) {
  const Tensor x = real_parameter(argument);
  std::vector<Tensor> all = tensors_of(named("bounds", bounds, argument.site));
  all.push_back(x);
  require_broadcast(all, argument.site);
  return {widened(x), widened(bounds), common_type(all, argument.site)};
}

Constrained beyond(const Tensor& bound, double direction, const Tensor& free, DType dtype) {
  const Tensor is_valid = is_finite(bound);
  return rounded(or_nan(bound + direction * exp(free), is_valid), or_nan(free, is_valid), dtype);
}

Tensor log_of_distance(const Tensor& distance, const Tensor& is_valid, DType dtype) {
  return convert(or_nan(log(distance), is_valid & (distance >= 0)), dtype);
}

// Along the last axis.
Tensor all_but_first(const Tensor& x) { return slice(x, {.axis = -1, .start = 1}); }
Tensor all_but_last(const Tensor& x) { return slice(x, {.axis = -1, .stop = -1}); }
Tensor padded(const Tensor& x, Padding padding) {
  std::vector<Padding> all(x.rank());
  all.back() = padding;
  return pad(x, all);
}
Tensor sums_before(const Tensor& x) { return all_but_last(padded(cumsum(x), {.low = 1})); }
Tensor sums_after(const Tensor& x) {
  return all_but_first(padded(cumsum(x, -1, {.reverse = true}), {.high = 1}));
}
Tensor is_first(const Tensor& x, Site site) { return iota({x.extent(-1, site)}) == 0; }

Tensor steps_of(const Tensor& x) { return x - all_but_last(padded(x, {.low = 1})); }

// log(n), log(n − 1), … log(1): the odds against each piece of an evenly broken stick.
Tensor log_pieces_left(int64_t n) { return log(n - iota({n}, 0, DType::f64)); }

// The elements on and below the diagonal `offset`, which is 0 or −1, of a square matrix.
class Triangle {
 public:
  Triangle(int64_t size, int64_t offset) : size_(size) {
    for (int64_t row = 0; row < size; ++row) {
      for (int64_t column = 0; column <= row + offset; ++column)
        places_.push_back(row * size + column);
    }
  }

  // The one that has as many elements as the last axis of `packed`.
  static Triangle holding(const Tensor& packed, int64_t offset, Site site) {
    const int64_t count = packed.extent(-1, site);
    const auto rows = static_cast<int64_t>(std::sqrt(2 * count));
    if (rows * (rows + 1) / 2 != count) {
      detail::fail(fmt::format("an n × n factor takes n(n {} 1)/2 free numbers, and no n gives {}",
                               offset == 0 ? "+" : "-", count),
                   site);
    }
    return {rows - offset, offset};
  }

  Tensor packed(const Tensor& matrix) const {
    return take(flatten(matrix, -2, -1), tensor(places_), -1);
  }

  // With zeros elsewhere.
  Tensor unpacked(const Tensor& packed) const {
    std::vector<int64_t> sources(size_ * size_, std::ssize(places_));
    for (int64_t i = 0; i < std::ssize(places_); ++i) sources[places_[i]] = i;
    return take(padded(packed, {.high = 1}), tensor(sources, {size_, size_}), -1);
  }

  Tensor is_diagonal() const { return eye(size_) == 1; }

 private:
  int64_t size_;
  std::vector<int64_t> places_;
};

// log(1 / cosh(x)), which is log √(1 − tanh²(x)).
Tensor log_sech(const Tensor& x) {
  const Tensor size = select(x < 0, -x, x);
  return select(size < 20, -log1p(2 * square(sinh(0.5 * x))), std::numbers::ln2 - size);
}

}  // namespace

Constrained Positive::constrain(const Operand& free) {
  const Tensor x = real_parameter(free);
  return {exp(x), x};
}

Tensor Positive::unconstrain(const Operand& value) { return LowerBound(0).unconstrain(value); }

Constrained LowerBound::constrain(const Operand& free) const {
  const auto [x, bounds, dtype] = prepare(*this, free);
  return beyond(bounds.low, 1, x, dtype);
}

Tensor LowerBound::unconstrain(const Operand& value) const {
  const auto [x, bounds, dtype] = prepare(*this, value);
  return log_of_distance(onto_low(x, bounds.low, dtype) - bounds.low, is_finite(bounds.low), dtype);
}

Constrained UpperBound::constrain(const Operand& free) const {
  const auto [x, bounds, dtype] = prepare(*this, free);
  return beyond(bounds.high, -1, x, dtype);
}

Tensor UpperBound::unconstrain(const Operand& value) const {
  const auto [x, bounds, dtype] = prepare(*this, value);
  return log_of_distance(bounds.high - onto_high(x, bounds.high, dtype), is_finite(bounds.high),
                         dtype);
}

Constrained Interval::constrain(const Operand& free) const {
  const auto [x, bounds, dtype] = prepare(*this, free);
  const Tensor width = bounds.high - bounds.low;
  const Tensor is_valid = is_positive(width);
  // From the nearer end, so that rounding neither passes it nor loses the distance to it.
  const Tensor is_high = x > 0;
  const Tensor log_odds = select(is_high, -x, x);
  const Tensor odds = exp(log_odds);
  const Tensor distance = width * odds / (1 + odds);
  const Tensor value = select(is_high, bounds.high - distance, bounds.low + distance);
  return rounded(or_nan(value, is_valid), or_nan(log(width) + log_odds - 2 * log1p(odds), is_valid),
                 dtype);
}

Tensor Interval::unconstrain(const Operand& value) const {
  const auto [given, bounds, dtype] = prepare(*this, value);
  const Tensor x = onto_high(onto_low(given, bounds.low, dtype), bounds.high, dtype);
  const Tensor is_valid =
      is_positive(bounds.high - bounds.low) & (x >= bounds.low) & (x <= bounds.high);
  return convert(or_nan(log(x - bounds.low) - log(bounds.high - x), is_valid), dtype);
}

Constrained Simplex::constrain(const Operand& free) {
  const Tensor x = vector_parameter(free);
  const Tensor logits = widened(x) - log_pieces_left(x.extent(-1, free.site));
  const Tensor log_left = padded(cumsum(special::log_expit(-logits)), {.low = 1});
  const Tensor logs = log_left + padded(special::log_expit(logits), {.high = 1});
  return rounded(exp(logs), sum(logs, -1), x.dtype());
}

Tensor Simplex::unconstrain(const Operand& value) {
  const Tensor x = detail::category_parameter(value);
  const Tensor pieces = widened(x);
  const Tensor logits = log(all_but_last(pieces)) - log(all_but_last(sums_after(pieces)));
  return convert(or_nan(logits + log_pieces_left(x.extent(-1) - 1), expand_dims(is_simplex(x), -1)),
                 x.dtype());
}

Constrained Ordered::constrain(const Operand& free) {
  const Tensor x = vector_parameter(free);
  const Tensor wide = widened(x);
  const Tensor steps = select(is_first(x, free.site), wide, exp(wide));
  return rounded(cumsum(steps), sum(all_but_first(wide), -1), x.dtype());
}

Tensor Ordered::unconstrain(const Operand& value) {
  const Tensor x = vector_parameter(value);
  const Tensor is_start = is_first(x, value.site);
  const Tensor steps = steps_of(widened(x));
  const Tensor is_valid = all(is_start | (steps >= 0), -1, {.keep_dims = true});
  return convert(or_nan(select(is_start, steps, log(steps)), is_valid), x.dtype());
}

Constrained PositiveOrdered::constrain(const Operand& free) {
  const Tensor x = vector_parameter(free);
  const Tensor wide = widened(x);
  return rounded(cumsum(exp(wide)), sum(wide, -1), x.dtype());
}

Tensor PositiveOrdered::unconstrain(const Operand& value) {
  const Tensor x = vector_parameter(value);
  const Tensor steps = steps_of(widened(x));
  return log_of_distance(steps, all(steps >= 0, -1, {.keep_dims = true}), x.dtype());
}

// Each element takes the share tanh(free) of the length that its row has left.
Constrained CholeskyCorrelation::constrain(const Operand& free) {
  const Tensor x = vector_parameter(free);
  const Triangle triangle = Triangle::holding(x, -1, free.site);
  const Tensor wide = widened(x);
  const Tensor log_shrinks = log_sech(wide);
  const Tensor log_left = sums_before(triangle.unpacked(log_shrinks));
  const Tensor shares = select(triangle.is_diagonal(), 1, triangle.unpacked(tanh(wide)));
  return rounded(shares * exp(log_left), sum(2 * log_shrinks + triangle.packed(log_left), -1),
                 x.dtype());
}

Tensor CholeskyCorrelation::unconstrain(const Operand& value) {
  const Tensor x = matrix_parameter(value);
  const Triangle triangle(x.extent(-1), -1);
  const Tensor factor = widened(x);
  const Tensor rest = sqrt(triangle.packed(sums_after(square(factor))));
  return convert(
      or_nan(asinh(triangle.packed(factor) / rest), expand_dims(is_correlation_factor(x), -1)),
      x.dtype());
}

Constrained CholeskyCovariance::constrain(const Operand& free) {
  const Tensor x = vector_parameter(free);
  const Triangle triangle = Triangle::holding(x, 0, free.site);
  const Tensor matrix = triangle.unpacked(x);
  return {select(triangle.is_diagonal(), exp(matrix), matrix), trace(matrix)};
}

Tensor CholeskyCovariance::unconstrain(const Operand& value) {
  const Tensor x = matrix_parameter(value);
  const Triangle triangle(x.extent(-1), 0);
  return or_nan(triangle.packed(select(triangle.is_diagonal(), log(x), x)),
                expand_dims(is_cholesky_factor(x), -1));
}

}  // namespace tangram::constraints
