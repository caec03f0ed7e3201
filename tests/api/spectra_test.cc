// Smooth functions through eigh and svd, at repeated values and near them. Each is held against the
// same function written without a factorization.

#include <cmath>
#include <functional>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using Function = std::function<Tensor(Tensor)>;

Tensor diagonal(const std::vector<double>& values) {
  return tg::embed_diag(tg::tensor(values, {-1}));
}

// With these eigenvalues, in a basis that has no zeros.
Tensor rotated(const std::vector<double>& values, DType dtype = DType::f64) {
  const auto n = std::ssize(values);
  const Tensor q = tg::qr(uniform({n, n}, -1, 1, 1, dtype)).q;
  return tg::matmul(tg::matmul(q, tg::convert(diagonal(values), dtype)), adjoint(q));
}

Tensor symmetric(const Tensor& a) { return (a + adjoint(a)) / 2; }

Tensor through_eigh(const Tensor& a, const Function& f) {
  const auto [w, v] = tg::eigh(a);
  return tg::einsum("...ik,...k,...jk->...ij", v, tg::convert(f(w), v.dtype()), tg::conj(v));
}

Tensor exp_by_eigh(const Tensor& a) {
  return through_eigh(a, [](const Tensor& w) { return tg::exp(w); });
}
Tensor exp_by_series(const Tensor& a) { return tg::expm(symmetric(a)); }

// A number that depends on every element of `f`.
Function weighed(const Function& f) {
  return [f](const Tensor& a) {
    const Tensor y = f(a);
    return tg::sum(tg::real(y * uniform(y.shape(), -1, 1, 2, y.dtype())));
  };
}

TEST(Spectra, FirstDerivativesAtAndNearClusters) {
  const auto reverse = compiled(tg::grad(weighed(exp_by_eigh)));
  const auto forward = compiled(tg::jacfwd(weighed(exp_by_eigh)));
  const auto right = tg::jit(tg::grad(weighed(exp_by_series)));
  std::vector<Tensor> inputs = {tg::eye(3), tg::zeros({3, 3}), diagonal({2, 2, -1}),
                                rotated({0, 0, 1}), rotated({30, 30, 30})};
  for (const double gap : {0., 1e-15, 1e-13, 1e-11, 1e-9, 1e-7, 1e-5}) {
    inputs.push_back(rotated({1, 1 + gap, 3}));
    inputs.push_back(rotated({gap, 2 * gap, 1}));
    inputs.push_back(rotated({-gap, gap / 3, gap}));
  }
  for (const Tensor& a : inputs) {
    EXPECT_TRUE(close_in_norm(reverse(a), right(a), 2e-9)) << a;
    EXPECT_TRUE(close_in_norm(forward(a), right(a), 2e-9)) << a;
  }
}

TEST(Spectra, SecondDerivativesInEveryNesting) {
  const Function f = weighed(exp_by_eigh);
  const auto right = tg::jit(tg::hessian(weighed(exp_by_series)));
  const auto hessian = compiled(tg::hessian(f));
  const auto twice_reverse = compiled(tg::jacrev(tg::grad(f)));
  const auto twice_forward = compiled(tg::jacfwd(tg::jacfwd(f)));
  for (const Tensor& a : {tg::eye(3), tg::zeros({3, 3}), rotated({1, 1, 2}),
                          rotated({1, 1 + 1e-9, 2}), rotated({1, 1 + 1e-5, 1.01})}) {
    EXPECT_TRUE(close_in_norm(hessian(a), right(a), 1e-6)) << a;
    EXPECT_TRUE(close_in_norm(twice_reverse(a), right(a), 1e-6)) << a;
    EXPECT_TRUE(close_in_norm(twice_forward(a), right(a), 1e-6)) << a;
  }
}

