// The solvers' implicit derivatives, against closed forms, and what a failure makes of them.

#include <dlfcn.h>
#include <tangram/solvers.h>

#include <cmath>
#include <functional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/support.h"

namespace {

using tg::DType;
using tg::Tensor;
using Scalar = std::function<Tensor(const Tensor&)>;

Scalar forward(const Scalar& f) {
  return [f](const Tensor& x) { return tg::jvp(f, x, tg::ones_like(x)).second; };
}
Scalar backward(const Scalar& f) { return tg::grad(f); }

template <typename F>
auto evaluated(F f) {
  return tg::jit(std::move(f), {.target = tg::Target::reference});
}

// Each solves for 1/p, and fails at p = 0.
struct Reciprocal {
  std::string name;
  Scalar of;

  friend std::ostream& operator<<(std::ostream& stream, const Reciprocal& reciprocal) {
    return stream << reciprocal.name;
  }
};

Scalar scaling(const Tensor& p) {
  return [p](const Tensor& x) { return p * x; };
}
Scalar cubic(const Tensor& p) {
  return [p](const Tensor& x) { return p * x * (p * x * p * x + 1) - 2; };
}

std::vector<Reciprocal> reciprocals() {
  using P = const Tensor&;
  return {
      {"ConjugateGradient",
       [](P p) { return tg::conjugate_gradient(scaling(p), tg::ones({})).value; }},
      {"Gmres", [](P p) { return tg::gmres(scaling(p), tg::ones({})).value; }},
      {"Newton", [](P p) { return tg::newton_root(cubic(p), tg::ones({})).value; }},
      {"Bracket", [](P p) { return tg::bracketed_root(cubic(p), 0, 4).value; }},
      {"FixedPoint",
       [](P p) {
         const auto step = [&](P x) { return x + (1 - p * x) / 3; };
         return tg::fixed_point(step, tg::ones({}), {.max_iterations = 60}).value;
       }},
      {"Lbfgs",
       [](P p) {
         return tg::lbfgs([&](P x) { return p * x - tg::log(x); }, tg::ones({}),
                          {.max_iterations = 20})
             .value;
       }},
      {"LevenbergMarquardt",
       [](P p) {
         // The residuals do not vanish, so their curvature counts.
         const auto residuals = [&](P x) { return tg::exp(p * x - 1) - tg::tensor({0.5, 1.5}); };
         return tg::levenberg_marquardt(residuals, tg::ones({})).value;
       }},
      {"CustomLinearSolve",
       [](P p) {
         const auto divide = [&](P b) { return b / p; };
         return tg::custom_linear_solve(scaling(p), tg::ones({}), divide, divide).value;
       }},
      {"CustomRoot", [](P p) { return tg::custom_root(cubic(p), tg::stop_gradient(1 / p)).value; }},
  };
}

class EachSolver : public testing::TestWithParam<Reciprocal> {};

// f, both modes of its first derivative, and all four of its second.
Tensor derivatives(const Scalar& f, const Tensor& p) {
  return tg::stack({f(p), forward(f)(p), backward(f)(p), forward(forward(f))(p),
                    forward(backward(f))(p), backward(forward(f))(p), backward(backward(f))(p)});
}

Tensor derivatives_of_reciprocal(double p) {
  const double first = -1 / (p * p);
  const double second = 2 / (p * p * p);
  return tg::tensor({1 / p, first, first, second, second, second, second});
}

TEST_P(EachSolver, HasDerivativesInBothModesOrElseNaN) {
  const auto all = evaluated([&](const Tensor& p) { return derivatives(GetParam().of, p); });
  EXPECT_TRUE(close(all(tg::tensor(2.)), derivatives_of_reciprocal(2), 1e-7));
  EXPECT_TRUE(close(all(tg::tensor(0.)), tg::full({7}, NAN)));
}

TEST_P(EachSolver, FailsForOneBatchElementAloneWhenCompiled) {
  const auto [values, slopes] =
      compiled(tg::vmap(tg::value_and_grad(GetParam().of)))(tg::tensor({2., 0., 4.}));
  const Tensor expected = tg::tensor<double>({0.5, NAN, 0.25});
  EXPECT_TRUE(close(values, expected, 1e-7));
  EXPECT_TRUE(close(slopes, -expected * expected, 1e-7));
}

INSTANTIATE_TEST_SUITE_P(Solvers, EachSolver, testing::ValuesIn(reciprocals()),
                         testing::PrintToStringParamName());

TEST(SolverDerivatives, ReachTheFourthOrder) {
  // One iteration solves this at p = 2 alone, so that iteration's derivatives would be wrong.
  const Scalar f = [](const Tensor& p) {
    const Tensor diagonal = tg::stack({p, p * p / 2});
    return tg::conjugate_gradient(scaling(diagonal), tg::ones({2})).value[1];
  };
  // Of 2/p², at 2.
  const Tensor p = tg::tensor(2.);
  EXPECT_NEAR(evaluated(backward(backward(backward(f))))(p).item(), -48. / 32, 1e-12);
  EXPECT_NEAR(evaluated(forward(backward(forward(backward(f)))))(p).item(), 240. / 64, 1e-12);
}

TEST(SolverDerivatives, MatchThoseOfADenseSolve) {
  for (const DType dtype : {DType::f64, DType::c128}) {
    const std::pair system(uniform({3, 3}, -1, 1, 1, dtype) + 4 * tg::eye(3),
                           uniform({3}, 1, 2, 2, dtype));
    const std::pair direction(uniform({3, 3}, -1, 1, 3, dtype), uniform({3}, -1, 1, 4, dtype));
    using System = std::pair<Tensor, Tensor>;
    const auto loss = [](const Tensor& x) { return tg::sum(tg::real(x * tg::sin(x))); };
    const auto dense = [&](const System& s) { return loss(tg::solve(s.first, s.second)); };
    const auto iterative = [&](const System& s) {
      const auto a = [&](const Tensor& x) { return tg::matvec(s.first, x); };
      const auto sweep = [&](const Tensor& r) { return tg::triangular_solve(s.first, r); };
      return loss(tg::gmres(a, s.second, {.preconditioner = sweep, .start = s.second}).value);
    };
    const auto both_orders = [&](const auto& f) {
      return tg::tensors_of(std::pair(tg::grad(f)(system), tg::hvp(f, system, direction)));
    };
    const std::vector<Tensor> actual = both_orders(iterative);
    const std::vector<Tensor> expected = both_orders(dense);
    for (size_t i = 0; i < actual.size(); ++i)
      EXPECT_TRUE(close_in_norm(actual[i], expected[i], 1e-9));
  }
}

TEST(SolverDerivatives, GoThroughKinksAndKrylovSolvesOfAMinimum) {
  // The minimum is max(p, 0) / 2 + min(p, 0).
  const auto minimum = [](const Tensor& p) {
    const auto f = [&](const Tensor& x) {
      return tg::sum(tg::square(x - p) + tg::square(tg::maximum(x, 0)));
    };
    return tg::lbfgs(f, tg::zeros_like(p),
                     {.linear = {.method = tg::LinearMethod::conjugate_gradient}})
        .value;
  };
  const Tensor p = tg::tensor({2., -3.});
  EXPECT_TRUE(close(evaluated(tg::jacrev(minimum))(p), tg::tensor({{0.5, 0.}, {0., 1.}}), 1e-9));
  const auto size = [&](const Tensor& own) { return tg::sum(tg::square(minimum(own))); };
  EXPECT_TRUE(close(evaluated(tg::hessian(size))(p), tg::tensor({{0.5, 0.}, {0., 2.}}), 1e-9));
}

TEST(SolverDerivatives, NestAndGoThroughLoops) {
  const auto root_of = [](const Tensor& p) {
    return tg::newton_root([&](const Tensor& x) { return x * x - p; }, p).value;
  };
  const Scalar square = [&](const Tensor& p) {
    return tg::bracketed_root([&](const Tensor& x) { return root_of(x) - p; }, 1, 20).value;
  };
  EXPECT_NEAR(evaluated(forward(backward(square)))(tg::tensor(3.)).item(), 2, 1e-10);
  const Scalar fourth_root = [&](const Tensor& p) {
    return tg::for_loop(0, 2, [&](const Tensor&, const Tensor& x) { return root_of(x); }, p);
  };
  EXPECT_NEAR(compiled(backward(fourth_root))(tg::tensor(16.)).item(), 1. / 32, 1e-14);
}

TEST(SolverDerivatives, FormNoMatrixOfManyUnknowns) {
  const auto total = [](const Tensor& p) {
    const auto f = [&](const Tensor& x) { return x * x * x + tg::roll(x, 1) - p; };
    return tg::sum(tg::newton_root(f, tg::ones_like(p)).value);
  };
  const Tensor p = tg::full({10'000}, 10, DType::f32);
  const auto slope = compiled(tg::grad(total));
  // Each x is 2.
  EXPECT_TRUE(close(slope(p), tg::ones_like(p) / 13, 1e-5));
  EXPECT_LT(slope.compile(p).workspace_bytes(), p.size() * p.size());
}

TEST(SolverDerivatives, NeedNoneOfAnOutsideSolve) {
  tg::register_function("divide", [](const tg::Frame& frame) {
    frame.output<double>(0)[0] = frame.input<double>(0)[0] / frame.input<double>(1)[0];
  });
  const Scalar f = [](const Tensor& p) {
    const auto divide = [&](const Tensor& b) { return tg::custom_call("divide", b)(b, p); };
    return tg::custom_linear_solve(scaling(p), tg::ones({}), divide, divide).value;
  };
  const auto all = evaluated([&](const Tensor& p) { return derivatives(f, p); });
  EXPECT_TRUE(close(all(tg::tensor(2.)), derivatives_of_reciprocal(2)));
}

TEST(SolverFailure, DoesNoHarmWhereItIsDiscarded) {
  // √(p·w), where the failing element's function has NaN as its value and its slopes.
  const auto total = [](bool discards) -> Scalar {
    return [discards](const Tensor& p) {
      const auto term = [&](const Tensor& w) {
        const auto root =
            tg::newton_root([&](const Tensor& x) { return x - tg::sqrt(p * w); }, tg::ones({}));
        return discards ? tg::select(root.converged(), root.value * root.value * root.value, 0)
                        : root.last_iterate;
      };
      return tg::sum(tg::vmap(term)(tg::tensor({1., -1., 4.})));
    };
  };
  const auto at_four = [](const Scalar& f) {
    return evaluated([&](const Tensor& p) { return derivatives(f, p); })(tg::tensor(4.));
  };
  // 9·p^1.5.
  EXPECT_TRUE(close(at_four(total(true)), tg::tensor({72., 27., 27., 3.375, 3.375, 3.375, 3.375})));
  EXPECT_TRUE(close(at_four(total(false)), tg::tensor<double>({7, NAN, NAN, NAN, NAN, NAN, NAN})));
}

TEST(SolverFailure, IsNotCancelledByOppositeSeeds) {
  const auto gap = [](const Tensor& b) {
    const Tensor x = tg::gmres(scaling(tg::zeros({})), b).last_iterate;
    return x[0] - x[1];
  };
  const Tensor b = tg::ones({2});
  EXPECT_TRUE(close(tg::grad(gap)(b), tg::full({2}, NAN)));
  EXPECT_TRUE(std::isnan(tg::jvp(gap, b, tg::tensor({1., -1.})).second.item()));
}

TEST(SolverFailure, ShowsInATangentOrAdjointSolve) {
  // The start is the answer, but the derivatives need more than one iteration.
  const Tensor diagonal = tg::tensor({1., 2., 3.});
  const Scalar f = [&](const Tensor& p) {
    return tg::sum(tg::conjugate_gradient(scaling(diagonal), p * tg::ones({3}),
                                          {.max_iterations = 1, .start = p / diagonal})
                       .value);
  };
  const Tensor six = tg::tensor(6.);
  EXPECT_TRUE(close(tg::stack({f(six), forward(f)(six), backward(f)(six)}),
                    tg::tensor<double>({11, NAN, NAN})));

  const Scalar wrong_transpose = [](const Tensor& p) {
    const auto divide = [&](const Tensor& b) { return b / (3 * p * p); };
    const auto equation = [&](const Tensor& x) { return x * x * x - 8 * p + 8; };
    return tg::custom_root(equation, tg::tensor(2.), divide, scaling(p)).value;
  };
  EXPECT_NEAR(forward(wrong_transpose)(tg::tensor(2.)).item(), 2. / 3, 1e-15);
  EXPECT_TRUE(std::isnan(backward(wrong_transpose)(tg::tensor(2.)).item()));
}

TEST(SolverFailure, ShowsInTheDerivativeOfAnAnswerThatIsNotIsolated) {
  // Each multiple of a Markov chain's stationary distribution is a fixed point too.
  const Scalar share = [](const Tensor& p) {
    const Tensor odds = tg::tensor({{1., 2., 3.}, {5., 7., 1.}, {4., 1., 9.}}) + p * tg::eye(3);
    const Tensor moves = odds / tg::sum(odds, 0);
    return tg::fixed_point([&](const Tensor& x) { return tg::matvec(moves, x); }, tg::ones({3}) / 3)
        .value[0];
  };
  const Tensor p = tg::linspace(0.1, 0.9, 5);
  EXPECT_TRUE(tg::all(tg::is_finite(evaluated(tg::vmap(share))(p))));
  EXPECT_TRUE(close(evaluated(tg::vmap(forward(share)))(p), tg::full({5}, NAN)));
  EXPECT_TRUE(close(evaluated(tg::vmap(backward(share)))(p), tg::full({5}, NAN)));
}

TEST(SolverFailure, ShowsInTheDerivativeOfAMultipleRoot) {
  // The root is p, but the equation's slopes give 0/0.
  const Scalar root = [](const Tensor& p) {
    return tg::bracketed_root([&](const Tensor& x) { return x * x * x - p * p * p; }, -1, 1).value;
  };
  const Tensor zero = tg::tensor(0.);
  EXPECT_TRUE(close(tg::stack({root(zero), forward(root)(zero), backward(root)(zero)}),
                    tg::tensor<double>({0, NAN, NAN})));
}

TEST(SolverDerivatives, TakeNoBadScalingForLostRank) {
  const Tensor units = tg::tensor({1e-12, 1e12});
  const Tensor matrix = tg::expand_dims(units, 1) * tg::tensor({{2., 1.}, {1., 3.}}) / units;
  const Scalar total = [&](const Tensor& p) {
    const auto f = [&](const Tensor& x) { return tg::matvec(matrix, x) - p * units; };
    return tg::sum(tg::newton_root(f, units).value / units);
  };
  const Tensor p = tg::tensor(2.);
  EXPECT_TRUE(close(tg::stack({forward(total)(p), backward(total)(p)}), tg::full({2}, 0.6)));
}

TEST(SolverDerivatives, AreRefusedOnlyWhenAskedForIfTheFunctionHasNone) {
  const Scalar f = [](const Tensor& p) {
    const auto through_bits = [&](const Tensor& x) {
      return tg::bitcast(tg::bitcast(x, DType::i64) + 1, DType::f64) - p;
    };
    return tg::bracketed_root(through_bits, 1, 4).value;
  };
  EXPECT_NEAR(evaluated(f)(tg::tensor(2.)).item(), 2, 1e-14);
  EXPECT_REFUSED(backward(f)(tg::tensor(2.)), "the solver's function cannot be differentiated");
}

Tensor by_gmres(const Tensor& p) { return tg::gmres(scaling(p), tg::ones({})).value; }

TEST(SolverDerivatives, SurviveInASavedGraph) {
  const std::string path = scratch_file("solve.mlir");
  tg::save(path, backward(by_gmres), tg::tensor(1.));
  const Scalar slope = tg::load(path);
  EXPECT_NEAR(backward(backward(slope))(tg::tensor(2.)).item(), -6. / 16, 1e-12);
}

TEST(SolverDerivatives, WorkInACompiledLibrary) {
  const std::string path = scratch_file("libsolve.so");
  tg::Library().add("slope", backward(by_gmres), tg::tensor(1.)).save(path);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  auto* slope =
      reinterpret_cast<int (*)(const double*, double*, void*)>(dlsym(library, "solve_slope"));
  const auto at = [&](double p) {
    double result = 0;
    EXPECT_EQ(slope(&p, &result, nullptr), 0);
    return result;
  };
  EXPECT_NEAR(at(2), -0.25, 1e-14);
  EXPECT_TRUE(std::isnan(at(0)));
}

}  // namespace
