// How the time to trace, differentiate and compile grows with a graph's size, for each shape of
// graph. The argument is about the number of ops in the derivative's graph. On a shared machine,
// pass --benchmark_enable_random_interleaving.

#include <benchmark/benchmark.h>
#include <tangram/tangram.h>

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

namespace {

namespace tg = tangram;
using tg::Tensor;

// It differs from step to step, so that no two are equal.
double constant_of(int64_t step) { return 1.0 / static_cast<double>(step + 2); }

// ---- Unrolled loops

using Step = Tensor (*)(const Tensor& x, double constant);

Tensor elementwise(const Tensor& x, double constant) { return x * x * constant + tg::tanh(x); }
// Its ops differ from step to step, so that few routines share their code.
Tensor irregular(const Tensor& x, double constant) {
  auto choices = std::hash<double>()(constant);
  Tensor y = x;
  for (int i = 0; i < 3; ++i, choices /= 4) {
    const std::array others = {x, x * constant, y + constant, tg::abs(y)};
    y = y * others[choices % 4];
  }
  return tg::tanh(y);
}
Tensor normalized(const Tensor& x, double constant) {
  return x / tg::sum(x * x + constant, -1, {.keep_dims = true});
}
Tensor layer(const Tensor& x, double constant) { return tg::tanh(tg::matmul(x, x) * constant); }
Tensor looped(const Tensor& x, double constant) {
  return tg::for_loop(0, 5, [&](const Tensor&, const Tensor& y) { return y * y * constant; }, x);
}

void chain(benchmark::State& state, Step step, const tg::Shape& shape, int64_t ops_per_step) {
  const auto unrolled = [&](Tensor x) {
    for (int64_t i = 0; i < state.range() / ops_per_step; ++i) x = step(x, constant_of(i));
    return tg::sum(x);
  };
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(tg::jit(tg::grad(unrolled)).compile(tg::zeros(shape)));
}

// ---- Other shapes, of a vector with an element for each of their parts

using Function = Tensor (*)(const Tensor& x, int64_t parts);

Tensor rosenbrock(const Tensor& x, int64_t parts) {
  Tensor total = tg::zeros({});
  for (int64_t i = 0; i + 1 < parts; ++i)
    total = total + 100 * tg::square(x[i + 1] - tg::square(x[i])) + tg::square(1 - x[i]);
  return total;
}

Tensor computed_slices(const Tensor& x, int64_t parts) { return rosenbrock(tg::tanh(x), parts); }

Tensor many_carries(const Tensor& x, int64_t parts) {
  const auto step = [&](const Tensor&, const std::vector<Tensor>& before) {
    std::vector<Tensor> after;
    after.reserve(parts);
    for (int64_t i = 0; i < parts; ++i)
      after.push_back(before[i] * before[(i + 1) % parts] * constant_of(i));
    return after;
  };
  return tg::sum(tg::stack(tg::for_loop(0, 5, step, tg::unstack(x))));
}

// Tracing nests at most 40 deep, so a large graph has more at each level.
Tensor nested(const Tensor& x, int64_t parts) {
  constexpr int64_t kDepth = 10;
  const std::function<Tensor(Tensor, int64_t)> level = [&](Tensor y, int64_t depth) {
    for (int64_t i = depth; i < parts; i += kDepth) y = elementwise(y, constant_of(i));
    if (depth + 1 == kDepth) return y;
    return tg::for_loop(
        0, 2, [&](const Tensor&, const Tensor& z) { return level(z, depth + 1); }, y);
  };
  return level(x[0], 0);
}

void gradient(benchmark::State& state, Function f, int64_t ops_per_part) {
  const int64_t parts = state.range() / ops_per_part;
  const auto of_x = [&](const Tensor& x) { return f(x, parts); };
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(tg::jit(tg::grad(of_x)).compile(tg::zeros({parts})));
}

void hessian(benchmark::State& state, Function f, int64_t ops_per_part) {
  const int64_t parts = state.range() / ops_per_part;
  const auto of_x = [&](const Tensor& x) { return f(x, parts); };
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(tg::jit(tg::hessian(of_x)).compile(tg::zeros({parts})));
}

void sizes(benchmark::Benchmark* benchmark) {
  benchmark->Arg(500)->Arg(5000)->Arg(50000)->Unit(benchmark::kMillisecond)->UseRealTime();
}

BENCHMARK_CAPTURE(chain, scalars, elementwise, {}, 16)->Apply(sizes);
BENCHMARK_CAPTURE(chain, vectors, elementwise, {1000}, 17)->Apply(sizes);
BENCHMARK_CAPTURE(chain, irregular, irregular, {1000}, 28)->Apply(sizes);
BENCHMARK_CAPTURE(chain, reductions, normalized, {64, 100}, 23)->Apply(sizes);
BENCHMARK_CAPTURE(chain, products, layer, {32, 32}, 16)->Apply(sizes);
BENCHMARK_CAPTURE(chain, loops, looped, {100}, 16)->Apply(sizes);
BENCHMARK_CAPTURE(gradient, slices, rosenbrock, 25)->Apply(sizes);
BENCHMARK_CAPTURE(gradient, computed_slices, computed_slices, 25)->Apply(sizes);
BENCHMARK_CAPTURE(gradient, carries, many_carries, 16)->Apply(sizes);
BENCHMARK_CAPTURE(gradient, nesting, nested, 16)->Apply(sizes);
BENCHMARK_CAPTURE(hessian, slices, rosenbrock, 50)->Apply(sizes);

}  // namespace

BENCHMARK_MAIN();
