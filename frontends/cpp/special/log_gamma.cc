#include "frontends/cpp/special/log_gamma.h"

#include "compiler/composites/special.h"
#include "frontends/cpp/special/elementwise.h"
#include "frontends/cpp/special/polynomials.h"
#include "tangram/special.h"

namespace tangram::special {
namespace {

// From here on, the asymptotic series are within rounding.
constexpr int kAsymptotic = 8;

// In 1 / a: DLMF 5.11.1 and 5.11.2.
Coefficients stirling_series() {
  Coefficients series;
  for (int k = 1; k <= std::ssize(ir::kBernoulli); ++k)
    series.insert(series.end(), {0, ir::kBernoulli[k - 1] / (2 * k * (2 * k - 1))});
  return series;
}

Coefficients deficit_series() {
  Coefficients series = {0};
  for (int k = 1; k <= std::ssize(ir::kBernoulli); ++k)
    series.insert(series.end(), {k == 1 ? 0.5 : 0, ir::kBernoulli[k - 1] / (2 * k)});
  return series;
}

// What a series in 1 / z falls by from z to z + a.
Tensor decrease(const Coefficients& series, const Tensor& z, const Tensor& a) {
  return divided_difference(series, 1 / z, 1 / (z + a)) * (a / (z + a)) / z;
}

// (eᵘ − 1 − u) / u, for |u| < 1.
Tensor relative_exp_excess(const Tensor& u) {
  Coefficients series = {0.5};
  for (int k = 3; k <= 18; ++k) series.push_back(series.back() / k);
  return u * polynomial(series, u);
}

Tensor is_small(const Tensor& u) { return u * u < 1; }

Tensor log_quotient(const Tensor& top, const Tensor& bottom, const Tensor& log_top) {
  const Tensor quotient = top / bottom;
  const Tensor is_in_range = (top > 1e-300) & (quotient > 1e-300) & (quotient < 1e300);
  return select(is_in_range, log(quotient), log_top - log(bottom));
}

Tensor log_beta(const Tensors& v) {
  const Tensor low = minimum(v[0], v[1]);
  const Tensor high = maximum(v[0], v[1]);
  const Tensor total = low + high;
  const Tensor by_stirling = (low - 0.5) * log_quotient(low, total, log(low)) +
                             (high - 0.5) * log1p(-low / total) - 0.5 * log(total) + kLogRootTwoPi +
                             (stirling_error(high) - stirling_error(total) + stirling_error(low));
  const Tensor direct = lgamma(low) + lgamma(high) - lgamma(total);
  return select(low > 0, select(high == kInfinity, -kInfinity, by_stirling),
                select(low == 0, kInfinity, direct));
}

}  // namespace

Tensor sin_pi(const Tensor& t) {
  const Tensor whole = round(t);
  return select(whole % 2 == 0, 1., -1.) * sin(std::numbers::pi * (t - whole));
}

Tensor exp_excess(const Tensor& u) {
  return select(is_small(u), u * relative_exp_excess(u), exp(u) - (1 + u));
}

Deviation::Deviation(const Tensor& count, const Tensor& mean, const Tensor& excess,
                     const Tensor& log_mean)
    : log_ratio(select(is_small(2 * excess / count), log1p(excess / count),
                       log_quotient(mean, count, log_mean))),
      deviance(select(is_small(log_ratio), count * log_ratio * relative_exp_excess(log_ratio),
                      excess - count * log_ratio)) {}

Tensor stirling_error(const Tensor& a) {
  return select(a < kAsymptotic, lgamma(a) - (a - 0.5) * log(a) + (a - kLogRootTwoPi),
                polynomial(stirling_series(), 1 / a));
}

Tensor digamma_deficit(const Tensor& a) {
  return select(a < kAsymptotic, log(a) - digamma(a), polynomial(deficit_series(), 1 / a));
}

Tensor lgamma1p(const Tensor& a) {
  const Tensor rounded = 1 + a;
  return lgamma(rounded) - std::numbers::egamma * (a - (rounded - 1));
}

Tensor log_scaled_rising(const Tensor& x, const Tensor& b, const Tensor& a) {
  // The product of the (b + k + a) / (b + k), less one.
  Tensor growth = a / b;
  for (int k = 1; k < kAsymptotic; ++k) growth += a / (b + k) * (1 + growth);
  const Tensor z = b + kAsymptotic;
  // (z + a − ½)·log1p(a / z) − a, in terms of the second order.
  const Tensor step = log1p(a / z);
  const Tensor stirling = (a - 0.5 - z * relative_exp_excess(step)) * step;
  return a * log_quotient(x, 1 / z, log(x)) - log1p(growth) +
         (stirling - decrease(stirling_series(), z, a));
}

Tensor digamma_difference(const Tensor& b, const Tensor& a) {
  const Tensor z = b + kAsymptotic;
  Tensor total = log1p(a / z) + decrease(deficit_series(), z, a);
  for (int k = kAsymptotic - 1; k >= 0; --k) total += a / (b + k + a) / (b + k);
  return total;
}

Tensor betaln(const Operand& a, const Operand& b) {
  return elementwise("betaln", {a, b}, [](const Tensors& v) {
    return with_slopes(v, log_beta, [](const Tensors& x, const Tensor&) {
      const Tensor is_usual = (x[0] > 0) & (x[1] > 0) & is_finite(x[0] + x[1]);
      const auto slope = [&](const Tensor& own, const Tensor& other) {
        return select(is_usual, -digamma_difference(own, other),
                      digamma(own) - digamma(own + other));
      };
      return Tensors{slope(x[0], x[1]), slope(x[1], x[0])};
    });
  });
}

}  // namespace tangram::special
