// What the host asks of the driver, as the mock driver counts it.

#include <cstdlib>
#include <thread>

#include "tests/gpu/counts.h"

namespace {

using tg::DType;
using tg::Tensor;
using X = const Tensor&;

Tensor shares(X x) { return x / tg::sum(x); }

TEST(Tensors, StayOnTheDeviceBetweenCalls) {
  const Tensor weights = uniform({5000}, 1, 2, 1);
  const auto step = [on_device = tg::to_gpu(weights)](X x) { return shares(x * on_device); };
  const auto compiled_step = tg::jit(step, kOnGpu);
  Tensor x = compiled_step(weights);
  EXPECT_EQ(count_of("bytes to or from the host", [&] { x = compiled_step(compiled_step(x)); }), 0);
  EXPECT_TRUE(close(x, step(step(step(weights)))));
  EXPECT_EQ(count_of("bytes to or from the host", [&] { compiled_step(weights); }),
            5000 * sizeof(double));
  const Tensor moved = tg::to_gpu(weights);
  EXPECT_EQ(count_of("bytes to or from the host", [&] { compiled_step(moved); }), 0);
}

TEST(Calls, ReplayAGraphAndAllocateNothing) {
  const auto step = tg::jit([](X x) { return shares(x + 1); }, kOnGpu);
  Tensor x = uniform({5000}, 1, 2, 1);
  Tensor expected = x;
  const auto run = [&] {
    for (int i = 0; i < 8; ++i) {
      x = step(x);
      expected = shares(expected + 1);
    }
  };
  run();
  EXPECT_EQ(count_of("replays", run), 8);
  EXPECT_EQ(count_of("launches", run), 0);
  EXPECT_EQ(count_of("allocations", run), 0);
  EXPECT_EQ(count_of("waits", run), 8);
  EXPECT_TRUE(close(x, expected));
}

TEST(Calls, GoOnWithoutAGraphThatCannotBeMade) {
  setenv("MOCK_CUDA_DEVICE", "graphless", 1);
  const auto f = tg::jit(shares, kOnGpu);
  for (int seed = 0; seed < 4; ++seed) {
    const Tensor x = uniform({5000}, 1, 2, seed);
    EXPECT_EQ(count_of("replays", [&] { EXPECT_TRUE(close(f(x), shares(x))); }), 0);
  }
  unsetenv("MOCK_CUDA_DEVICE");
}

TEST(Calls, FailWithoutAGraphIfOneIsRequired) {
  setenv("MOCK_CUDA_DEVICE", "graphless", 1);
  setenv("TANGRAM_CUDA_GRAPHS", "required", 1);
  const Tensor x = uniform({5000}, 1, 2, 1);
  const auto f = tg::jit(shares, kOnGpu);
  f(x);
  EXPECT_REFUSED(f(x), "cuGraphInstantiate");
  unsetenv("MOCK_CUDA_DEVICE");

  setenv("TANGRAM_CUDA_GRAPHS", "off", 1);
  const auto g = tg::jit(shares, kOnGpu);
  for (int call = 0; call < 3; ++call) EXPECT_EQ(count_of("replays", [&] { g(x); }), 0);
  unsetenv("TANGRAM_CUDA_GRAPHS");
}

TEST(Calls, ReplayAGraphForManyBatchesAndKeptResults) {
  const auto learn = [](X state, X batch) {
    Tensor next = state;
    for (int i = 0; i < 8; ++i) next = shares(next + batch);
    return std::pair(next, tg::max(next));
  };
  const auto step = tg::jit(learn, kOnGpu);
  std::vector<Tensor> batches(7);
  for (int seed = 0; seed < 7; ++seed) batches[seed] = tg::to_gpu(uniform({4100}, 1, 2, seed));
  Tensor state = batches[0];
  Tensor expected = state;
  std::vector<Tensor> peaks;
  const auto epoch = [&] {
    for (X batch : batches) {
      std::tie(state, peaks.emplace_back()) = step(state, batch);
      expected = learn(expected, batch).first;
      EXPECT_TRUE(close(peaks.back(), tg::max(expected)));
    }
  };
  epoch();
  epoch();
  EXPECT_EQ(count_of("replays", epoch), 7);
  EXPECT_TRUE(close(state, expected));
}

TEST(Calls, LeaveNothingBehind) {
  const std::vector<double> x(5000, 1);
  std::vector<double> y(5000);
  const auto run = [&] {
    const tg::Executable code = tg::jit(shares, kOnGpu).compile(tg::view(x));
    for (int i = 0; i < 3; ++i) code.run({x}, {y});
  };
  EXPECT_EQ(count_of("allocations", run), 0);
  EXPECT_EQ(count_of("graphs", run), 0);
  EXPECT_EQ(y.back(), 1.0 / 5000);
}

TEST(Calls, MayComeFromSeveralThreads) {
  const auto f = tg::jit(shares, kOnGpu);
  std::vector<std::jthread> callers(4);
  for (int seed = 0; seed < 4; ++seed) {
    callers[seed] = std::jthread([&, seed] {
      const Tensor x = uniform({5000}, 1, 2, seed);
      for (int i = 0; i < 3; ++i) EXPECT_TRUE(close(f(x), shares(x)));
    });
  }
}

TEST(Loops, OverSmallStateRunInOneKernel) {
  const auto loss = [](X rows) {
    const auto step = [](X state, X row) {
      const Tensor sorted = tg::flatten(tg::sort(tg::reshape(row, {2, 20})));
      return tg::tanh(shares(tg::roll(state, 1, 0) + 2) * sorted);
    };
    return tg::sum(tg::fold(step, rows[0], rows));
  };
  const Tensor rows = uniform({30, 40}, 1, 2, 1);
  EXPECT_EQ(
      count_of(
          "launches",
          [&] { EXPECT_TRUE(close(tg::jit(tg::grad(loss), kOnGpu)(rows), tg::grad(loss)(rows))); }),
      1);
}

TEST(Libraries, TakeTheLargeOpsAndTf32OnlyOnRequest) {
  const Tensor a =
      uniform({168, 168}, 0, 1, 1, DType::f32) + 168 * tg::eye(168, {.dtype = DType::f32});
  const auto square = [](X x) { return tg::matmul(x, x); };
  EXPECT_EQ(count_of("cuBLAS with TF32",
                     [&] { tg::jit(square, {.target = tg::Target::cuda, .allow_tf32 = true})(a); }),
            1);
  EXPECT_EQ(count_of("cuBLAS", [&] { tg::jit(square, kOnGpu)(a); }), 1);
  EXPECT_EQ(count_of("cuSOLVER", [&] { tg::jit(tg::cholesky, kOnGpu)(a); }), 1);
}

TEST(Refusals, NameWhatHasNoGpuCode) {
  tg::register_function("outside", [](const tg::Frame&) {});
  const Tensor x = uniform({3, 3}, 1, 2, 1);
  EXPECT_REFUSED(tg::jit([](X y) { return tg::custom_call("outside", y)(y); }, kOnGpu)(x),
                 "the custom_call of outside is not supported on the GPU");
  const auto printing = [](X y) {
    tg::debug_print("{}", y);
    return y;
  };
  EXPECT_REFUSED(tg::jit(printing, kOnGpu)(x), "print");
}

TEST(Memory, ThatCannotBeHadIsAnErrorAndNoMore) {
  const Tensor x = uniform({40000}, 1, 2, 1);
  const auto pairs = [](X y) { return tg::expand_dims(y, 1) * y; };
  EXPECT_REFUSED(tg::jit(pairs, kOnGpu)(x),
                 "the GPU has too little free memory for 12800000000 more bytes");
  EXPECT_REFUSED(
      tg::jit(
          [&](X y) {
            return tg::sum(tg::cumsum(pairs(y), 0) * tg::transpose(tg::cumsum(pairs(y), 1)));
          },
          kOnGpu)(x),
      "too little free memory");
  EXPECT_TRUE(close(tg::jit(shares, kOnGpu)(x), shares(x)));
}

}  // namespace
