#include <array>
#include <cmath>
#include <numbers>

#include "tests/support/support.h"

namespace {

using tg::Tensor;
using tg::tensor;

// The definition, for x[batch, channel, height, width].
Tensor convolved(const Tensor& x, const Tensor& kernel, int64_t stride, int64_t padding,
                 int64_t dilation, int64_t groups) {
  const tg::Shape in = x.shape();
  const tg::Shape k = kernel.shape();
  const auto places = [&](int axis) {
    return (in[axis] + 2 * padding - (k[axis] - 1) * dilation - 1) / stride + 1;
  };
  const auto element = [&](int64_t image, int64_t output, int64_t row, int64_t column) {
    double total = 0;
    for (int64_t term = 0; term < k[1] * k[2] * k[3]; ++term) {
      const int64_t channel = term / (k[2] * k[3]);
      const int64_t i = row * stride + term / k[3] % k[2] * dilation - padding;
      const int64_t j = column * stride + term % k[3] * dilation - padding;
      if (i < 0 || i >= in[2] || j < 0 || j >= in[3]) continue;
      total += x.at({image, output / (k[0] / groups) * k[1] + channel, i, j}) *
               kernel.at({output, channel, term / k[3] % k[2], term % k[3]});
    }
    return total;
  };
  std::vector<double> values;
  for (int64_t plane = 0; plane < in[0] * k[0]; ++plane) {
    for (int64_t place = 0; place < places(2) * places(3); ++place) {
      values.push_back(element(plane / k[0], plane % k[0], place / places(3), place % places(3)));
    }
  }
  return tensor(values, {in[0], k[0], places(2), places(3)});
}

TEST(Conv, MatchesItsDefinitionInBothLayouts) {
  const auto expect_sums = [](const auto& f, const Tensor& expected) {
    for (const tg::Target target : {compiled_target(), tg::Target::reference})
      EXPECT_TRUE(close_in_norm(tg::jit(f, {.target = target})(), expected));
  };
  const Tensor x = uniform({3, 6, 11, 12}, -1, 1, 1);
  for (const auto [stride, padding, dilation, groups] :
       {std::array{1, 1, 1, 1}, {2, 0, 1, 1}, {1, 2, 2, 2}, {3, -1, 1, 6}}) {
    const Tensor kernel = uniform({12, 6 / groups, 3, 2}, -1, 1, 2);
    const Tensor expected = convolved(x, kernel, stride, padding, dilation, groups);
    tg::ConvOptions options{
        .stride = stride, .padding = padding, .dilation = dilation, .groups = groups};
    expect_sums([&] { return tg::conv(x, kernel, options); }, expected);
    options.channels_last = true;
    expect_sums(
        [&] {
          return tg::conv(tg::transpose(x, {0, 2, 3, 1}), tg::transpose(kernel, {2, 3, 1, 0}),
                          options);
        },
        tg::transpose(expected, {0, 2, 3, 1}));
  }
}

TEST(Conv, InOneAndThreeDimensions) {
  const Tensor x = tensor({1., 2., 3.}, {1, 1, 3});
  const Tensor kernel = tensor({1., 10.}, {1, 1, 2});
  EXPECT_GIVES(tg::conv(x, kernel, {.bias = tensor({100.}), .same = true}),
               tensor({121., 132., 103.}, {1, 1, 3}));
  EXPECT_GIVES(tg::conv(x, kernel, {.padding = 1, .padding_after = 0, .input_dilation = 2}),
               tensor({10., 1., 20., 2., 30.}, {1, 1, 5}));
  EXPECT_GIVES(tg::conv(tg::ones({1, 2, 3, 3, 3}), tg::ones({1, 2, 2, 3, 1})),
               tg::full({1, 1, 2, 1, 3}, 12));
}

TEST(Conv, RefusesWhatCannotBe) {
  const Tensor x = tg::zeros({1, 4, 5});
  EXPECT_REFUSED(tg::conv(x, tg::zeros({2, 4, 3}), {.dilation = 3}),
                 "spans 7 elements into an axis of 5");
  EXPECT_REFUSED(tg::conv(x, tg::zeros({2, 3, 3})), "a kernel for 3 channels, but the input has 4");
  EXPECT_REFUSED(tg::conv(x, tg::zeros({2, 1, 3}), {.groups = 4}),
                 "2 output channels into 4 groups");
  EXPECT_REFUSED(tg::conv(x, tg::zeros({2, 4, 3}), {.stride = 0}), "a stride from 1");
  EXPECT_REFUSED(tg::conv(x, tg::zeros({2, 4, 3}), {.stride = {1, 2}}),
                 "one `stride`, or one for each of 1 axes");
  EXPECT_REFUSED(tg::conv(x, tg::zeros({2, 4, 3}), {.bias = tg::zeros({4})}),
                 "a bias for each of 2 output channels");
  EXPECT_REFUSED(tg::max_pool(x, {6}), "spans 6 elements into an axis of 5");
  EXPECT_REFUSED(tg::avg_pool(x, {2}, {.padding = 2}), "a window of nothing but padding");
}

TEST(Pooling, IgnoresPadding) {
  const Tensor x = tensor({{-1., -2., -3.}, {-6., -5., -4.}});
  EXPECT_GIVES(tg::max_pool(x, {2, 2}, {.same = true}), tensor({{-1., -3.}}));
  EXPECT_GIVES(tg::avg_pool(x, {2, 2}, {.same = true}), tensor({{-3.5, -3.5}}));
  EXPECT_GIVES(tg::max_pool(x, {2}, {.channels_last = true}), tensor({{-1., -2., -3.}}));
  EXPECT_GIVES(tg::reduce_window(x, tg::Combine::mul, {2}, {.dilation = 2}), tensor({{3.}, {24.}}));
  const Tensor zeros = tg::zeros({2}, tg::DType::u8);
  EXPECT_GIVES(
      tg::select_and_scatter(zeros, tensor({1., 2., 4.}), tg::Combine::max, {2}, {.padding = 1}),
      tensor({3., 4.}));
}

TEST(Products, BroadcastTheirLeadingAxes) {
  const Tensor a = tensor({{1., 2.}, {3., 4.}});
  const Tensor v = tensor({10., 1.});
  EXPECT_GIVES(tg::dot(a, v), tensor({12., 34.}));
  EXPECT_GIVES(tg::matvec(a, v), tensor({12., 34.}));
  EXPECT_GIVES(tg::matvec(a, a), tensor({{5., 11.}, {11., 25.}}));
  EXPECT_GIVES(tg::outer(v, a[0]), tensor({{10., 20.}, {1., 2.}}));
  EXPECT_GIVES(tg::cross(tg::eye(3), tensor({1., 2., 3.})),
               tensor({{0., -3., 2.}, {3., 0., -1.}, {-2., 1., 0.}}));
  EXPECT_REFUSED(tg::cross(v, v), "last axes have size 3");
  const auto all_pairs = [] {
    return tg::cross(tg::zeros({1 << 23, 1, 3}), tg::zeros({1 << 23, 3}));
  };
  EXPECT_REFUSED(tg::jit(all_pairs)(), "more than 2^44 elements");
}

TEST(Functions, HaveTheirClosedForms) {
  const Tensor x = tg::log(tensor({1., 3.})) + 1000;
  EXPECT_GIVES(tg::softmax(x), tensor({0.25, 0.75}));
  EXPECT_GIVES(tg::log_softmax(x), tg::log(tensor({0.25, 0.75})));
  EXPECT_GIVES(tg::logsumexp(x), tensor(1000 + std::log(4)));
  EXPECT_GIVES(tg::norm(tensor({3., -4.})), tensor(5.));
  EXPECT_GIVES(tg::variance(tensor({1., 2., 6.}), 0, {.correction = 1}), tensor(7.));
  EXPECT_GIVES(tg::relu(tensor<double>({-1, 2, NAN})), tensor<double>({0, 2, NAN}));
  EXPECT_GIVES(tg::gelu(tensor(1.)), tensor(std::erfc(-std::sqrt(0.5)) / 2));
  EXPECT_GIVES(tg::gelu(tensor(-10.)), tensor(-5 * std::erfc(std::sqrt(50))));
  EXPECT_GIVES(tg::gelu(tensor(1.), {.approximate = true}),
               tensor((1 + std::tanh(std::sqrt(2 / std::numbers::pi) * 1.044715)) / 2));
}

}  // namespace
