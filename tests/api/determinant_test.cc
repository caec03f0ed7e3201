// det at any rank and at the ends of the range, against Leibniz's formula and closed forms.

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <numeric>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;
using Function = std::function<Tensor(X)>;

Tensor det(X a) { return tg::det(a); }

// Of one matrix.
Tensor leibniz(X a) {
  const int64_t n = a.extent(0);
  std::vector<int64_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::vector<int64_t> places;
  std::vector<double> signs;
  do {
    double sign = 1;
    for (int64_t i = 0; i < n; ++i) {
      places.push_back(i * n + order[i]);
      for (int64_t j = 0; j < i; ++j) sign = order[j] > order[i] ? -sign : sign;
    }
    signs.push_back(sign);
  } while (std::ranges::next_permutation(order).found);
  return tg::sum(tensor(signs, {-1}) * tg::prod(tg::flatten(a)[tensor(places, {-1, n})], 1));
}

Function along(const Function& f, X direction) {
  return [=](X a) { return tg::jvp(f, a, direction).second; };
}

Function gradient_of(const Function& f) {
  return tg::grad([=](X a) { return tg::sum(tg::real(f(a))); });
}

// Matrices of every rank, with dependence that is exact, and that only holds to rounding.
Tensor of_every_rank(int64_t n, DType dtype) {
  const Tensor left = uniform({n, n}, -1, 1, 1, dtype);
  const Tensor right = uniform({n, n}, -1, 1, 2, dtype);
  std::vector<Tensor> all;
  for (int64_t rank = 0; rank <= n; ++rank) {
    const Tensor kept = left * (tg::arange(n) < rank);
    all.push_back(kept);
    all.push_back(tg::matmul(kept, right));
  }
  all.push_back(tg::eye(n, {.offset = 1, .dtype = dtype}));
  all.push_back(tg::matmul(left * tg::select(tg::arange(n) == 0, 1e-9, 1.0), right));
  return tg::stack(all);
}

double distance(X a, X b) { return tg::max(tg::abs(a - b)).item(); }

class AnyRank : public testing::TestWithParam<std::pair<int64_t, DType>> {};

TEST_P(AnyRank, HasThreeDerivatives) {
  const auto [n, dtype] = GetParam();
  const Tensor a = of_every_rank(n, dtype);
  const Tensor first = uniform({n, n}, -1, 1, 3, dtype);
  const Tensor second = uniform({n, n}, -1, 1, 4, dtype);
  const auto derivatives = [&](const Function& f) {
    return tg::vmap([=](X x) {
      return tg::stack({gradient_of(f)(x), along(gradient_of(f), first)(x),
                        gradient_of(along(along(f, first), second))(x)});
    });
  };
  const Tensor expected = tg::jit(derivatives(leibniz), {.target = tg::Target::reference})(a);
  EXPECT_LT(distance(compiled(derivatives(det))(a), expected), 1e-10);
  EXPECT_LT(distance(tg::jit(derivatives(det), {.target = tg::Target::reference})(a), expected),
            1e-10);
}

INSTANTIATE_TEST_SUITE_P(Determinant, AnyRank,
                         testing::Values(std::pair(2, DType::f64), std::pair(4, DType::c128),
                                         std::pair(6, DType::f64)));

TEST(Determinant, BatchHasSecondDerivativesInReverseMode) {
  const Tensor a = of_every_rank(5, DType::c128);
  const Tensor weights = uniform(a.shape(), -1, 1, 3, DType::c128);
  const auto twice = [&](const Function& f) {
    return tg::jit(gradient_of([=](X x) { return gradient_of(f)(x) * weights; }),
                   {.target = tg::Target::reference})(a);
  };
  EXPECT_LT(distance(twice(det), twice(tg::vmap(leibniz))), 1e-10);
}

TEST(Determinant, HessianOfASingularDiagonal) {
  const auto curvature = tg::hessian([](X x) { return tg::det(tg::embed_diag(x)); });
  EXPECT_GIVES(curvature(tensor({0.0, 1.0, 2.0})),
               tensor({{0.0, 2.0, 1.0}, {2.0, 0.0, 0.0}, {1.0, 0.0, 0.0}}));
  const auto of_product = tg::hessian([](X x) { return tg::prod(x); });
  const Tensor x = tensor({3.0, 1e-200, 2.0, 1.0, 5.0});
  EXPECT_GIVES(curvature(x), of_product(x));
}

// t⁵·(1 + t), where the rank is five short.
TEST(Determinant, OrderThatRoundingWouldSwampIsNaN) {
  Function f = [](X t) {
    return tg::det(tg::embed_diag(t + (tg::arange(6) == 5)) + t * tg::eye(6, {.offset = 1}));
  };
  const auto at_zero = [&] {
    return tg::jit(f, {.target = tg::Target::reference})(tensor(0.0)).item();
  };
  for (int order = 0; order < 5; ++order) f = along(f, tensor(1.0));
  EXPECT_NEAR(at_zero(), 120, 1e-10);
  f = along(f, tensor(1.0));
  EXPECT_TRUE(std::isnan(at_zero()));
}