TEST(Spectra, OtherElementTypes) {
  for (const auto& [dtype, tolerance] :
       {std::pair(DType::f32, 1e-3), std::pair(DType::c128, 2e-9)}) {
    const auto slope = compiled(tg::grad(weighed(exp_by_eigh)));
    const auto right = tg::jit(tg::grad(weighed(exp_by_series)));
    for (const double gap : {0., 1e-7, 1e-5, 1e-3}) {
      const Tensor a = rotated({1, 1 + gap, 1 - gap, 2}, dtype);
      EXPECT_TRUE(close_in_norm(slope(a), right(a), tolerance)) << a;
    }
  }
}

TEST(Spectra, FunctionsOnTheScaleOfTheirValues) {
  const auto slope = compiled(tg::grad(weighed(
      [](const Tensor& a) { return through_eigh(a, [](const Tensor& w) { return 1 / w; }); })));
  const auto right =
      tg::jit(tg::grad(weighed([](const Tensor& a) { return tg::inverse(symmetric(a)); })));
  for (const Tensor& a : {rotated({1, 1, 2}) * 1e-30, rotated({1, 1, 2}) * 1e-8,
                          rotated({1, 1, 2}) * 1e30, diagonal({1e-6, 1e-6, 1})})
    EXPECT_TRUE(close_in_norm(slope(a), right(a), 1e-8)) << a;
}

// At the identity, the derivative of either is that of the matrix itself.
TEST(Spectra, FunctionsThatAreFlatOutsideANarrowRange) {
  for (const bool is_algebraic : {false, true}) {
    const auto slope = compiled(tg::grad([&](const Tensor& a, const Tensor& width) {
      return tg::sum(through_eigh(a, [&](const Tensor& w) {
        const Tensor z = (w - 1) / width;
        return width * (is_algebraic ? z * tg::rsqrt(1 + z * z) : tg::tanh(z));
      }));
    }));
    for (const int64_t n : {3, 6}) {
      for (const double width : {1e-2, 1e-4, 1e-7})
        EXPECT_TRUE(close(slope(tg::eye(n), tg::tensor(width)), tg::ones({n, n}), 1e-6)) << width;
      const Tensor single = tg::eye(n, {.dtype = DType::f32});
      EXPECT_TRUE(close(slope(single, tg::tensor(1e-2f)), tg::ones_like(single), 1e-2));
      for (const float width : {1e-6f, 1e-9f})
        EXPECT_TRUE(std::isnan(slope(single, tg::tensor(width))[{0, 1}].item())) << width;
    }
  }
}

TEST(Spectra, AClusterTooCloseToASingularityGivesNan) {
  const auto expect = [](const Function& f, double slope_at_1e_9) {
    const auto slope =
        compiled(tg::grad([&](const Tensor& a) { return through_eigh(a, f)[{0, 1}]; }));
    EXPECT_TRUE(
        close(slope(diagonal({1e-9, 1e-9, 1}))[{0, 1}], tg::tensor(slope_at_1e_9 / 2), 1e-5));
    for (const double small : {1e-13, 1e-16})
      EXPECT_TRUE(std::isnan(slope(diagonal({small, small, 1}))[{0, 1}].item())) << small;
  };
  expect([](const Tensor& w) { return tg::log(w); }, 1e9);
  expect([](const Tensor& w) { return 1 / w; }, -1e18);
  expect([](const Tensor& w) { return 1 / (2 * w + 1e-30); }, -5e17);
  expect([](const Tensor& w) { return tg::pow(w, -2); }, -2e27);
}

TEST(Spectra, ASharpFunctionInsideABranch) {
  const auto sharp = [](const Tensor& w) {
    return tg::cond(w[0] > 0, [&] { return 1e-4 * tg::tanh((w - 1) / 1e-4); }, [&] { return w; });
  };
  const auto slope =
      compiled(tg::grad([&](const Tensor& a) { return through_eigh(a, sharp)[{0, 1}]; }));
  EXPECT_TRUE(close(slope(tg::eye(6))[{0, 1}], tg::tensor(0.5), 1e-6));
}

