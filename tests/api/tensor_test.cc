// Tensors and ops outside any trace, against values worked out by hand.

#include <array>
#include <functional>

#include "tests/support/support.h"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using tg::DType;
using tg::Tensor;
using tg::tensor;

Tensor matrix() { return tensor({{1., 2., 3.}, {4., 5., 6.}}); }

TEST(Tensor, GivesItsTypeAndValues) {
  const Tensor x = matrix();
  EXPECT_EQ(x.dtype(), DType::f64);
  EXPECT_THAT(x.shape(), ElementsAre(2, 3));
  EXPECT_EQ(x.extent(-1), 3);
  EXPECT_EQ(x.at({1, -2}), 5);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT((x > 4).to_vector<bool>(), ElementsAre(false, false, false, false, true, true));
  EXPECT_EQ(x.data<double>()[3], 4);
  EXPECT_EQ(tensor(INT64_MAX).item<int64_t>(), INT64_MAX);
  EXPECT_EQ(to_string(tensor({0.1f, 2.f})), "f32[2] [0.1, 2]");
}

TEST(Tensor, ViewsShareMemoryAndResultsDoNot) {
  std::array values = {1., 2., 3., 4.};
  const Tensor x = tg::view(values, {2, -1});
  const Tensor flat = tg::reshape(x, {-1});
  values[0] = 9;
  EXPECT_EQ(x.data<double>().data(), values.data());
  EXPECT_EQ(flat.at({0}), 1);
}

TEST(Ops, BroadcastAsNumPyDoes) {
  EXPECT_TRUE(close(tensor({10., 20.}, {2, 1}) + tensor({1., 2., 3.}),
                    tensor({{11., 12., 13.}, {21., 22., 23.}})));
  EXPECT_TRUE(close(tg::select(tensor({true, false}), 1, tensor({{5, 6}, {7, 8}})),
                    tensor({{1, 6}, {1, 8}})));
}

TEST(Ops, NumbersTakeTheTensorsType) {
  EXPECT_TRUE(close(1 - tensor(0.5f) * 3.0, tensor(-0.5f)));
  EXPECT_TRUE(close(tensor(7) / 2, tensor(3)));
  Tensor x = tensor(2.);
  x *= 3;
  EXPECT_EQ(x.item(), 6);
}

TEST(Ops, ReduceOverAnyAxes) {
  EXPECT_TRUE(close(tg::sum(matrix()), tensor(21.)));
  EXPECT_TRUE(close(tg::prod(matrix(), 0), tensor({4., 10., 18.})));
  EXPECT_TRUE(close(tg::mean(matrix(), -1, {.keep_dims = true}), tensor({2., 5.}, {2, 1})));
  EXPECT_TRUE(close(tg::max(matrix(), {1, 0}), tensor(6.)));
  EXPECT_TRUE(close(tg::min(matrix(), {}), matrix()));
  EXPECT_TRUE(close(tg::any(matrix() > 5, 1), tensor({false, true})));
  EXPECT_TRUE(close(tg::all(matrix() > 1, 1), tensor({false, true})));
}

TEST(Ops, MultiplyVectorsMatricesAndBatches) {
  EXPECT_TRUE(
      close(tg::matmul(matrix(), tg::transpose(matrix())), tensor({{14., 32.}, {32., 77.}})));
  EXPECT_TRUE(close(tg::matmul(tensor({1., -1.}), matrix()), tensor({-3., -3., -3.})));
  EXPECT_TRUE(close(tg::matmul(tensor({1., 2.}), tensor({3., 4.})), tensor(11.)));
  EXPECT_TRUE(close(tg::matmul(matrix(), tg::reshape(matrix(), {2, 3, 1})),
                    tensor({14., 32., 32., 77.}, {2, 2, 1})));
}

