// Programs that are just large enough for the plans that only large ones get. The reference
// evaluator, which has no plans, gives the expected values.

#include <limits>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Range;
using tg::Tensor;
using X = const Tensor&;

template <typename F, typename... Args>
void expect_as_evaluated(const F& f, const Args&... x) {
  const Tensor expected = tg::jit(f, {.target = tg::Target::reference})(x...);
  for (const int threads : {1, 3}) {
    const Tensor actual = tg::jit(f, {.target = compiled_target(), .threads = threads})(x...);
    EXPECT_TRUE(close_in_norm(actual, expected, expected.dtype() == DType::f32 ? 1e-5 : 1e-12));
  }
}

TEST(LargePlans, AConvolutionsInputGradient) {
  const auto check = [](const tg::Shape& input, const tg::Shape& kernel,
                        const tg::ConvOptions& options) {
    const auto loss = [&](X x, X k) { return tg::sum(tg::sin(tg::conv(x, k, options))); };
    expect_as_evaluated(tg::grad(loss), uniform(input, -1, 1, 1), uniform(kernel, -1, 1, 2));
  };
  check({2, 5, 13, 11}, {6, 5, 3, 3}, {.same = true});
  check({1, 5, 24, 21}, {6, 5, 2, 3}, {});
  check({2, 6, 14, 15}, {6, 1, 3, 3}, {.padding = {2, 0}, .padding_after = {0, 3}, .groups = 6});
  check({2, 10, 60}, {12, 5, 7}, {.same = true, .dilation = {2}, .groups = 2});
  check({2, 12, 11, 5}, {3, 3, 5, 6}, {.same = true, .channels_last = true});
  check({2, 5, 23, 11}, {6, 5, 3, 3}, {.stride = {2, 1}, .same = true});
  check({2, 5, 9, 9}, {6, 5, 1, 1}, {});
}

// The first weight meets only padding for the last row and column of the input, which so keep the
// gradient of a kernel without it.
TEST(LargePlans, AConvolutionsInputGradientIsFiniteWhereNoInfiniteWeightReaches) {
  const auto check = [](const tg::Shape& kernel, int64_t groups) {
    const Tensor x = uniform({2, 6, 24, 23}, -1, 1, 1);
    const Tensor seed = uniform({2, kernel[0], 24, 23}, -1, 1, 2);
    const auto slope = tg::grad([&](X input, X k) {
      return tg::sum(tg::conv(input, k, {.same = true, .groups = groups}) * seed);
    });
    const Tensor weights = uniform(kernel, -1, 1, 3);
    const Tensor is_first = tg::reshape(tg::arange(weights.size()), kernel) == 0;
    const Tensor without = compiled(slope)(x, tg::select(is_first, 0.0, weights));
    for (const double weight :
         {std::numeric_limits<double>::infinity(), std::numeric_limits<double>::quiet_NaN()}) {
      const Tensor k = tg::select(is_first, weight, weights);
      const Tensor actual = compiled(slope)(x, k);
      EXPECT_TRUE(close_in_norm(actual[{0, 0, 23}], without[{0, 0, 23}]));
      EXPECT_TRUE(close_in_norm(actual[{0, 0, Range{}, 22}], without[{0, 0, Range{}, 22}]));
      expect_as_evaluated(slope, x, k);
    }
  };
  check({7, 6, 3, 3}, 1);
  check({10, 3, 5, 5}, 2);
  check({6, 1, 3, 3}, 6);
  check({6, 1, 5, 5}, 6);
  check({1, 6, 3, 3}, 1);
}

TEST(LargePlans, AScanKeepsNoResidualThatFollowsCheaplyFromOthers) {
  const Tensor rows = uniform({64, 512}, -1, 1, 1);
  const Tensor weight = uniform({512}, -1, 1, 2);
  for (const bool reverse : {false, true}) {
    const auto slope = tg::grad([&](X w, X inputs) {
      const auto step = [&](X h, X x) {
        const Tensor gate = 1 / (1 + tg::exp(w * h + x));
        return std::pair(gate * h + (1 - gate) * tg::tanh(h + x), tg::sum(h));
      };
      return tg::sum(tg::scan(step, w, inputs, {.reverse = reverse}).first);
    });
    expect_as_evaluated(slope, weight, rows);
    // The carry, the exponential and the tanh, of seven residuals.
    EXPECT_LT(compiled(slope).compile(weight, rows).workspace_bytes(), 4 * rows.size() * 8);
  }
}

// The gradient finds the largest element by comparing it with the maximum that was kept.
TEST(LargePlans, AResidualThatIsMadeAgainHasTheSameBits) {
  const auto loss = [](X w, X inputs) {
    const auto step = [&](X h, X x) {
      const Tensor t = tg::tanh(h);
      const Tensor shared = t * w;
      return std::pair(tg::max(t * x + w) * t + tg::max(shared + x) * shared, tg::sum(h));
    };
    return tg::sum(tg::sin(tg::scan(step, w, inputs).second));
  };
  expect_as_evaluated(tg::grad(loss), uniform({4096}, -0.5, 0.5, 1), uniform({12, 4096}, -1, 1, 2));
}