TEST(Spectra, RootsOfSmallValuesThatAreNotUsed) {
  const auto slope = compiled(tg::grad([](const Tensor& a) {
    const auto [w, v] = tg::eigh(a);
    return (v * tg::sqrt(w))[{0, 2}] * v[{2, 2}];
  }));
  EXPECT_TRUE(close(slope(diagonal({1e-17, 2e-17, 1}))[{0, 2}], tg::tensor(0.5), 1e-7));
  EXPECT_TRUE(close(slope(tg::convert(diagonal({1e-6, 2e-6, 1}), DType::f32))[{0, 2}],
                    tg::tensor(0.5f), 1e-3));
}

TEST(Spectra, AMatrixOfZerosBesideOneThatIsOutOfReach) {
  const auto total = [](const Tensor& a) {
    const auto f = [](const Tensor& w) {
      return tg::exp(w) + tg::log(w + tg::tensor({{1.}, {0.}}));
    };
    return tg::sum(through_eigh(a, f));
  };
  const Tensor both = tg::stack({tg::zeros({3, 3}), diagonal({1e-16, 1e-16, 1})});
  EXPECT_TRUE(close(compiled(tg::grad(total))(both)[0], 2 * tg::ones({3, 3}), 1e-7));
}

TEST(Spectra, APoleThatCancels) {
  const auto of_diagonal = [](const Function& f) {
    return compiled(tg::grad([=](const Tensor& a) { return tg::sum(through_eigh(a, f)); }))(
        diagonal({1e-17, 1e-17, 1}));
  };
  EXPECT_TRUE(close(of_diagonal([](const Tensor& w) { return w * tg::sin(w) / w; }),
                    of_diagonal([](const Tensor& w) { return tg::sin(w); }), 1e-7));
}

TEST(Spectra, AMatrixOfZerosInAnyUnit) {
  const auto in_units = [](const Tensor& a, const Tensor& unit) {
    const auto f = [&](const Tensor& w) { return tg::exp(w / unit); };
    return weighed([&](const Tensor& b) { return through_eigh(b, f); })(a);
  };
  const auto slope = compiled(tg::grad(in_units));
  const auto curvature = compiled(tg::hessian(in_units));
  const Tensor zero = tg::zeros({3, 3});
  const Tensor right_slope = tg::grad(weighed(exp_by_series))(zero);
  const Tensor right_curvature = tg::hessian(weighed(exp_by_series))(zero);
  for (int decades = -60; decades <= 36; ++decades) {
    const Tensor unit = tg::tensor(std::pow(10., decades));
    EXPECT_TRUE(close_in_norm(slope(zero, unit) * unit, right_slope, 1e-8)) << unit;
    EXPECT_TRUE(close_in_norm(curvature(zero, unit) * unit * unit, right_curvature, 1e-5)) << unit;
    if (std::abs(decades) > 15) continue;
    const Tensor single = slope(tg::convert(zero, DType::f32), tg::convert(unit, DType::f32));
    EXPECT_TRUE(close_in_norm(tg::convert(single, DType::f64) * unit, right_slope, 1e-3)) << unit;
  }
}

TEST(Spectra, OneFactorizationAfterAnother) {
  // The second undoes the first, and reverses the order of the values.
  const auto twice = [](const Tensor& a) {
    const auto invert = [](const Tensor& w) { return 1 / w; };
    return through_eigh(through_eigh(a, invert), invert);
  };
  EXPECT_TRUE(close(compiled(tg::grad(weighed(twice)))(tg::eye(3)),
                    tg::grad(weighed(symmetric))(tg::eye(3)), 1e-7));
}

TEST(Spectra, InLoopsBranchesAndCheckpoints) {
  const auto steps = [](const Function& exponential) {
    return weighed([=](const Tensor& a) {
      const auto step = [&](const Tensor&, const Tensor& b) {
        return tg::cond(
            tg::sum(b) > 0, [&] { return tg::checkpoint(exponential)(b / 4); }, [&] { return b; });
      };
      return tg::for_loop(0, 3, step, a);
    });
  };
  EXPECT_TRUE(close_in_norm(compiled(tg::grad(steps(exp_by_eigh)))(tg::eye(2)),
                            tg::grad(steps(exp_by_series))(tg::eye(2)), 1e-8));
}

