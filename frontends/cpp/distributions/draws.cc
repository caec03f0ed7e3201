#include "frontends/cpp/distributions/draws.h"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "frontends/cpp/distributions/masses.h"
#include "frontends/cpp/distributions/sets.h"
#include "tangram/control.h"
#include "tangram/custom.h"
#include "tangram/debug.h"
#include "tangram/random.h"

namespace tangram::detail::probability {
namespace {

// Counts with a lower mean are drawn by inversion, and others by rejection.
constexpr double kFew = 10;

struct Proposal {
  Tensor value, is_accepted;
};
TANGRAM_FIELDS(Proposal, value, is_accepted);

// The first accepted proposal of each element that `is_needed`. `propose` takes two keys.
Tensor first_accepted(const Tensor& key, const Shape& shape, const Tensor& is_needed,
                      const std::function<Proposal(const Tensor&, const Tensor&)>& propose) {
  using State = std::pair<Tensor, Proposal>;
  const auto retry = [&](const State& state) {
    const auto& [round, kept] = state;
    const Proposal next =
        propose(random::fold_in(key, 2 * round), random::fold_in(key, 2 * round + 1));
    return State(round + 1, {select(kept.is_accepted, kept.value, next.value),
                             kept.is_accepted | next.is_accepted});
  };
  const State start(tensor<int64_t>(0), {zeros(shape), broadcast_to(~is_needed, shape)});
  return while_loop([](const State& state) { return ~all(state.second.is_accepted); }, retry, start)
      .second.value;
}

// Marsaglia and Tsang's method, for a ≥ 1: d·(1 + t)³, for a normal t of variance 1/9d.
Tensor draw_gamma(const Tensor& key, const Shape& shape, const Tensor& a) {
  const Tensor d = a - 1.0 / 3;
  return first_accepted(key, shape, tensor(true), [&](const Tensor& first, const Tensor& second) {
    const Tensor z = random::normal(first, shape);
    const Tensor t = z * rsqrt(9 * d);
    const Tensor growth = d * t * (3 + t * (3 + t));
    const Tensor fall = deviance(d, -growth).improve(growth - 3 * d * log1p(t));
    return Proposal{d * (1 + t) * square(1 + t),
                    (t > -1) & (draw_exponential(second, shape) > fall - 0.5 * square(z))};
  });
}

// `draw`, which moves with `a` so that its quantile stays the same.
Tensor with_implicit_slope(const Tensor& draw, const Tensor& a) {
  const auto slope = [](const Tensor& a, const Tensor&, const Tensor& x, const Tensor& da,
                        const Tensor&) {
    const auto log_cdf = [](const Tensor& a, const Tensor& x) {
      return sum(special::log_gammainc(a, x));
    };
    const auto [by_a, by_x] = grad<0, 1>(log_cdf)(a, x);
    return (-by_a / by_x) * da;
  };
  return custom_jvp([](const Tensor&, const Tensor& draw) { return draw; }, slope)(
      broadcast_to(a, draw.shape()), draw);
}

// Inversion, for a distribution whose mass goes from k to k + 1 by the factor `growth(k)`.
Tensor count_up(const Tensor& key, const Shape& shape, const Tensor& mass_at_zero,
                const std::function<Tensor(const Tensor&)>& growth) {
  using State = std::tuple<Tensor, Tensor, Tensor>;
  // Rounding may leave the masses' sum below the uniform number.
  const auto goes_on = [](const State& state) {
    const auto& [k, mass, left] = state;
    return (left > mass) & (mass > 0x1p-60);
  };
  const auto step = [&](const State& state) {
    const auto& [k, mass, left] = state;
    const Tensor next = mass * growth(k);
    const Tensor moves = goes_on(state) & (next > 0);
    return State(select(moves, k + 1, k), select(moves, next, 0), left - mass);
  };
  return std::get<0>(
      while_loop([&](const State& state) { return any(goes_on(state)); }, step,
                 State(zeros(shape), broadcast_to(mass_at_zero, shape), draw_uniform(key, shape))));
}

// Hörmann's transformed rejection: the count is (2a/s + b)·u + centre, rounded down, where u is
// uniform about 0 and s is 1/2 − |u|.
struct Hat {
  Tensor a, b, centre, log_height;
};

Tensor draw_under(const Hat& hat, const Tensor& key, const Shape& shape, const Tensor& is_needed,
                  const Operand& most, const std::function<Tensor(const Tensor&)>& log_mass) {
  // With the published constants alone, a Poisson mass pokes through the hat by up to 0.6%.
  constexpr double kMargin = 0.02;
  return first_accepted(key, shape, is_needed, [&](const Tensor& first, const Tensor& second) {
    const Tensor u = draw_uniform(first, shape) - 0.5;
    const Tensor s = 0.5 - abs(u);
    const Tensor k = floor((2 * hat.a / s + hat.b) * u + hat.centre);
    const Tensor log_hat = hat.log_height + kMargin - log(hat.a / square(s) + hat.b);
    return Proposal{
        k, (k >= 0) & (k <= most) & (log_hat - draw_exponential(second, shape) <= log_mass(k))};
  });
}

}  // namespace

Shape shape_of_draws(const Operand& key, const Shape& shape, const Tensor& batch) {
  const Tensor* words = std::get_if<Tensor>(&key.value);
  if (!words || words->dtype(key.site) != DType::u32 || words->shape(key.site) != Shape{2})
    fail("sample needs a key, the u32[2] that tangram::random::key gives", key.site);
  Shape whole = shape;
  for (const int64_t extent : batch.shape(key.site)) whole.push_back(extent);
  if (std::ranges::any_of(whole, [](int64_t extent) { return extent < 0; }))
    fail("the shape of a sample cannot have a negative extent", key.site);
  return whole;
}

Tensor as_counts(const Tensor& draws, const Tensor& is_valid, Site site) {
  check({is_valid, site}, "cannot sample a distribution whose parameters are invalid");
  check({~is_valid | ~is_nan(draws), site},
        "cannot sample counts whose mean or limit is over 2^52");
  return convert(draws, DType::i64);
}

Tensor above(const Tensor& draws, const Operand& low) {
  const Tensor end = convert(low, draws.dtype());
  return select(draws <= end, next_after(end, kInfinity), draws);
}

Tensor below(const Tensor& draws, const Operand& high) {
  const Tensor end = convert(high, draws.dtype());
  return select(draws >= end, next_after(end, -kInfinity), draws);
}

Tensor draw_uniform(const Tensor& key, const Shape& shape) {
  return random::uniform(key, shape) + 0x1p-53;
}

// Below 1, a variate is one for a + 1, times a uniform number to the power 1/a.
Tensor draw_log_gamma(const Tensor& key, const Shape& shape, const Tensor& concentration) {
  const std::vector<Tensor> keys = random::split(key);
  const Tensor a = select(is_positive(concentration), concentration, 1);
  const Tensor raised = select(a < 1, a + 1, a);
  const Tensor draw = draw_gamma(keys[0], shape, stop_gradient(raised));
  return or_nan(log(with_implicit_slope(draw, raised)) -
                    select(a < 1, draw_exponential(keys[1], shape) / a, 0),
                is_positive(concentration));
}

Tensor draw_poisson(const Tensor& key, const Shape& shape, const Tensor& rate) {
  const std::vector<Tensor> keys = random::split(key);
  const Tensor is_few = rate < kFew;
  const Tensor is_many = (rate >= kFew) & (rate <= kMostCounted);

  const Tensor low = stop_gradient(select(is_few & (rate > 0), rate, 0));
  const Tensor few =
      count_up(keys[0], shape, exp(-low), [&](const Tensor& k) { return low / (k + 1); });

  const Amount high = Amount::of(stop_gradient(rate));
  const Tensor b = 0.931 + 2.53 * sqrt(high.value);
  const Hat hat{0.02483 * b - 0.059, b, high.value + 0.43, log(1.1239 + 1.1328 / (b - 3.4))};
  const Tensor many = draw_under(hat, keys[1], shape, is_many, kInfinity,
                                 [&](const Tensor& k) { return log_poisson_mass(k, high); });
  return select(is_few, few, select(is_many, many, kNaN));
}

Tensor draw_binomial(const Tensor& key, const Shape& shape, const Tensor& trials, const Tensor& p,
                     const Tensor& q) {
  const std::vector<Tensor> keys = random::split(key);
  // Count the rarer outcome.
  const Tensor is_mirrored = q < p;
  const Tensor rare = stop_gradient(select(is_mirrored, q, p));
  const Tensor is_valid = is_count(trials) & (trials <= kMostCounted) & (rare >= 0) & (rare <= 1);
  const Tensor n = stop_gradient(select(is_valid, trials, 0));
  const Tensor is_many = n * rare >= kFew;

  const Tensor low = select(is_valid & ~is_many, rare, 0);
  const Tensor few = count_up(keys[0], shape, exp(n * log1p(-low)),
                              [&](const Tensor& k) { return (n - k) / (k + 1) * low / (1 - low); });

  const Odds odds = Odds::of_probability(rare);
  const auto log_mass = [&](const Tensor& k) { return log_binomial_mass(k, n, odds); };
  const Tensor deviation = sqrt(n * rare * (1 - rare));
  const Tensor b = 1.15 + 2.53 * deviation;
  const Hat hat{0.0248 * b + 0.01 * rare - 0.0873, b, n * rare + 0.5,
                log((2.83 + 5.1 / b) * deviation) + log_mass(floor((n + 1) * rare))};
  const Tensor rarer = select(is_many, draw_under(hat, keys[1], shape, is_many, n, log_mass), few);
  return select(is_valid, select(is_mirrored, n - rarer, rarer), kNaN);
}

}  // namespace tangram::detail::probability
