#include "frontends/cpp/distributions/tails.h"

#include "frontends/cpp/distributions/arguments.h"

namespace tangram::detail::probability {
namespace {

// Below this, a lower tail is the first term of its power series, which takes only log(x).
constexpr double kTiny = 1e-100;

// Slopes that go through log(0) are NaN, so an upper tail is its Taylor polynomial of degree 2
// there. Only a count, whose exponent is whole, has such a point inside its support.
Tensor is_zero(const Amount& x) { return x.log == -kInfinity; }

}  // namespace

Tensor log_tail_of(const Tensor& lower, const Tensor& upper, Tail tail) {
  const Tensor& own = tail == Tail::lower ? lower : upper;
  const Tensor& other = tail == Tail::lower ? upper : lower;
  return select(own < other, log(own), log1p(-other));
}

Tensor log_hazard_tail(const Amount& hazard, Tail tail) {
  if (tail == Tail::upper) return -hazard.value;
  return select(hazard.value < 1e-8, hazard.log - 0.5 * hazard.value,
                select(hazard.value == kInfinity, 0, special::log1mexp(-hazard.value)));
}

Tensor log_gamma_tail(const Tensor& a, const Amount& x, Tail tail) {
  const Tensor is_tiny = x.value < kTiny;
  const Tensor is_huge = x.value == kInfinity;
  const Tensor leading = a * x.log - lgamma(a + 1);
  if (tail == Tail::lower)
    return select(is_tiny, leading, select(is_huge, 0, special::log_gammainc(a, x.value)));
  const Tensor at_zero = select(a == 1, -x.value, select(a == 2, -0.5, 0.0) * square(x.value));
  return select(is_tiny, select(is_zero(x), at_zero, special::log1mexp(leading)),
                select(is_huge, -kInfinity, special::log_gammaincc(a, x.value)));
}

Tensor log_beta_tail(const Tensor& a, const Tensor& b, const Odds& x, Tail tail) {
  // From the nearer end, whose distance is known more precisely.
  const Tensor is_mirrored = x.p.value > 0.5;
  const Tensor near = select(is_mirrored, b, a);
  const Tensor far = select(is_mirrored, a, b);
  const Amount distance = either(is_mirrored, x.q, x.p);

  // The series goes by powers of far·distance.
  const Tensor scaled = far * distance.value;
  const Tensor is_tiny = (distance.value < kTiny) & (scaled < 1e-17);
  const Tensor leading = near * distance.log - log(near) - special::betaln(near, far);
  const Tensor before = select(is_tiny, leading, special::log_betainc(near, far, distance.value));
  const Tensor at_zero = select(near == 1, far * log1p(-distance.value),
                                select(near == 2, -0.5, 0.0) * scaled * (scaled + distance.value));
  const Tensor after =
      select(is_tiny, select(is_zero(distance), at_zero, special::log1mexp(leading)),
             special::log_betaincc(near, far, distance.value));
  return tail == Tail::lower ? select(is_mirrored, after, before)
                             : select(is_mirrored, before, after);
}

}  // namespace tangram::detail::probability
