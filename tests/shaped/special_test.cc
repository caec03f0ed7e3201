// The special functions on shaped tensors: each result's C++ type, and its value.

// special.h comes first, so that it sees no shaped form.
#include <tangram/special.h>
// Then all of them.
#include <tangram/shaped_special.h>

#include <cmath>
#include <concepts>
#include <numbers>

#include "tests/support/support.h"

namespace {

namespace sp = tg::special;
using Column = tg::Shaped<float, "n", 1>;
using Row = tg::Shaped<double, 2>;
using Table = tg::Shaped<double, "n", 2>;

#define UNARY(name) static_assert(std::same_as<decltype(sp::name(Column())), Column>);
#define BINARY(name) static_assert(std::same_as<decltype(sp::name(Column(), Row())), Table>);
#define TERNARY(name) static_assert(std::same_as<decltype(sp::name(Column(), 2, Row())), Table>);
TANGRAM_SHAPED_SPECIAL_UNARY(UNARY)
TANGRAM_SHAPED_SPECIAL_BINARY(BINARY)
TANGRAM_SHAPED_SPECIAL_TERNARY(TERNARY)
UNARY(erf)
UNARY(erfc)
UNARY(digamma)
BINARY(polygamma)

TEST(ShapedSpecial, GivesTheValuesOfClosedForms) {
  const Row x(tg::tensor({0.25, 0.5}));
  const Row logits = sp::logit(x);
  EXPECT_TRUE(close(logits, tg::tensor({-std::log(3), 0.})));
  EXPECT_TRUE(close(sp::expit(logits), x));
  const Table products = sp::xlogy(Column(tg::tensor({2.F}, {1, 1})), x);
  EXPECT_TRUE(close(products, tg::tensor({-std::log(16), -std::log(4)}, {1, 2})));
  const Row squares = sp::betainc(2, 1, x);
  EXPECT_TRUE(close(squares, tg::tensor({0.0625, 0.25})));

  const double basel = std::numbers::pi * std::numbers::pi / 6;
  const Row by_number = sp::polygamma(1, 4 * x);
  EXPECT_TRUE(close(by_number, tg::tensor({basel, basel - 1})));
  const Row by_tensor = sp::polygamma(tg::iota<int, 2>(), 1.0);
  EXPECT_TRUE(close(by_tensor, tg::tensor({-std::numbers::egamma, basel})));
}

}  // namespace
