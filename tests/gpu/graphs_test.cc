// A call as one CUDA graph.

#include <tangram/gpu.h>

#include <cstdlib>
#include <functional>

#include "tests/gpu/counts.h"

namespace {

using tg::DType;
using tg::Tensor;
using X = const Tensor&;
using Function = std::function<Tensor(X)>;

// Too many for one block, so the host or a graph has to drive a loop.
constexpr int64_t kMany = 4100;

Tensor level(double value) { return uniform({kMany}, 0.9, 1, 1) * value; }

// After two calls on the first input, each is one replay and one wait, and has the CPU's result.
void expect_one_graph(const Function& f, const std::vector<Tensor>& inputs) {
  const auto on_cpu = tg::jit(f);
  const auto on_gpu = tg::jit(f, kOnGpu);
  for (int call = 0; call < 2; ++call)
    EXPECT_TRUE(close_in_norm(on_gpu(inputs[0]), on_cpu(inputs[0])));
  const int64_t launches = count_of("launches");
  const int64_t waits = count_of("waits");
  for (X x : inputs)
    EXPECT_EQ(count_of("replays", [&] { EXPECT_TRUE(close_in_norm(on_gpu(x), on_cpu(x))); }), 1);
  EXPECT_EQ(count_of("launches"), launches);
  EXPECT_EQ(count_of("waits") - waits, std::ssize(inputs));
}

Tensor halved(X x) {
  return tg::while_loop([](X y) { return tg::max(y) > 1; }, [](X y) { return y / 2; }, x);
}

TEST(Graphs, HoldAWhileLoopOfAnyLength) {
  expect_one_graph(halved, {level(3), level(1), level(20)});
}

TEST(Graphs, HoldEachBranchOfASwitch) {
  for (const DType dtype : {DType::i32, DType::i64}) {
    const auto choose = [&](X x) {
      std::vector<std::function<Tensor()>> branches;
      for (int shift = 1; shift <= 5; ++shift)
        branches.emplace_back([&x, shift] { return tg::roll(x, shift) * shift; });
      return tg::switch_case(tg::convert(x[0], dtype), branches);
    };
    std::vector<Tensor> inputs;
    for (const double index : {2.5, 0.5, 1.5, 3.5, 4.5})
      inputs.push_back(tg::concatenate({tg::tensor({index}), level(1)}));
    expect_one_graph(choose, inputs);

    const auto f = tg::jit(choose, kOnGpu);
    for (const double index : {-7.0, 5.0, 0x1p32})
      EXPECT_REFUSED(f(tg::concatenate({tg::tensor({index}), level(1)})), "out of range");
  }
}

TEST(Graphs, HoldLoopsAndBranchesInsideAScanAndInsideOneAnother) {
  const auto step = [](X state, X row) {
    return tg::cond(
        row[0] > 0, [&] { return halved(state + row); }, [&] { return tg::roll(state, 1) - row; });
  };
  expect_one_graph(
      [&](X rows) { return tg::fold(step, rows[0], rows); },
      {tg::stack({level(1), level(-1), level(2)}), tg::stack({level(-2), level(5), level(-1)})});
}

// The first two calls never load them.
TEST(Graphs, HoldTheLibrariesOfABranchThatHasNotRunYet) {
  tg::release_gpu_memory();
  const Tensor matrix = uniform({72, 72}, 0, 1, 1);
  const Tensor wide = uniform({72, 864}, 0, 1, 3);
  const Tensor filters = uniform({16, 4, 3, 3}, 0, 1, 2);
  const auto by_libraries = [&](X x) {
    const Tensor mixed =
        tg::irfft(tg::rfft(tg::matmul(x, wide)[{tg::ellipsis, tg::Range{0, 72}}]) * 2);
    const Tensor image = tg::conv(tg::reshape(mixed, {1, 4, 36, 36}), filters, {.padding = 1});
    return x * tg::mean(image);
  };
  const auto f = [&](X x) {
    return tg::cond(x[0][0] > 0, by_libraries, [](X y) { return -y; }, x);
  };
  const int64_t transforms = count_of("cuFFT");
  const int64_t convolutions = count_of("cuDNN");
  EXPECT_EQ(count_of("cuBLAS", [&] { expect_one_graph(f, {-matrix, matrix}); }), 1);
  EXPECT_EQ(count_of("cuFFT") - transforms, 2);
  EXPECT_EQ(count_of("cuDNN") - convolutions, 1);
}

TEST(Graphs, LeaveALoopAfterAFailedCheck) {
  const auto for_ever_if_negative = [](X x) {
    const auto step = [](X y) {
      tg::check(y[0] > 0, "it is negative");
      return y * 2;
    };
    return tg::while_loop([](X y) { return tg::max(y) < 4; }, step, x);
  };
  const auto f = tg::jit(for_ever_if_negative, kOnGpu);
  for (int call = 0; call < 2; ++call) f(level(1.5));
  EXPECT_EQ(count_of("replays", [&] { EXPECT_REFUSED(f(level(-1)), "it is negative"); }), 1);
  EXPECT_TRUE(close(f(level(1.5)), level(6)));
}

TEST(Graphs, GiveWayToTheHostUnderADriverWithoutConditionalNodes) {
  setenv("MOCK_CUDA_DEVICE", "unconditional", 1);
  const auto f = tg::jit(halved, kOnGpu);
  for (const double start : {2, 4, 8})
    EXPECT_EQ(count_of("replays", [&] { EXPECT_TRUE(close(f(level(start)), level(1))); }), 0);
  unsetenv("MOCK_CUDA_DEVICE");
}

TEST(Graphs, AreMadeAgainWhenTheSharedMemoryHasMoved) {
  const auto spectrum = [](X x) { return tg::abs(tg::fft(x)); };
  const auto f = tg::jit(spectrum, kOnGpu);
  const Tensor x = uniform({64}, 0, 1, 1);
  for (const int64_t rows : {2, 4}) {
    for (int call = 0; call < 3; ++call) EXPECT_TRUE(close_in_norm(f(x), spectrum(x)));
    tg::jit(spectrum, kOnGpu)(uniform({rows, 64}, 0, 1, 1));
  }
}

}  // namespace