TEST(Spectra, EachMatrixOfABatchOnItsOwn) {
  const Tensor a = tg::stack({tg::eye(2), rotated({1, 2}), tg::eye(2) * NAN, tg::zeros({2, 2})});
  const auto right = tg::vmap(tg::grad(weighed(exp_by_series)))(a);
  EXPECT_TRUE(close_in_norm(compiled(tg::vmap(tg::grad(weighed(exp_by_eigh))))(a), right, 2e-9));
  const auto total = [](const Tensor& b) { return tg::sum(tg::vmap(weighed(exp_by_eigh))(b)); };
  EXPECT_TRUE(close_in_norm(compiled(tg::grad(total))(a), right, 2e-9));
}

TEST(Spectra, LinearizeAndPullBackLater) {
  const Tensor a = rotated({1, 1, 2});
  const Tensor v = uniform({3, 3}, -1, 1, 3);
  const auto pushforward = tg::linearize(exp_by_eigh, a).second;
  EXPECT_TRUE(close_in_norm(pushforward(v), tg::jvp(exp_by_series, a, v).second, 2e-9));
  const Tensor pulled = tg::vjp(exp_by_series, a).second(v);
  EXPECT_TRUE(close_in_norm(tg::vjp(exp_by_eigh, a).second(v), pulled, 2e-9));
  EXPECT_TRUE(close_in_norm(tg::linear_transpose(pushforward, a)(v), pulled, 2e-9));

  const auto by_rule =
      tg::custom_jvp(exp_by_series, [](const Tensor& x, const Tensor&, const Tensor& dx) {
        return tg::jvp(exp_by_eigh, x, dx).second;
      });
  EXPECT_TRUE(close_in_norm(tg::vjp(by_rule, a).second(v), pulled, 2e-9));
}

TEST(Spectra, ElasticEnergyAtRest) {
  // |F − R|² is the square of the symmetric part of F − I, to second order.
  const auto by_values = [](const Tensor& f) { return tg::sum(tg::square(tg::svd(f).s - 1)); };
  const auto by_rotation = [](const Tensor& f) {
    const auto [u, s, vh] = tg::svd(f);
    return tg::sum(tg::square(f - tg::matmul(u, vh)));
  };
  const Tensor right =
      tg::hessian([](const Tensor& f) { return tg::sum(tg::square(symmetric(f))); })(tg::eye(3));
  EXPECT_TRUE(close(compiled(tg::hessian(by_values))(tg::eye(3)), right, 1e-8));
  EXPECT_TRUE(close(compiled(tg::hessian(by_rotation))(tg::eye(3)), right, 1e-6));
  EXPECT_TRUE(close(compiled(tg::hessian(by_values))(tg::convert(tg::eye(3), DType::f32)),
                    tg::convert(right, DType::f32), 1e-3));
}

TEST(Spectra, SingularValuesThatRepeatOrVanish) {
  const auto cubed = compiled(tg::grad(weighed([](const Tensor& a) {
    const auto [u, s, vh] = tg::svd(a);
    return tg::matmul(u * (s + s * s * s), vh);
  })));
  const auto right = tg::jit(tg::grad(
      weighed([](const Tensor& a) { return a + tg::matmul(a, tg::matmul(adjoint(a), a)); })));
  const Tensor tall = tg::qr(uniform({5, 3}, -1, 1, 4)).q;
  for (const Tensor& s : {tg::eye(3), diagonal({2, 1, 0}), diagonal({2, 0, 0}), tg::zeros({3, 3})})
    EXPECT_TRUE(close_in_norm(cubed(tg::matmul(tall, s)), right(tg::matmul(tall, s)), 1e-8)) << s;
}

