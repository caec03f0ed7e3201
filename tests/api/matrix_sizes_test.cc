// Factorizations take another path at each size: written out, one call to LAPACK, or shared among
// threads. All are held to their defining equations, and to the reference evaluator.

#include <cmath>
#include <limits>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using X = const Tensor&;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Case {
  int64_t rows;
  int64_t columns;
  DType dtype;

  double tolerance() const { return real_of(dtype) == DType::f32 ? 3e-5 : 1e-13; }
  int64_t rank() const { return std::min(rows, columns); }
  Tensor batch() const { return uniform({11, rows, columns}, -1, 1, rows + columns, dtype); }
};

template <typename F>
auto evaluated(F f, X a) {
  return tg::jit(f, {.target = tg::Target::reference})(a);
}

Tensor like(X values, X model) { return tg::convert(values, model.dtype()); }
Tensor as_rows(X values) { return values[{tg::ellipsis, tg::new_axis, tg::Range{}}]; }

void expect_orthonormal(X q, double tolerance) {
  const Tensor products = tg::matmul(adjoint(q), q);
  const Tensor identity = like(tg::eye(q.shape().back()), q) + tg::zeros_like(products);
  EXPECT_TRUE(close_in_norm(products, identity, tolerance));
}

void expect_lu(X a, double tolerance) {
  const auto factor = [](X x) { return tg::lu(x); };
  const tg::Lu actual = compiled(factor)(a);
  const tg::Lu expected = evaluated(factor, a);
  EXPECT_TRUE(close(actual.pivots, expected.pivots));
  EXPECT_TRUE(close(actual.permutation, expected.permutation));
  EXPECT_TRUE(close_in_norm(actual.factors, expected.factors, tolerance));
}

void expect_qr(X a, double tolerance) {
  const auto factor = [](X x) { return tg::qr(x); };
  const tg::Qr actual = compiled(factor)(a);
  const tg::Qr expected = evaluated(factor, a);
  EXPECT_TRUE(close_in_norm(actual.q, expected.q, tolerance));
  EXPECT_TRUE(close_in_norm(actual.r, expected.r, tolerance));
}

void expect_svd(X a, double tolerance) {
  const auto factor = [](X x) { return tg::svd(x); };
  const auto [u, s, vh] = compiled(factor)(a);
  EXPECT_TRUE(close_in_norm(s, evaluated(factor, a).s, tolerance));
  EXPECT_TRUE(close_in_norm(tg::matmul(u * as_rows(s), vh), a, tolerance));
  expect_orthonormal(u, tolerance);
  expect_orthonormal(adjoint(vh), tolerance);
}

void expect_eigh(X a, double tolerance) {
  const auto factor = [](X x) { return tg::eigh(x); };
  const auto [w, v] = compiled(factor)(a);
  EXPECT_TRUE(close_in_norm(w, evaluated(factor, a).values, tolerance));
  EXPECT_TRUE(
      close_in_norm(tg::matmul(v * as_rows(w), adjoint(v)), a / 2 + adjoint(a) / 2, tolerance));
  expect_orthonormal(v, tolerance);
}

TEST(SmallMatrices, EliminateAndReflectAsLapackDoes) {
  for (const Case own : {Case{1, 1, DType::c128}, Case{2, 5, DType::f32}, Case{7, 3, DType::f64},
                         Case{8, 8, DType::f64}, Case{3, 3, DType::c64}, Case{4, 2, DType::c128},
                         Case{10, 10, DType::f64}}) {
    SCOPED_TRACE(testing::Message() << own.rows << " by " << own.columns);
    expect_lu(own.batch(), own.tolerance());
    expect_qr(own.batch(), own.tolerance());
  }
}

TEST(SmallMatrices, HaveTheirSpectra) {
  for (const Case own : {Case{1, 1, DType::f64}, Case{2, 2, DType::f32}, Case{3, 3, DType::c64},
                         Case{2, 4, DType::c128}, Case{5, 3, DType::f64}, Case{6, 6, DType::f32},
                         Case{7, 7, DType::f64}}) {
    SCOPED_TRACE(testing::Message() << own.rows << " by " << own.columns);
    expect_svd(own.batch(), own.tolerance());
    if (own.rows == own.columns) expect_eigh(own.batch(), own.tolerance());
  }
}

TEST(SmallMatrices, KeepOrthonormalVectorsAtAnyRankAndScale) {
  const Tensor column = uniform({3, 1}, -1, 1, 1);
  const Tensor full = uniform({3, 3}, -1, 1, 2);
  const Tensor singular = tg::stack(
      {tg::zeros({3, 3}), tg::eye(3), tg::ones({3, 3}), column * tg::transpose(column),
       tg::triu(full, 1), full * tg::tensor({1., 1e-9, 1e-30}), tg::eye(3) + 1e-12 * full});
  for (const DType dtype : {DType::f32, DType::f64}) {
    const double tolerance = Case{3, 3, dtype}.tolerance();
    const double far = dtype == DType::f32 ? 1e30 : 1e300;
    for (const double scale : {1.0, far, 1 / far}) {
      expect_svd(tg::convert(singular * scale, dtype), tolerance);
      expect_eigh(tg::convert(singular * scale, dtype), tolerance);
    }
  }
}

