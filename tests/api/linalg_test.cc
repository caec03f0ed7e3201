// Factorizations against their definitions, and derivatives at singular points. ops_test.cc holds
// the derivatives at ordinary ones against finite differences.

#include <cmath>
#include <complex>
#include <functional>
#include <limits>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using tg::tensor;
using X = const Tensor&;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Tensor diagonal_matrix(std::initializer_list<double> values) {
  return tg::eye(std::ssize(values)) * tensor(values);
}
Tensor with_columns_times(X a, X factors) {
  return a * tg::reshape(factors, {factors.extent(0), 1, -1});
}

// Each takes a batch of two, and gives what has to be zero.
void expect_zero(const std::function<Tensor(X)>& residual, const tg::Shape& shape) {
  for (DType dtype : {DType::f32, DType::f64, DType::c64, DType::c128}) {
    const Tensor a = uniform({2, shape[0], shape[1]}, -1, 1, 3, dtype);
    for (tg::Target target : {compiled_target(), tg::Target::reference}) {
      EXPECT_LT(tg::max(tg::abs(tg::jit(residual, {.target = target})(a))).item(),
                real_of(dtype) == DType::f32 ? 2e-5 : 1e-13)
          << name_of(dtype);
    }
  }
}

Tensor worst(const std::vector<Tensor>& residuals) {
  return tg::max(tg::stack(tg::map_fields([](X x) { return tg::max(tg::abs(x)); }, residuals)));
}

Tensor off_identity(X a) { return a - tg::eye(a.extent(-1), {.dtype = a.dtype()}); }

class AnyShape : public testing::TestWithParam<tg::Shape> {};

TEST_P(AnyShape, Lu) {
  expect_zero(
      [](X a) {
        const int64_t k = std::min(a.extent(1), a.extent(2));
        const tg::Lu lu = tg::lu(a);
        const Tensor l = tg::tril(lu.factors, -1)[{tg::ellipsis, tg::Range{0, k}}] +
                         tg::eye(a.extent(1), {.columns = k, .dtype = a.dtype()});
        const Tensor permuted =
            tg::vmap([](X rows, X order) { return rows[order]; })(a, lu.permutation);
        return tg::matmul(l, tg::triu(lu.factors)[{tg::Range{0, 2}, tg::Range{0, k}}]) - permuted;
      },
      GetParam());
}

TEST_P(AnyShape, Qr) {
  expect_zero(
      [](X a) {
        const auto [q, r] = tg::qr(a);
        return worst(
            {tg::matmul(q, r) - a, off_identity(tg::matmul(adjoint(q), q)), tg::tril(r, -1)});
      },
      GetParam());
}

TEST_P(AnyShape, Svd) {
  expect_zero(
      [](X a) {
        const auto [u, s, vh] = tg::svd(a);
        return worst({tg::matmul(with_columns_times(u, s), vh) - a,
                      off_identity(tg::matmul(adjoint(u), u)),
                      off_identity(tg::matmul(vh, adjoint(vh))), s - tg::cummin(tg::abs(s), 1)});
      },
      GetParam());
}

TEST_P(AnyShape, PseudoInverse) {
  expect_zero([](X a) { return tg::matmul(tg::matmul(a, tg::pinv(a)), a) - a; }, GetParam());
}

INSTANTIATE_TEST_SUITE_P(Matrices, AnyShape,
                         testing::Values(tg::Shape{5, 3}, tg::Shape{3, 6}, tg::Shape{1, 1}));

TEST(Square, Eigenvectors) {
  expect_zero(
      [](X a) {
        const auto [w, v] = tg::eigh(a);
        return worst({tg::matmul((a + adjoint(a)) / 2, v) - with_columns_times(v, w),
                      off_identity(tg::matmul(adjoint(v), v)), w - tg::cummax(w, 1)});
      },
      {6, 6});
  expect_zero(
      [](X a) {
        const auto [w, v] = tg::eig(a);
        return worst({tg::matmul(a, v) - with_columns_times(v, w), tg::norm(v, 1) - 1,
                      tg::max(tg::abs(v), 1) - tg::max(tg::abs(tg::real(v)), 1)});
      },
      {6, 6});
}

TEST(Square, CholeskyAndSolves) {
  expect_zero(
      [](X x) {
        const Tensor a = tg::matmul(x, adjoint(x)) + tg::eye(4, {.dtype = x.dtype()});
        const Tensor l = tg::cholesky(a);
        const Tensor root = tg::hermitian_sqrt(a);
        return worst({tg::matmul(l, adjoint(l)) - a, tg::triu(l, 1),
                      tg::matmul(a, tg::solve(a, x)) - x,
                      off_identity(tg::matmul(tg::inverse(a), a)), tg::matmul(root, root) - a});
      },
      {4, 4});
}

