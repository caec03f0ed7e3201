// The routines for matrices that are too large for generated code. Each matrix is built from the
// factors that are then expected of it.

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

double tolerance_of(DType dtype) { return real_of(dtype) == DType::f32 ? 1e-4 : 1e-12; }

// Well conditioned, and lower triangular.
Tensor some_roots(const tg::Shape& shape, uint64_t seed, DType dtype = DType::f64) {
  const int64_t n = shape.back();
  return tg::tril(uniform(shape, -1, 1, seed, dtype)) / std::sqrt(n) +
         2 * tg::eye(n, {.dtype = dtype});
}

Tensor product_with_adjoint(X a, X b) { return tg::matmul(a, adjoint(b)); }
Tensor root_of(X a) { return tg::cholesky(a); }
Tensor pushed(X a, X da) { return tg::jvp(root_of, a, da).second; }
Tensor pulled(X a, X dl) { return tg::vjp(root_of, a).second(dl); }

Tensor with_element(X a, int64_t row, int64_t column, double value) {
  const Tensor is_there = (tg::iota(a.shape(), 0) == row) & (tg::iota(a.shape(), 1) == column);
  return tg::select(is_there, value, a);
}

bool is_all_nan(X a) { return tg::max(tg::convert(a == a, DType::f64)).item() == 0; }

// ---- Cholesky

void expect_root_and_derivatives(const tg::Shape& shape, DType dtype,
                                 const tg::JitOptions& options) {
  SCOPED_TRACE(testing::Message() << shape.back() << " rows of " << name_of(dtype));
  const Tensor l = some_roots(shape, 1, dtype);
  const Tensor dl = tg::tril(uniform(shape, -1, 1, 2, dtype));
  const Tensor noise = uniform(shape, -1, 1, 3, dtype);
  const Tensor slope = noise + adjoint(noise);
  const auto all = [](X own, X change, X even, X other) {
    // Neither a skew part nor the cotangent's upper triangle counts.
    const Tensor a = product_with_adjoint(own, own) + other - adjoint(other);
    return std::tuple(root_of(a), pushed(a, 2 * product_with_adjoint(change, own)),
                      pulled(a, 2 * tg::matmul(even, own) + tg::triu(other, 1)));
  };
  const auto [root, tangent, cotangent] = tg::jit(all, options)(l, dl, slope, noise);
  EXPECT_TRUE(close_in_norm(root, l, tolerance_of(dtype)));
  EXPECT_TRUE(close_in_norm(tangent, dl, tolerance_of(dtype)));
  EXPECT_TRUE(close_in_norm(cotangent, slope, tolerance_of(dtype)));
}

TEST(Cholesky, HasItsDerivativesOnEveryTarget) {
  for (tg::Target target : {compiled_target(), tg::Target::reference})
    expect_root_and_derivatives({2, 17, 17}, DType::f64, {.target = target});
}

TEST(Cholesky, HasItsDerivativesAcrossPanelsAndThreads) {
  if (is_testing_gpu()) GTEST_SKIP();
  expect_root_and_derivatives({64, 64}, DType::f64, {});
  expect_root_and_derivatives({5, 65, 65}, DType::f32, {.threads = 3});
  expect_root_and_derivatives({257, 257}, DType::f64, {.threads = 2});
  expect_root_and_derivatives({2, 395, 395}, DType::f32, {.threads = 7});
}

TEST(Cholesky, FailsForOneMatrixAlone) {
  const int64_t n = is_testing_gpu() ? 17 : 150;
  const Tensor l = some_roots({n, n}, 1);
  const Tensor a = product_with_adjoint(l, l);
  const Tensor batch =
      tg::stack({a, with_element(a, n - 1, n - 1, -1), with_element(a, 2, n - 2, kNaN),
                 with_element(a, n - 2, 2, kInfinity), with_element(a, 9, 9, kInfinity)});
  const auto all = [](X x) {
    return tg::stack({root_of(x), pushed(x, x), pulled(x, tg::ones_like(x))}, 1);
  };
  const Tensor results = compiled(all)(batch);
  EXPECT_TRUE(close_in_norm(results[{0, 0}], l));
  EXPECT_TRUE(close_in_norm(results[{0, 1}], l / 2));
  EXPECT_TRUE(is_all_nan(results[tg::Range{1, 5}]));

  const auto of_first = [](X x) {
    return tg::sum(tg::select(tg::iota(x.shape(), 0) == 0, root_of(x), 0));
  };
  const Tensor slopes = compiled(tg::grad(of_first))(batch);
  EXPECT_TRUE(close_in_norm(slopes[0], results[{0, 2}]));
  EXPECT_EQ(tg::max(tg::abs(slopes[tg::Range{1, 5}])).item(), 0);
}

