// Solves that are spelled out with both factors have a rule of their own. Finite differences give
// the expected values, in both modes and at the second order.

#include <functional>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using X = const Tensor&;
using Function = std::function<Tensor(X)>;

Tensor evaluated(const Function& f, X a) {
  return tg::jit(f, {.target = tg::Target::reference})(a);
}

// The last two columns of the argument are the right side.
void expect_derivatives(const std::function<Tensor(X a, X b)>& solve, const tg::Shape& shape) {
  const Function f = [&](X both) {
    return solve(both[{tg::ellipsis, tg::Range{0, -2}}], both[{tg::ellipsis, tg::Range{-2}}]);
  };
  const Function total = [&](X x) { return tg::sum(tg::real(tg::sin(f(x)))); };
  for (const DType dtype : {DType::f64, DType::c128}) {
    const Tensor x = uniform(shape, -1, 1, 1, dtype);
    const Tensor direction = uniform(shape, -1, 1, 2, dtype);
    const auto slope = [&](const Function& g) {
      const double step = 1e-6;
      return (evaluated(g, x + step * direction) - evaluated(g, x - step * direction)) / (2 * step);
    };
    const auto along = [&](const Function& g) {
      return evaluated([&](X y) { return tg::jvp(g, y, direction).second; }, x);
    };
    EXPECT_TRUE(close_in_norm(along(f), slope(f), 1e-6));
    EXPECT_TRUE(close(tg::real(tg::dot_fields(evaluated(tg::grad(total), x), direction)),
                      slope(total), 1e-6));
    EXPECT_TRUE(close_in_norm(along(tg::grad(total)), slope(tg::grad(total)), 1e-6));
  }
}

// Well conditioned, and its rows have to be swapped.
Tensor shuffled(X a) { return a + 4 * tg::eye(3)[tg::tensor({2, 0, 1})]; }
Tensor positive(X a) { return a + 5 * tg::eye(3); }

TEST(FactoredSolves, Lu) {
  const auto solve = [](X a, X b) {
    const Tensor factors = tg::lu(shuffled(a)).factors;
    return tg::triangular_solve(factors, tg::triangular_solve(factors, b, {.unit_diagonal = true}),
                                {.lower = false});
  };
  expect_derivatives(solve, {3, 5});
  expect_derivatives(solve, {2, 3, 5});
}

TEST(FactoredSolves, TransposedLu) {
  for (const bool conjugate : {false, true}) {
    const auto solve = [&](X a, X b) {
      const Tensor factors = tg::lu(shuffled(a)).factors;
      const Tensor half = tg::triangular_solve(
          tg::triu(factors), b, {.lower = false, .transpose = true, .conjugate = conjugate});
      return tg::triangular_solve(
          factors, half, {.transpose = true, .conjugate = conjugate, .unit_diagonal = true});
    };
    expect_derivatives(solve, {2, 3, 5});
  }
}

TEST(FactoredSolves, Cholesky) {
  for (const bool conjugate : {false, true}) {
    const auto solve = [&](X a, X b) {
      const Tensor root = tg::cholesky(positive(a));
      return tg::triangular_solve(root, tg::triangular_solve(root, b, {.conjugate = conjugate}),
                                  {.transpose = true, .conjugate = !conjugate});
    };
    expect_derivatives(solve, {2, 3, 5});
  }
}

TEST(FactoredSolves, Qr) {
  const auto solve = [](X a, X b) {
    const auto [q, r] =
        tg::qr(a + 3 * tg::eye(a.shape()[a.rank() - 2])[{tg::Range{}, tg::Range{0, 3}}]);
    return tg::solve(r, tg::matmul(adjoint(q), b));
  };
  expect_derivatives(solve, {3, 5});
  expect_derivatives(solve, {6, 5});
  expect_derivatives(solve, {2, 6, 5});
}

// Each of these looks like one, and is not.
TEST(FactoredSolves, OtherPairsKeepTheFactorsRules) {
  const std::vector<std::function<Tensor(X, X)>> others = {
      [](X a, X b) {
        const Tensor root = tg::cholesky(positive(a));
        return tg::triangular_solve(root, tg::triangular_solve(root, b), {.transpose = true});
      },
      [](X a, X b) {
        const Tensor root = tg::cholesky(positive(a));
        return tg::triangular_solve(root, tg::triangular_solve(adjoint(root), b, {.lower = false}));
      },
      [](X a, X b) {
        const Tensor factors = tg::lu(shuffled(a)).factors;
        return tg::triangular_solve(factors, tg::triangular_solve(factors, b), {.lower = false});
      },
      [](X a, X b) {
        const Tensor factors = tg::lu(shuffled(a)).factors;
        const Tensor half = tg::triangular_solve(tg::tril(factors, -2), b, {.unit_diagonal = true});
        return tg::triangular_solve(factors, half, {.lower = false});
      },
      [](X a, X b) {
        const auto [q, r] = tg::qr(positive(a));
        return tg::solve(r, tg::matmul(q, b));
      },
      [](X a, X b) {
        const auto [q, r] = tg::qr(positive(a));
        return tg::solve(tg::transpose(r), tg::matmul(adjoint(q), b));
      },
  };
  for (const auto& other : others) expect_derivatives(other, {3, 5});
}

}  // namespace
