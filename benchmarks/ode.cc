// Gradients through adaptive solves, each at a range of tolerances. A run's label is the gradient,
// from which python/ode.py finds its error, to compare with Diffrax.

#include <benchmark/benchmark.h>
#include <tangram/ode.h>
#include <tangram/tangram.h>

#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace {

namespace tg = tangram;
using tg::Tensor;

// python/ode.py has the same ones.
struct Problem {
  Tensor (*rate)(const Tensor& constants, const Tensor& y);
  std::vector<double> constants;
  Tensor initial;
  Tensor times;
  tg::OdeMethod method = tg::OdeMethod::dormand_prince;
  double absolute_per_relative = 1;  // The ratio of the tolerances.
};

// In the constants' logarithms.
tg::Executable compile_gradient(const Problem& problem, double tolerance) {
  const auto loss = [&](const Tensor& log_constants) {
    const Tensor constants = tg::exp(log_constants);
    const auto rate = [&](const Tensor&, const Tensor& y) { return problem.rate(constants, y); };
    const tg::OdeOptions options{.method = problem.method,
                                 .relative_tolerance = tolerance,
                                 .absolute_tolerance = tolerance * problem.absolute_per_relative};
    return tg::mean(
        tg::square(tg::solve_ode(rate, problem.initial, problem.times, options).states));
  };
  return tg::jit(tg::grad(loss), {.threads = 1}).compile(tg::view(problem.constants));
}

// The argument is the tolerance's number of digits.
void time_gradient(benchmark::State& state, const Problem& problem) {
  // The library calls this several times for each run.
  static std::map<std::pair<std::string, int64_t>, tg::Executable> compiled;
  const std::pair key(state.name(), state.range());
  if (!compiled.contains(key))
    compiled.emplace(key, compile_gradient(problem, std::pow(10, -state.range())));
  const tg::Executable& gradient = compiled.at(key);

  const std::vector<double> x = tg::log(tg::view(problem.constants)).to_vector();
  std::vector<double> slope(x.size());
  gradient.run({x}, {slope});
  while (state.KeepRunning()) gradient.run({x}, {slope});
  state.SetLabel(tg::to_string(tg::view(slope)));
}

void lotka_volterra(benchmark::State& state) {
  const auto rate = [](const Tensor& k, const Tensor& y) {
    return y * tg::stack({k[0] - k[1] * y[1], k[3] * y[0] - k[2]});
  };
  time_gradient(state, {rate, {1.5, 1, 3, 1}, tg::ones({2}), tg::linspace(0.0, 10.0, 21)});
}

void lorenz_96(benchmark::State& state) {
  const auto rate = [](const Tensor& k, const Tensor& y) {
    return k[0] * (tg::roll(y, -1) - tg::roll(y, 2)) * tg::roll(y, 1) - k[1] * y + k[2];
  };
  time_gradient(state,
                {rate, {1, 1, 8}, 4 * tg::sin(tg::arange(128.0)), tg::linspace(0.0, 2.0, 11)});
}

void robertson(benchmark::State& state) {
  const auto rate = [](const Tensor& k, const Tensor& y) {
    const Tensor made = k[0] * y[0] - k[2] * y[1] * y[2];
    const Tensor used = k[1] * y[1] * y[1];
    return tg::stack({-made, made - used, used});
  };
  time_gradient(state, {.rate = rate,
                        .constants = {0.04, 3e7, 1e4},
                        .initial = tg::tensor({1.0, 0.0, 0.0}),
                        .times = tg::tensor({0.0, 0.1, 1.0, 10.0, 1e2, 1e3, 1e4, 1e5}),
                        .method = tg::OdeMethod::rodas,
                        .absolute_per_relative = 1e-4});
}

void over_tolerances(benchmark::Benchmark* runs) {
  runs->DenseRange(3, 10)->Unit(benchmark::kMicrosecond)->UseRealTime();
}

BENCHMARK(lotka_volterra)->Apply(over_tolerances);
BENCHMARK(lorenz_96)->Apply(over_tolerances);
BENCHMARK(robertson)->Apply(over_tolerances);

}  // namespace

BENCHMARK_MAIN();
