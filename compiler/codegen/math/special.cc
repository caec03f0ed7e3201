#include "compiler/codegen/math/special.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/codegen/math/polynomial.h"
#include "compiler/codegen/math/transcendental.h"

namespace tangram::codegen {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// B₂, B₄, …, for the asymptotic series of the gamma functions.
constexpr std::array kBernoulli = {1 / 6.0,       -1 / 30.0,      1 / 42.0, -1 / 30.0,
                                   5 / 66.0,      -691 / 2730.0,  7 / 6.0,  -3617 / 510.0,
                                   43867 / 798.0, -174611 / 330.0};
// From here on, those series are as accurate as an f64.
constexpr int kAsymptotic = 12;

// A polynomial about the middle of an interval, where its coefficients do not cancel.
class Fit {
 public:
  Fit(absl::FunctionRef<Wide(Wide)> f, double low, double high, int degree)
      : middle_((low + high) / 2),
        polynomial_(Polynomial::fit([&](Wide t) { return f(t + middle_); }, low - middle_,
                                    high - middle_, degree)) {}

  Reg operator()(Reg x) const { return polynomial_(x - middle_); }

 private:
  double middle_;
  Polynomial polynomial_;
};

// These functions cancel too much to be computed in f32.
Reg in_f64(Reg x, absl::FunctionRef<Reg(Reg)> f) { return cast(f(cast(x, DType::f64)), x.dtype()); }

// `usual`, but `rare()` in the lanes where `condition` holds. It runs only if there are any.
Reg patched(Reg condition, absl::FunctionRef<Reg()> rare, Reg usual) {
  return if_else(seldom_any(condition), [&] { return select(condition, rare(), usual); }, usual);
}

// Σ coefficient(k) · zᵏ, over the Bernoulli numbers.
Reg bernoulli_sum(Reg z, absl::FunctionRef<double(int)> coefficient) {
  Reg sum = number_like(z, 0);
  for (int k = std::ssize(kBernoulli) - 1; k >= 0; --k)
    sum = fma(sum, z, kBernoulli[k] * coefficient(k));
  return sum;
}

// ---- Error functions

// erf_inv(x) / x, as a function of w = -log(1 - x²), by Newton's method on log(erfc).
Wide erf_inv_ratio(Wide w) {
  const Wide x = std::sqrt(-std::expm1(-w));
  const Wide target = -w - std::log1p(x);
  Wide y = std::sqrt(w);
  for (int step = 0; step < 12; ++step) {
    const Wide logarithm = y < 0.5L ? std::log1p(-std::erf(y)) : std::log(std::erfc(y));
    y +=
        (logarithm - target) * std::exp(logarithm + y * y) / (2 * std::numbers::inv_sqrtpi_v<Wide>);
  }
  return y / x;
}

// The substitution is that of Giles, "Approximating the erfinv function".
struct InverseErf {
  static constexpr double kNear = 2.5;  // As roots of w.
  static constexpr double kFar = 4;

  explicit InverseErf(bool is_f32)
      : near(erf_inv_ratio, 0, kNear * kNear, is_f32 ? 10 : 25),
        middle(in_root, kNear, kFar, is_f32 ? 9 : 21),
        far(in_root, kFar, 6.25, is_f32 ? 3 : 19) {}
  // In the tails the ratio is near the root, and only the difference is fitted.
  static Wide in_root(Wide root) { return erf_inv_ratio(root * root) - root; }

