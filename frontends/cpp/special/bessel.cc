// Bessel functions of the orders 0 and 1: power series up to 1, and beyond that fits of what
// multiplies the leading asymptotic term.

#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "compiler/composites/special.h"
#include "frontends/cpp/special/elementwise.h"
#include "frontends/cpp/special/polynomials.h"
#include "tangram/special.h"

namespace tangram::special {
namespace {

using std::numbers::inv_pi;

// K(1 / w) over its leading term, by the trapezoidal rule on DLMF 10.32.8. For w = i / x it is the
// P + i·Q of Hankel's expansions of J(x) and Y(x).
std::complex<Wide> asymptotic_factor(int order, std::complex<Wide> w) {
  constexpr Wide kStep = 0.125;
  std::complex<Wide> total = 0;
  for (int i = 60; i >= 0; --i) {
    const Wide t = (i * kStep) * (i * kStep);
    const std::complex<Wide> root = std::sqrt(1.L + w * (t / 2));
    total += (i == 0 ? 1 : 2) * std::exp(-t) * (order == 0 ? 1.L / root : 2 * t * root);
  }
  return total * (kStep * std::numbers::inv_sqrtpi_v<Wide>);
}

// K's factor less 1, P − 1 and Q, in u = 1 / √x.
struct Fits {
  explicit Fits(int order)
      : k([=](Wide u) { return asymptotic_factor(order, u * u).real() - 1; }, 26),
        p([=](Wide u) { return asymptotic_factor(order, {0, u * u}).real() - 1; }, 36),
        q([=](Wide u) { return asymptotic_factor(order, {0, u * u}).imag(); }, 36) {}

  ChebyshevFit k, p, q;
};

const Fits& fits_for(int order) {
  static const auto* const fits = new std::array{Fits(0), Fits(1)};
  return (*fits)[order];
}

// For the sign −1, J and π·Y / 2 (DLMF 10.8.1). For +1, I and either −K₀ or K₁ (10.31.1).
struct PowerSeries {
  PowerSeries(int order, double sign, const Tensor& x) {
    Coefficients plain;
    Coefficients weighted;
    double term = 1;
    double digammas = order - 2 * std::numbers::egamma;
    for (int k = 1; k <= 11; ++k) {
      plain.push_back(term);
      weighted.push_back(-0.5 * term * digammas);
      term *= sign / (4. * k * (k + order));
      digammas += 1. / k + 1. / (k + order);
    }
    const Tensor even = polynomial(plain, x * x);
    const Tensor logarithmic = (log(x) - std::numbers::ln2) * even + polynomial(weighted, x * x);
    first_kind = order == 0 ? even : 0.5 * x * even;
    second_kind =
        order == 0 ? logarithmic
                   : select(x == 0, 0, 0.5 * x * logarithmic) + sign / (x + 0.);  // −0 + 0 is +0.
  }

  Tensor first_kind;
  Tensor second_kind;
};

struct Wave {
  // For x ≥ 1. The phase is not subtracted from x, which would round it.
  Wave(int order, const Tensor& x) {
    const Tensor u = rsqrt(x);
    const Tensor p = 1 + fits_for(order).p(u);
    const Tensor q = fits_for(order).q(u);
    const Tensor angle = select(x == kInfinity, 0, x);
    const Tensor cosine = order == 0 ? sin(angle) + cos(angle) : sin(angle) - cos(angle);
    const Tensor sine = order == 0 ? sin(angle) - cos(angle) : -(sin(angle) + cos(angle));
    j = (p * cosine - q * sine) * (u * std::numbers::inv_sqrtpi);
    y = (p * sine + q * cosine) * (u * std::numbers::inv_sqrtpi);
  }

  Tensor j;
  Tensor y;
};

Tensor bessel_j(int order, const Tensor& x) {
  const Tensor far = Wave(order, magnitude(x)).j;
  return select(magnitude(x) <= 1, PowerSeries(order, -1, x).first_kind,
                order == 0 ? far : select(x < 0, -far, far));
}

Tensor bessel_y(int order, const Tensor& x) {
  return select(x <= 1, 2 * inv_pi * PowerSeries(order, -1, x).second_kind, Wave(order, x).y);
}

enum class Scaled : bool { no, yes };

Tensor bessel_k(int order, Scaled scaled, const Tensor& x) {
  const Tensor series = PowerSeries(order, 1, x).second_kind;
  const Tensor near = order == 0 ? -series : series;
  const Tensor u = rsqrt(x);
  const Tensor far = std::sqrt(std::numbers::pi / 2) * u * (1 + fits_for(order).k(u));
  return scaled == Scaled::yes ? select(x <= 1, near * exp(x), far)
                               : select(x <= 1, near, far * exp(-x));
}

Tensor composed_i(int order, Scaled scaled, const Tensor& x) {
  return detail::apply("bessel_i", x, [=](ir::Value v) {
    return (scaled == Scaled::yes ? ir::scaled_bessel_i : ir::bessel_i)(order, v);
  });
}

Tensor bessel_i(int order, Scaled scaled, const Tensor& at) {
  const auto value = [=](const Tensor& x) { return composed_i(order, scaled, x); };
  if (scaled == Scaled::yes) return value(at);
  // The derivative of the formula would overflow before the slope does.
  return with_slope(at, value, [=](const Tensor& x, const Tensor& y) {
    Tensor other = composed_i(1 - order, scaled, x);
    if (order == 0) return other;
    const Tensor near = jvp(value, x, ones_like(x)).second;
    return select(x * x < 1, near, other - select(is_finite(y), y / x, 0));
  });
}

}  // namespace

#define TANGRAM_BESSEL(name, function, ...)                                                       \
  Tensor name(const Operand& x) {                                                                 \
    return elementwise(#name, {x}, [](const Tensors& v) { return function(__VA_ARGS__, v[0]); }); \
  }

TANGRAM_BESSEL(j0, bessel_j, 0)
TANGRAM_BESSEL(j1, bessel_j, 1)
TANGRAM_BESSEL(y0, bessel_y, 0)
TANGRAM_BESSEL(y1, bessel_y, 1)
TANGRAM_BESSEL(i0, bessel_i, 0, Scaled::no)
TANGRAM_BESSEL(i1, bessel_i, 1, Scaled::no)
TANGRAM_BESSEL(i0e, bessel_i, 0, Scaled::yes)
TANGRAM_BESSEL(i1e, bessel_i, 1, Scaled::yes)
TANGRAM_BESSEL(k0, bessel_k, 0, Scaled::no)
TANGRAM_BESSEL(k1, bessel_k, 1, Scaled::no)
TANGRAM_BESSEL(k0e, bessel_k, 0, Scaled::yes)
TANGRAM_BESSEL(k1e, bessel_k, 1, Scaled::yes)

}  // namespace tangram::special
