// Captured tensors as constants of the compiled function.

#include <cmath>
#include <cstdlib>
#include <functional>
#include <limits>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::OutOfRange;
using tg::Tensor;
using X = const Tensor&;

class ConstantData : public testing::Test {
 protected:
  // The other tests pass what they capture.
  ConstantData() { unsetenv("TANGRAM_CAPTURE_BYTES"); }

  static std::string plan_of(const std::function<Tensor(X)>& f, X x) {
    testing::internal::CaptureStderr();
    tg::jit(f, {.print_after = {"plan"}})(x);
    return testing::internal::GetCapturedStderr();
  }
};

TEST_F(ConstantData, IndexesAsPassedDataDoes) {
  for (const DType dtype : {DType::i8, DType::u8, DType::i32, DType::u32, DType::i64}) {
    for (const tg::Shape& shape : {tg::Shape{131}, {9, 21}, {40, 3}}) {
      for (const double low : {0, is_unsigned(dtype) ? 5 : -100}) {
        SCOPED_TRACE(std::string(name_of(dtype)) + testing::PrintToString(shape));
        const Tensor places = uniform(shape, low, 100, 1, dtype);
        const auto loss = [&](X x) {
          const Tensor column = x[{tg::ellipsis, 1}];
          return tg::sum(tg::sin(x[places])) +
                 tg::sum(column[tg::reverse(places, 0)] * column[places]);
        };
        on_both_targets(tg::grad(loss), uniform({100, 2}, 0.1, 1, 2));
      }
    }
  }
}

TEST_F(ConstantData, KeepsTheRulesForIndicesOutOfRange) {
  const Tensor x = uniform({20}, 1, 2, 1);
  const Tensor places = uniform({90}, -25, 25, 2, DType::i64);
  for (const OutOfRange rule : {OutOfRange::clamp, OutOfRange::drop}) {
    on_both_targets([&](X y) { return tg::gather(y, places, {rule}); }, x);
    on_both_targets([&](X y) { return tg::scatter(y, places, y[0], {tg::Combine::add, rule}); }, x);
  }
  EXPECT_REFUSED(tg::jit([&](X y) { return y[places]; })(x), "out of range");
}

TEST_F(ConstantData, IsCheckedAndWorkedOnOnce) {
  const Tensor places = uniform({90}, -20, 20, 1, DType::i64);
  const Tensor scales = uniform({90}, 1, 2, 2);
  const auto f = [&](X x) { return x[places] * tg::log(scales); };
  const Tensor x = uniform({20}, 1, 2, 3);
  on_both_targets(f, x);
  EXPECT_THAT(plan_of(f, x), testing::Not(testing::ContainsRegex("require| log")));
  setenv("TANGRAM_CAPTURE_BYTES", "0", 1);
  EXPECT_THAT(plan_of(f, x),
              testing::AllOf(testing::HasSubstr("require"), testing::HasSubstr(" log")));
  setenv("TANGRAM_CAPTURE_BYTES", "1MB", 1);
  EXPECT_REFUSED(tg::jit(f)(x), "TANGRAM_CAPTURE_BYTES has to be a number of bytes");
}

TEST_F(ConstantData, LeavesOutAView) {
  std::vector<double> data(100, 4);
  const auto f = tg::jit([v = tg::view(data)](X x) { return tg::sum(tg::sqrt(v) * x); });
  EXPECT_EQ(f(tg::tensor(1.0)).item(), 200);
  data[7] = 9;
  EXPECT_EQ(f(tg::tensor(1.0)).item(), 201);
}

// A product with a constant 0 may be dropped, but not where that would hide a NaN.
TEST_F(ConstantData, KeepsTheNansOfProductsWithItsZeros) {
  const Tensor matrix = tg::tensor({{1., 0.}, {0., 2.}});
  const Tensor x = tg::tensor({1., std::numeric_limits<double>::infinity()});
  const Tensor y = on_both_targets([&](X own) { return tg::matmul(matrix, own); }, x);
  EXPECT_TRUE(std::isnan(y.at({0})));
}

}  // namespace