TEST(TriangularSolve, TakesEveryForm) {
  const Tensor a = uniform({4, 4}, 1, 2, 1, DType::c128);
  const Tensor b = uniform({4, 4}, -1, 1, 2, DType::c128);
  for (int bits = 0; bits < 32; ++bits) {
    const tg::TriangularOptions form{(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0,
                                     (bits & 8) != 0, (bits & 16) != 0};
    Tensor matrix = (form.lower ? tg::tril(a, -1) : tg::triu(a, 1)) +
                    (form.unit_diagonal ? tg::eye(4) : tg::eye(4) * a);
    if (form.transpose) matrix = tg::transpose(matrix);
    if (form.conjugate) matrix = tg::conj(matrix);
    const Tensor x = on_both_targets([&] { return tg::triangular_solve(a, b, form); });
    EXPECT_TRUE(close(form.left ? tg::matmul(matrix, x) : tg::matmul(x, matrix), b)) << bits;
  }
}

TEST(Functions, MatchClosedForms) {
  const Tensor a = tensor({{0.0, 2.0}, {3.0, 1.0}});
  EXPECT_GIVES(tg::det(a), tensor(-6.0));
  EXPECT_GIVES(tg::slogdet(a).sign * tg::exp(tg::slogdet(a).log_abs), tensor(-6.0));
  EXPECT_GIVES(tg::solve(tg::stack({a, 2 * a}), tensor({2.0, 4.0})),
               tensor({{1.0, 1.0}, {0.5, 0.5}}));
  EXPECT_GIVES(tg::lstsq(tg::ones({2, 2}), tensor({1.0, 3.0})), tensor({1.0, 1.0}));
  const Tensor turn = tensor({{0.0, 1.0}, {-1.0, 0.0}});
  const Tensor angles = tg::reshape(tensor({0.0, 0.5, 100.0}), {3, 1, 1});
  EXPECT_GIVES(tg::expm(angles * turn), tg::cos(angles) * tg::eye(2) + tg::sin(angles) * turn);
  const std::complex<double> i(0, 1);
  EXPECT_GIVES(tg::hermitian_function(tg::abs(turn), [&](X w) { return tg::exp(i * w); }),
               std::cos(1.0) * tg::eye(2) + i * std::sin(1.0) * tg::abs(turn));
}

TEST(Empty, MatricesAreOrdinary) {
  EXPECT_GIVES(tg::det(tg::zeros({0, 0})), tensor(1.0));
  EXPECT_GIVES(tg::lu(tg::zeros({2, 0})).permutation, tensor({0, 1}));
  EXPECT_GIVES(tg::svd(tg::zeros({0, 3, 2})).s, tg::zeros({0, 2}));
  EXPECT_GIVES(tg::pinv(tg::zeros({3, 0})), tg::zeros({0, 3}));
}

TEST(Failure, GivesNaNForThatMatrixAlone) {
  const Tensor good = diagonal_matrix({4, 1});
  const Tensor nan = tg::full({2, 2}, kNan);
  EXPECT_GIVES(tg::cholesky(tg::stack({-good, good})), tg::stack({nan, tg::sqrt(good)}));
  const Tensor both = tg::stack({diagonal_matrix({1, 1}) / 0, good});
  EXPECT_GIVES(tg::svd(both).s, tensor({{kNan, kNan}, {4.0, 1.0}}));
  EXPECT_GIVES(tg::eigh(both).values, tensor({{kNan, kNan}, {1.0, 4.0}}));
  EXPECT_GIVES(tg::real(tg::sum(tg::eig(both).values, 1)), tensor({kNan, 5.0}));
  EXPECT_GIVES(tg::qr(both).r, tg::stack({nan, good}));
  EXPECT_GIVES(tg::det(tg::concatenate({both, tg::ones({1, 2, 2})})), tensor({kNan, 4.0, 0.0}));
}

TEST(ValidateNonsingular, NamesTheLineAndTheMatrix) {
  const auto f = [](X a) { return tg::sum(tg::validate_nonsingular(tg::cholesky(a))); };
  const Tensor good = diagonal_matrix({4, 1});
  EXPECT_GIVES(tg::grad(f)(good), tg::grad([](X a) { return tg::sum(tg::cholesky(a)); })(good));
  for (tg::Target target : {compiled_target(), tg::Target::reference}) {
    EXPECT_THAT(
        error_of([&] { tg::jit(f, {.target = target})(tg::stack({good, good, -good, -good})); }),
        testing::ContainsRegex(
            "linalg_test.cc:[0-9:]+ error: a triangular factor has .* batch index 2$"));
    EXPECT_REFUSED(tg::jit(tg::grad(f), {.target = target})(-good), "on its diagonal");
    EXPECT_REFUSED(tg::jit(tg::vmap(f), {.target = target})(tg::stack({good, -good})),
                   "on its diagonal");
  }
}

TEST(Errors, NameTheCause) {
  EXPECT_REFUSED(tg::cholesky(tg::ones({2, 3})), "cholesky needs a square matrix, not f64[2, 3]");
  EXPECT_REFUSED(tg::qr(tg::ones({3})), "qr needs a matrix");
  EXPECT_REFUSED(tg::det(tg::ones({2, 2}, DType::f16)), "det needs f32, f64, c64 or c128, not f16");
  EXPECT_REFUSED(tg::solve(tg::eye(2), tg::ones({3})), "solve needs a right side of 2 rows, not 3");
  const auto all_pairs = [] {
    return tg::solve(tg::ones({1 << 22, 1, 2, 2}), tg::ones({1 << 22, 2, 1}));
  };
  EXPECT_REFUSED(tg::jit(all_pairs)(), "more than 2^44 elements");
  EXPECT_REFUSED(tg::svd(tg::eye(2), {.eps = -1}),
                 "needs an `eps` that is finite and not negative");
  EXPECT_REFUSED(tg::hermitian_function(tg::eye(2), [](X w) { return tg::sum(w); }),
                 "for each of f64[2], not f64[]");
}

// ---- Singular points

// In both modes, on both targets.
void expect_gradient(const std::function<Tensor(X)>& f, X at, X expected) {
  EXPECT_TRUE(close(on_both_targets([&](X x) { return tg::grad(f)(x) + 1; }, at), expected + 1));
  const Tensor direction = uniform(at.shape(), -1, 1, 5, at.dtype());
  EXPECT_NEAR(
      on_both_targets([&](X x) { return tg::jvp(f, x, direction).second + 10; }, at).item() - 10,
      tg::real(tg::dot_fields(expected, direction)).item(), 1e-12);
}

TEST(Singular, DeterminantHasItsCofactors) {
  const auto det = [](X a) { return tg::sum(tg::det(a)); };
  expect_gradient(det, diagonal_matrix({0, 1, 2, 3}), diagonal_matrix({6, 0, 0, 0}));
  expect_gradient(det, diagonal_matrix({0, 0, 2}), tg::zeros({3, 3}));
  expect_gradient(
      det, tg::stack({tensor({{1.0, 2.0}, {2.0, 4.0}}), tensor({{1.0, 2.0}, {3.0, 4.0}})}),
      tg::stack({tensor({{4.0, -2.0}, {-2.0, 1.0}}), tensor({{4.0, -3.0}, {-2.0, 1.0}})}));
}

TEST(Singular, EigenvectorOfASimpleEigenvalue) {
  const auto ratio = [](X a) {
    const auto [w, v] = tg::eig(a);
    const Tensor larger = tg::transpose(v)[tg::argmax(tg::real(w), 0)];
    return tg::real(larger[0] / larger[1]);
  };
  expect_gradient(ratio, tensor({{1.0, 1.0}, {0.0, 3.0}}), tensor({{0.25, 0.5}, {-0.125, -0.25}}));
}

TEST(Singular, RepeatedValuesSpoilNoOtherVector) {
  expect_gradient([](X a) { return tg::eigh(a).vectors[{0, 2}] * tg::eigh(a).vectors[{2, 2}]; },
                  diagonal_matrix({1, 1, 3}),
                  tensor({{0.0, 0.0, 0.25}, {0.0, 0.0, 0.0}, {0.25, 0.0, 0.0}}));
  const auto leading = [](X a) {
    const auto [u, s, vh] = tg::svd(a);
    return tg::sum(s[0] * tg::outer(tg::transpose(u)[0], vh[0]));
  };
  expect_gradient(leading, diagonal_matrix({2, 0, 0}),
                  tensor({{1.0, 1.0, 1.0}, {1.0, 0.0, 0.0}, {1.0, 0.0, 0.0}}));
}

TEST(Singular, PolarFactorKeepsItsTerms) {
  const auto polar = [](X a) { return tg::matmul(tg::svd(a).u, tg::svd(a).vh); };
  expect_gradient([&](X a) { return polar(a)[{0, 1}]; }, tg::eye(2),
                  tensor({{0.0, 0.5}, {-0.5, 0.0}}));
  expect_gradient([&](X a) { return tg::imag(polar(a)[{0, 0}]); },
                  tg::convert(diagonal_matrix({2, 1}), DType::c128),
                  std::complex(0.0, 0.5) * diagonal_matrix({1, 0}));
}

TEST(Singular, QrKeepsTheColumnsAheadOfADependentOne) {
  expect_gradient([](X a) { return tg::square(tg::qr(a).q[{0, 0}]); },
                  tensor({{3.0, 0.0}, {4.0, 0.0}}), tensor({{0.1536, 0.0}, {-0.1152, 0.0}}));
}

TEST(Singular, WholeFunctionsAreRightAtRepeatedValues) {
  expect_gradient([](X a) { return tg::hermitian_sqrt(a)[{0, 1}]; }, 4 * tg::eye(2),
                  tensor({{0.0, 0.125}, {0.125, 0.0}}));
  expect_gradient([](X a) { return tg::hermitian_exp(a)[{0, 1}]; }, diagonal_matrix({0, 1e-13}),
                  tensor({{0.0, 0.5}, {0.5, 0.0}}));
  expect_gradient([](X a) { return tg::pinv(a)[{0, 1}]; }, tg::eye(2),
                  tensor({{0.0, -1.0}, {0.0, 0.0}}));
}

TEST(Singular, RoundingDoesNotHideASingularPoint) {
  const Tensor curvature = on_both_targets(tg::hessian([](X a) { return tg::det(a); }),
                                           tensor({{0.1, 0.3}, {0.7, 2.1}}));
  EXPECT_EQ(curvature.at({0, 0, 1, 1}), 1);
  expect_gradient(
      [](X a) { return tg::hermitian_function(a, [](X w) { return tg::sqrt(w) - 1; })[{0, 0}]; },
      tensor({{1.0, 2e-16}, {2e-16, 1.0}}), diagonal_matrix({0.5, 0}));
}

TEST(Singular, SemidefiniteMatrixHasARoot) {
  for (DType dtype : {DType::f32, DType::f64, DType::c128}) {
    const Tensor v = uniform({20, 3, 1}, 1, 2, 1, dtype);
    const Tensor a = tg::matmul(v, adjoint(v));
    const Tensor expected = a / tg::reshape(tg::norm(v, 1), {20, 1, 1});
    for (tg::Target target : {compiled_target(), tg::Target::reference}) {
      const Tensor root = tg::jit([](X x) { return tg::hermitian_sqrt(x); }, {.target = target})(a);
      // The root of a rounding error.
      EXPECT_LT(tg::max(tg::abs(root - expected)).item(), dtype == DType::f32 ? 3e-3 : 2e-7);
    }
  }
  EXPECT_TRUE(std::isnan(tg::hermitian_sqrt(diagonal_matrix({-1e-9, 1})).at({0, 0})));
}

TEST(IllConditioned, LeastSquaresHasTheGradientOfSolve) {
  const Tensor a = tensor({{1.0, 0.7}, {0.3, 0.21 + 1e-7}});
  const Tensor b = tensor({1.0, 0.3});
  EXPECT_TRUE(close(tg::grad([&](X x) { return tg::lstsq(x, b)[0]; })(a),
                    tg::grad([&](X x) { return tg::solve(x, b)[0]; })(a), 1e-6));
}

TEST(IllConditioned, EigenvaluesSurviveBadScalingWithoutJit) {
  EXPECT_NEAR(tg::max(tg::real(tg::eig(tensor({{1.0, 1e10}, {1e-10, 1.0}})).values)).item(), 2,
              1e-12);
}

TEST(Singular, CholeskyActsOnTheHermitianPart) {
  const auto total = [](X a) { return tg::sum(tg::cholesky(a)); };
  const Tensor a = tensor({{4.0, 3.0}, {1.0, 5.0}});
  EXPECT_GIVES(total(a), tensor(5.0));
  expect_gradient(total, a, tensor({{3.0 / 16, 0.125}, {0.125, 0.25}}));
}

TEST(Singular, EpsDampsAGap) {
  const auto f = [](X a) {
    const Tensor v = tg::eigh(a, {.eps = 1}).vectors;
    return v[{0, 1}] * v[{1, 1}];
  };
  // The gap is 2, so 1/2 becomes 2/5.
  expect_gradient(f, diagonal_matrix({1, 3}), tensor({{0.0, 0.2}, {0.2, 0.0}}));
}

}  // namespace