TEST(Spectra, ATestForRankKeepsItsAnswer) {
  // At rank 2, this is the projection onto the matrices of that rank.
  const Tensor least = tg::tensor(1e-12);
  const auto truncated = [&](const Tensor& a) {
    return through_eigh(
        a, [&](const Tensor& w) { return tg::select(w > least, tg::maximum(w, least), 0); });
  };
  const Tensor kept = 1 - tg::outer(tg::tensor({0., 0., 1., 1.}), tg::tensor({0., 0., 1., 1.}));
  EXPECT_TRUE(close(compiled(tg::grad(weighed(truncated)))(diagonal({2, 2, 0, 0})),
                    kept * tg::grad(weighed(symmetric))(tg::eye(4)), 1e-7));
}

TEST(Spectra, OneVectorBesideASmallGapKeepsItsSteepSlope) {
  const auto slope = compiled(tg::grad([](const Tensor& a) {
    const Tensor v = tg::eigh(a).vectors;
    return v[{0, 1}] * v[{1, 1}];
  }));
  for (const double gap : {0x1p-24, 0x1p-34})
    EXPECT_TRUE(close(slope(diagonal({1, 1 + gap})), (1 - tg::eye(2)) / (2 * gap), 1e-9));
}

TEST(Spectra, NeighboursAndStepsCloseToACluster) {
  const auto simple = [](const Tensor& a) {
    const Tensor v = tg::eigh(a).vectors;
    return v[{1, 2}] * v[{2, 2}];
  };
  const Tensor slope = compiled(tg::grad(simple))(diagonal({0.9999, 1, 1.0001, 1.0002, 1.0002}));
  EXPECT_TRUE(close(slope[{1, 2}], tg::tensor(5000.), 1e-8));
  const auto filling = [](const Tensor& a) {
    return through_eigh(a, [](const Tensor& w) { return tg::tanh(w - 1e4); })[{0, 1}];
  };
  EXPECT_TRUE(close(compiled(tg::grad(filling))(tg::eye(2) * 1e4), (1 - tg::eye(2)) / 2, 1e-7));
}

TEST(Spectra, ValuesComeFromTheMatrixItself) {
  const Function f = weighed(exp_by_eigh);
  EXPECT_TRUE(close(compiled(tg::value_and_grad(f))(tg::eye(3)).first, f(tg::eye(3)), 1e-14));
}

TEST(Spectra, AGeneralMatrixGivesNanWhereAGapIsAllRounding) {
  const auto rebuilt = [](const Tensor& a) {
    const auto [w, v] = tg::eig(a);
    return tg::real(tg::matmul(v * tg::exp(w), tg::inverse(v))[{0, 1}]);
  };
  EXPECT_TRUE(std::isnan(compiled(tg::grad(rebuilt))(diagonal({1, 1 + 0x1p-52}))[{0, 1}].item()));
}

TEST(Spectra, ADefectiveEigenvalueGivesNanAndLeavesTheSimpleOnesTheirs) {
  const Tensor a = tg::tensor({{1., 1., 0.}, {0., 1., 0.}, {0., 0., 3.}});
  const auto values = [](const Tensor& a) { return tg::real(tg::eig(a).values); };
  const auto trace_of_exp = [&](const Tensor& a) { return tg::sum(tg::exp(values(a))); };
  const auto largest = [&](const Tensor& a) { return tg::max(values(a)); };
  EXPECT_TRUE(std::isnan(compiled(tg::grad(trace_of_exp))(a)[{1, 0}].item()));
  EXPECT_TRUE(std::isnan(compiled(tg::jacfwd(trace_of_exp))(a)[{1, 0}].item()));
  EXPECT_TRUE(close(compiled(tg::grad(largest))(a), diagonal({0, 0, 1})));
  EXPECT_TRUE(close(compiled(tg::grad(trace_of_exp))(tg::eye(3)), tg::eye(3) * M_E));
}

}  // namespace
