// Fits the three rate constants of Robertson's stiff reaction, which span nine orders of magnitude,
// to noisy concentrations. Each Gauss-Newton step takes the Jacobian of an adaptive solve.

#include <tangram/ode.h>
#include <tangram/tangram.h>

#include <cstdio>
#include <exception>
#include <utility>

namespace {

namespace tg = tangram;

constexpr int kObservations = 40;
constexpr double kNoise = 0.01;
constexpr int kIterations = 8;
constexpr double kAllowedError = 0.03;

struct Species {
  tg::Tensor a, b, c;
};
TANGRAM_FIELDS(Species, a, b, c);

// A → B, 2B → B + C and B + C → A + C. The result has the logarithm of each concentration, at
// times from 10⁻⁴ to 10⁵.
tg::Tensor simulate(const tg::Tensor& log_constants) {
  const tg::Tensor k = tg::exp(log_constants);
  const auto react = [&](const tg::Tensor& /*time*/, const Species& now) {
    const tg::Tensor a_to_b = k[0] * now.a - k[2] * now.b * now.c;
    const tg::Tensor b_to_c = k[1] * now.b * now.b;
    return Species{-a_to_b, a_to_b - b_to_c, b_to_c};
  };
  const tg::Tensor times =
      tg::concatenate({tg::zeros({1}), tg::pow(10.0, tg::linspace(-4.0, 5.0, kObservations))});
  const auto [a, b, c] =
      tg::solve_ode(react, Species{tg::tensor(1.0), tg::tensor(0.0), tg::tensor(0.0)}, times,
                    {.method = tg::OdeMethod::rodas, .absolute_tolerance = 1e-14})
          .states;
  return tg::log(tg::flatten(tg::slice(tg::stack({a, b, c}, 1), {.start = 1})));
}

// The next guess, and the root mean square of this one's residuals.
std::pair<tg::Tensor, tg::Tensor> gauss_newton_step(const tg::Tensor& guess,
                                                    const tg::Tensor& observed) {
  const tg::Tensor residuals = simulate(guess) - observed;
  return {guess - tg::lstsq(tg::jacobian(simulate)(guess), residuals),
          tg::sqrt(tg::mean(tg::square(residuals)))};
}

}  // namespace

int main() try {
  const tg::Tensor truth = tg::tensor({0.04, 3e7, 1e4});
  const tg::Tensor exact = simulate(tg::log(truth));
  const tg::Tensor observed =
      exact + kNoise * tg::random::normal(tg::random::key(1), exact.shape());

  const auto improve = tg::jit(gauss_newton_step);
  tg::Tensor guess = tg::log(tg::tensor({0.5, 1e6, 1e3}));
  for (int i = 0; i < kIterations; ++i) {
    const auto [next, misfit] = improve(guess, observed);
    std::printf("step %d: misfit %.4f\n", i, misfit.item());
    guess = next;
  }

  const tg::Tensor constants = tg::exp(guess);
  for (int i = 0; i < 3; ++i)
    std::printf("constant %d: fitted %.4g, true %.4g\n", i, constants.at({i}), truth.at({i}));
  return tg::max(tg::abs(constants / truth - 1)).item() < kAllowedError ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
