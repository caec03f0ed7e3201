// Problems from Hock and Schittkowski's collection, with their published optima, through Ipopt.

#include <tangram/ipopt.h>

#include <IpIpoptApplication.hpp>
#include <limits>

#include "tests/support/support.h"

namespace {

using tg::Tensor;
using tg::tensor;
using X = const Tensor&;
using Problem = tg::IpoptProblem<Tensor>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Ipopt::ApplicationReturnStatus solve(const Ipopt::SmartPtr<Ipopt::TNLP>& problem,
                                     int most_iterations) {
  const Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt =
      new Ipopt::IpoptApplication(/*create_console_out=*/false);
  ipopt->Options()->SetIntegerValue("max_iter", most_iterations);
  ipopt->Initialize("");
  return ipopt->OptimizeTNLP(problem);
}

Ipopt::SmartPtr<Problem> problem_71() {
  return new Problem([](X x) { return x[0] * x[3] * (x[0] + x[1] + x[2]) + x[2]; },
                     [](X x) { return tg::stack({tg::prod(x), tg::sum(x * x)}); },
                     tensor({1.0, 5.0, 5.0, 1.0}),
                     {.lower = tensor(1.0),
                      .upper = tensor(5.0),
                      .constraints_lower = tensor({25.0, 40.0}),
                      .constraints_upper = tensor({kInfinity, 40.0})});
}

// With a wrong Hessian it would take many more iterations.
TEST(Ipopt, SolvesProblem71) {
  const Ipopt::SmartPtr<Problem> problem = problem_71();
  ASSERT_EQ(solve(problem, 10), Ipopt::Solve_Succeeded);
  EXPECT_NEAR(problem->solution().objective, 17.0140173, 1e-6);
  EXPECT_TRUE(close(problem->solution().x, tensor({1.0, 4.7429996, 3.8211500, 1.3794083}), 1e-6));
}

TEST(Ipopt, GivesNoSolutionWithoutConverging) {
  const Ipopt::SmartPtr<Problem> problem = problem_71();
  EXPECT_REFUSED(problem->solution(), "call OptimizeTNLP first");
  ASSERT_EQ(solve(problem, 10), Ipopt::Solve_Succeeded);
  ASSERT_EQ(solve(problem, 2), Ipopt::Maximum_Iterations_Exceeded);
  EXPECT_REFUSED(problem->solution(), "has not converged: it ran out of iterations");
  EXPECT_EQ(problem->last_iterate().x.size(), 4);
}

// Problem 1, which has a bound and no constraint.
TEST(Ipopt, TakesAStructureAndNewBounds) {
  using Point = std::pair<Tensor, Tensor>;
  const Ipopt::SmartPtr<tg::IpoptProblem<Point>> problem = new tg::IpoptProblem<Point>(
      [](const Point& p) {
        return 100 * tg::square(p.second - p.first * p.first) + tg::square(1 - p.first);
      },
      [](const Point&) { return tg::zeros({0}); }, {tensor(-2.0), tensor(1.0)},
      {.lower = Point(tensor(-kInfinity), tensor(-1.5))});
  ASSERT_EQ(solve(problem, 100), Ipopt::Solve_Succeeded);
  EXPECT_NEAR(problem->solution().x.second.item(), 1, 1e-6);

  problem->set_bounds({.upper = Point(tensor(0.5), tensor(kInfinity))});
  ASSERT_EQ(solve(problem, 100), Ipopt::Solve_Succeeded);
  EXPECT_NEAR(problem->solution().objective, 0.25, 1e-6);
}

TEST(Ipopt, NamesTheBoundThatIsWrong) {
  const Ipopt::SmartPtr<Problem> problem = problem_71();
  EXPECT_REFUSED((problem->set_bounds({.lower = tg::ones({3})}), 0), "in `.lower`");
  EXPECT_REFUSED((problem->set_bounds({.upper = tensor(NAN)}), 0), "at most `.upper`");
  EXPECT_REFUSED((problem->set_bounds({.constraints_lower = tensor(1.0)}), 0), "0 by default");
  EXPECT_REFUSED((problem->set_start(tensor(NAN)), 0), "has to be finite");
  EXPECT_EQ(solve(problem, 10), Ipopt::Solve_Succeeded);
}

TEST(Ipopt, KeepsTheErrorOfAnEvaluation) {
  const auto objective = [](X x) {
    tg::check(x > 0, "x has to be positive");
    return x - tg::log(x);
  };
  const Ipopt::SmartPtr<Problem> problem =
      new Problem(objective, [](X) { return tg::zeros({0}); }, tensor(-1.0));
  EXPECT_NE(solve(problem, 100), Ipopt::Solve_Succeeded);
  EXPECT_REFUSED(problem->solution(), "x has to be positive");

  // The first full step from here fails the check, and a shorter one does not.
  problem->set_start(tensor(5.0));
  ASSERT_EQ(solve(problem, 100), Ipopt::Solve_Succeeded);
  EXPECT_NEAR(problem->solution().x.item(), 1, 1e-6);
}

}  // namespace
