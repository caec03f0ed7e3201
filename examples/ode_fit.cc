// Fits the four rates of the Lotka-Volterra equations to noisy counts of prey and predators, by
// differentiating through the solver's loops.

#include <tangram/tangram.h>

#include <cstdio>
#include <exception>
#include <utility>

namespace {

namespace tg = tangram;

constexpr int kObservations = 60;
constexpr int kStepsBetween = 10;
constexpr double kTimeStep = 0.01;
constexpr int kIterations = 3000;
constexpr double kAllowedError = 0.02;

struct Populations {
  tg::Tensor prey, predators;
};
TANGRAM_FIELDS(Populations, prey, predators);

Populations growth(const tg::Tensor& rates, const Populations& now) {
  return {now.prey * (rates[0] - rates[1] * now.predators),
          now.predators * (rates[2] * now.prey - rates[3])};
}

Populations runge_kutta_step(const tg::Tensor& rates, const Populations& now) {
  const auto ahead = [&](const Populations& slope, double fraction) {
    return growth(rates, tg::add_fields(now, tg::scale_fields(slope, fraction * kTimeStep)));
  };
  const Populations k1 = growth(rates, now);
  const Populations k2 = ahead(k1, 0.5);
  const Populations k3 = ahead(k2, 0.5);
  const auto combine = [](auto x, auto a, auto b, auto c, auto d) {
    return x + kTimeStep / 6 * (a + 2 * b + 2 * c + d);
  };
  return tg::map_fields(combine, now, k1, k2, k3, ahead(k3, 1));
}

// The populations at each observation.
Populations simulate(const tg::Tensor& rates) {
  const auto step = [&](const tg::Tensor&, const Populations& now) {
    return runge_kutta_step(rates, now);
  };
  const auto observe = [&](const Populations& now, const tg::Tensor&) {
    const Populations later = tg::for_loop(0, kStepsBetween, step, now);
    return std::pair(later, later);
  };
  return tg::scan(observe, Populations{tg::tensor(2.0), tg::tensor(1.0)}, tg::arange(kObservations))
      .second;
}

// The rates are positive, so their logarithms are what is fitted.
tg::Tensor misfit(const tg::Tensor& log_rates, const Populations& observed) {
  const auto squared_error = [](auto a, auto b) { return tg::square(tg::log(a / b)); };
  return tg::sum_fields(tg::map_fields(squared_error, simulate(tg::exp(log_rates)), observed)) /
         kObservations;
}

// Gradient descent with momentum, itself a compiled loop.
tg::Tensor fit(const tg::Tensor& guess, const Populations& observed) {
  using Descent = std::pair<tg::Tensor, tg::Tensor>;
  const auto descend = [&](const tg::Tensor&, const Descent& state) {
    const tg::Tensor velocity =
        0.9 * state.second - 0.005 * tg::grad(misfit)(state.first, observed);
    return Descent(state.first + velocity, velocity);
  };
  return tg::exp(
      tg::for_loop(0, kIterations, descend, Descent(tg::log(guess), tg::zeros_like(guess))).first);
}

Populations with_noise(const Populations& counts) {
  const tg::Tensor factors = 1 + 0.02 * tg::random::normal(tg::random::key(1), {2, kObservations});
  return {counts.prey * factors[0], counts.predators * factors[1]};
}

}  // namespace

int main() try {
  const tg::Tensor truth = tg::tensor({1.5, 1.0, 0.75, 1.2});
  const Populations observed = with_noise(simulate(truth));

  const tg::Tensor rates = tg::jit(fit)(tg::ones({4}), observed);
  for (int i = 0; i < 4; ++i)
    std::printf("rate %d: fitted %.3f, true %.3f\n", i, rates.at({i}), truth.at({i}));
  return tg::max(tg::abs(rates / truth - 1)).item() < kAllowedError ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
