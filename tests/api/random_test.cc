#include <cmath>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;

// The known answers that come with Random123.
TEST(Random, IsThreefry) {
  EXPECT_GIVES(tg::random::fold_in(tg::random::key(0), 0),
               tensor<uint32_t>({0x6b200159, 0x99ba4efe}));
  EXPECT_GIVES(tg::random::fold_in(tg::random::key(UINT64_MAX), UINT64_MAX),
               tensor<uint32_t>({0x1cb996fc, 0xbb002be7}));
  EXPECT_GIVES(tg::random::fold_in(tg::random::key(0x13198a2e03707344), 0x243f6a8885a308d3),
               tensor<uint32_t>({0xc4923a9c, 0x483df7a0}));
}

TEST(Random, IsTheSameAtAnyThreadCount) {
  const auto draw = [](Tensor key) { return tg::random::normal(key, {300, 1001}, DType::f32); };
  const Tensor alone = tg::jit(draw, {.threads = 1})(tg::random::key(1));
  EXPECT_TRUE(close(tg::jit(draw, {.threads = 5})(tg::random::key(1)), alone, 0));
}

TEST(Random, HasItsMoments) {
  constexpr int kCount = 200'000;
  const double error = 4 / std::sqrt(kCount);
  const std::vector<Tensor> keys = tg::random::split(tg::random::key(2), 3);
  const Tensor flat = tg::random::uniform(keys[0], {kCount}, {.low = -1, .high = 3});
  EXPECT_NEAR(tg::mean(flat).item(), 1, 1.2 * error);
  EXPECT_NEAR(tg::variance(flat).item(), 16 / 12.0, 1.2 * error);

  const Tensor bell = tg::random::normal(keys[1], {kCount});
  EXPECT_NEAR(tg::mean(bell).item(), 0, error);
  EXPECT_NEAR(tg::mean(tg::pow(bell, 4)).item(), 3, 10 * error);
  EXPECT_NEAR(tg::mean(bell * tg::random::normal(keys[2], {kCount})).item(), 0, error);
  EXPECT_NEAR(tg::variance(tg::random::normal(keys[2], {kCount}, DType::c64)).item(), 1, error);
}

TEST(Random, UniformStaysBelowItsEnd) {
  const Tensor x = tg::random::uniform(tg::random::key(3), {5000},
                                       {.low = 100, .high = 101, .dtype = DType::bf16});
  EXPECT_EQ(tg::min(x).item(), 100);
  EXPECT_EQ(tg::max(x).item(), 100.5);
}

TEST(Random, UniformHalvesHaveRareValuesAndTheirMean) {
  for (const DType dtype : {DType::bf16, DType::f16}) {
    const Tensor x = tg::random::uniform(tg::random::key(1), {1 << 18}, {.dtype = dtype});
    // Four standard deviations.
    EXPECT_NEAR(tg::sum(x < 0x1p-12).item(), 64, 32);
    EXPECT_NEAR(tg::mean(tg::convert(x, DType::f64)).item(), 0.5, 2.3e-3);
  }
}

TEST(Random, UniformHalvesStayBetweenEndsThatTheyCannotHold) {
  const Tensor x = tg::random::uniform(tg::random::key(3), {5000},
                                       {.low = 100.1, .high = 101.1, .dtype = DType::bf16});
  EXPECT_EQ(tg::min(x).item(), 100.5);
  EXPECT_EQ(tg::max(x).item(), 101);
}

TEST(Random, APermutationHasEachIndexOnce) {
  const Tensor order = on_both_targets([](Tensor key) { return tg::random::permutation(key, 50); },
                                       tg::random::key(4));
  EXPECT_TRUE(close(tg::sort(order), tg::arange(50)));
  EXPECT_FALSE(close(order, tg::arange(50)));
}

TEST(Random, RefusesWhatIsNoKey) {
  EXPECT_REFUSED(tg::random::uniform(42, {3}), "needs a key");
  EXPECT_REFUSED(tg::random::uniform(tg::random::key(0), {3}, {.low = 1}),
                 "no finite range of f64 from 1 to 1");
}

TEST(Random, RefusesTooMuch) {
  const Tensor key = tg::random::key(0);
  EXPECT_REFUSED(tg::random::normal(key, {1L << 44}, DType::c64), "more than 2^44 elements");
  EXPECT_REFUSED(tg::random::normal(key, tg::Shape(64, 1), DType::c64), "the limit is 64");
  EXPECT_REFUSED(tg::random::split(key, 1L << 40), "separate tensors; the limit is 2^20");
}

}  // namespace