TEST(SmallMatrices, DoNotDependOnTheirNeighbours) {
  const auto results = compiled([](X a) {
    return tg::concatenate({tg::lu(a).factors, tg::qr(a).q, tg::svd(a).u, tg::eigh(a).vectors}, -1);
  });
  const Tensor easy = tg::eye(3) * tg::tensor({1., 2., 3.}) + 1e-9;
  const Tensor alone = results(tg::stack({easy, easy}))[0];
  EXPECT_TRUE(close(results(tg::stack({easy, uniform({3, 3}, -1, 1, 3)}))[0], alone, 0));
  for (const double bad : {kNaN, kInfinity}) {
    const Tensor both = results(tg::stack({easy, tg::scatter(easy, {0, 2}, bad)}));
    EXPECT_TRUE(close(both[0], alone, 0));
    EXPECT_TRUE(close(both[1], tg::full({3, 12}, kNaN)));
  }
}

TEST(SmallMatrices, SolveComplexSystems) {
  const Tensor a = uniform({5, 4, 4}, -1, 1, 1, DType::c128);
  const Tensor b = uniform({5, 4, 3}, -1, 1, 2, DType::c128);
  const Tensor positive = tg::matmul(a, adjoint(a)) + tg::eye(4);
  const Tensor root = compiled([](X x) { return tg::cholesky(x); })(positive);
  EXPECT_TRUE(close(root, tg::tril(root)));
  EXPECT_TRUE(close_in_norm(tg::matmul(root, adjoint(root)), positive));
  EXPECT_TRUE(close_in_norm(tg::matmul(a, compiled([&](X x) { return tg::solve(x, b); })(a)), b));
}

TEST(SmallMatrices, TwoRowsHaveADeterminantOverTheWholeRange) {
  const auto det = [](double a, double b, double c, double d) {
    return compiled([](X x) { return tg::det(x); })(tg::tensor({{a, b}, {c, d}})).item();
  };
  EXPECT_EQ(det(0.1, 0.7, 0.1, 0.7), 0);
  EXPECT_EQ(det(1e300, 1e300, 1e300, 1e300), 0);
  EXPECT_EQ(det(0x1p520, 0x1p520, 0x1p520, 0x1p520 + 0x1p480), 0x1p1000);
  EXPECT_EQ(det(0x1p1000, 0x1p1000, 0x1p-1000, 0x1p-999), 1);
  EXPECT_EQ(det(1e300, 0, 0, -1e300), -kInfinity);
  EXPECT_TRUE(std::isnan(det(kInfinity, 0, 0, 1)));
}

TEST(LargeMatrices, LuSwapsTheSameRows) {
  expect_lu(uniform({149, 149}, -1, 1, 1), 1e-11);
  expect_lu(uniform({2, 130, 130}, -1, 1, 2), 1e-11);
  const Tensor a = uniform({290, 290}, -1, 1, 3, DType::f32);
  const tg::Lu lu = tg::lu(a);
  const Tensor l = tg::tril(lu.factors, -1) + like(tg::eye(290), a);
  EXPECT_LE(tg::max(tg::abs(l)).item(), 1);
  EXPECT_TRUE(close_in_norm(tg::matmul(l, tg::triu(lu.factors)), a[lu.permutation], 1e-4));
}

TEST(LargeMatrices, LuKeepsItsFailuresAndSmallPivots) {
  const Tensor a = uniform({130, 130}, -1, 1, 1);
  EXPECT_TRUE(
      close(tg::lu(tg::scatter(a, {129, 70}, kInfinity)).factors, tg::full({130, 130}, kNaN)));
  expect_lu(tg::scatter(a, {tg::Range{}, 60}, 0), 1e-11);
  const Tensor faint = tg::scatter(tg::ones({130}), 0, 0x1p-1030);
  expect_lu(tg::round(a * 1000) * faint, 1e-11);
}

TEST(LargeMatrices, TallQrHasTheSignsOfReflections) {
  const Tensor a = uniform({403, 13}, -1, 1, 1);
  expect_qr(a, 1e-13);
  expect_qr(tg::convert(tg::stack({a, -a, a + 1}), DType::f32), 1e-5);
  // Here LAPACK has its conventions: nothing to reflect, and a pivot of zero.
  expect_qr(tg::triu(a), 1e-13);
  expect_qr(tg::scatter(a, {0, 0}, 0), 1e-13);
  expect_qr(a * 1e200, 1e-13);
  expect_qr(a * 1e-200, 1e-13);
}

TEST(LargeMatrices, TallQrIsOrthogonalHoweverIllConditioned) {
  const Tensor a = uniform({403, 13}, -1, 1, 1);
  for (const double spread : {1e-3, 1e-6, 1e-7, 1e-8, 1e-12, 0.0}) {
    const Tensor nearly_parallel = a[{tg::Range{}, tg::Range{0, 1}}] + spread * a;
    const auto [q, r] = tg::qr(nearly_parallel);
    expect_orthonormal(q, 1e-14);
    EXPECT_TRUE(close_in_norm(tg::matmul(q, r), nearly_parallel, 1e-14));
  }
}

TEST(LargeMatrices, SolveSkipsOnlyTheZerosThatStayZeros) {
  const Tensor a = uniform({200, 200}, -0.05, 0.05, 1) + tg::eye(200);
  const Tensor b = uniform({200, 200}, -1, 1, 2);
  for (const bool lower : {true, false}) {
    const auto part = [&](X x) { return lower ? tg::tril(x) : tg::triu(x); };
    for (const Tensor& right : {part(b), b[{tg::Range{}, tg::Range{0, 3}}]}) {
      EXPECT_TRUE(close_in_norm(
          tg::matmul(part(a), tg::triangular_solve(a, right, {.lower = lower})), right));
    }
    const int64_t first = lower ? 0 : 199;
    const Tensor spoilt =
        tg::triangular_solve(tg::scatter(a, {first, first}, kNaN), part(b), {.lower = lower});
    EXPECT_TRUE(close(spoilt, tg::full({200, 200}, kNaN)));
  }
}

}  // namespace
