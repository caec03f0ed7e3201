// The solvers' answers, statuses and errors. solver_derivatives_test.cc has their derivatives.

#include <tangram/solvers.h>

#include <cmath>
#include <numbers>
#include <string>
#include <tuple>
#include <vector>

#include "tests/support/support.h"

namespace {

using testing::HasSubstr;
using tg::DType;
using tg::SolveStatus;
using tg::Tensor;

struct Line {
  Tensor slope, offset;
};
TANGRAM_FIELDS(Line, slope, offset);

SolveStatus status_of(const auto& solution) {
  return static_cast<SolveStatus>(solution.status.template item<int>());
}

void expect_failure(const tg::Solution<Tensor>& solution, SolveStatus status) {
  EXPECT_EQ(status_of(solution), status);
  EXPECT_FALSE(solution.converged());
  EXPECT_TRUE(tg::all(tg::is_nan(solution.value))) << solution.value;
}

auto times(const Tensor& matrix) {
  return [matrix](const Tensor& x) { return tg::matvec(matrix, x); };
}

// −x″ between zeros.
Tensor laplacian(const Tensor& x) {
  const Tensor padded = tg::pad(x, {{.low = 1, .high = 1}});
  return 2 * x - tg::slice(padded, {.start = 2}) - tg::slice(padded, {.stop = -2});
}

Tensor rosenbrock(const Tensor& x) {
  const Tensor head = tg::slice(x, {.stop = -1});
  return tg::sum(100 * tg::square(tg::slice(x, {.start = 1}) - head * head) + tg::square(1 - head));
}

TEST(ConjugateGradient, SolvesPoissonsEquation) {
  const Tensor i = tg::arange(1., 41.);
  const auto solve = compiled([](const Tensor& b) { return tg::conjugate_gradient(laplacian, b); });
  // Squares of the small and of the large right side are out of range.
  for (const double scale : {1., 1e-200, 1e200}) {
    const auto solution = solve(tg::full({40}, scale));
    EXPECT_TRUE(close(solution.value, scale * i * (41 - i) / 2, 1e-9));
    EXPECT_EQ(solution.iterations.item(), 20);
  }
  EXPECT_TRUE(close(solve(tg::zeros({40})).value, tg::zeros({40})));
  expect_failure(solve(tg::full({40}, INFINITY)), SolveStatus::not_finite);
}

TEST(Krylov, UsesAPreconditionerAndAStart) {
  const Tensor diagonal = tg::exp(tg::linspace(0., 8., 12));
  const auto a = [&](const Tensor& x) { return diagonal * x; };
  const auto inverse = [&](const Tensor& x) { return x / diagonal; };
  const Tensor b = tg::ones({12});
  for (const auto& solution : {tg::conjugate_gradient(a, b, {.preconditioner = inverse}),
                               tg::gmres(a, b, {.preconditioner = inverse})}) {
    EXPECT_TRUE(close(solution.value, 1 / diagonal));
    EXPECT_EQ(solution.iterations.item(), 1);
  }
  EXPECT_EQ(tg::gmres(a, b, {.start = 1 / diagonal}).iterations.item(), 0);
}

TEST(Gmres, SolvesRealAndComplexSystemsAcrossRestarts) {
  for (const DType dtype : {DType::f64, DType::c128, DType::f32}) {
    const Tensor a = uniform({12, 12}, -1, 1, 1, dtype) + 6 * tg::eye(12, {.dtype = dtype});
    const Tensor x = uniform({12}, 1, 2, 2, dtype);
    const auto solution = tg::gmres(times(a), tg::matvec(a, x), {.restart = 4});
    EXPECT_TRUE(close(solution.value, x, dtype == DType::f32 ? 1e-3 : 1e-9));
    EXPECT_GT(solution.iterations.item(), 4);
  }
}

TEST(Krylov, ReportsFailure) {
  const auto short_run = tg::conjugate_gradient(laplacian, tg::ones({40}), {.max_iterations = 3});
  expect_failure(short_run, SolveStatus::out_of_iterations);
  EXPECT_EQ(short_run.iterations.item(), 3);
  EXPECT_TRUE(tg::all(short_run.last_iterate > 0));

  // A short basis gains nothing on a cyclic shift, and a whole one is exact.
  const auto shift = [](const Tensor& x) { return tg::roll(x, 1); };
  const Tensor first = tg::tensor({1., 0., 0., 0.});
  expect_failure(tg::gmres(shift, first, {.restart = 2}), SolveStatus::stalled);
  EXPECT_TRUE(close(tg::gmres(shift, first).value, tg::tensor({0., 0., 0., 1.})));
  expect_failure(tg::conjugate_gradient(shift, first), SolveStatus::not_finite);
  EXPECT_FALSE(tg::gmres([&](const Tensor& x) { return first * x; }, tg::ones({4})).converged());
}

TEST(NewtonRoot, SolvesForAStructure) {
  const auto f = [](const Line& x) {
    return Line{x.slope * x.slope - x.offset, x.offset - tg::sum(x.slope * x.slope) / 4 - 1};
  };
  for (const auto method : {tg::LinearMethod::dense, tg::LinearMethod::gmres}) {
    const auto solution = tg::newton_root(f, Line{tg::tensor({1., -3.}), tg::tensor(1.)},
                                          {.linear = {.method = method}});
    EXPECT_TRUE(close(solution.value.slope, std::numbers::sqrt2 * tg::tensor({1., -1.})));
    EXPECT_TRUE(close(solution.value.offset, tg::tensor(2.)));
  }
}

TEST(NewtonRoot, ShortensStepsThatWouldDivergeAtAnyScale) {
  const auto solve = compiled([](const Tensor& scale) {
    return tg::newton_root([&](const Tensor& x) { return scale * tg::atan(x - 1); },
                           tg::full({}, 30, scale.dtype()));
  });
  for (const double scale : {1., 1e-30, 1e30})
    EXPECT_TRUE(close(solve(tg::tensor(scale)).value, tg::tensor(1.)));
  EXPECT_TRUE(close(solve(tg::tensor(1.f)).value, tg::tensor(1.f), 1e-6));
}

TEST(NewtonRoot, TakesNoShortStepForConvergence) {
  const auto root = [](const auto& f, const Tensor& start) {
    return tg::newton_root(f, start).value;
  };
  const auto logarithm = [](const Tensor& x) { return tg::log(x) - 5; };
  EXPECT_TRUE(close(root(logarithm, tg::tensor(1e-40)), tg::tensor(std::exp(5))));
  const auto far_out = [](const Tensor& x) { return tg::exp(x - 1e9) - 2; };
  EXPECT_TRUE(close(root(far_out, tg::tensor(1e9 + 5)), tg::tensor(1e9 + std::log(2)), 1e-15));

  // Neither the unknowns nor the equations share a scale.
  const auto roots = compiled([&](const Tensor& squares, const Tensor& start) {
    return root([&](const Tensor& x) { return x * x - squares; }, start);
  });
  for (const Tensor& squares : {tg::tensor({2e18, 2.}), tg::tensor({2e-40, 3e-40})}) {
    const Tensor exact = tg::sqrt(squares);
    EXPECT_TRUE(close(roots(squares, exact * tg::tensor({1.1, 1e3})), exact, 1e-13));
  }
  EXPECT_TRUE(close(roots(tg::tensor(1e-14f), tg::tensor(1.f)), tg::tensor(1e-7f), 1e-5));
}

TEST(NewtonRoot, EndsAtZeroAndInRounding) {
  EXPECT_NEAR(tg::newton_root([](const Tensor& x) { return x * x; }, tg::tensor(1.)).value.item(),
              0, 1e-30);
  const auto coarse = [](const Tensor& x) { return tg::exp(x) + 1e4 - 10'001 - 1e-3; };
  EXPECT_NEAR(tg::newton_root(coarse, tg::tensor(1.)).value.item(), std::log1p(1e-3), 1e-11);

  const Tensor exact = uniform({3000}, -1, 1, 1);
  const auto image = [](const Tensor& x) { return laplacian(x) + tg::sinh(x); };
  const auto many = tg::newton_root(
      [&](const Tensor& x) { return image(x) + 1e4 - 1e4 - image(exact); }, tg::zeros_like(exact));
  EXPECT_TRUE(close_in_norm(many.value, exact, 1e-10));
  EXPECT_LT(many.iterations.item(), 30);
}

TEST(NewtonRoot, ReportsFailure) {
  const auto rootless = [](const Tensor& x) { return x * x + 1; };
  expect_failure(tg::newton_root(rootless, tg::tensor(0.3)), SolveStatus::stalled);
  expect_failure(tg::newton_root(rootless, tg::tensor(0.)), SolveStatus::singular);
  expect_failure(tg::newton_root([](const Tensor& x) { return tg::sqrt(x) + 1; }, tg::tensor(0.)),
                 SolveStatus::not_finite);
  expect_failure(tg::newton_root([](const Tensor& x) { return tg::exp(x); }, tg::tensor(0.)),
                 SolveStatus::out_of_iterations);
  // It runs off to where the function underflows.
  expect_failure(tg::newton_root([](const Tensor& x) { return x * tg::exp(-x); }, tg::tensor(20.f)),
                 SolveStatus::stalled);
}

TEST(BracketedRoot, ReachesTheLastDigits) {
  const auto cosine = [](const Tensor& x) { return tg::cos(x); };
  const auto solution = tg::bracketed_root(cosine, 3, 0);
  EXPECT_TRUE(close(solution.value, tg::tensor(std::numbers::pi / 2), 1e-15));
  EXPECT_LT(solution.iterations.item(), 12);
  EXPECT_TRUE(close(tg::bracketed_root(cosine, tg::tensor(0.f), 3).value,
                    tg::tensor(std::numbers::pi_v<float> / 2), 5e-7));

  const Tensor root = tg::tensor(std::numbers::sqrt2);
  const auto steep = [](const Tensor& x) { return tg::cbrt(x * x - 2); };
  const auto flat = [](const Tensor& x) { return tg::pow(x * x - 2, 9); };
  const auto infinite = [](const Tensor& x) { return tg::log(x * x / 2); };
  EXPECT_TRUE(close(tg::bracketed_root(steep, 0, 5).value, root, 1e-15));
  EXPECT_TRUE(close(tg::bracketed_root(flat, 0, 5).value, root, 1e-15));
  EXPECT_TRUE(close(tg::bracketed_root(infinite, 0, 5).value, root, 1e-15));
  EXPECT_EQ(tg::bracketed_root([](const Tensor& x) { return x - 1; }, 1, 2).value.item(), 1);
}

TEST(BracketedRoot, TakesNoJumpOrPoleForARoot) {
  const auto tangent = [](const Tensor& x) { return tg::tan(x); };
  expect_failure(tg::bracketed_root(tangent, 1, 2), SolveStatus::stalled);
  expect_failure(tg::bracketed_root(tangent, 0.5, 1), SolveStatus::not_bracketed);
  expect_failure(tg::bracketed_root([](const Tensor& x) { return tg::floor(x) - 1.5; }, 0, 3.3),
                 SolveStatus::stalled);
  expect_failure(tg::bracketed_root([](const Tensor& x) { return tg::log(x); }, -1, 2),
                 SolveStatus::not_finite);
}

TEST(BracketedRoot, JudgesContinuityNearTheRoot) {
  const auto small_at_the_ends = [](const Tensor& x) { return (x * x - 2) * tg::exp(-x * x); };
  EXPECT_TRUE(close(tg::bracketed_root(small_at_the_ends, -1, 10).value,
                    tg::tensor(std::numbers::sqrt2), 1e-15));
  const auto in_both_tails = [](const Tensor& x) {
    return (x * x - 200) * tg::exp(-tg::square(x - 14));
  };
  EXPECT_TRUE(
      close(tg::bracketed_root(in_both_tails, 1, 25).value, tg::tensor(std::sqrt(200)), 1e-15));
  const auto jump = [](const Tensor& x) { return x * x * x - tg::select(x < 1.1, 2., 1.); };
  expect_failure(tg::bracketed_root(jump, -1e3, 1e3), SolveStatus::stalled);
}

TEST(FixedPoint, TakesNoSmallChangeForConvergence) {
  const auto relax = compiled([](const Tensor& goal, const Tensor& rate) {
    return tg::fixed_point([&](const Tensor& x) { return x + rate * (goal - x); }, 2 * goal);
  });
  const Tensor rates = tg::tensor({1., 0.1});
  for (const Tensor& goal : {tg::tensor({1e13, 1.}), tg::tensor({1e-20, 1e-20})})
    EXPECT_TRUE(close(relax(goal, rates).value, goal, 1e-7));
  expect_failure(relax(tg::ones({2}), 1e-13 * rates), SolveStatus::out_of_iterations);

  const auto shrink = [](const Tensor& x) { return 0.95 * x; };
  EXPECT_NEAR(tg::fixed_point(shrink, tg::tensor(1.)).value.item(), 0, 1e-12);
}

TEST(FixedPoint, ConvergesOnAContractionAlone) {
  using Pair = std::vector<Tensor>;
  const auto golden = [](const Pair& x) { return Pair{1 + 1 / x[1], tg::sqrt(1 + x[0])}; };
  for (const DType dtype : {DType::f64, DType::f32}) {
    for (const Tensor& x : tg::fixed_point(golden, Pair(2, tg::ones({}, dtype))).value)
      EXPECT_TRUE(
          close(x, tg::full({}, std::numbers::phi, dtype), dtype == DType::f32 ? 2e-6 : 1e-12));
  }
  const auto drift =
      tg::fixed_point([](const Tensor& x) { return x + 1; }, tg::tensor(0.), {.max_iterations = 7});
  expect_failure(drift, SolveStatus::out_of_iterations);
  EXPECT_EQ(drift.last_iterate.item(), 7);
  expect_failure(tg::fixed_point([](const Tensor& x) { return x * x; }, tg::tensor(2.)),
                 SolveStatus::not_finite);
}

TEST(Lbfgs, MinimizesRosenbrocksFunction) {
  // The offset hides the last decreases in rounding.
  const auto solve = compiled([](const Tensor& start, const Tensor& offset) {
    return tg::lbfgs([&](const Tensor& x) { return rosenbrock(x) + offset; }, start);
  });
  for (const double offset : {0., 1e6}) {
    const auto solution = solve(tg::zeros({20}), tg::tensor(offset));
    EXPECT_TRUE(close(solution.value, tg::ones({20}), 1e-7));
    EXPECT_LT(solution.iterations.item(), 200);
  }
  EXPECT_TRUE(close(solve(tg::tensor({-1.2f, 1.f}), tg::tensor(0.f)).value,
                    tg::ones({2}, DType::f32), 2e-3));
}

TEST(Lbfgs, TakesNoSmallGradientForConvergence) {
  const auto solve = compiled([](const Tensor& height, const Tensor& units) {
    const auto f = [&](const Tensor& x) { return height * (1 + rosenbrock(x / units - 0.1)); };
    return tg::lbfgs(f, tg::zeros_like(units)).value / units;
  });
  const Tensor exact = tg::full({2}, 1.1);
  for (const double height : {1e-12, 1e12})
    EXPECT_TRUE(close(solve(tg::tensor(height), tg::ones({2})), exact, 1e-5)) << height;
  for (const Tensor& units : {tg::tensor({1e10, 1e10}), tg::tensor({1e-10, 1e-10})})
    EXPECT_TRUE(close(solve(tg::tensor(1.), units), exact, 1e-5)) << units;
  EXPECT_TRUE(close(solve(tg::tensor(1e-4f), tg::ones({2}, DType::f32)),
                    tg::full({2}, 1.1, DType::f32), 1e-2));

  EXPECT_FALSE(tg::lbfgs([](const Tensor& x) { return tg::exp(-x); }, tg::tensor(0.)).converged());
}

TEST(Lbfgs, EndsAtZeroAndAtItsStart) {
  const auto centre = compiled([](const Tensor& points, const Tensor& start) {
    return tg::lbfgs([&](const Tensor& x) { return tg::sum(tg::cosh(x - points)); }, start).value;
  });
  // Rounding leaves a gradient at zero.
  const Tensor points = tg::linspace(-1.3, 1.3, 7);
  for (const double start : {0., 1e-17, 2.})
    EXPECT_NEAR(centre(points, tg::tensor(start)).item(), 0, 1e-8) << start;
  EXPECT_NEAR(centre(points + 3, tg::tensor(3.)).item(), 3, 1e-8);
}

TEST(Lbfgs, StaysInTheDomainAndReportsFailure) {
  const auto barrier = [](const Tensor& x) { return 100 * x - tg::log(x); };
  EXPECT_TRUE(close(tg::lbfgs(barrier, tg::tensor(0.5)).value, tg::tensor(0.01), 1e-9));
  expect_failure(tg::lbfgs(barrier, tg::tensor(-1.)), SolveStatus::not_finite);
  expect_failure(tg::lbfgs([](const Tensor& x) { return -x; }, tg::tensor(0.)),
                 SolveStatus::stalled);
  expect_failure(tg::lbfgs(rosenbrock, tg::zeros({2}), {.max_iterations = 2}),
                 SolveStatus::out_of_iterations);
}

// The data, starts and certified values are from NIST's Statistical Reference Datasets.
TEST(LevenbergMarquardt, ReachesTheCertifiedValuesOfBoxBod) {
  const auto fit = compiled([](const Tensor& start) {
    const Tensor x = tg::convert(tg::tensor({1, 2, 3, 5, 7, 10}), start.dtype());
    const Tensor y = tg::convert(tg::tensor({109, 149, 149, 191, 213, 224}), start.dtype());
    const auto residuals = [&](const Tensor& b) { return b[0] * (1 - tg::exp(-b[1] * x)) - y; };
    return tg::levenberg_marquardt(residuals, start).value;
  });
  const Tensor certified = tg::tensor({2.1380940889E+02, 5.4723748542E-01});
  EXPECT_TRUE(close(fit(tg::tensor({1., 1.})), certified, 1e-9));
  EXPECT_TRUE(close(fit(tg::tensor({100., 0.75})), certified, 1e-9));
  EXPECT_TRUE(close(fit(tg::tensor({100.f, 0.75f})), tg::convert(certified, DType::f32), 1e-4));
}

TEST(LevenbergMarquardt, ReachesTheCertifiedValuesOfMgh09) {
  const Tensor x = tg::tensor({4., 2., 1., 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625});
  const Tensor y = tg::tensor(
      {0.1957, 0.1947, 0.1735, 0.16, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235, 0.0246});
  const auto residuals = [&](const Tensor& b) {
    return b[0] * x * (x + b[1]) / (x * (x + b[2]) + b[3]) - y;
  };
  EXPECT_TRUE(close(
      tg::levenberg_marquardt(residuals, tg::tensor({0.25, 0.39, 0.415, 0.39})).value,
      tg::tensor({1.9280693458E-01, 1.9128232873E-01, 1.2305650693E-01, 1.3606233068E-01}), 1e-8));
}

TEST(LevenbergMarquardt, FitsStructuresAndReportsFailure) {
  const Tensor x = tg::tensor({0., 1., 2.});
  const auto residuals = [&](const Line& line) {
    return std::tuple(line.slope * x + line.offset - 3 * x, line.offset);
  };
  const auto line = tg::levenberg_marquardt(residuals, Line{tg::tensor(0.), tg::tensor(0.)}).value;
  EXPECT_NEAR(line.slope.item(), 3, 1e-14);
  EXPECT_NEAR(line.offset.item(), 0, 1e-14);

  const auto redundant = [&](const Tensor& b) { return tg::sum(b) * x - 1; };
  const auto solution = tg::levenberg_marquardt(redundant, tg::ones({2}));
  expect_failure(solution, SolveStatus::singular);
  EXPECT_NEAR(tg::sum(solution.last_iterate).item(), 0.6, 1e-12);
  expect_failure(tg::levenberg_marquardt([](const Tensor& b) { return tg::log(b); }, -x),
                 SolveStatus::not_finite);
}

TEST(CustomSolves, AreChecked) {
  const auto twice = [](const Tensor& x) { return 2 * x; };
  const auto half = [](const Tensor& x) { return x / 2; };
  EXPECT_EQ(tg::custom_linear_solve(twice, tg::tensor(3.), half, half).value.item(), 1.5);
  expect_failure(tg::custom_linear_solve(twice, tg::tensor(3.), twice, half),
                 SolveStatus::inaccurate);

  const auto f = [](const Tensor& x) { return x * x - 2; };
  expect_failure(tg::custom_root(f, tg::tensor(1.41)), SolveStatus::inaccurate);
  EXPECT_TRUE(tg::custom_root(f, tg::tensor(1.41), {.absolute_tolerance = 0.02}).converged());
}

TEST(CustomSolves, CheckARootAtAnyScale) {
  const auto passes = compiled([](const Tensor& found, const Tensor& height, const Tensor& unit) {
    const auto f = [&](const Tensor& x) { return height * (tg::square(x / unit) - 2); };
    return tg::custom_root(f, found * unit).converged();
  });
  for (const double height : {1e-12, 1., 1e12}) {
    for (const double unit : {1e-9, 1., 1e9}) {
      EXPECT_TRUE(passes(tg::tensor(1.414213562), tg::tensor(height), tg::tensor(unit)));
      EXPECT_FALSE(passes(tg::tensor(1.414), tg::tensor(height), tg::tensor(unit)));
    }
  }
  const auto pole = [](const Tensor& x) { return tg::tan(x); };
  expect_failure(tg::custom_root(pole, tg::tensor(std::numbers::pi / 2)), SolveStatus::inaccurate);
}

TEST(Solvers, ExplainMisuseAtTheUsersLine) {
  const Tensor x = tg::ones({3});
  const auto same = [](const auto& own) { return own; };
  const auto total = [](const Tensor& own) { return tg::sum(own); };
  const auto refuses = [](const std::string& message, const std::string& words) {
    EXPECT_THAT(message, HasSubstr(words));
    EXPECT_THAT(message.substr(0, message.find('\n')), HasSubstr("solvers_test.cc:"));
  };
  refuses(error_of([&] { tg::gmres(total, x); }),
          "b is f64[3] in the unknowns, but f64[] in the result of the linear function");
  refuses(error_of([&] { tg::gmres(same, x, {.start = tg::ones({2})}); }), "f64[2] in `start`");
  refuses(error_of([&] { tg::gmres(same, x, {.restart = 0}); }),
          "`restart` has to be at least 1, not 0");
  refuses(error_of([&] { tg::newton_root(same, x, {.tolerance = -1}); }),
          "`tolerance` has to be at least 0, not -1");
  refuses(error_of([&] { tg::newton_root(same, tg::tensor(1)); }), "but x is i32[]");
  refuses(error_of([&] { tg::newton_root(same, tg::ones({0})); }), "at least one unknown");
  refuses(error_of([&] { tg::fixed_point(same, Line{x, tg::tensor(1.f)}); }),
          "x.slope is f64[3] and x.offset is f32[]");
  refuses(error_of([&] { tg::lbfgs(same, x); }), "a real scalar, not f64[3]");
  refuses(error_of(
              [&] { tg::lbfgs([&](const Tensor& y) { return tg::sum(x * y); }, tg::tensor(1.f)); }),
          "the unknowns are in f32, but the function's result is f64[]");
  refuses(error_of([&] { tg::levenberg_marquardt(total, x); }), "1 residuals cannot determine 3");
  refuses(error_of([&] { tg::bracketed_root(same, x, 2); }), "have to be scalars, not f64[3]");
}

}  // namespace