// The root of (L + tY)·(L + tY)ᵀ is L + tY, so each derivative of `f` is that of an exponential.
TEST(Cholesky, HasHigherDerivativesInAnyMixOfModes) {
  const int64_t n = is_testing_gpu() ? 17 : 70;
  const Tensor l = some_roots({n, n}, 1);
  const Tensor y = tg::tril(uniform({n, n}, -1, 1, 2));
  const auto f = [&](X t) {
    return tg::sum(tg::exp(root_of(product_with_adjoint(l + t * y, l + t * y))));
  };
  const auto forward = [](auto g) {
    return [=](X t) { return tg::jvp(g, t, tg::ones_like(t)).second; };
  };
  const auto expect = [&](auto derivative, int order) {
    EXPECT_TRUE(
        close(compiled(derivative)(tensor(0.0)), tg::sum(tg::exp(l) * tg::pow(y, order)), 1e-9));
  };
  expect(forward(forward(f)), 2);
  expect(forward(tg::grad(f)), 2);
  expect(tg::grad(forward(f)), 2);
  expect(tg::grad(tg::grad(tg::grad(f))), 3);
}

TEST(Cholesky, HasDerivativesUnderVmapAndAtARunTimeSize) {
  const Tensor l = some_roots({24, 24}, 1);
  const Tensor a = product_with_adjoint(l, l);
  const Tensor changes = tg::tril(uniform({3, 24, 24}, -1, 1, 2));
  const auto each = tg::vmap([&](X y) { return pushed(a, 2 * product_with_adjoint(y, l)); });
  EXPECT_TRUE(close_in_norm(compiled(each)(changes), changes));

  const auto log_det = [](X x, X size) {
    const Tensor corner = tg::dynamic_truncate(tg::dynamic_truncate(x, 0, size), 1, size);
    return 2 * tg::sum(tg::log(tg::extract_diag(root_of(corner))));
  };
  const auto corner = [&](int64_t size) { return a[{tg::Range{0, size}, tg::Range{0, size}}]; };
  // The smaller turns out to be generated code.
  for (const int64_t bound : {24, 8}) {
    EXPECT_TRUE(close_in_norm(compiled(tg::grad(log_det))(corner(bound), tensor(bound - 4)),
                              tg::pad(tg::inverse(corner(bound - 4)), {{0, 4, 0}, {0, 4, 0}}, 0)));
  }
}

// ---- Solves

TEST(Solve, ReadsATransposedTriangleWhereItLies) {
  const int64_t n = is_testing_gpu() ? 17 : 200;
  const Tensor l = some_roots({n, n}, 1);
  const Tensor unread = tg::triu(tg::full({n, n}, kNaN), 1);
  for (const bool is_lower : {true, false}) {
    const bool is_unit = !is_lower;
    const auto arranged = [&](X x) { return is_lower ? x : adjoint(x); };
    const Tensor meant = arranged(is_unit ? tg::tril(l, -1) + tg::eye(n) : l);
    const auto solve = compiled([&](X a, X b) {
      return tg::triangular_solve(a, b,
                                  {.lower = is_lower, .transpose = true, .unit_diagonal = is_unit});
    });
    // The last has zeros to skip.
    for (X x : {uniform({n, 3}, -1, 1, 2), uniform({n, n}, -1, 1, 3), adjoint(meant)})
      EXPECT_TRUE(close_in_norm(solve(arranged(l + unread), tg::matmul(adjoint(meant), x)), x));
  }
}

TEST(Solve, DividesByTheSubnormalPivotsOfATranspose) {
  const Tensor lower = 0x1p-1060 * tg::tril(tg::ones({20, 20}));
  const auto solve = [](X a, X b) { return tg::triangular_solve(a, b, {.transpose = true}); };
  EXPECT_TRUE(close(on_both_targets(solve, lower, adjoint(lower)), tg::eye(20)));
}

TEST(Solve, KeepsAMaskThatChangesItsTriangle) {
  const auto solve = [](X a, X b) { return tg::triangular_solve(tg::triu(a, -1), b); };
  const Tensor a = some_roots({20, 20}, 1);
  const Tensor x = uniform({20, 2}, 1, 2, 2);
  EXPECT_TRUE(close(on_both_targets(solve, a, tg::matmul(tg::triu(a, -1), x)), x));
}

TEST(Operands, SurviveForTheirOtherReaders) {
  if (is_testing_gpu()) GTEST_SKIP();
  const Tensor l = some_roots({130, 130}, 1);
  const auto all = [](X own) {
    const Tensor a = product_with_adjoint(own, own);
    const Tensor root = root_of(a);
    return tg::stack({tg::triangular_solve(root, root), tg::solve(a, a),
                      a - product_with_adjoint(root, own) + tg::eye(130)});
  };
  EXPECT_TRUE(close_in_norm(compiled(all)(l), tg::broadcast_to(tg::eye(130), {3, 130, 130})));

  const auto looped = [](X start) {
    const auto step = [](X a, X scale) {
      const Tensor root = root_of(a);
      return std::pair(scale * product_with_adjoint(root, root), a[{129, 0}] + root[{0, 129}]);
    };
    return tg::scan(step, start, tensor({2.0, 3.0, 4.0})).second;
  };
  const Tensor a = product_with_adjoint(l, l);
  EXPECT_TRUE(close(compiled(looped)(a), a[{129, 0}] * tensor({1.0, 2.0, 6.0})));
}

