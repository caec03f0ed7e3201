#include <cmath>
#include <numbers>

#include "frontends/cpp/special/elementwise.h"
#include "frontends/cpp/special/polynomials.h"
#include "tangram/special.h"

namespace tangram::special {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

constexpr double kPeak = inv_sqrtpi / sqrt2;  // Of the normal density.

// The m(z) in erfcx(z) = 1 / (√π (z + m(z))), for z ≥ 0. It falls off as 1 / 2z. With it, neither
// the slope of erfcx nor the curvature of log_ndtr is a difference of near equals.
Wide exact_mills_excess(Wide z) {
  if (z < 1) return std::numbers::inv_sqrtpi_v<Wide> / (std::erfc(z) * std::exp(z * z)) - z;
  Wide fraction = 0;  // DLMF 7.9.1.
  for (int k = 600; k >= 1; --k) fraction = 0.5L * k / (z + fraction);
  return fraction;
}

Tensor mills_excess(const Tensor& z) {
  constexpr double kMiddle = 3;
  static const auto* const fit = new ChebyshevFit(
      [](Wide u) { return exact_mills_excess(kMiddle / u - kMiddle) / u; }, 27);
  const Tensor u = kMiddle / (z + kMiddle);
  return u * (*fit)(u);
}

// exp(factor·x²), for a factor that is a power of two. The square's rounding would grow with x².
Tensor exp_of_square(double factor, const Tensor& x) {
  const Tensor high = reduce_precision(x, 11, 25);
  const Tensor rest = select(abs(x) < 64, factor * (x - high) * (x + high), 0);
  return exp(factor * high * high) * (1 + rest * (1 + rest * (0.5 + rest / 6)));
}

Tensor density(const Tensor& at) {
  const auto value = [](const Tensor& x) { return kPeak * exp_of_square(-0.5, x); };
  return with_slope(at, value, [](const Tensor& x, const Tensor& y) {
    return select(is_finite(x), -x, 0) * y;
  });
}

// The density at x over the probability beyond it, for x ≥ 0.
Tensor hazard(const Tensor& x) { return x + sqrt2 * mills_excess(x * (1 / sqrt2)); }

Tensor nearer_tail(const Tensor& x) { return density(x) / hazard(magnitude(x)); }

// The x > 0 beyond which the probability is q.
Tensor tail_quantile(const Tensor& q) {
  const Tensor log_q = log(q);
  const Tensor square = 2 * (std::log(kPeak) - log_q);
  const Tensor far = sqrt(square - log(square - log(square)) - 2 / square);
  Tensor x = select(q < 1e-12, far, sqrt2 * erf_inv(1 - 2 * q));
  // Halley's method, on the logarithm.
  for (int step = 0; step < 2; ++step) {
    const Tensor rate = hazard(x);
    const Tensor newton = (log(kPeak / rate) - 0.5 * x * x - log_q) / rate;
    x += newton / (1 + 0.5 * newton * (rate - x));
  }
  return select(q == 0, kInfinity, x);
}

}  // namespace

Tensor erfcx(const Operand& x) {
  return elementwise("erfcx", {x}, [](const Tensors& v) {
    const auto value = [](const Tensor& x) {
      const Tensor mirrored = inv_sqrtpi / (abs(x) + mills_excess(abs(x)));
      return select(x < 0, 2 * exp_of_square(1, x) - mirrored, mirrored);
    };
    const auto slope = [](const Tensor& x, const Tensor& y) {
      return select(x < 0, 2 * (x * y - inv_sqrtpi), -2 * mills_excess(magnitude(x)) * y);
    };
    return with_slope(v[0], value, slope);
  });
}

Tensor ndtr(const Operand& x) {
  return elementwise("ndtr", {x}, [](const Tensors& v) {
    const auto value = [](const Tensor& x) {
      const Tensor tail = select(x == 0, 0.5, nearer_tail(x));
      return select(x < 0, tail, 1 - tail);
    };
    return with_slope(v[0], value, [](const Tensor& x, const Tensor&) { return density(x); });
  });
}

Tensor log_ndtr(const Operand& x) {
  return elementwise("log_ndtr", {x}, [](const Tensors& v) {
    const auto value = [](const Tensor& x) {
      return select(x < 0, log(kPeak / hazard(magnitude(x))) - 0.5 * x * x, log1p(-nearer_tail(x)));
    };
    const auto slope = [](const Tensor& x, const Tensor&) {
      return select(x < 0, hazard(magnitude(x)), density(x) / (1 - nearer_tail(x)));
    };
    return with_slope(v[0], value, slope);
  });
}

Tensor ndtri(const Operand& p) {
  return elementwise("ndtri", {p}, [](const Tensors& v) {
    const auto value = [](const Tensor& p) {
      const Tensor q = minimum(p, 1 - p);
      const Tensor size = tail_quantile(q);
      return select(q < 0.25, select(p < 0.5, -size, size), sqrt2 * erf_inv(2 * p - 1));
    };
    // 1 / density(x) would magnify the rounding of x by x².
    const auto slope = [](const Tensor& p, const Tensor& x) {
      const Tensor q = select(x < 0, p, 1 - p);
      return select(q == 0, kInfinity, 1 / (q * hazard(magnitude(x))));
    };
    return with_slope(v[0], value, slope);
  });
}

}  // namespace tangram::special
