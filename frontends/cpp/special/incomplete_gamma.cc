#include <array>
#include <string_view>

#include "frontends/cpp/special/log_gamma.h"
#include "frontends/cpp/special/tails.h"
#include "tangram/control.h"
#include "tangram/special.h"

namespace tangram::special {
namespace {

Tensor log_density_near_zero(const Tensor& a, const Tensor& x) {
  return xlogy(a - 1, x) - x - lgamma(a);
}

// For x ≤ 1: DLMF 8.7.3.
Tail near_zero(const Tensor& a, const Tensor& x) {
  const EndSeries series(a, zeros_like(x), x, 19);
  const Tensor log_factorial = select(a < 1, lgamma1p(a), lgamma(a + 1));
  return {.is_lower = tensor(true),
          .log_value = a * log(x) - log_factorial + log1p(series.value),
          .slopes = {log(x) - digamma(a + 1) + series.by_a / (1 + series.value)},
          .log_density = log_density_near_zero(a, x),
          .hazard = a * exp(-x) / (x * (1 + series.value))};
}

// The side of x that is away from a, integrated over t = x·exp(−s).
Tail away_from_mean(const Tensor& a, const Tensor& x) {
  const HalfLine line(a - x, x, [&](const Tensor& s) { return per_node(x) * exp_excess(-s); });
  const Deviation deviation(a, x, x - a, log(x));
  // The density over log(x), as a multiple of √a.
  const Tensor log_height = -deviation.deviance - (kLogRootTwoPi + stirling_error(a));
  return {.is_lower = a >= x,
          .log_value = log_height + log(sqrt(a) * line.integral()),
          .slopes = {deviation.log_ratio + digamma_deficit(a) - line.mean(line.nodes())},
          .log_density = log_height + 0.5 * log(a) - log(x),
          .hazard = 1 / (x * line.integral())};
}

Tail gamma_tail(const Tensors& arguments) {
  const Tensor& a = arguments[0];
  const Tensor& x = arguments[1];
  const Tensor is_inside = (a > 0) & (x > 0) & is_finite(a) & is_finite(x);
  const Tensor is_near = x <= 1;
  // A select does not keep a loop's NaN out of a derivative, so each method gets fit arguments.
  const Tensor shape = select(is_inside, a, 1);
  const Tail inside = choose(is_near, near_zero(shape, select(is_inside & is_near, x, 1)),
                             away_from_mean(shape, select(is_inside & ~is_near, x, 2)));

  const Tensor is_below = (x == 0) | (a == kInfinity);
  const Tensor is_above = (a == 0) | (x == kInfinity);
  const Tensor is_valid = (a >= 0) & (x >= 0) & (is_below != is_above);
  const Tensor log_density = select(x == 0, log_density_near_zero(a, x), -kInfinity);
  const Tail empty = {
      .is_lower = is_below,
      .log_value = select(is_valid, -kInfinity, kNaN),
      .slopes = {select(is_valid & (a > 0), 0., kNaN)},
      .log_density = select(is_valid, select(a == kInfinity, -kInfinity, log_density), kNaN),
      .hazard = select(is_valid, select(x == kInfinity, 1., kInfinity), kNaN)};
  return choose(is_inside, inside, empty);
}

// The x that has the probability p on one side. The logarithm of either tail is concave in log(x),
// so Newton's method converges from any start.
Tensor gamma_quantile(const Tensor& a, const Tensor& p, Side side) {
  const Tensor is_lower = side == Side::lower ? p <= 0.5 : p > 0.5;
  const Tensor nearer = minimum(p, 1 - p);
  const Tensor target = log(nearer);

  // P(a, x) ≤ xᵃ / Γ(a + 1), and for tiny x they are equal.
  const Tensor log_lower = side == Side::lower ? log(p) : log1p(-p);
  const Tensor least = exp((log_lower + select(a < 1, lgamma1p(a), lgamma(a + 1))) / a);
  // Wilson and Hilferty: the cube root is nearly normal.
  const Tensor normal = select(is_lower, 1., -1.) * ndtri(nearer);
  const Tensor root = normal / (3 * sqrt(a)) - 1 / (9 * a);
  const Tensor guess = select(a >= 1, a + a * root * (3 + root * (3 + root)),
                              select(is_lower, 0, -target - lgamma(a)));
  const Tensor start = select(is_finite(least) & ~((guess > least) & ((a >= 1) | (guess > 1))),
                              least, guess);

  const Tensor is_valid = (a > 0) & (p >= 0) & (p <= 1);
  // x, where it still moves, and the number of steps so far.
  using State = std::array<Tensor, 3>;
  const State first = {start, is_valid & (start > 1e-18) & is_finite(start) & (nearer > 0),
                       tensor(0)};
  const auto goes_on = [](const State& state) { return any(state[1]) & (state[2] < 50); };
  const auto improve = [&](const State& state) {
    const auto& [x, moves, steps] = state;
    const Tail tail = gamma_tail({a, x});
    const Tensor step = (target - probability(tail, is_lower, Scale::log)) /
                        (x * probability_slopes(tail, is_lower, Scale::log).back());
    return State{select(moves, x + x * expm1(step), x), moves & (abs(step) > 1e-12), steps + 1};
  };
  const Tensor x = while_loop(goes_on, improve, first)[0];
  const Tensor edge = select(is_lower, 0., kInfinity);
  return select(is_valid, select(nearer == 0, edge, select(a == kInfinity, a, x)), kNaN);
}

Tensor differentiable_quantile(const Tensors& arguments, Side side) {
  const auto value = [&](const Tensors& v) { return gamma_quantile(v[0], v[1], side); };
  return with_slopes(arguments, value, [&](const Tensors& v, const Tensor& x) {
    const Tail tail = gamma_tail({v[0], x});
    const Tensor by_a = tail.slopes[0] / tail.hazard;
    const Tensor by_p = exp(-tail.log_density);
    return Tensors{select(tail.is_lower, -by_a, by_a), side == Side::lower ? by_p : -by_p};
  });
}

template <Side kSide, Scale kScale>
Tensor incomplete_gamma(std::string_view name, const Operand& a, const Operand& x) {
  return elementwise(name, {a, x},
                     [](const Tensors& v) { return cumulative(gamma_tail, kSide, kScale, v); });
}

}  // namespace

Tensor gammainc(const Operand& a, const Operand& x) {
  return incomplete_gamma<Side::lower, Scale::linear>("gammainc", a, x);
}

Tensor gammaincc(const Operand& a, const Operand& x) {
  return incomplete_gamma<Side::upper, Scale::linear>("gammaincc", a, x);
}

Tensor log_gammainc(const Operand& a, const Operand& x) {
  return incomplete_gamma<Side::lower, Scale::log>("log_gammainc", a, x);
}

Tensor log_gammaincc(const Operand& a, const Operand& x) {
  return incomplete_gamma<Side::upper, Scale::log>("log_gammaincc", a, x);
}

Tensor gammaincinv(const Operand& a, const Operand& p) {
  return elementwise("gammaincinv", {a, p},
                     [](const Tensors& v) { return differentiable_quantile(v, Side::lower); });
}

Tensor gammainccinv(const Operand& a, const Operand& q) {
  return elementwise("gammainccinv", {a, q},
                     [](const Tensors& v) { return differentiable_quantile(v, Side::upper); });
}

}  // namespace tangram::special
