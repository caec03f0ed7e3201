#include <cmath>
#include <numbers>
#include <vector>

#include "frontends/cpp/distributions/draws.h"
#include "frontends/cpp/distributions/law.h"
#include "frontends/cpp/distributions/masses.h"
#include "frontends/cpp/distributions/sets.h"
#include "tangram/random.h"

namespace tangram::detail::probability {
namespace {

using namespace distributions;
using std::numbers::inv_pi;
using std::numbers::ln2;
using std::numbers::pi;

Support from_zero(Support::Kind kind = Support::Kind::closed) { return {kind, 0}; }

// The law of loc + scale·Z.
Law shifted_and_scaled(const Law& z, const Operand& given_loc, const Tensor& given_scale) {
  const Tensor loc = convert(given_loc, DType::f64);
  const Tensor scale = widened(given_scale);
  const auto standard = [=](const Tensor& x) { return (x - loc) / scale; };
  return {
      .is_valid = z.is_valid & is_finite(loc) & is_positive(scale),
      .support = z.support,  // It is the real line, or else `loc` and its end are 0.
      .log_prob = [=](const Tensor& x) { return z.log_prob(standard(x)) - log(scale); },
      .log_tail = [=](const Tensor& x, Tail tail) { return z.log_tail(standard(x), tail); },
      .draw = [=](const Tensor& key,
                  const Shape& shape) { return loc + scale * z.draw(key, shape); },
  };
}

// For a law that is symmetric about 0.
auto both_tails(const auto& log_cdf) {
  return [=](const Tensor& z, Tail tail) { return log_cdf(tail == Tail::lower ? z : -z); };
}

// The law of |Z|, for a symmetric Z, without its tails.
Law folded(Law z) {
  z.support = from_zero();
  z.log_prob = [log_prob = z.log_prob](const Tensor& x) { return log_prob(x) + ln2; };
  z.log_tail = {};
  z.draw = [draw = z.draw](const Tensor& key, const Shape& shape) { return abs(draw(key, shape)); };
  return z;
}

// |z|, for a formula that is smooth at 0 on either side. `abs` would have slope 0 there.
Tensor magnitude(const Tensor& z) { return select(z < 0, -z, z); }

// log(1 + z²), where z² may overflow.
Tensor log1p_square(const Tensor& z) {
  const Tensor size = magnitude(z);
  const Tensor is_huge = size > 1e20;
  return select(is_huge, 2.0, 1.0) * log1p(select(is_huge, size, square(z)));
}

Law standard_normal() {
  return {
      .is_valid = tensor(true),
      .log_prob = [](const Tensor& z) { return (-0.5 * z) * z - 0.5 * std::log(2 * pi); },
      .log_tail = both_tails([](const Tensor& z) { return special::log_ndtr(z); }),
      .draw = [](const Tensor& key, const Shape& shape) { return random::normal(key, shape); },
  };
}

Law standard_cauchy() {
  return {
      .is_valid = tensor(true),
      .log_prob = [](const Tensor& z) { return -std::log(pi) - log1p_square(z); },
      .log_tail = {},  // A slope in the scale would underflow on its way through z.
      .draw = [](const Tensor& key,
                 const Shape& shape) { return tan(pi * (draw_uniform(key, shape) - 0.5)); },
  };
}

Tensor log_student_peak(const Tensor& df) {
  return -special::betaln(0.5 * df, 0.5) - 0.5 * log(df);
}

// The two tails together are those of the beta distribution of df / (df + z²). That has no slope at
// z = 0, so the density's power series is integrated there.
Tensor log_student_cdf(const Tensor& z, const Tensor& df) {
  const Tensor ratio = z * rsqrt(df);
  const Tensor first = square(ratio) * (df + 1);
  const Tensor is_central = first < 1e-5;
  const Tensor second = square(ratio) * (df + 3);
  const Tensor central =
      log1p(2 * exp(log_student_peak(df)) * z * (1 - first / 6 * (1 - 0.15 * second)));

  const Odds odds{{1 / (1 + square(ratio)), -log1p_square(ratio)},
                  {square(ratio) / (1 + square(ratio)), -log1p_square(1 / ratio)}};
  const Tensor both = log_beta_tail(0.5 * df, tensor(0.5), odds, Tail::lower);
  return select(is_central, central - ln2, select(z < 0, both - ln2, log1p(-0.5 * exp(both))));
}

}  // namespace

Law law_of(const Normal& given) {
  return shifted_and_scaled(standard_normal(), given.loc, given.scale);
}

Law law_of(const StudentT& given) {
  const Tensor df = widened(given.df);
  const Law standard{
      .is_valid = is_positive(df),
      .log_prob =
          [=](const Tensor& z) {
            return log_student_peak(df) - 0.5 * (df + 1) * log1p_square(z * rsqrt(df));
          },
      .log_tail = both_tails([=](const Tensor& z) { return log_student_cdf(z, df); }),
      .draw =
          [=](const Tensor& key, const Shape& shape) {
            const std::vector<Tensor> keys = random::split(key);
            const Tensor log_precision = draw_log_gamma(keys[1], shape, 0.5 * df) - log(0.5 * df);
            return random::normal(keys[0], shape) * exp(-0.5 * log_precision);
          },
  };
  return shifted_and_scaled(standard, given.loc, given.scale);
}

Law law_of(const Cauchy& given) {
  Law law = shifted_and_scaled(standard_cauchy(), given.loc, given.scale);
  law.log_tail = [d = widened(given)](const Tensor& x, Tail tail) {
    return log_tail_of(inv_pi * atan2(d.scale, d.loc - x), inv_pi * atan2(d.scale, x - d.loc),
                       tail);
  };
  return law;
}

Law law_of(const Laplace& given) {
  const Law standard{
      .is_valid = tensor(true),
      .log_prob = [](const Tensor& z) { return -ln2 - abs(z); },
      .log_tail =
          both_tails([](const Tensor& z) { return select(z < 0, z - ln2, log1p(-0.5 * exp(-z))); }),
      .draw =
          [](const Tensor& key, const Shape& shape) {
            const Tensor u = draw_uniform(key, shape);
            return select(u < 0.5, log(2 * u), -log(2 * (1 - u)));
          },
  };
  return shifted_and_scaled(standard, given.loc, given.scale);
}

Law law_of(const Logistic& given) {
  const Law standard{
      .is_valid = tensor(true),
      .log_prob = [](const Tensor& z) { return -magnitude(z) - 2 * log1p(exp(-magnitude(z))); },
      .log_tail = both_tails([](const Tensor& z) { return special::log_expit(z); }),
      .draw = [](const Tensor& key,
                 const Shape& shape) { return special::logit(draw_uniform(key, shape)); },
  };
  return shifted_and_scaled(standard, given.loc, given.scale);
}

Law law_of(const Gumbel& given) {
  const Law standard{
      .is_valid = tensor(true),
      .log_prob = [](const Tensor& z) { return -z - exp(-z); },
      .log_tail = [](const Tensor& z,
                     Tail tail) { return log_hazard_tail(Amount::of_log(-z), opposite(tail)); },
      .draw = [](const Tensor& key,
                 const Shape& shape) { return -log(draw_exponential(key, shape)); },
  };
  return shifted_and_scaled(standard, given.loc, given.scale);
}

Law law_of(const HalfNormal& given) {
  Law standard = folded(standard_normal());
  standard.log_tail = [](const Tensor& z, Tail tail) {
    const Tensor w = z * std::sqrt(0.5);
    if (tail == Tail::lower) return log_tail_of(erf(w), erfc(w), tail);
    return select(z < 1, log1p(-erf(w)), ln2 + special::log_ndtr(-z));
  };
  return shifted_and_scaled(standard, 0, given.scale);
}

Law law_of(const HalfCauchy& given) {
  Law law = shifted_and_scaled(folded(standard_cauchy()), 0, given.scale);
  law.log_tail = [scale = widened(given.scale)](const Tensor& x, Tail tail) {
    return log_tail_of(2 * inv_pi * atan2(x, scale), 2 * inv_pi * atan2(scale, x), tail);
  };
  return law;
}

Law law_of(const LogNormal& given) {
  const Law normal = law_of(Normal(given.loc, given.scale));
  return {
      .is_valid = normal.is_valid,
      .support = from_zero(Support::Kind::open),
      .log_prob = [=](const Tensor& x) { return normal.log_prob(log(x)) - log(x); },
      .log_tail = [=](const Tensor& x, Tail tail) { return normal.log_tail(log(x), tail); },
      .draw = [=](const Tensor& key, const Shape& shape) { return exp(normal.draw(key, shape)); },
  };
}

Law law_of(const Exponential& given) {
  const Tensor rate = widened(given.rate);
  return {
      .is_valid = is_positive(rate),
      .support = from_zero(),
      .log_prob = [=](const Tensor& x) { return log(rate) - rate * x; },
      .log_tail = [=](const Tensor& x,
                      Tail tail) { return log_hazard_tail({rate * x, log(rate) + log(x)}, tail); },
      .draw = [=](const Tensor& key,
                  const Shape& shape) { return draw_exponential(key, shape) / rate; },
  };
}

Law law_of(const Gamma& given) {
  const Tensor a = widened(given.concentration);
  const Tensor rate = widened(given.rate);
  return {
      .is_valid = is_positive(a) & is_positive(rate),
      .support = from_zero(),
      .log_prob = [=](const Tensor& x) { return log_gamma_density(x, a, rate); },
      .log_tail =
          [=](const Tensor& x, Tail tail) {
            return log_gamma_tail(a, {rate * x, log(rate) + log(x)}, tail);
          },
      .draw = [=](const Tensor& key,
                  const Shape& shape) { return exp(draw_log_gamma(key, shape, a)) / rate; },
  };
}

Law law_of(const InverseGamma& given) {
  const Tensor a = widened(given.concentration);
  const Tensor scale = widened(given.scale);
  return {
      .is_valid = is_positive(a) & is_positive(scale),
      .support = from_zero(Support::Kind::open),
      .log_prob =
          [=](const Tensor& x) {
            const Tensor textbook = (a * log(scale) - lgamma(a)) - (a + 1) * log(x) - scale / x;
            return poisson_saddle(a, scale / x).improve(textbook, log(a) - log(x));
          },
      .log_tail =
          [=](const Tensor& x, Tail tail) {
            return log_gamma_tail(a, {scale / x, log(scale) - log(x)}, opposite(tail));
          },
      .draw = [=](const Tensor& key,
                  const Shape& shape) { return scale * exp(-draw_log_gamma(key, shape, a)); },
  };
}

Law law_of(const ChiSquare& given) { return law_of(Gamma(0.5 * widened(given.df), 0.5)); }

Law law_of(const Weibull& given) {
  const Tensor k = widened(given.concentration);
  const Law standard{
      .is_valid = is_positive(k),
      .support = from_zero(),
      .log_prob = [=](const Tensor& z) { return log(k) + special::xlogy(k - 1, z) - pow(z, k); },
      .log_tail = [=](const Tensor& z,
                      Tail tail) { return log_hazard_tail({pow(z, k), k * log(z)}, tail); },
      .draw = [=](const Tensor& key,
                  const Shape& shape) { return pow(draw_exponential(key, shape), 1 / k); },
  };
  return shifted_and_scaled(standard, 0, given.scale);
}

Law law_of(const Pareto& given) {
  const Tensor scale = widened(given.scale);
  const Tensor alpha = widened(given.alpha);
  const auto hazard = [=](const Tensor& x) { return alpha * log1p((x - scale) / scale); };
  return {
      .is_valid = is_positive(scale) & is_positive(alpha),
      .support = {.low = scale},
      .log_prob = [=](const Tensor& x) { return log(alpha) - log(x) - hazard(x); },
      .log_tail = [=](const Tensor& x,
                      Tail tail) { return log_hazard_tail(Amount::of(hazard(x)), tail); },
      .draw = [=](const Tensor& key,
                  const Shape& shape) { return scale * exp(draw_exponential(key, shape) / alpha); },
  };
}

Law law_of(const Beta& given) {
  const Tensor a = widened(given.alpha);
  const Tensor b = widened(given.beta);
  return {
      .is_valid = is_positive(a) & is_positive(b),
      .support = {.low = 0, .high = 1},
      .log_prob =
          [=](const Tensor& x) {
            const Tensor textbook =
                special::xlogy(a - 1, x) + special::xlog1py(b - 1, -x) - special::betaln(a, b);
            return binomial_saddle(a - 1, b - 1, Odds::of_probability(x))
                .improve(textbook, log(a + b - 1));
          },
      .log_tail = [=](const Tensor& x,
                      Tail tail) { return log_beta_tail(a, b, Odds::of_probability(x), tail); },
      .draw =
          [=](const Tensor& key, const Shape& shape) {
            const std::vector<Tensor> keys = random::split(key);
            const Tensor first = draw_log_gamma(keys[0], shape, a);
            return special::expit(first - draw_log_gamma(keys[1], shape, b));
          },
  };
}

Law law_of(const Uniform& given) {
  const Tensor low = widened(given.low);
  const Tensor high = widened(given.high);
  const Tensor width = high - low;
  return {
      .is_valid = is_positive(width),
      .support = {.low = low, .high = high},
      .log_prob = [=](const Tensor&) { return -log(width); },
      .log_tail =
          [=](const Tensor& x, Tail tail) {
            return log_tail_of((x - low) / width, (high - x) / width, tail);
          },
      .draw = [=](const Tensor& key,
                  const Shape& shape) { return low + width * draw_uniform(key, shape); },
  };
}

}  // namespace tangram::detail::probability
