// Data tables: neither a threshold nor the memory may grow in step with the rows, or their square.

#include <cmath>

#include "runtime/cpu/lapack.h"
#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

constexpr int64_t kRows = 100'000;

// They are orthogonal: ones, and ±size in turn.
Tensor two_columns(double size, DType dtype = DType::f32) {
  const Tensor signs = 1 - 2 * tg::convert(tg::arange(kRows) % 2, DType::f64);
  return tg::convert(tg::stack({tg::ones_like(signs), size * signs}, 1), dtype);
}

Tensor fit(X a, X b) { return tg::lstsq(a, b); }

TEST(Tall, LineFits) {
  const Tensor x = tensor({2.0f, 3.0f});
  const Tensor a = two_columns(0.01);
  EXPECT_TRUE(close(compiled(fit)(a, tg::matmul(a, x)), x, 1e-4));
  const Tensor steps = tg::convert(tg::arange(kRows), DType::f32);
  EXPECT_TRUE(
      close(compiled(fit)(tg::stack({tg::ones_like(steps), steps}, 1), 2 + 3 * steps), x, 1e-5));
}

TEST(Tall, AFewRowsOfCalendarYearsKeepTheirIntercept) {
  for (const int64_t rows : {21, 105, 252}) {
    const Tensor years = tg::convert(2000 + tg::arange(rows) % 21, DType::f32);
    const Tensor a = tg::stack({tg::ones_like(years), years}, 1);
    EXPECT_TRUE(close(compiled(fit)(a, 3 + 2 * years), tensor({3.0f, 2.0f}), 1e-5)) << rows;
  }
}

TEST(Tall, DependentColumnsStillCountAsOne) {
  for (DType dtype : {DType::f32, DType::f64}) {
    const Tensor a = tg::convert(tg::ones({kRows, 1}) * tensor({0.3, 0.4}), dtype);
    EXPECT_TRUE(close(compiled(fit)(a, tg::ones({kRows}, dtype)),
                      tg::convert(tensor({1.2, 1.6}), dtype), 1e-6));
    const auto slope = compiled(tg::grad([](X x) { return tg::qr(x).q[{0, 1}]; }));
    EXPECT_TRUE(std::isnan(slope(a).at({0, 1})));
  }
}

TEST(Tall, FitHasAGradientEitherWayUp) {
  const Tensor a = two_columns(0.01);
  const Tensor x = tensor({2.0f, 3.0f});
  const Tensor b = tg::matmul(a, x);
  const auto of_tall = [&](X s) { return tg::sum(tg::lstsq(a * s, b)); };
  EXPECT_TRUE(close(compiled(tg::grad(of_tall))(tg::ones_like(x)), -x, 1e-3));
  const auto of_wide = [&](X s) { return tg::sum(tg::pinv(tg::transpose(a * s))[0]); };
  EXPECT_TRUE(close(compiled(tg::grad(of_wide))(tg::ones_like(x)), tensor({-1e-5f, -1e-3f}), 1e-3));
}

TEST(Tall, PrincipalAxisTurns) {
  const Tensor x = two_columns(0.96);
  const Tensor sheared = tg::matmul(x, tg::eye(2, {.offset = 1, .dtype = DType::f32}));
  const auto turn = [&](X t) {
    const Tensor axis = tg::svd(x + t * sheared).vh[0];
    return axis[1] / axis[0];
  };
  EXPECT_NEAR(compiled(tg::grad(turn))(tensor(0.0f)).item(), 1 / (1 - 0.96 * 0.96), 0.01);
}

TEST(Tall, NearColumnsAreNotDependent) {
  const Tensor a = tg::matmul(two_columns(0.01), tensor({{1.0f, 1.0f}, {0.0f, 1.0f}}));
  const auto height = [&](X s) { return tg::abs(tg::qr(a * s).r[{1, 1}]); };
  EXPECT_NEAR(compiled(tg::grad(height))(tensor(1.0f)).item(), 0.01 * std::sqrt(kRows), 0.01);
}

TEST(Tall, LuHasAGradientEitherWayUp) {
  const Tensor a = two_columns(0.5, DType::f64);
  const auto corners = [&](X s) {
    return tg::lu(a * s).factors[{0, 0}] + tg::lu(tg::transpose(a * s)).factors[{1, 0}];
  };
  EXPECT_TRUE(close(compiled(tg::grad(corners))(tensor({1.0, 1.0})), tensor({0.5, 0.5})));
}

TEST(Large, CloseEigenvaluesAreNoCluster) {
  constexpr int64_t kSize = 600;
  const Tensor w = tg::concatenate({tg::linspace(0.0, 0.5, kSize - 2), tensor({1 - 0x1p-13, 1.0})});
  const auto turn = [](X a) {
    const Tensor v = tg::eigh(a).vectors;
    return v[{kSize - 2, kSize - 1}] / v[{kSize - 1, kSize - 1}];
  };
  EXPECT_NEAR(compiled(tg::grad(turn))(tg::convert(tg::embed_diag(w), DType::f32))
                  .at({kSize - 2, kSize - 1}),
              0x1p12, 1);
}

TEST(IllConditioned, PolynomialFitLeavesNoResidual) {
  const Tensor a = tg::pow(tg::reshape(tg::linspace(0.0, 1.0, 50), {50, 1}), tg::arange(17.0));
  EXPECT_GIVES(tg::matmul(a, tg::lstsq(a, tg::sum(a, 1))), tg::sum(a, 1));
}

TEST(Workspace, StaysInProportionToTheMatrix) {
  using enum tg::runtime::MatrixRoutine;
  for (const tg::runtime::MatrixRoutine routine : {kLu, kQr, kSvd}) {
    for (const int64_t length : {int64_t{60'000'000}, int64_t{66'000'000}, int64_t{1} << 27}) {
      for (const auto& [rows, columns] :
           {std::pair(int64_t{1}, length), {length, 1}, {2, length}}) {
        const int64_t bytes =
            scratch_bytes(tg::runtime::MatrixJob{routine, 0, 0, 1, rows, columns});
        EXPECT_GE(bytes, 4 * rows * columns);
        EXPECT_LE(bytes, 16 * rows * columns);
      }
    }
  }
}

}  // namespace
