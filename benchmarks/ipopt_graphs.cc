// Solves a saved nonlinear program through the Ipopt adapter, for python/hock_schittkowski.py. It
// prints Ipopt's status, its number of iterations, and the solution, if there is one.
//
// usage: ipopt_graphs FOLDER, with objective.mlirbc, constraints.mlirbc and data.npz.

#include <tangram/arrays.h>
#include <tangram/ipopt.h>
#include <tangram/tangram.h>

#include <IpIpoptApplication.hpp>
#include <IpSolveStatistics.hpp>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <stdexcept>

namespace {

namespace tg = tangram;
using Problem = tg::IpoptProblem<tg::Tensor>;

void solve(const std::filesystem::path& folder) {
  const tg::NamedArrays data = tg::load_arrays(folder / "data.npz");
  const Ipopt::SmartPtr<Problem> problem =
      new Problem(tg::load(folder / "objective.mlirbc"), tg::load(folder / "constraints.mlirbc"),
                  data.at("start"),
                  {.lower = data.at("lower"),
                   .upper = data.at("upper"),
                   .constraints_upper = data.at("constraints_upper")});
  const Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt = IpoptApplicationFactory();
  ipopt->Options()->SetIntegerValue("print_level", 0);
  ipopt->Options()->SetStringValue("sb", "yes");
  ipopt->Initialize("");
  const Ipopt::ApplicationReturnStatus status = ipopt->OptimizeTNLP(problem);
  const Ipopt::SmartPtr<Ipopt::SolveStatistics> statistics = ipopt->Statistics();
  std::printf("%d %d", status, Ipopt::IsValid(statistics) ? statistics->IterationCount() : 0);
  if (status == Ipopt::Solve_Succeeded || status == Ipopt::Solved_To_Acceptable_Level) {
    for (const double x : problem->solution().x.to_vector()) std::printf(" %.17g", x);
  }
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: ipopt_graphs FOLDER");
  solve(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
