#include "frontends/cpp/special/tails.h"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "frontends/cpp/special/polynomials.h"
#include "tangram/control.h"
#include "tangram/special.h"

namespace tangram::special {
namespace {

// On [0, 1].
struct GaussLegendre {
  static constexpr int kCount = 48;

  GaussLegendre() {
    for (int i = 0; i < kCount; ++i) {
      Wide root = -std::cos(std::numbers::pi_v<Wide> * (i + 0.75L) / (kCount + 0.5L));
      Wide slope = 0;
      for (int step = 0; step < 6; ++step) {
        Wide before = 0;
        Wide legendre = 1;
        for (int k = 1; k <= kCount; ++k)
          before = std::exchange(legendre, ((2 * k - 1) * root * legendre - (k - 1) * before) / k);
        slope = kCount * (before - root * legendre) / (1 - root * root);
        root -= legendre / slope;
      }
      nodes[i] = static_cast<double>((1 + root) / 2);
      weights[i] = static_cast<double>(1 / ((1 - root * root) * slope * slope));
    }
  }

  std::array<double, kCount> nodes;
  std::array<double, kCount> weights;
};

}  // namespace

Tail choose(const Tensor& condition, const Tail& on_true, const Tail& on_false) {
  Tensors slopes;
  for (size_t i = 0; i < on_true.slopes.size(); ++i)
    slopes.push_back(select(condition, on_true.slopes[i], on_false.slopes[i]));
  return {.is_lower = select(condition, on_true.is_lower, on_false.is_lower),
          .log_value = select(condition, on_true.log_value, on_false.log_value),
          .slopes = slopes,
          .log_density = select(condition, on_true.log_density, on_false.log_density),
          .hazard = select(condition, on_true.hazard, on_false.hazard)};
}

Tensor probability(const Tail& tail, const Tensor& wants_lower, Scale scale) {
  const Tensor is_wanted = tail.is_lower == wants_lower;
  if (scale == Scale::log) return select(is_wanted, tail.log_value, log1mexp(tail.log_value));
  return select(is_wanted, exp(tail.log_value), -expm1(tail.log_value));
}

Tensors probability_slopes(const Tail& tail, const Tensor& wants_lower, Scale scale) {
  const Tensor is_wanted = tail.is_lower == wants_lower;
  const Tensor value = exp(tail.log_value);
  Tensor factor = select(is_wanted, value, -value);
  Tensor density = exp(tail.log_density);
  if (scale == Scale::log) {
    const Tensor other = -expm1(tail.log_value);
    factor = select(is_wanted, 1, -value / other);
    density = select(is_wanted, tail.hazard, density / other);
  }
  Tensors slopes;
  for (const Tensor& slope : tail.slopes) slopes.push_back(factor * slope);
  slopes.push_back(select(wants_lower, density, -density));
  return slopes;
}

Tensor cumulative(Distribution distribution, Side side, Scale scale, const Tensors& arguments) {
  const Tensor wants_lower = tensor(side == Side::lower);
  return with_slopes(
      arguments, [&](const Tensors& x) { return probability(distribution(x), wants_lower, scale); },
      [&](const Tensors& x, const Tensor&) {
        return probability_slopes(distribution(x), wants_lower, scale);
      });
}

EndSeries::EndSeries(const Tensor& a, const Tensor& p, const Tensor& q, int terms) {
  using State = std::array<Tensor, 5>;
  const auto add_term = [&](const Tensor& index, const State& state) {
    const auto& [term, term_by_b, total, total_by_a, total_by_b] = state;
    const Tensor k = convert(index, DType::f64);
    const Tensor ratio = p - q * (1 / k);
    const Tensor next = term * ratio;
    const Tensor next_by_b = term_by_b * ratio - term * p * (1 / k);
    const Tensor share = 1 / (a + k);
    return State{next, next_by_b, total + next * share, total_by_a + k * next * share * share,
                 total_by_b + next_by_b * share};
  };
  const Tensor zero = zeros_like(a);
  const State sums = for_loop(1, terms + 1, add_term, State{ones_like(a), zero, zero, zero, zero});
  value = a * sums[2];
  by_a = sums[3];
  by_b = a * sums[4];
}

HalfLine::HalfLine(const Tensor& rate, const Tensor& curvature,
                   const std::function<Tensor(const Tensor&)>& curve) {
  // The integral ends about where the density has fallen to exp(−kDepth).
  constexpr double kDepth = 41;
  const auto exponent = [&](const Tensor& s) { return per_node(rate) * s + curve(s); };
  // Newton's method, with both axes logarithmic.
  const auto improve = [&](const Tensor&, const Tensor& s) {
    const auto [depth, slope] = jvp(exponent, s, s);
    return s * exp(log(kDepth / depth) * (depth / slope));
  };
  const Tensor guess = 1 / (magnitude(rate) / kDepth + sqrt(curvature / (2 * kDepth)));
  const Tensor end =
      stop_gradient(for_loop(0, 3, improve, per_node(select(rate < 0, -guess, guess))));

  static const GaussLegendre kRule;
  length_ = abs(squeeze(end, -1));
  nodes_ = end * tensor(kRule.nodes);
  masses_ = exp(-exponent(nodes_)) * tensor(kRule.weights);
  total_ = sum(masses_, -1);
}

}  // namespace tangram::special
