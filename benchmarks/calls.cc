// What it costs to call a compiled scalar function on the caller's memory, beside the same
// arithmetic in C++; and what an op on small tensors costs outside any trace.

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

struct Operands {
  tg::Tensor p = tg::tensor({1.0, -2.0, 3.0, -4.0});
  tg::Tensor m = tg::reshape(tg::linspace(-1, 1, 16), {4, 4});
  tg::Tensor mask = p > 0;
  tg::Tensor indices = tg::tensor({3, 0});
  tg::Tensor long_vector = tg::linspace(0, 1, 1000);
  tg::Tensor key = tg::random::key(1);
};

using Given = const Operands&;

void eager(benchmark::State& state, tg::Tensor (*op)(Given)) {
  const Operands operands;
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(op(operands));
}
// NOLINTBEGIN(bugprone-throwing-static-initialization)
BENCHMARK_CAPTURE(eager, add, [](Given x) { return x.p + x.p; });
BENCHMARK_CAPTURE(eager, times_number, [](Given x) { return x.p * 0.5; });
BENCHMARK_CAPTURE(eager, broadcast, [](Given x) { return x.m - x.p; });
BENCHMARK_CAPTURE(eager, exp, [](Given x) { return tg::exp(x.p); });
BENCHMARK_CAPTURE(eager, compare, [](Given x) { return x.p < 1; });
BENCHMARK_CAPTURE(eager, select, [](Given x) { return tg::select(x.mask, x.p, 0); });
BENCHMARK_CAPTURE(eager, convert, [](Given x) { return tg::convert(x.p, tg::DType::f32); });
BENCHMARK_CAPTURE(eager, sum, [](Given x) { return tg::sum(x.m, 0); });
BENCHMARK_CAPTURE(eager, softmax, [](Given x) { return tg::softmax(x.m); });
BENCHMARK_CAPTURE(eager, matmul, [](Given x) { return tg::matmul(x.m, x.m); });
BENCHMARK_CAPTURE(eager, reshape, [](Given x) { return tg::reshape(x.m, {2, -1}); });
BENCHMARK_CAPTURE(eager, transpose, [](Given x) { return tg::transpose(x.m); });
BENCHMARK_CAPTURE(eager, row, [](Given x) { return x.m[2]; });
BENCHMARK_CAPTURE(eager, gather, [](Given x) { return x.m[x.indices]; });
BENCHMARK_CAPTURE(eager, scatter, [](Given x) { return tg::scatter(x.p, x.indices, 0); });
BENCHMARK_CAPTURE(eager, uniform, [](Given x) { return tg::random::uniform(x.key, {4}); });
BENCHMARK_CAPTURE(eager, add_1000, [](Given x) { return x.long_vector + x.long_vector; });
// NOLINTEND(bugprone-throwing-static-initialization)

// With more indices than a thread remembers, each op is its first.
void eager_unseen(benchmark::State& state) {
  constexpr int64_t kCount = 1 << 15;
  const tg::Tensor x = tg::arange(kCount);
  int64_t i = 0;
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(x[i++ % kCount]);
}
BENCHMARK(eager_unseen);

}  // namespace

BENCHMARK_MAIN();
