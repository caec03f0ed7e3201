// Modified Bessel functions of a real order v. Both are integrals of exp(±(v·t − x·cosh t)), which
// has a saddle at sinh t = v / x. The trapezoidal rule converges geometrically on a line through
// it: the real one for K (DLMF 10.32.9), and the vertical one for I (10.32.12).

#include <array>
#include <cmath>
#include <numbers>

#include "frontends/cpp/special/elementwise.h"
#include "frontends/cpp/special/log_gamma.h"
#include "frontends/cpp/special/polynomials.h"
#include "tangram/control.h"
#include "tangram/special.h"

namespace tangram::special {
namespace {

// The integrals end where their integrands have fallen to exp(−kDepth).
constexpr double kDepth = 44;

// For v ≥ 0 and x > 0.
struct Saddle {
  Saddle(const Tensor& v, const Tensor& x)
      : radius(select(v > x, v * sqrt(1 + square(x / v)), x * sqrt(1 + square(v / x)))),
        position(select(v > 1e100 * x, log(2 * v) - log(x), asinh(v / x))),
        height(v * (position - v / (radius + x))) {}

  Tensor radius;    // hypot(v, x).
  Tensor position;  // t.
  Tensor height;    // v·t − x·(cosh t − 1).
};

// No less than the s > 0 at which weight·(eˢ − 1 − s) is kDepth.
Tensor reach(const Tensor& log_weight) {
  const Tensor log_ratio = std::log(kDepth) - log_weight;
  const Tensor ratio = exp(log_ratio);
  return select(log_ratio > 40, log_ratio, log1p(ratio + sqrt(2 * ratio)));
}

// log(exp(x)·K), and its slopes in v and x.
std::array<Tensor, 3> log_scaled_k(const Tensor& v, const Tensor& x) {
  constexpr int kChunk = 16;
  const Saddle saddle(v, x);
  // At s past the saddle, the exponent is less by right·(eˢ − 1 − s) + left·(e⁻ˢ − 1 + s).
  const Tensor right = 0.5 * saddle.radius + 0.5 * v;
  const Tensor left = 0.25 * x * (x / right);
  const Tensor log_left = 2 * (log(x) - std::numbers::ln2) - log(right);

  const Tensor ratio = kDepth / right;
  const Tensor first =
      stop_gradient(-minimum(reach(log_left), 0.5 * (ratio + sqrt(ratio * (ratio + 8)))));
  const Tensor step = stop_gradient(rsqrt(30 + 2.4 * saddle.radius));
  const Tensor count = stop_gradient((reach(log(right)) - first) / step);

  using Sums = std::array<Tensor, 3>;
  const auto add_chunk = [&](const Tensor& chunk, const Sums& sums) {
    const Tensor index = convert(chunk * kChunk + arange(kChunk), DType::f64);
    const Tensor is_used = index <= per_node(count);
    const Tensor s = select(is_used, per_node(first) + per_node(step) * index, 0);
    // `left` may have underflowed.
    const Tensor by_left = select(s > -30, per_node(left) * exp_excess(-s),
                                  exp(per_node(log_left) - s) - per_node(left) * (1 - s));
    const Tensor mass = select(is_used, exp(-(per_node(right) * exp_excess(s) + by_left)), 0);
    const Tensor t = per_node(saddle.position) + s;
    const Tensor root = sinh(0.5 * t);
    return Sums{sums[0] + sum(mass, -1), sums[1] + sum(mass * t, -1),
                sums[2] + sum(mass * root * root, -1)};
  };
  // The widest integrand, at the smallest x, has 8,300 nodes.
  const Tensor most = minimum(max(select(count > 0, count, 0)), 1e4);
  const Tensor zero = zeros_like(x);
  const Sums sums =
      for_loop(0, convert(most / kChunk + 1, DType::i64), add_chunk, Sums{zero, zero, zero});
  return {saddle.height + log(0.5 * step * sums[0]), sums[1] / sums[0], -2 * sums[2] / sums[0]};
}

// exp(rate·x)·K.
Tensor bessel_k(const Tensor& order, const Tensor& at, double rate) {
  const auto value_and_slopes = [=](const Tensors& arguments) {
    const Tensor& v = arguments[0];
    const Tensor& x = arguments[1];
    const Tensor is_inside = is_finite(v) & (x > 0) & is_finite(x);
    const auto [logarithm, by_v, by_x] =
        log_scaled_k(select(is_inside, magnitude(v), 0), select(is_inside, x, 1));
    const Tensor y = exp(logarithm + (rate - 1) * x);
    const Tensor edge = within(is_finite(v) & (x >= 0), select(x == 0, kInfinity, 0.));
    return Tensors{select(is_inside, y, edge), select(v < 0, -1., 1.) * select(is_inside, y * by_v, edge),
                   select(is_inside, y * (by_x + (rate - 1)), -edge)};
  };
  return with_slopes(
      {order, at}, [&](const Tensors& x) { return value_and_slopes(x)[0]; },
      [&](const Tensors& x, const Tensor&) { return ir::all_after(value_and_slopes(x), 1); });
}

// θ − sin θ, up to π.
Tensor sine_deficit(const Tensor& angle) {
  Coefficients series = {1. / 6};
  for (int k = 5; k <= 29; k += 2) series.push_back(-series.back() / (k * (k - 1)));
  return angle * angle * angle * polynomial(series, angle * angle);
}

// exp(rate·x)·I, for v ≥ 0 and x ≥ 0.
Tensor bessel_i_of_positive(const Tensor& v, const Tensor& x, double rate) {
  // DLMF 10.25.2.
  const Tensor is_near = (x < 1) | (v * v + x * x < 0.25 * kDepth * kDepth);
  const Tensor quarter = 0.25 * x * x;
  Tensor series = ones_like(x);
  for (int k = 38; k >= 1; --k) series = 1 + series * (quarter / (k * (k + v)));
  const Tensor near = pow(0.5 * x, v) * exp(rate * x - lgamma(v + 1)) * series;

  constexpr int kNodes = 32;
  const Saddle saddle(v, x);
  const Tensor step = stop_gradient(asin(sqrt(0.5 * kDepth / saddle.radius))) * (2. / kNodes);
  const Tensor angle = per_node(step) * (arange(kNodes, DType::f64) + 0.5);
  const Tensor total = sum(exp(-2 * per_node(saddle.radius) * square(sin(0.5 * angle))) *
                               cos(per_node(v) * sine_deficit(angle)),
                           -1);
  const Tensor far = exp((rate + 1) * x - saddle.height + log(std::numbers::inv_pi * step * total));
  return select(x == kInfinity, rate < 0 ? 0 : kInfinity, select(is_near, near, far));
}

Tensor bessel_i(const Tensor& order, const Tensor& at, double rate) {
  // Below 0 it is real only for whole orders, so it has no slope in the order there.
  const Tensor v = select(at < 0, with_tangent(order, order * kNaN), order);
  const Tensor x = magnitude(at);
  // DLMF 10.27.2.
  const auto reflection = [&] {
    const Tensor k = bessel_k(v, select(v < 0, x, kInfinity), rate);
    const Tensor sine = sin_pi(-v);
    return select((v < 0) & ((sine != 0) | is_finite(k)), 2 * std::numbers::inv_pi * sine * k, 0);
  };
  const Tensor y = bessel_i_of_positive(magnitude(v), x, rate) +
                   cond(any(v < 0), reflection, [&] { return zeros_like(x); });
  return within(is_finite(v) & ((at >= 0) | (v == floor(v))),
                select((at < 0) & (v % 2 != 0), -y, y));
}

}  // namespace

Tensor iv(const Operand& order, const Operand& x) {
  return elementwise("iv", {order, x}, [](const Tensors& v) { return bessel_i(v[0], v[1], 0); });
}

Tensor ive(const Operand& order, const Operand& x) {
  return elementwise("ive", {order, x}, [](const Tensors& v) { return bessel_i(v[0], v[1], -1); });
}

Tensor kv(const Operand& order, const Operand& x) {
  return elementwise("kv", {order, x}, [](const Tensors& v) { return bessel_k(v[0], v[1], 0); });
}

Tensor kve(const Operand& order, const Operand& x) {
  return elementwise("kve", {order, x}, [](const Tensors& v) { return bessel_k(v[0], v[1], 1); });
}

}  // namespace tangram::special
