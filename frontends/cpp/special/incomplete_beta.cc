#include <string_view>

#include "compiler/composites/special.h"
#include "frontends/cpp/special/log_gamma.h"
#include "frontends/cpp/special/tails.h"
#include "tangram/special.h"

namespace tangram::special {
namespace {

// a − (a + b)·x, without the rounding of the sum or the product.
Tensor distance_below_mean(const Tensor& a, const Tensor& b, const Tensor& x) {
  const Tensor total = a + b;
  const Tensor added = total - a;
  const Tensor lost = stop_gradient((a - (total - added)) + (b - added));
  const Tensor rough = detail::Call("betainc", {-total, x, a}).elementwise([](const ir::Values& v) {
    return ir::fused_multiply_add(v[0], v[1], v[2]);
  });
  return rough - lost * x;
}

// The arguments, with 0 < x ≤ ½, and what both methods need of them.
struct Point {
  Point(const Tensor& a, const Tensor& b, const Tensor& x)
      : a(a),
        b(b),
        x(x),
        total(a + b),
        distance(distance_below_mean(a, b, x)),
        of_a(a, total * x, -distance, log(total) + log(x)),
        of_b(b, total * (1 - x), distance, log(total) + log1p(-x)),
        spread(sqrt(a) * (sqrt(b) / sqrt(total))),
        log_height(-(of_a.deviance + of_b.deviance) -
                   (kLogRootTwoPi + stirling_error(a) + stirling_error(b) - stirling_error(total))) {
  }

