#include "compiler/composites/special.h"

#include <limits>
#include <numbers>

namespace tangram::ir {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Value is_whole(Value x) { return equal(floor(x), x); }
Value is_even(Value x) { return is_whole(x * 0.5); }

// The power series (DLMF 10.25.2), and the asymptotic one (10.40.1) where that is within rounding.
Value modified_bessel(int64_t order, bool is_scaled, Value x) {
  constexpr double kFar = 20;
  const auto nu = static_cast<double>(order);
  const Value wide = convert(x, DType::f64);
  const Value is_far = greater(abs(wide), kFar);

  const Value small = select(is_far, 0, wide);
  Value near = full_like(wide, 1);
  for (int k = 36; k >= 1; --k) near = 1 + near * (small * small) * (0.25 / (k * (k + nu)));
  if (order == 1) near = near * small * 0.5;
  if (is_scaled) near = near * exp(-abs(small));

  const Value large = select(is_far, select(less(wide, 0), -wide, wide), kFar);
  const Value inverse = 1 / large;
  Value far = full_like(wide, 1);
  for (int k = 26; k >= 1; --k)
    far = 1 + far * inverse * (((2. * k - 1) * (2. * k - 1) - 4 * nu) / (8. * k));
  far = far * (std::numbers::inv_sqrtpi / std::numbers::sqrt2) * apply(OpKind::Rsqrt, {large});
  if (!is_scaled) {
    // exp(x) overflows before the result does.
    const Value root = exp(0.5 * large);
    far = select(equal(large, kInfinity), large, far * root * root);
  }
  return convert(select(is_far, order == 0 ? far : select(less(wide, 0), -far, far), near), x.dtype());
}

}  // namespace

// Some terms, and the Euler-Maclaurin formula (DLMF 25.11.43) for the rest.
Value zeta_of_positive(Value s, Value q) {
  constexpr int kTerms = 12;
  const Value start = q + kTerms;
  Value series = zeros_like(q);
  for (int j = std::ssize(kBernoulli); j >= 1; --j) {
    const Value rising =
        j == 1 ? s / start : (s + (2 * j - 3)) / start * ((s + (2 * j - 2)) / start);
    series = (series + kBernoulli[j - 1]) * rising / ((2. * j - 1) * (2. * j));
  }
  const Value first = pow(start, -s);
  Value total = select(equal(first, 0), 0, first * (series + 0.5)) + pow(start, 1 - s) / (s - 1);
  for (int k = kTerms - 1; k >= 0; --k) total = total + pow(q + k, -s);
  return total;
}

// In f64, by Dekker's exact product and Knuth's exact sum.
Value fused_multiply_add(Value a, Value b, Value c) {
  const auto wide = [](Value x) { return convert(x, DType::f64); };
  const Value product = wide(a) * wide(b);
  const Value rough = product + wide(c);
  if (a.dtype() != DType::f64) return convert(rough, a.dtype());
  const auto upper_half = [](Value x) {
    const Value shifted = x * 0x1.0000002p27;
    return shifted - (shifted - x);
  };
  const Value a_high = upper_half(a);
  const Value b_high = upper_half(b);
  const Value of_product = a_high * b_high - product + a_high * (b - b_high) +
                           (a - a_high) * b_high + (a - a_high) * (b - b_high);
  const Value added = rough - product;
  const Value rest = stop_gradient((product - (rough - added)) + (c - added) + of_product);
  return select(is_finite(rest) & not_equal(rest, 0), rough + rest, rough);
}

Value hurwitz_zeta(Value s, Value q) {
  const DType dtype = q.dtype();
  s = convert(s, DType::f64);
  q = convert(q, DType::f64);
  const Value is_positive = greater(q, 0);
  const Value fraction = select(is_positive | is_whole(q), 0.5, q - floor(q));
  // The negative terms, from q to fraction − 1, are those of a difference of two sums.
  const Value negative =
      zeta_of_positive(s, 1 - fraction) - zeta_of_positive(s, select(is_positive, 1, 1 - q));
  Value zeta = zeta_of_positive(s, select(is_positive, q, fraction)) +
               select(is_positive, 0, select(is_even(s), negative, -negative));
  zeta = select(is_positive | is_whole(s), zeta, kNaN);
  zeta = select(logical_not(is_positive) & is_whole(q),
                select(is_even(s), kInfinity, full_like(q, kNaN)), zeta);
  zeta = select(greater(s, 1) & equal(q, q), zeta, kNaN);
  return convert(select(equal(s, 1), kInfinity, zeta), dtype);
}

Value polygamma_of_orders(Value orders, Value x) {
  const Value n = convert(orders, DType::f64);
  const Value wide = convert(x, DType::f64);
  const Value s = maximum(n, 1) + 1;
  const Value size = exp(apply(OpKind::Lgamma, {s})) * hurwitz_zeta(s, wide);
  const Value y = select(equal(n, 0), polygamma(0, wide), select(is_even(n), -size, size));
  return convert(select(is_whole(n) & greater(n, -1), y, kNaN), x.dtype());
}

Value bessel_i(int64_t order, Value x) { return modified_bessel(order, /*is_scaled=*/false, x); }

Value scaled_bessel_i(int64_t order, Value x) {
  return modified_bessel(order, /*is_scaled=*/true, x);
}

}  // namespace tangram::ir
