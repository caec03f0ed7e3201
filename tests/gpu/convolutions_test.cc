// Convolutions and their derivatives go to cuDNN, and give the CPU's results.

#include <functional>

#include "tests/gpu/counts.h"

namespace {

using tg::DType;
using tg::Shape;
using tg::Tensor;
using X = const Tensor&;
using Function = std::function<Tensor(X, X)>;

void expect_by_cudnn(int64_t calls, const Function& f, X x, X kernel) {
  const double tolerance = size_of(real_of(x.dtype())) == 8 ? 1e-12 : 1e-5;
  const Tensor expected = tg::jit(f)(x, kernel);
  const int64_t matmuls = count_of("cuBLAS");
  const auto run = [&] {
    EXPECT_TRUE(close_in_norm(tg::jit(f, kOnGpu)(x, kernel), expected, tolerance));
  };
  EXPECT_EQ(count_of("cuDNN", run), calls);
  EXPECT_EQ(count_of("cuBLAS"), matmuls);
}

// Both gradients of the sum of squares, in one vector.
Function slopes_of(const Function& f) {
  return [f](X x, X kernel) {
    const auto [dx, dk] =
        tg::grad<0, 1>([&](X a, X b) { return tg::sum(tg::square(tg::abs(f(a, b)))); })(x, kernel);
    return tg::concatenate({tg::flatten(dx), tg::flatten(dk)});
  };
}

Function convolution(const tg::ConvOptions& options) {
  return [options](X x, X kernel) { return tg::conv(x, kernel, options); };
}

struct Case {
  const char* name;
  Shape input;
  Shape kernel;
  tg::ConvOptions options = {};
};

TEST(Convolutions, AndBothCotangentsTakeOneCallEach) {
  const std::vector<Case> cases = {
      {"plain", {2, 16, 10, 11}, {16, 16, 3, 3}},
      {"padded", {2, 16, 8, 9}, {16, 16, 3, 3}, {.padding = 1}},
      {"strided", {2, 16, 16, 17}, {16, 16, 3, 3}, {.stride = 2, .padding = 1}},
      {"uneven", {2, 16, 16, 9}, {16, 16, 3, 4}, {.stride = {2, 1}, .same = true}},
      {"cropped", {2, 16, 12, 8}, {16, 16, 3, 3}, {.padding = {-1, 4}, .padding_after = {-2, 0}}},
      {"dilated", {1, 16, 12, 12}, {16, 16, 3, 3}, {.padding = 2, .dilation = {2, 3}}},
      {"transposed", {2, 16, 5, 5}, {16, 16, 3, 3}, {.padding = 2, .input_dilation = 2}},
      {"grouped", {2, 32, 8, 8}, {32, 8, 3, 3}, {.padding = 1, .groups = 4}},
      {"depthwise", {1, 8, 28, 28}, {8, 1, 7, 7}, {.padding = 3, .groups = 8}},
      {"channels last", {2, 8, 9, 16}, {3, 3, 16, 16}, {.padding = 1, .channels_last = true}},
      {"one axis", {2, 16, 110}, {16, 16, 5}, {.padding = 2}},
      {"one row of taps", {2, 16, 11, 20}, {16, 16, 1, 5}, {.stride = {2, 1}, .padding = 1}},
      {"three axes", {1, 8, 5, 6, 7}, {8, 8, 3, 3, 3}, {.padding = 1}},
      {"more taps than places", {4, 8, 12, 12}, {12, 8, 10, 10}},
  };
  DType dtype = DType::f64;
  for (const auto& [name, input, kernel, options] : cases) {
    SCOPED_TRACE(name);
    dtype = dtype == DType::f64 ? DType::f32 : DType::f64;
    expect_by_cudnn(3, slopes_of(convolution(options)), uniform(input, -1, 1, 1, dtype),
                    uniform(kernel, -1, 1, 2, dtype));
  }
}

class Padded : public testing::Test {
 protected:
  Function padded_ = convolution({.padding = 1});
  Tensor x_ = uniform({1, 19, 9, 9}, -1, 1, 1);
  Tensor kernel_ = uniform({19, 19, 3, 3}, -1, 1, 2);
};

TEST_F(Padded, HaveSecondDerivatives) {
  const auto squared_slopes = [&](X x, X kernel) { return slopes_of(padded_)(x, kernel); };
  expect_by_cudnn(9, slopes_of(squared_slopes), x_, kernel_);
}

TEST_F(Padded, TakeComplexNumbersAsFourRealConvolutions) {
  expect_by_cudnn(12, slopes_of(padded_), uniform(x_.shape(), -1, 1, 1, DType::c128),
                  uniform(kernel_.shape(), -1, 1, 2, DType::c128));
}

TEST_F(Padded, AreOneCallUnderVmap) {
  const Tensor images = tg::stack({x_, x_ * x_});
  const Tensor kernels = tg::stack({kernel_, kernel_ * kernel_});
  const auto both = [&](X x, X kernel) { return tg::vmap(padded_)(x, kernel); };
  const auto ensemble = [&](X x, X all) {
    return tg::vmap([&](X k) { return padded_(x, k); })(all);
  };
  expect_by_cudnn(3, slopes_of(both), images, kernels);
  expect_by_cudnn(3, slopes_of(ensemble), x_, kernels);
}

// Each row has an odd number of elements.
TEST_F(Padded, TakeRowsOfAScanThatAreNotAligned) {
  const auto each = [&](X rows, X kernel) {
    const auto step = [&](X count, X row) { return std::pair(count + 1, padded_(row, kernel)); };
    return tg::scan(step, tg::tensor(0), rows).second;
  };
  expect_by_cudnn(2, each, tg::stack({x_, x_ * x_}), kernel_);
}

TEST_F(Padded, RoundOnlyOnRequest) {
  const Tensor x = tg::convert(x_, DType::f32);
  const Tensor kernel = tg::convert(kernel_, DType::f32);
  const auto f = tg::jit(padded_, {.target = tg::Target::cuda, .allow_tf32 = true});
  EXPECT_EQ(count_of("cuDNN that rounds", [&] { f(x, kernel); }), 1);
  EXPECT_EQ(count_of("cuDNN that rounds", [&] { f(x_, kernel_); }), 0);
}

TEST_F(Padded, SmallOnesAndStencilsStayInKernels) {
  expect_by_cudnn(0, padded_, uniform({1, 2, 9, 9}, -1, 1, 1), uniform({2, 2, 3, 3}, -1, 1, 2));
  expect_by_cudnn(0, padded_, uniform({1, 1, 60, 60}, -1, 1, 1), uniform({1, 1, 11, 11}, -1, 1, 2));
}

}  // namespace