TEST(LargePlans, SeveralGathersFromOneTensor) {
  const Tensor rows = uniform({8200}, 0, 30, 1, DType::i32);
  const Tensor columns = uniform({8200}, 0, 20, 2, DType::i32);
  for (const int count : {2, 5, 9}) {
    const auto loss = [&](X image) {
      Tensor total = tg::zeros({8200});
      for (int k = 0; k < count; ++k) total = total + (k + 1) * image[{rows + k, columns}];
      return tg::sum(tg::sin(total));
    };
    expect_as_evaluated(tg::grad(loss), uniform({40, 20}, -1, 1, 3));
  }
}

TEST(LargePlans, PermutationsOfAFewRows) {
  const Tensor x = uniform({50, 3, 2}, -1, 1, 1);
  const Tensor places = uniform({50, 4, 2}, -5, 5, 2, DType::i32);
  for (const auto policy : {tg::OutOfRange::clamp, tg::OutOfRange::drop}) {
    const auto taken = [&](X y) { return tg::take_along_axis(y, places, 1, {policy}); };
    expect_as_evaluated(taken, x);
    expect_as_evaluated(tg::grad([&](X y) { return tg::sum(tg::sin(taken(y))); }), x);
  }
}

TEST(LargePlans, MatmulsThatCopyTheirLeftOperand) {
  const Tensor a = uniform({131, 45}, -1, 1, 1);
  const Tensor b = uniform({45, 133}, -1, 1, 2);
  expect_as_evaluated([](X x, X y) { return tg::matmul(x, y); }, a, b);
  expect_as_evaluated([](X x, X y) { return tg::matmul(tg::transpose(x), y); },
                      uniform({45, 131}, -1, 1, 3), b[{Range{}, Range{0, 50}}]);
  expect_as_evaluated([](X x, X y) { return tg::einsum("aibj,jbc->aic", x, y); },
                      uniform({5, 7, 6, 9}, -1, 1, 4, DType::f32),
                      uniform({9, 6, 130}, -1, 1, 5, DType::f32));
}

TEST(LargePlans, AttentionKeepsNoWholeScoreMatrix) {
  const auto loss = [](X qkv) {
    const Tensor scores = tg::einsum("bte,bse->bts", qkv[0], qkv[1]);
    return tg::sum(tg::sin(tg::matmul(tg::softmax(scores), qkv[2])));
  };
  expect_as_evaluated(tg::grad(loss), uniform({3, 2, 515, 5}, -1, 1, 1));
  const int64_t score_bytes = int64_t{4} * 2048 * 2048 * 8;
  EXPECT_LT(tg::jit(tg::grad(loss), {.threads = 2})
                .compile(tg::zeros({3, 4, 2048, 16}))
                .workspace_bytes(),
            score_bytes / 2);
}

TEST(LargePlans, ShortAxesThatAreJoinedInTheMiddle) {
  const auto butterfly = [](X x) {
    const Tensor even = x[{Range{}, 0}];
    const Tensor odd = x[{Range{}, 1}];
    return tg::stack({even + tg::sin(odd), even * odd, odd}, 1) * 2;
  };
  const Tensor x = uniform({9, 2, 37}, -1, 1, 1);
  expect_as_evaluated(butterfly, x);
  expect_as_evaluated([&](X y) { return tg::sum(butterfly(y), {0, 2}); }, x);
  expect_as_evaluated(tg::grad([&](X y) { return tg::sum(tg::cos(butterfly(y))); }), x);
}

TEST(LargePlans, SmallMatricesThatAreFactoredPartByPart) {
  const Tensor a = uniform({7, 2203, 3, 3}, -1, 1, 0);
  const auto residuals = [](const Tensor& x) {
    const auto [u, s, vh] = tg::svd(x);
    const auto [w, v] = tg::eigh(x);
    const Tensor symmetric = (x + tg::einsum("abij->abji", x)) / 2;
    return tg::stack({tg::einsum("abik,abk,abkj->abij", u, s, vh) - x,
                      tg::einsum("abik,abk,abjk->abij", v, w, v) - symmetric});
  };
  EXPECT_LT(tg::max(tg::abs(tg::jit(residuals, {.threads = 1})(a))).item(), 1e-14);
}

// Terms are added one by one, so a sum of weights never falls, and stays put over a zero.
TEST(LargePlans, PrefixSumsKeepTheirOrder) {
  const Tensor weights = tg::maximum(uniform({3, 301}, -1, 1, 1, DType::f32), 0);
  const Tensor sums = compiled([](X x) { return tg::cumsum(x); })(weights);
  for (int64_t row = 0; row < 3; ++row) {
    float total = 0;
    for (int64_t i = 0; i < 301; ++i) {
      total += static_cast<float>(weights.at({row, i}));
      ASSERT_EQ(sums.at({row, i}), total);
    }
  }
}

TEST(LargePlans, OneFloatOutOfRangeSaturatesAmongIndices) {
  const double infinity = std::numeric_limits<double>::infinity();
  for (const double far : {0x1p31, -0x1p31, 0x1p40, 1e30, -infinity, infinity - infinity}) {
    const Tensor x = tg::scatter(uniform({100}, -1000, 1000, 1, DType::f32), 41, far);
    for (const DType dtype : {DType::i32, DType::i64})
      on_both_targets([&](X y) { return tg::convert(y, dtype); }, x);
  }
}

}  // namespace