// ---- Spectra

Tensor orthonormal(int64_t rows, int64_t columns, uint64_t seed, DType dtype) {
  return tg::qr(uniform({rows, columns}, -1, 1, seed, dtype)).q;
}

Tensor with_singular_values(int64_t m, int64_t n, X s, DType dtype) {
  const int64_t k = s.extent(0);
  return product_with_adjoint(orthonormal(m, k, 1, dtype) * s, orthonormal(n, k, 2, dtype));
}

TEST(Svd, HasItsFactorsAtAnyShapeRankAndScale) {
  if (is_testing_gpu()) GTEST_SKIP();
  const auto svd = tg::jit([](X a) { return tg::svd(a); }, {.threads = 3});
  for (const auto& [m, n, dtype] : {std::tuple(150, 100, DType::f64),
                                    {50, 70, DType::f64},
                                    {64, 64, DType::f32},
                                    {700, 40, DType::f64},
                                    {601, 9, DType::f32}}) {
    const int64_t k = std::min(m, n);
    const double far = dtype == DType::f32 ? 1e30 : 1e290;
    const Tensor spread = tg::convert(tg::linspace(3.0, 1.0, k), dtype);
    const Tensor identity = tg::eye(k, {.dtype = dtype});
    for (X expected : {spread, tg::relu(spread - 2), spread * far, spread / far}) {
      const Tensor a = with_singular_values(m, n, expected, dtype);
      const auto [u, s, vh] = svd(a);
      EXPECT_TRUE(close_in_norm(s, expected, tolerance_of(dtype))) << m;
      EXPECT_TRUE(close_in_norm(tg::matmul(u * s, vh), a, tolerance_of(dtype))) << m;
      EXPECT_TRUE(close_in_norm(tg::matmul(adjoint(u), u), identity, tolerance_of(dtype))) << m;
      EXPECT_TRUE(close_in_norm(product_with_adjoint(vh, vh), identity, tolerance_of(dtype))) << m;
    }
    EXPECT_TRUE(is_all_nan(svd(with_element(tg::ones({m, n}, dtype), 5, 7, kNaN)).u));
  }
}

TEST(Svd, HasTheSameSignsInABatchAndOnOneThread) {
  if (is_testing_gpu()) GTEST_SKIP();
  const auto right = [](X a) { return tg::svd(a).vh; };
  for (const auto& [m, n] : {std::pair(60, 40), {40, 60}, {200, 150}, {700, 30}}) {
    const Tensor batch = uniform({3, m, n}, -1, 1, 1);
    const Tensor all = tg::jit(right, {.threads = 1})(batch);
    const auto alone = tg::jit(right, {.threads = 4});
    for (int64_t i = 0; i < 3; ++i) EXPECT_TRUE(close_in_norm(alone(batch[i]), all[i], 1e-9)) << m;
  }
}

TEST(Values, AreRightWithoutTheirVectors) {
  for (DType dtype : {DType::f32, DType::f64, DType::c64, DType::c128}) {
    const Tensor values = tg::convert(tg::linspace(3.0, 1.0, 12), real_of(dtype));
    const Tensor v = orthonormal(12, 12, 3, dtype);
    const auto both = compiled([](X tall, X square) {
      return tg::stack({tg::svd(tall).s, tg::svd(adjoint(tall)).s, -tg::eigh(-square).values}, 1);
    });
    const auto with_failure = [](X a) { return tg::stack({a, a * kInfinity}); };
    const Tensor found = both(with_failure(with_singular_values(30, 12, values, dtype)),
                              with_failure(product_with_adjoint(v * values, v)));
    EXPECT_TRUE(close(found[0], tg::broadcast_to(values, {3, 12}), tolerance_of(dtype)));
    EXPECT_TRUE(is_all_nan(found[1]));
  }
}

TEST(Values, AreRightAtARunTimeSize) {
  const auto sums = [](X a, X size) {
    const Tensor rows = tg::dynamic_truncate(a, 0, size);
    return tg::stack(
        {tg::sum(tg::svd(rows).s), tg::sum(tg::eigh(tg::dynamic_truncate(rows, 1, size)).values)});
  };
  const Tensor a = tg::embed_diag(-tg::arange(20.0));
  EXPECT_TRUE(close(on_both_targets(sums, a, tensor(5)), tensor({10.0, -10.0})));
}

}  // namespace