  Tensor a, b, x;
  Tensor total;
  Tensor distance;
  Deviation of_a, of_b;
  // xᵃ·(1 − x)ᵇ / B(a, b) is spread·exp(log_height).
  Tensor spread;
  Tensor log_height;
};

Tensor log_density_near_zero(const Tensor& a, const Tensor& b, const Tensor& x) {
  return xlogy(a - 1, x) + (b - 1) * log1p(-x) - betaln(a, b);
}

// For b·x ≤ 1: DLMF 8.17.7.
Tail near_zero(const Point& point) {
  const auto& [a, b, x, total, distance, of_a, of_b, spread, log_height] = point;
  const EndSeries series(a, x, select(b * x <= 1, b * x, 1), 54);
  const Tensor factor = 1 + series.value;
  // Of xᵃ / (a·B(a, b)). For a small a, the upper tail needs it with an error that is as small.
  const Tensor logarithm = select(a < 1, log_scaled_rising(x, b, a) - lgamma1p(a),
                                  log_height + log(spread / a) - b * log1p(-x));
  // ψ(a + b) + log(x), whose terms cancel if b is large.
  const Tensor growth = select(x * total > 1e-300, log(x * total) - digamma_deficit(total),
                               log(x) + digamma(total));
  return {.is_lower = tensor(true),
          .log_value = logarithm + log1p(series.value),
          .slopes = {growth - digamma(a + 1) + series.by_a / factor,
                     digamma_difference(b, a) + series.by_b / factor},
          .log_density = log_density_near_zero(a, b, x),
          .hazard = a * exp((b - 1) * log1p(-x)) / (x * factor)};
}

// The side of x that is away from the mean, integrated over logit(t) = logit(x) − s.
Tail away_from_mean(const Point& point, const Tensor& is_used) {
  const Tensor x = select(is_used, point.x, 0.5);
  const Tensor y = 1 - x;
  const Tensor total = select(is_used, point.total, 4);
  // log(y·exp(x·s) + x·exp(−y·s)).
  const auto bend = [x = per_node(x), y = per_node(y)](const Tensor& s) {
    return log1p(y * exp_excess(x * s) + x * exp_excess(-y * s));
  };
  const HalfLine line(select(is_used, point.distance, 0), total * x * y,
                      [&](const Tensor& s) { return per_node(total) * bend(s); });
  const Tensor shift = line.mean(line.nodes());
  const Tensor common = line.mean(bend(line.nodes())) + digamma_deficit(total);
  return {.is_lower = point.distance >= 0,
          .log_value = point.log_height + log(point.spread * line.integral()),
          .slopes = {point.of_a.log_ratio - y * shift + (digamma_deficit(point.a) - common),
                     point.of_b.log_ratio + x * shift + (digamma_deficit(point.b) - common)},
          .log_density = point.log_height + log(point.spread / (x * y)),
          .hazard = 1 / (x * y * line.integral())};
}

// For x ≤ ½.
Tail in_lower_half(const Tensor& a, const Tensor& b, const Tensor& x) {
  const Tensor is_inside = (a > 0) & (b > 0) & (x > 0) & is_finite(a + b);
  // A select does not keep a loop's NaN out of a derivative, so each method gets fit arguments.
  const Point point(select(is_inside, a, 1), select(is_inside, b, 1), select(is_inside, x, 0.5));
  const Tensor is_near = point.b * point.x <= 1;
  const Tail inside = choose(is_near, near_zero(point), away_from_mean(point, ~is_near));

  const Tensor is_all_at_zero = (a == 0) | (b == kInfinity);
  const Tensor is_all_at_one = (b == 0) | (a == kInfinity);
  const Tensor is_degenerate = is_all_at_zero | is_all_at_one;
  const Tensor is_valid = (a >= 0) & (b >= 0) & (x >= 0) & ~(is_all_at_zero & is_all_at_one) &
                          (is_degenerate | (x == 0));
  const Tensor slope = select(is_valid & (a > 0) & (b > 0), 0., kNaN);
  const Tensor log_density = select(is_degenerate, -kInfinity, log_density_near_zero(a, b, x));
  const Tail empty = {.is_lower = (x == 0) | is_all_at_one,
                      .log_value = select(is_valid, -kInfinity, kNaN),
                      .slopes = {slope, slope},
                      .log_density = select(is_valid, log_density, kNaN),
                      .hazard = select(is_valid, kInfinity, kNaN)};
  return choose(is_inside, inside, empty);
}

// Iₓ(a, b) = 1 − I₁₋ₓ(b, a), and 1 − x is exact in the upper half.
Tail beta_tail(const Tensors& arguments) {
  const Tensor& a = arguments[0];
  const Tensor& b = arguments[1];
  const Tensor& x = arguments[2];
  const Tensor mirrors = x > 0.5;
  Tail tail =
      in_lower_half(select(mirrors, b, a), select(mirrors, a, b), select(mirrors, 1 - x, x));
  tail.is_lower = tail.is_lower != mirrors;
  tail.slopes = {select(mirrors, tail.slopes[1], tail.slopes[0]),
                 select(mirrors, tail.slopes[0], tail.slopes[1])};
  return tail;
}

template <Side kSide, Scale kScale>
Tensor incomplete_beta(std::string_view name, const Operand& a, const Operand& b,
                       const Operand& x) {
  return elementwise(name, {a, b, x},
                     [](const Tensors& v) { return cumulative(beta_tail, kSide, kScale, v); });
}

}  // namespace

Tensor betainc(const Operand& a, const Operand& b, const Operand& x) {
  return incomplete_beta<Side::lower, Scale::linear>("betainc", a, b, x);
}

Tensor betaincc(const Operand& a, const Operand& b, const Operand& x) {
  return incomplete_beta<Side::upper, Scale::linear>("betaincc", a, b, x);
}

Tensor log_betainc(const Operand& a, const Operand& b, const Operand& x) {
  return incomplete_beta<Side::lower, Scale::log>("log_betainc", a, b, x);
}

Tensor log_betaincc(const Operand& a, const Operand& b, const Operand& x) {
  return incomplete_beta<Side::upper, Scale::log>("log_betaincc", a, b, x);
}

}  // namespace tangram::special
