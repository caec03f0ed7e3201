// What it costs to call a compiled scalar function on the caller's memory, beside the same
// arithmetic in C++.

#include <benchmark/benchmark.h>
#include <tangram/tangram.h>

namespace {

namespace tg = tangram;

template <typename T>
T cubic(const T& x) {
  return (x * x - 2) * x;
}

void compiled(benchmark::State& state) {
  const tg::Executable code =
      tg::jit(tg::value_and_grad(cubic<tg::Tensor>)).compile(tg::tensor(0.0));
  double x = 1.5;
  double value = 0;
  double slope = 0;
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(x);
    code.run({x}, {value, slope});
    benchmark::DoNotOptimize(slope);
  }
}
BENCHMARK(compiled);

void by_hand(benchmark::State& state) {
  double x = 1.5;
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(x);
    double value = cubic(x);
    double slope = 3 * x * x - 2;
    benchmark::DoNotOptimize(value);
    benchmark::DoNotOptimize(slope);
  }
}
BENCHMARK(by_hand);

}  // namespace

BENCHMARK_MAIN();
