// Fits a Gaussian process to noisy samples of a curve: finds the kernel's settings by Newton's
// method on the marginal likelihood, and then predicts the curve between the samples.

#include <tangram/tangram.h>

#include <cmath>
#include <cstdio>
#include <exception>

namespace {

namespace tg = tangram;

constexpr int kSamples = 80;
constexpr double kNoise = 0.1;
constexpr int kNewtonSteps = 25;

tg::Tensor curve(const tg::Tensor& x) { return tg::sin(2 * x) + 0.3 * x; }

struct Samples {
  tg::Tensor x, y;
};
TANGRAM_FIELDS(Samples, x, y);

// `settings` has the logarithms of the amplitude, the length scale and the noise.
tg::Tensor kernel(const tg::Tensor& settings, const tg::Tensor& a, const tg::Tensor& b) {
  const tg::Tensor distances = (tg::reshape(a, {-1, 1}) - b) / tg::exp(settings[1]);
  return tg::exp(2 * settings[0] - tg::square(distances) / 2);
}

tg::Tensor covariance(const tg::Tensor& settings, const Samples& samples) {
  return kernel(settings, samples.x, samples.x) + tg::exp(2 * settings[2]) * tg::eye(kSamples);
}

// The negative log-likelihood, but for a constant.
tg::Tensor surprise(const tg::Tensor& settings, const Samples& samples) {
  const tg::Tensor root = tg::validate_nonsingular(tg::cholesky(covariance(settings, samples)));
  return tg::sum(tg::square(tg::triangular_solve(root, samples.y))) / 2 +
         tg::sum(tg::log(tg::extract_diag(root)));
}

// With the Hessian's eigenvalues made positive, and a limit on the step, it goes downhill from
// afar.
tg::Tensor newton_step(const tg::Tensor& settings, const Samples& samples) {
  const tg::Tensor curvature =
      tg::hermitian_function(tg::hessian(surprise)(settings, samples),
                             [](const tg::Tensor& w) { return tg::abs(w) + 1e-3; });
  const tg::Tensor step = tg::solve(curvature, tg::grad(surprise)(settings, samples));
  return settings - step / tg::maximum(1, 2 * tg::norm(step));
}

}  // namespace

int main() try {
  const tg::Tensor x = tg::linspace(-3, 3, kSamples);
  const Samples samples{x, curve(x) + kNoise * tg::random::normal(tg::random::key(1), {kSamples})};

  const auto improve = tg::jit(newton_step);
  tg::Tensor settings = tg::zeros({3});
  for (int i = 0; i < kNewtonSteps; ++i) settings = improve(settings, samples);
  const tg::Tensor fitted = tg::exp(settings);
  std::printf("amplitude %.3f, length scale %.3f, noise %.3f (truly %.3f)\n", fitted.at({0}),
              fitted.at({1}), fitted.at({2}), kNoise);

  const tg::Tensor between = tg::linspace(-2.9, 2.9, 200);
  const tg::Tensor predicted =
      tg::matmul(kernel(settings, between, x), tg::solve(covariance(settings, samples), samples.y));
  const double error = tg::sqrt(tg::mean(tg::square(predicted - curve(between)))).item();
  std::printf("root-mean-square error between the samples: %.3f\n", error);
  return error < kNoise / 2 && std::abs(fitted.at({2}) / kNoise - 1) < 0.25 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