TEST(Ops, MoveElements) {
  EXPECT_TRUE(close(tg::slice(matrix(), {.axis = -1, .start = -3, .stop = 99, .step = 2}),
                    tensor({{1., 3.}, {4., 6.}})));
  EXPECT_TRUE(close(tg::pad(tensor({1, 2, 3}), {{.low = -1, .high = 1, .interior = 1}}, 9),
                    tensor({9, 2, 9, 3, 9})));
  EXPECT_TRUE(close(tg::concatenate({tensor({1}), tensor({2, 3})}, -1), tensor({1, 2, 3})));
  EXPECT_TRUE(close(tg::broadcast_in_dim(tensor({1, 2}), {2, 2}, {0}), tensor({{1, 1}, {2, 2}})));
  EXPECT_TRUE(close(tg::iota({2, 2}, -1, DType::i32), tensor({{0, 1}, {0, 1}})));
}

TEST(Ops, LargeOnesComputeAtOnceToo) {
  const Tensor ones = tg::ones({300, 300});
  EXPECT_EQ(tg::sum(tg::matmul(ones, ones) + tg::iota({300}, 0, DType::f64)).item(),
            300. * 300 * (300 + 149.5));
}

TEST(Errors, GiveTheLineAndBothShapes) {
  const Tensor x = tg::named("x", tg::zeros({32, 784}, DType::f32));
  const Tensor w = tg::zeros({128, 784}, DType::f32);
  const std::string message = error_of([&] { tg::matmul(x, w); });
  EXPECT_THAT(message, HasSubstr("tensor_test.cc:" + std::to_string(__LINE__ - 1) + ":"));
  EXPECT_THAT(
      message,
      HasSubstr("error: matmul cannot contract an axis of size 784 (axis 1 on the left) with "
                "one of size 128 (axis 0 on the right)\n"
                "  left:  x f32[32, 784]\n  right: f32[128, 784]"));
  const std::string sum = error_of([&] { x + w; });
  EXPECT_THAT(sum, HasSubstr("tensor_test.cc:" + std::to_string(__LINE__ - 1) + ":"));
  EXPECT_THAT(sum, HasSubstr("operator+ cannot broadcast an axis of size 32 with one of size 128"));
}

TEST(Errors, NameTheirCause) {
  const std::vector<std::pair<std::function<void()>, std::string>> cases = {
      {[] { tg::full({}, 0.5, DType::i32); },
       "the floating-point number 0.5 cannot be used as i32"},
      {[] { tensor(1) + INT64_MAX; }, "the number 9223372036854775807 does not fit i32"},
      {[] { tg::exp(tensor(1)); }, "exp needs floating-point elements, not i32"},
      {[] { tg::select(matrix(), 1, 2); }, "select needs a bool condition"},
      {[] { tg::sum(matrix(), 2); }, "sum finds no axis 2 among 2"},
      {[] { tg::mean(matrix(), {0, -2}); }, "mean was given axis 0 twice"},
      {[] { tg::reshape(matrix(), {4, -1}); },
       "reshape cannot fit 6 elements into the shape [4, -1]"},
      {[] { tg::reshape(matrix(), {-1, -1}); },
       "reshape cannot fit 6 elements into the shape [-1, -1]"},
      {[] { tg::transpose(matrix(), {0}); },
       "transpose needs one entry of `permutation` for each axis"},
      {[] { tg::slice(matrix(), {.step = 0}); }, "slice needs a stride from 1"},
      {[] { tg::pad(matrix(), {{-3, 0}, {}}); }, "pad crops more than there is of axis 0"},
      {[] { tg::concatenate({matrix(), tensor({1.})}); },
       "f64[2, 3] has rank 2 and f64[1] has rank 1"},
      {[] { tg::zeros({-2}); }, "f64[-2] has a negative extent"},
      {[] { tg::zeros({1L << 40, 1L << 40}); }, "has more than 2^44 elements"},
      {[] { tensor({{1, 2}, {3}}); }, "the rows of a tensor differ in length"},
      {[] { matrix().item(); }, "item() needs a tensor of one element, not f64[2, 3]"},
      {[] { matrix().at({2, 0}); }, "f64[2, 3] has no element at [2, 0]"},
      {[x = matrix()] { x.data<float>(); }, "data() cannot give f64[2, 3] as f32"},
      {[] { Tensor() + 1; }, "this Tensor is empty"},
  };
  for (const auto& [action, message] : cases) EXPECT_THAT(error_of(action), HasSubstr(message));
}

}  // namespace
