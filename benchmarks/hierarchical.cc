// The log-density and its gradient, as a sampler needs them for each step, of three hierarchical
// models. A run's label has the two, against which python/hierarchical.py checks NumPyro's.

#include <benchmark/benchmark.h>
#include <tangram/constraints.h>
#include <tangram/distributions.h>
#include <tangram/tangram.h>

#include <cstdint>
#include <sstream>
#include <utility>
#include <vector>

#include "examples/eight_schools.h"

namespace {

namespace tg = tangram;
namespace dist = tangram::distributions;
using tg::Tensor;

// Made-up numbers in [0, 1), which python/hierarchical.py makes too.
Tensor scattered(int64_t count, int64_t stride) {
  const Tensor i = tg::iota({count});
  return tg::convert((i * i * stride + i) % 10007, tg::DType::f64) / 10007;
}

Tensor groups(int64_t length, int64_t stride, int64_t limit) {
  return tg::convert(scattered(length, stride) * limit, tg::DType::i64);
}

// Takes a model's parameters from the vector of free numbers, and adds up their log-density.
class Model {
 public:
  explicit Model(Tensor free) : free_(std::move(free)) {}

  Tensor real(const auto& prior) { return observe(prior, free_[taken_++]); }
  Tensor reals(const auto& prior, int64_t count) {
    taken_ += count;
    return observe(prior, tg::slice(free_, {.start = taken_ - count, .stop = taken_}));
  }
  Tensor positive(const auto& prior) {
    const auto [value, log_jacobian] = tg::constraints::Positive::constrain(free_[taken_++]);
    total_ += log_jacobian;
    return observe(prior, value);
  }
  Tensor observe(const auto& distribution, const Tensor& x) {
    total_ += tg::sum(distribution.log_prob(x));
    return x;
  }
  const Tensor& log_density() const { return total_; }

 private:
  Tensor free_;
  int64_t taken_ = 0;
  Tensor total_ = tg::zeros({});
};

// The data are constants of the compiled function.
template <typename F>
void time_gradient(benchmark::State& state, int64_t parameters, F log_density) {
  const std::vector<double> x = (scattered(parameters, 7919) - 0.5).to_vector();
  // The library calls this several times for each model.
  static const tg::Executable both =
      tg::jit(tg::value_and_grad(log_density), {.threads = 1}).compile(tg::view(x));
  double value = 0;
  std::vector<double> gradient(parameters);
  while (state.KeepRunning()) both.run({x}, {value, gradient});
  gradient.push_back(value);
  std::ostringstream label;
  label.precision(17);
  for (const double number : gradient) label << number << " ";
  state.SetLabel(label.str());
}

void schools(benchmark::State& state) {
  time_gradient(state, eight_schools::kParameters, eight_schools::log_density);
}

// A regression with an intercept and a slope for each county, of the size of Minnesota's radon
// data.
void radon(benchmark::State& state) {
  constexpr int64_t kHouses = 919;
  constexpr int64_t kCounties = 85;
  const Tensor county = groups(kHouses, 31, kCounties);
  const Tensor floor = tg::floor(2 * scattered(kHouses, 57));
  const Tensor log_radon = 3 * scattered(kHouses, 101);
  time_gradient(state, 2 * kCounties + 5, [&](const Tensor& free) {
    Model model(free);
    const auto by_county = [&] {
      const Tensor mean = model.real(dist::Normal(0, 10));
      const Tensor spread = model.positive(dist::HalfNormal(1));
      return model.reals(dist::Normal(mean, spread), kCounties)[county];
    };
    const Tensor intercept = by_county();
    const Tensor slope = by_county();
    const Tensor noise = model.positive(dist::HalfNormal(1));
    model.observe(dist::Normal(intercept + slope * floor, noise), log_radon);
    return model.log_density();
  });
}

// Item response: whether a student of some ability answers a question of some difficulty and
// sharpness.
void responses(benchmark::State& state) {
  constexpr int64_t kAnswers = 10000;
  constexpr int64_t kStudents = 500;
  constexpr int64_t kQuestions = 50;
  const Tensor student = groups(kAnswers, 31, kStudents);
  const Tensor question = groups(kAnswers, 57, kQuestions);
  const Tensor is_right = groups(kAnswers, 101, 2);
  time_gradient(state, kStudents + 2 * kQuestions + 3, [&](const Tensor& free) {
    Model model(free);
    const Tensor ability = model.reals(dist::Normal(0, 1), kStudents);
    const Tensor mean = model.real(dist::Cauchy(0, 5));
    const Tensor spread = model.positive(dist::HalfCauchy(5));
    const Tensor difficulty = model.reals(dist::Normal(mean, spread), kQuestions);
    const Tensor sharpness_spread = model.positive(dist::HalfCauchy(5));
    const Tensor sharpness = tg::exp(model.reals(dist::Normal(0, sharpness_spread), kQuestions));
    model.observe(
        dist::BernoulliLogit(sharpness[question] * (ability[student] - difficulty[question])),
        is_right);
    return model.log_density();
  });
}

BENCHMARK(schools)->UseRealTime();
BENCHMARK(radon)->UseRealTime();
BENCHMARK(responses)->UseRealTime();

}  // namespace

BENCHMARK_MAIN();
