// How the time to trace, differentiate and compile grows with a graph's size. The argument is about
// the number of ops in the gradient's graph. On a shared machine, pass
// --benchmark_enable_random_interleaving.

#include <benchmark/benchmark.h>
#include <tangram/tangram.h>

#include <cstdint>

namespace {

namespace tg = tangram;
using tg::Tensor;

// One step of an unrolled loop. Its constant differs from step to step, so no two share their code.
using Step = Tensor (*)(const Tensor& x, double constant);

Tensor elementwise(const Tensor& x, double constant) { return x * x * constant + tg::tanh(x); }
Tensor normalized(const Tensor& x, double constant) {
  return x / tg::sum(x * x + constant, -1, {.keep_dims = true});
}
Tensor layer(const Tensor& x, double constant) { return tg::tanh(tg::matmul(x, x) * constant); }

void compile(benchmark::State& state, Step step, const tg::Shape& shape, int64_t ops_per_step) {
  const auto unrolled = [&](Tensor x) {
    for (int64_t i = 0; i < state.range() / ops_per_step; ++i)
      x = step(x, 1.0 / static_cast<double>(i + 2));
    return tg::sum(x);
  };
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(tg::jit(tg::grad(unrolled)).compile(tg::zeros(shape)));
}

void sizes(benchmark::Benchmark* benchmark) {
  benchmark->Arg(500)->Arg(5000)->Arg(50000)->Unit(benchmark::kMillisecond);
  benchmark->UseRealTime()->MinTime(2)->Repetitions(5)->ReportAggregatesOnly();
}

BENCHMARK_CAPTURE(compile, scalars, elementwise, {}, 16)->Apply(sizes);
BENCHMARK_CAPTURE(compile, vectors, elementwise, {1000}, 17)->Apply(sizes);
BENCHMARK_CAPTURE(compile, reductions, normalized, {64, 100}, 23)->Apply(sizes);
BENCHMARK_CAPTURE(compile, products, layer, {32, 32}, 16)->Apply(sizes);

}  // namespace

BENCHMARK_MAIN();