  Fit near, middle, far;
};

// ---- Gamma functions

Wide exact_lgamma(Wide x) {
  int sign = 0;  // std::lgamma would store it in a global.
  return lgammal_r(x, &sign);
}

// lgamma(root + z) / z, where lgamma(root) is 0.
Fit fit_near_root(int root, int degree) {
  return {[root](Wide z) { return exact_lgamma(root + z) / ((root + z) - root); }, -0.5, 0.5,
          degree};
}

Reg lgamma_of_positive(Reg x) {
  static const Fit* const near_one = new Fit(fit_near_root(1, 29));
  static const Fit* const near_two = new Fit(fit_near_root(2, 19));
  // The terms of those two cancel towards the minimum between the roots.
  static const Fit* const between = new Fit(exact_lgamma, 1.125, 1.875, 20);

  // With x = n + z, Γ(x) is Γ(1 + z) / x, Γ(1 + z), or Γ(2 + z) (2 + z) ⋯ (n - 1 + z).
  const Reg n = round_to_even(x);
  const Reg z = x - n;
  Reg factor = select(n == 0, x, number_like(x, 1));
  for (int k = 2; k < kAsymptotic; ++k) factor = select(n > k, factor * (z + k), factor);
  const Reg is_large = x > kAsymptotic;
  const Reg logarithm = log(select(is_large, x, factor));
  const Reg small =
      fma(z, select(n < 2, (*near_one)(z), (*near_two)(z)), select(n == 0, -logarithm, logarithm));

  const Reg reciprocal = 1 / x;
  const Reg tail = bernoulli_sum(reciprocal * reciprocal,
                                 [](int k) { return 1.0 / ((2 * k + 2) * (2 * k + 1)); });
  const double constant = (std::log(2 * std::numbers::pi) - 1) / 2;
  const Reg large = fma(x - 0.5, logarithm - 1, fma(reciprocal, tail, constant));
  return select(is_large, large, select(abs(x - 1.5) < 0.3, (*between)(x), small));
}

Reg whole_power(Reg x, int64_t exponent) {
  if (exponent == 1) return x;
  const Reg root = whole_power(x, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

// ± n! Σ 1 / (x + k)ⁿ⁺¹: the first terms one by one, and the others by the asymptotic series.
Reg polygamma_of_positive(int64_t order, Reg x) {
  const auto n = static_cast<double>(order);
  const int64_t terms = kAsymptotic + order;
  const Reg far = x + static_cast<double>(terms);
  const Reg reciprocal = 1 / far;
  const Reg tail = bernoulli_sum(reciprocal * reciprocal, [&](int k) {
    double ratio = 1.0 / (2 * k + 2);
    for (int i = 1; i <= 2 * k + 1; ++i) ratio *= (n + i) / i;
    return ratio;
  });
  const Reg correction = reciprocal * fma(reciprocal, tail, 0.5);
  const Reg rest =
      order == 0 ? correction - log(far) : whole_power(reciprocal, order) * (correction + 1 / n);

  const Regs sum =
      for_loop(integer(1), integer(terms + 1), 1, {rest}, [&](Reg i, const Regs& total) {
        return Regs{total[0] +
                    whole_power(1 / (x + cast(integer(terms) - i, DType::f64)), order + 1)};
      });
  return sum[0] * ((order % 2 == 0 ? -1 : 1) * std::tgamma(n + 1));
}

}  // namespace

Reg erfc(Reg x) {
  // erfc(x) exp(x²) (x + 1/2) is nearly constant from 1/2 to the underflow. What it varies by is
  // fitted, in (x - 3) / (x + 3).
  constexpr double kLevel = 0.59375;
  const auto fit = [](int degree) {
    const auto excess = [](Wide t) {
      const Wide a = 3 * (1 + t) / (1 - t);
      return std::erfc(a) * std::exp(a * a) * (a + 0.5L) - kLevel;
    };
    return new Fit(excess, -0.8125, 0.8125, degree);
  };
  static const Fit* const f32 = fit(11);
  static const Fit* const f64 = fit(23);

  const Reg a = select(x > 28, 28, x);
  const Reg excess = (x.dtype() == DType::f32 ? *f32 : *f64)((a - 3) / (a + 3));
  // What rounding takes from the quotient is put back.
  const Reg divisor = a + 0.5;
  const Reg quotient = (kLevel + excess) / divisor;
  const Reg error =
      (fma(-quotient, divisor, kLevel) + excess - quotient * (0.5 - (divisor - a))) / divisor;
  const Reg decay = exp_of_minus_square(a);
  return select(a < 0.45, 1 - erf(a), fma(decay, quotient, decay * error));
}

Reg erf_inv(Reg x) {
  static const auto* const f32 = new InverseErf(true);
  static const auto* const f64 = new InverseErf(false);
  const InverseErf& fits = x.dtype() == DType::f32 ? *f32 : *f64;
  const Reg w = -log(fma(-x, x, 1));
  const auto in_tails = [&] {
    const Reg root = sqrt(w);
    const Reg ratio = root + select(root < InverseErf::kFar, fits.middle(root), fits.far(root));
    return select(w == kInfinity, w, ratio);
  };
  return x * patched(w > InverseErf::kNear * InverseErf::kNear, in_tails, fits.near(w));
}

Reg lgamma(Reg x) {
  return in_f64(x, [](Reg x) {
    const Reg size = abs(x);
    const Reg usual = lgamma_of_positive(size);
    // Γ(x) Γ(-x) = -π / (x sin πx).
    const auto reflected = [&] {
      const Reg sine = abs(sin(std::numbers::pi * (size - round_to_even(size))));
      const Reg result = -(log(size * sine * std::numbers::inv_pi) + usual);
      return select(size < 1e-17, usual, select(size == floor(size), kInfinity, result));
    };
    return patched(x < 0, reflected, usual);
  });
}

Reg polygamma(int64_t order, Reg x) {
  return in_f64(x, [order](Reg x) {
    // What ψ(x) and ±ψ(1 - x) differ by has period 1.
    const auto reflected = [&] {
      const Reg below = floor(x);
      const Reg far = polygamma_of_positive(order, 1 - x);
      const Reg mirrored = far - polygamma_of_positive(order, (below + 1) - x);
      const Reg result =
          polygamma_of_positive(order, x - below) + (order % 2 == 0 ? mirrored : -mirrored);
      return select((x == below) & (x > -kInfinity), order % 2 == 0 ? kNan : kInfinity, result);
    };
    return patched(x < 0, reflected, polygamma_of_positive(order, abs(x)));
  });
}

}  // namespace tangram::codegen