TEST(Determinant, SymbolicSizeMayBeSmall) {
  const auto f = [](const Function& g) {
    return [=](X a) { return along(gradient_of(g), a * a + 1)(a); };
  };
  const auto traced = tg::trace_once(f(det), std::tuple(tg::placeholder({"n", "n"})));
  for (int64_t n : {2, 5}) {
    const Tensor a = of_every_rank(n, DType::f64)[2 * n - 1];
    EXPECT_LT(distance(traced(a), f(leibniz)(a)), 1e-11);
  }
}

// Each element is within `tolerance` of its own size.
void expect_each(X actual, X expected, double tolerance) {
  EXPECT_TRUE(tg::all(tg::abs(actual - expected) <= tolerance * tg::abs(expected)).item<bool>())
      << actual << " is not " << expected;
}

TEST(Determinant, LeavesTheRangeOnlyIfItsResultDoes) {
  for (const auto& [dtype, large] :
       {std::pair(DType::f64, 1e200), {DType::f32, 1e25}, {DType::c128, 1e200}}) {
    const auto as_given = [own = dtype](X x) { return tg::convert(x, own); };
    const Tensor d = as_given(tensor({large, large, 1 / large, 1 / large, 2.0}));
    expect_each(compiled(det)(tg::embed_diag(d)), as_given(tensor(2.0)), 1e-6);
    expect_each(compiled(gradient_of(det))(tg::embed_diag(d)), tg::embed_diag(2 / d), 1e-6);
    // The multiplier underflows.
    const Tensor rows = as_given(tensor({{1 / large, 1 / large}, {large, 3 * large}}));
    expect_each(compiled(det)(rows), as_given(tensor(2.0)), 1e-6);
    expect_each(compiled(det)(tg::transpose(rows)), as_given(tensor(2.0)), 1e-6);
    // The largest elements are not those that matter.
    const Tensor chain =
        as_given(tensor({{1 / large, 0.0, 0.0}, {large, 1 / large, 0.0}, {0.0, large, large}}));
    for (X a : {chain, tg::transpose(chain)})
      expect_each(compiled(det)(a), as_given(tensor(1 / large)), 1e-6);
    EXPECT_NEAR(tg::slogdet(rows).log_abs.item(), std::numbers::ln2, 1e-6);
  }
}

TEST(Determinant, GradientIsInRangeWhereTheValueIsNot) {
  const auto slope = compiled(gradient_of(det));
  for (double size : {1e70, 1e-70})
    expect_each(slope(size * tg::eye(5)), std::pow(size, 4) * tg::eye(5), 1e-13);
  expect_each(slope(tg::embed_diag(tensor({1e200, 1e200, 0.0, 1e-200, 1e-200}))),
              tg::embed_diag(tensor({0.0, 0.0, 1.0, 0.0, 0.0})), 1e-13);
}

TEST(Determinant, ManyPivotsDoNotOverflowTogether) {
  const Tensor d = tg::convert(tg::select(tg::arange(60) < 30, 1000.0, 0.001), DType::f32);
  EXPECT_NEAR(compiled(det)(tg::embed_diag(d)).item(), 1, 1e-5);
}

// Rows and columns of [[3, 5], [7, 11]] are scaled by powers of two, so the inverse is exact.
TEST(Determinant, TheInverseOfTwoRowsIsRightOverTheWholeRange) {
  for (const DType dtype : {DType::f64, DType::f32}) {
    const int most = dtype == DType::f64 ? 1015 : 119;
    const std::vector<int> orders = {-most,    -most * 3 / 5, -most / 2, 0,
                                     most / 2, most * 3 / 5,  most};
    std::vector<double> matrices;
    std::vector<double> inverses;
    for (const int a : orders) {
      for (const int b : orders) {
        for (const int c : orders) {
          const int d = b + c - a;
          if (std::abs(d) > most) continue;
          matrices.insert(matrices.end(), {std::ldexp(3, a), std::ldexp(5, b), std::ldexp(7, c),
                                           std::ldexp(11, d)});
          inverses.insert(inverses.end(), {std::ldexp(-5.5, -a), std::ldexp(2.5, -c),
                                           std::ldexp(3.5, -b), std::ldexp(-1.5, -d)});
        }
      }
    }
    const auto as_tensor = [&](const std::vector<double>& elements) {
      return tg::convert(tensor(elements, {-1, 2, 2}), dtype);
    };
    EXPECT_TRUE(close(on_both_targets([](X x) { return tg::inverse(x); }, as_tensor(matrices)),
                      as_tensor(inverses), 0));
  }
}

TEST(Determinant, TheInverseOfTwoRowsHasTheDerivativesOfASolve) {
  const Tensor a = uniform({5, 2, 2}, -1, 1, 0) + 2 * tg::eye(2);
  const auto curvature = [&](const Function& invert) {
    return compiled(tg::hessian([&](X x) { return tg::sum(tg::sin(invert(x))); }))(a);
  };
  EXPECT_TRUE(close_in_norm(curvature([](X x) { return tg::inverse(x); }), curvature([&](X x) {
                              return tg::solve(x, tg::zeros_like(a) + tg::eye(2));
                            })));
  EXPECT_FALSE(tg::any(tg::is_finite(tg::inverse(tensor({{0.1, 0.3}, {0.1, 0.3}})))).item<bool>());
}

}  // namespace
