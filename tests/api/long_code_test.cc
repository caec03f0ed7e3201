// Long scalar code is ordered and cut as a whole, which changes no result.

#include <random>
#include <vector>

#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::Range;
using tg::Tensor;
using Tensors = std::vector<Tensor>;

constexpr int kWidth = 12;

// Many values stay live, and some are booleans, of another type, or from other elements.
Tensors mixed(const Tensors& inputs, uint64_t seed) {
  std::mt19937_64 random(seed);
  Tensors values = inputs;
  Tensors tests = {inputs[0] > 0};
  const auto earlier = [&] {
    return values[values.size() - 1 - random() % std::min<size_t>(values.size(), 80)];
  };
  for (int step = 0; step < 700; ++step) {
    const Tensor a = earlier();
    const Tensor b = earlier();
    const Tensor c = earlier();
    const Tensor& input = inputs[random() % kWidth];
    switch (random() % 40) {
      case 0: values.push_back(tg::sin(a) * tg::cos(a) + b / 2); break;
      case 1: tests.push_back(input * input > 0.3 - inputs[step % kWidth]); break;
      case 2: values.push_back(tg::select(tests[random() % tests.size()], a, -b)); break;
      case 3: values.push_back(a * tg::convert(input * 4, tg::DType::i32) / 4); break;
      case 4: values.push_back(a.rank() == 0 ? a : 0.5 * (a + tg::roll(input, 1, 0))); break;
      default: values.push_back(0.4 * (a * input - b) + 0.2 * c + 0.1);
    }
  }
  Tensors results(values.end() - kWidth, values.end());
  results[1] = -inputs[2];
  return results;
}

Tensors columns(const Tensor& x) {
  Tensors all;
  for (int i = 0; i < kWidth; ++i) all.push_back(x.rank() == 1 ? x[i] : x[{Range{}, i}]);
  return all;
}

template <typename F>
void expect_cut_and_right(const F& f, const Tensor& x) {
  testing::internal::CaptureStderr();
  const Tensor found = tg::jit(f, {.print_after = {"fuse"}})(x);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("parts of long code"));
  EXPECT_TRUE(close_in_norm(found, tg::jit(f, {.target = tg::Target::reference})(x)));
}

TEST(LongCode, AgreesWithTheReference) {
  uint64_t seed = 0;
  for (const tg::Shape& shape : {tg::Shape{kWidth}, {7, kWidth}, {203, kWidth}}) {
    SCOPED_TRACE(++seed);
    const auto f = [&](const Tensor& x) { return tg::stack(mixed(columns(x), seed), -1); };
    expect_cut_and_right(f, uniform(shape, -1, 1, seed));
  }
}

TEST(LongCode, MayWriteOverItsCarries) {
  const auto f = [](const Tensor& x) {
    const auto step = [](const Tensor&, const Tensors& state) { return mixed(state, 4); };
    return tg::stack(tg::for_loop(0, 3, step, columns(x)));
  };
  expect_cut_and_right(f, uniform({kWidth}, -1, 1, 4));
  expect_cut_and_right(f, uniform({37, kWidth}, -1, 1, 5));
}

TEST(LongCode, SharesItsTilesWithASum) {
  const auto f = [](const Tensor& x) {
    const Tensors results = mixed(columns(x), 6);
    return tg::stack({tg::sum(results[0] * results[3]), tg::max(results[5] + results[7])});
  };
  expect_cut_and_right(f, uniform({300, kWidth}, -1, 1, 6));
}

}  // namespace
