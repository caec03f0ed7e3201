#include <array>
#include <cmath>

#include "tests/support/support.h"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

TEST(Jit, TracesOnceForEachSetOfTypesAndPlainValues) {
  int traces = 0;
  const auto f = tg::jit([&](const std::vector<Tensor>& xs, int factor) {
    ++traces;
    return tg::sum_fields(xs) * factor;
  });
  EXPECT_EQ(f(std::vector{tensor({1., 2.})}, 2).item(), 6);
  EXPECT_EQ(f(std::vector{tensor({3., 4.})}, 2).item(), 14);
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(f(std::vector{tensor({3., 4.})}, 3).item(), 21);
  EXPECT_EQ(f(std::vector{tensor({3.f, 4.f})}, 3).item(), 21);
  EXPECT_EQ(f(std::vector{tensor({3., 4., 5.})}, 3).item(), 36);
  EXPECT_EQ(f(std::vector{tensor(3.), tensor(4.)}, 3).item(), 21);
  EXPECT_EQ(traces, 5);
}

TEST(Jit, ReturnsArgumentsConstantsAndRepeats) {
  const Tensor captured = tensor({7., 8.});
  const auto f = [&](X x, X) {
    const Tensor y = x + captured;
    return std::array{x, y, y, captured, tg::ones({2})};
  };
  const auto results = tg::jit(f)(tensor({1., 2.}), tensor(false));
  EXPECT_TRUE(close(tg::concatenate({results.begin(), results.end()}),
                    tensor({1., 2., 8., 10., 8., 10., 7., 8., 1., 1.})));
}

TEST(Executable, ReadsAndWritesTheCallersMemory) {
  for (const tg::Target target : {tg::Target::cpu, tg::Target::reference}) {
    std::array x = {1., 2., 3.};
    const auto f = tg::value_and_grad([](X v) { return tg::sum(v * v); });
    const tg::Executable executable = tg::jit(f, {.target = target}).compile(tg::view(x));
    x[2] = 4;
    double value = 0;
    // Not aligned for vectors, and with a neighbour on each side that has to stay.
    std::array<double, 5> slope = {-1, 0, 0, 0, -1};
    executable.run({x}, {value, std::span(slope).subspan(1, 3)});
    EXPECT_EQ(value, 21);
    EXPECT_THAT(slope, ElementsAre(-1, 2, 4, 8, -1));
  }
}

TEST(Executable, RefusesMemoryThatDoesNotFit) {
  std::vector<float> x(4);
  std::vector<double> wide(4);
  const tg::Executable executable = tg::jit(tg::exp).compile(tg::view(x));
  EXPECT_THAT(error_of([&] { executable.run({x}, {}); }),
              HasSubstr("the function has 1 outputs, but was given 0"));
  EXPECT_THAT(error_of([&] { executable.run({wide}, {x}); }),
              HasSubstr("input 0 has to be 4 elements of f32, but is 4 of f64"));
  EXPECT_THAT(error_of([&] { executable.run({x}, {x}); }), HasSubstr("output 0 overlaps an input"));
}

TEST(Jit, KeepsIntermediatesOutOfMemory) {
  const auto energy = [](X x) {
    const Tensor gaps = tg::reshape(x, {-1, 1, 3}) - x;
    return tg::sum(tg::rsqrt(tg::sum(gaps * gaps, -1) + 1));
  };
  const Tensor x = uniform({600, 3}, -1, 1, 1);
  const int64_t one_matrix = int64_t{600} * 600 * 8;
  EXPECT_LT(tg::jit(tg::value_and_grad(energy), {.threads = 2}).compile(x).workspace_bytes(),
            one_matrix / 8);
}

TEST(Jit, CompilesALongChain) {
  const auto f = [](Tensor x) {
    for (int i = 0; i < 2000; ++i) x = x + 0.001 * x;
    return x;
  };
  EXPECT_NEAR(tg::jit(tg::grad(f))(tensor(1.)).item(), std::pow(1.001, 2000), 1e-10);
}

}  // namespace
