// How the gradients of loops grow with their trips, in time and in memory.

#include <benchmark/benchmark.h>
#include <tangram/tangram.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace {

namespace tg = tangram;
using tg::Tensor;

// Times the gradient of `f` on the caller's memory, and returns its workspace in bytes.
template <typename F>
double time_gradient(benchmark::State& state, F f, int64_t size) {
  const std::vector<double> x(size, 0.5);
  std::vector<double> slope(size);
  const tg::Executable gradient = tg::jit(tg::grad(f)).compile(tg::view(x));
  gradient.run({x}, {slope});  // The first call also touches the workspace's pages.
  while (state.KeepRunning()) gradient.run({x}, {slope});
  const auto bytes = static_cast<double>(gradient.workspace_bytes());
  state.counters["workspace"] = bytes;
  return bytes;
}

void count_steps(benchmark::State& state) {
  state.SetComplexityN(state.range());
  state.counters["per_step"] = {
      static_cast<double>(state.range()),
      benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

// Times the gradient of a loop with a step for each element of its argument.
template <typename F>
void time_by_steps(benchmark::State& state, F f) {
  time_gradient(state, f, state.range());
  count_steps(state);
}

// The index is not the counter, so this is no scan over rows.
void reads_one_element(benchmark::State& state) {
  time_by_steps(state, [](const Tensor& x) {
    const auto step = [&](const Tensor& i, const Tensor& total) {
      return 0.5 * total + tg::square(x[i * 3 % x.size()]);
    };
    return tg::for_loop(0, x.size(), step, tg::tensor(0.0));
  });
}

void reads_one_element_in_a_branch(benchmark::State& state) {
  time_by_steps(state, [](const Tensor& x) {
    const auto step = [&](const Tensor& i, const Tensor& total) {
      return tg::cond(
          i % 2 == 0, [&] { return total + tg::square(x[i]); }, [&] { return 0.5 * total; });
    };
    return tg::for_loop(0, x.size(), step, tg::tensor(0.0));
  });
}

void updates_one_element(benchmark::State& state) {
  time_by_steps(state, [](const Tensor& x) {
    const auto step = [](const Tensor& i, const Tensor& y) {
      return tg::scatter(y, i, 0.25 + y[i - 1] * y[i]);
    };
    return tg::sum(tg::for_loop(1, x.size(), step, x));
  });
}

constexpr int64_t kLongScan = 1'000'000;
constexpr int64_t kState = 16;

auto long_scan(bool checkpoint) {
  return [checkpoint](const Tensor& x) {
    const auto step = [](const Tensor&, const Tensor& y) { return y + 1e-6 * tg::sin(y); };
    return tg::sum(tg::for_loop(0, kLongScan, step, x, {.checkpoint = checkpoint}));
  };
}

void plain_scan(benchmark::State& state) { time_gradient(state, long_scan(false), kState); }

void checkpointed_scan(benchmark::State& state) {
  const int64_t plain =
      tg::jit(tg::grad(long_scan(false))).compile(tg::zeros({kState})).workspace_bytes();
  state.counters["times_less"] =
      static_cast<double>(plain) / time_gradient(state, long_scan(true), kState);
}

// A while loop, as its end is a tensor.
template <typename Step>
Tensor while_below(int64_t end, Step step, const Tensor& init, std::optional<int64_t> max_trips) {
  return tg::for_loop(0, tg::tensor(end), step, init, {.max_trips = max_trips});
}

auto drift(int64_t trips, std::optional<int64_t> max_trips = std::nullopt) {
  return [=](const Tensor& x) {
    const auto step = [](const Tensor&, const Tensor& y) { return y + 1e-6 * tg::sin(y); };
    return tg::sum(tg::square(while_below(trips, step, x, max_trips)));
  };
}

void while_value(benchmark::State& state) {
  const std::vector<double> x(kState, 0.5);
  std::vector<double> y(1);
  const auto f = [&](const Tensor& at) { return tg::reshape(drift(state.range())(at), {1}); };
  const tg::Executable value = tg::jit(f).compile(tg::view(x));
  while (state.KeepRunning()) value.run({x}, {y});
  count_steps(state);
}

// The bound, if there is one, for a trip count.
using Bound = std::optional<int64_t> (*)(int64_t trips);
std::optional<int64_t> no_bound(int64_t) { return std::nullopt; }
std::optional<int64_t> exact_bound(int64_t trips) { return trips; }
std::optional<int64_t> loose_bound(int64_t) { return kLongScan; }

void while_gradient(benchmark::State& state, Bound bound) {
  time_gradient(state, drift(state.range(), bound(state.range())), kState);
  count_steps(state);
}

void while_reads_one_element(benchmark::State& state, Bound bound) {
  time_by_steps(state, [&](const Tensor& x) {
    const auto step = [&](const Tensor& i, const Tensor& total) {
      return 0.5 * total + tg::square(x[i * 3 % x.size()]);
    };
    return tg::square(while_below(x.size(), step, tg::tensor(0.0), bound(x.size())));
  });
}

void while_updates_one_element(benchmark::State& state, Bound bound) {
  time_by_steps(state, [&](const Tensor& x) {
    const auto step = [](const Tensor& i, const Tensor& y) {
      return tg::scatter(y, i + 1, 0.25 + y[i] * y[i + 1]);
    };
    return tg::sum(tg::square(while_below(x.size() - 1, step, x, bound(x.size()))));
  });
}

// The same number of updates on grids of any side, of which the larger are tiled through time.
void wave_on_a_grid(benchmark::State& state) {
  constexpr int64_t kUpdates = 80 << 20;
  const int64_t side = state.range();
  const auto energy = [&](const Tensor& x) {
    const Tensor speed = tg::reshape(x, {side, side});
    const auto step = [&](const Tensor&, const std::pair<Tensor, Tensor>& fields) {
      const auto& [u, before] = fields;
      const Tensor around =
          tg::roll(u, 1, 0) + tg::roll(u, -1, 0) + tg::roll(u, 1, 1) + tg::roll(u, -1, 1);
      return std::pair(2 * u - before + speed * (around - 4 * u), u);
    };
    return tg::sum(
        tg::square(tg::for_loop(0, kUpdates / x.size(), step, std::pair(speed, speed)).first));
  };
  time_gradient(state, energy, side * side);
}

void from_few_trips(benchmark::Benchmark* runs) {
  runs->RangeMultiplier(10)->Range(10, kLongScan)->Unit(benchmark::kMicrosecond);
}

void over_trips(benchmark::Benchmark* runs) {
  runs->RangeMultiplier(10)->Range(10'000, 1'000'000)->Complexity()->Unit(benchmark::kMillisecond);
}

BENCHMARK(reads_one_element)->Apply(over_trips);
BENCHMARK(reads_one_element_in_a_branch)->Apply(over_trips);
BENCHMARK(updates_one_element)->Apply(over_trips);
BENCHMARK(plain_scan)->Unit(benchmark::kMillisecond);
BENCHMARK(checkpointed_scan)->Unit(benchmark::kMillisecond);
BENCHMARK(wave_on_a_grid)->Arg(256)->Arg(2048)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(while_value)->Apply(from_few_trips);
BENCHMARK_CAPTURE(while_gradient, no_bound, no_bound)->Apply(from_few_trips);
BENCHMARK_CAPTURE(while_gradient, exact_bound, exact_bound)->Apply(from_few_trips);
BENCHMARK_CAPTURE(while_gradient, loose_bound, loose_bound)->Apply(from_few_trips);
BENCHMARK_CAPTURE(while_reads_one_element, no_bound, no_bound)->Apply(over_trips);
BENCHMARK_CAPTURE(while_reads_one_element, exact_bound, exact_bound)->Apply(over_trips);
BENCHMARK_CAPTURE(while_updates_one_element, no_bound, no_bound)->Apply(over_trips);
BENCHMARK_CAPTURE(while_updates_one_element, exact_bound, exact_bound)->Apply(over_trips);

}  // namespace

BENCHMARK_MAIN();
