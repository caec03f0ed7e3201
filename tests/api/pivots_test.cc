// Zero and subnormal pivots, dependent columns, and singular values that are cut off.

#include <cmath>
#include <complex>
#include <functional>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;
using Function = std::function<Tensor(X)>;

double distance(X a, X b) { return tg::max(tg::abs(a - b)).item(); }
bool has_nan(X a) { return tg::any(tg::is_nan(tg::abs(a))).item<bool>(); }

Function along(const Function& f, X direction) {
  return [=](X a) { return tg::jvp(f, a, direction).second; };
}

Function gradient_of(const Function& f) {
  return tg::grad([=](X a) { return tg::sum(tg::sin(tg::real(f(a)))); });
}

Tensor evaluated(const Function& f, X a) {
  return tg::jit(f, {.target = tg::Target::reference})(a);
}

void expect_slope(const Function& f, X a, X direction) {
  const double step = 1e-6;
  const Tensor expected =
      (evaluated(f, a + step * direction) - evaluated(f, a - step * direction)) / (2 * step);
  EXPECT_LT(distance(evaluated(along(f, direction), a), expected), 1e-7);
}

// Against finite differences: the first in both modes, and the second if there is one.
void expect_derivatives(const Function& f, X a, bool has_second = true) {
  const Tensor direction = uniform(a.shape(), -1, 1, 5, a.dtype());
  expect_slope(f, a, direction);
  const Function total = [&](X x) { return tg::sum(tg::sin(tg::real(f(x)))); };
  EXPECT_NEAR(tg::real(tg::dot_fields(compiled(gradient_of(f))(a), direction)).item(),
              evaluated(along(total, direction), a).item(), 1e-11);
  const Tensor forward = evaluated(along(gradient_of(f), direction), a);
  const Tensor backward = evaluated(
      tg::grad([&](X x) { return tg::real(tg::dot_fields(gradient_of(f)(x), direction)); }), a);
  if (!has_second) {
    EXPECT_TRUE(has_nan(forward) && has_nan(backward));
    return;
  }
  expect_slope(gradient_of(f), a, direction);
  EXPECT_LT(distance(forward, backward), 1e-10);
}

void expect_no_derivative(const Function& f, X a) {
  EXPECT_TRUE(has_nan(evaluated(along(f, tg::ones_like(a)), a)));
  EXPECT_TRUE(has_nan(compiled(gradient_of(f))(a)));
}

TEST(Lu, ZeroLastPivotHasADerivative) {
  const auto factors = [](X a) { return tg::lu(a).factors; };
  expect_derivatives(factors, tensor({{1.0, 2.0}, {2.0, 4.0}}));
  expect_derivatives(factors, tensor({{1.0, 2.0, 5.0}, {2.0, 4.0, 1.0}}) * std::complex(1.0, 1.0));
}

TEST(Lu, FactorsAheadOfAZeroPivotKeepTheirs) {
  const Tensor a = tensor({{2.0, 4.0, 1.0}, {1.0, 2.0, 3.0}, {0.5, 1.0, 7.0}, {0.25, 0.5, 1.0}});
  expect_derivatives(
      [](X x) { return tg::lu(x).factors[0] * tg::sum(tg::transpose(tg::lu(x).factors)[0]); }, a);
  expect_no_derivative([](X x) { return tg::lu(x).factors[{2, 1}]; }, a);
  expect_no_derivative([](X x) { return tg::lu(x).factors[{2, 2}]; }, a);
}

TEST(Qr, DependentColumnHasItsDerivativeOrNaN) {
  const Tensor a = tensor({{3.0, 0.3, 1.0}, {4.0, 0.4, 2.0}, {1.0, 0.1, -1.0}, {2.0, 0.2, 5.0}});
  for (X x : {a, tg::transpose(a)[tg::Range{0, 2}] * std::complex(1.0, 2.0)}) {
    expect_derivatives([](X y) { return tg::qr(y).r[0] * tg::sum(tg::transpose(tg::qr(y).q)[0]); },
                       x);
    expect_no_derivative([](X y) { return tg::qr(y).q[{0, 1}]; }, x);
    expect_no_derivative([](X y) { return tg::qr(y).r[{1, 1}]; }, x);
  }
  // The other columns fix the last of a real square Q.
  expect_derivatives([](X y) { return tg::stack({tg::qr(y).q, tg::qr(y).r}); },
                     tensor({{3.0, 6.0}, {4.0, 8.0}}));
}

TEST(PseudoInverse, CutoffHasTheDerivativeOfWhatItKeeps) {
  const auto truncated = [](X a) { return tg::pinv(a, {.cutoff = 0.2}); };
  for (DType dtype : {DType::f64, DType::c128}) {
    const auto [u, s, vh] = tg::svd(uniform({4, 3}, -1, 1, 1, dtype));
    const Tensor dropping = tg::matmul(u * tensor({2.0, 2.0, 0.3}), vh);
    const Tensor deficient = tg::matmul(u * tensor({2.0, 1.0, 0.0}), vh);
    const bool is_wide = dtype == DType::c128;
    expect_derivatives(truncated, is_wide ? adjoint(dropping) : dropping, /*has_second=*/false);
    expect_derivatives(truncated, is_wide ? adjoint(deficient) : deficient);
  }
}

TEST(PseudoInverse, HasDerivativesAtAConstantRank) {
  const Tensor right = uniform({2, 3}, -1, 1, 2);
  expect_derivatives(
      [&](X a) { return tg::lstsq(tg::matmul(a, right + a[{0, 0}]), tg::arange(4.0)); },
      tg::eye(4, {.columns = 2}) * 3 + uniform({4, 2}, -1, 1, 1));
}

TEST(Subnormal, PivotsAreDividedBy) {
  for (DType dtype : {DType::f32, DType::f64, DType::c64, DType::c128}) {
    const double tiny = real_of(dtype) == DType::f32 ? 0x1p-140 : 0x1p-1060;
    const double epsilon = real_of(dtype) == DType::f32 ? 0x1p-23 : 0x1p-52;
    const auto as_given = [&](X x) { return tg::convert(x, dtype); };
    const Tensor a = as_given(tensor({{tiny, 3.0}, {2 * tiny, 1.0}}));
    EXPECT_GIVES(tg::lu(a).factors, as_given(tensor({{2 * tiny, 1.0}, {0.5, 2.5}})));
    EXPECT_GIVES(tg::det(a), as_given(tensor(-5 * tiny)));
    EXPECT_NEAR(tg::slogdet(a).log_abs.item(), std::log(5.0) + std::log(tiny), 1e-4);
    const Tensor small = as_given(tiny * tensor({{3.0, 1.0}, {1.0, 3.0}}));
    const Tensor x = as_given(tensor({1.0, 2.0}));
    EXPECT_GIVES(tg::solve(small, tg::matmul(small, x)), x, 4 * epsilon);
    // Too many rows to be written out.
    const Tensor lower = as_given(tiny * tg::tril(tg::ones({20, 20})));
    EXPECT_GIVES(tg::triangular_solve(lower, lower), as_given(tg::eye(20)));
  }
}

TEST(Subnormal, LogDeterminantKeepsItsDigits) {
  EXPECT_GIVES(tg::slogdet(tensor({{2e-310, 1.0}, {1e-310, 3.0}})).log_abs,
               tensor(std::log(5e-310)));
}

}  // namespace
