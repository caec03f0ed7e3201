// Flies a quadrotor around a pillar with the least effort, by multiple shooting and Ipopt. With an
// argument, it draws the flight from above into that SVG file.

#include <tangram/ipopt.h>
#include <tangram/tangram.h>

#include <IpIpoptApplication.hpp>
#include <fstream>
#include <iostream>
#include <limits>

namespace {

namespace tg = tangram;
using tg::Range;
using tg::Tensor;

constexpr int kStages = 60;
constexpr double kStep = 0.05;
constexpr double kGravity = 9.81;
constexpr double kPillarX = 2;
constexpr double kPillarY = 0.2;
constexpr double kPillarRadius = 0.8;

// A state is a position, a velocity, an attitude as a quaternion, and a spin. The mass is 1.
struct Flight {
  Tensor states;   // [kStages + 1, 13]
  Tensor thrusts;  // [kStages, 4]
};
TANGRAM_FIELDS(Flight, states, thrusts);

Tensor cross(const Tensor& a, const Tensor& b) {
  return tg::stack(
      {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]});
}

Tensor rates(const Tensor& x, const Tensor& u) {
  const Tensor velocity = x[Range{3, 6}];
  const Tensor w = x[6];
  const Tensor v = x[Range{7, 10}];
  const Tensor spin = x[Range{10, 13}];
  const Tensor up = tg::stack({2 * (v[0] * v[2] + w * v[1]), 2 * (v[1] * v[2] - w * v[0]),
                               1 - 2 * (v[0] * v[0] + v[1] * v[1])});
  const Tensor inertia = tg::tensor({0.01, 0.01, 0.02});
  const Tensor torque =
      tg::stack({0.2 * (u[1] - u[3]), 0.2 * (u[2] - u[0]), 0.02 * (u[0] - u[1] + u[2] - u[3])});
  return tg::concatenate({velocity, up * tg::sum(u) - tg::tensor({0.0, 0.0, kGravity}),
                          tg::reshape(-tg::sum(v * spin) / 2, {1}), (w * spin + cross(v, spin)) / 2,
                          (torque - cross(spin, inertia * spin)) / inertia});
}

// By the midpoint rule.
Tensor next_state(const Tensor& x, const Tensor& u) {
  return x + kStep * rates(x + kStep / 2 * rates(x, u), u);
}

Tensor hovering_at(double x) {
  return tg::tensor({x, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0});
}

Tensor effort(const Flight& flight) {
  const Tensor spins = flight.states[{Range{}, Range{10, 13}}];
  return kStep *
         (tg::sum(tg::square(flight.thrusts - kGravity / 4)) + 0.1 * tg::sum(spins * spins));
}

// A row for each stage: 13 defects, which have to be zero, and the clearance of the pillar.
Tensor constraints(const Flight& flight) {
  const Tensor before = flight.states[Range{0, -1}];
  const Tensor defects =
      tg::vmap(next_state)(before, flight.thrusts) - flight.states[Range{.start = 1}];
  const Tensor offsets = before[{Range{}, Range{0, 2}}] - tg::tensor({kPillarX, kPillarY});
  const Tensor clearance =
      tg::sum(offsets * offsets, 1, {.keep_dims = true}) - kPillarRadius * kPillarRadius;
  return tg::concatenate({defects, clearance}, 1);
}

// It starts and ends at rest. The quaternion's first part follows from the others.
Tensor state_bounds(double free) {
  const Tensor last = tg::scatter(hovering_at(4), 6, free);
  return tg::scatter(tg::scatter(tg::ones({kStages + 1, 13}) * free, 0, hovering_at(0)), kStages,
                     last);
}

void draw(const Tensor& states, std::ostream& svg) {
  svg << R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="-0.3 -1.3 4.6 2.4" width="690">)"
      << '\n'
      << R"(<circle fill="#bbb" cx=")" << kPillarX << R"(" cy=")" << -kPillarY << R"(" r=")"
      << kPillarRadius << "\"/>\n";
  for (int k = 0; k <= kStages; ++k) {
    svg << R"(<circle fill="#27c" r="0.025" cx=")" << states.at({k, 0}) << R"(" cy=")"
        << -states.at({k, 1}) << "\"/>\n";
  }
  svg << "</svg>\n";
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Tensor share =
      tg::reshape(tg::convert(tg::arange(kStages + 1), tg::DType::f64), {-1, 1}) / kStages;
  const Flight straight{(1 - share) * hovering_at(0) + share * hovering_at(4),
                        tg::ones({kStages, 4}) * kGravity / 4};
  const Ipopt::SmartPtr<tg::IpoptProblem<Flight>> problem = new tg::IpoptProblem<Flight>(
      effort, constraints, straight,
      {.lower = Flight{state_bounds(-kInfinity), tg::tensor(0.0)},
       .upper = Flight{state_bounds(kInfinity), tg::tensor(5.0)},
       .constraints_upper = tg::scatter(tg::zeros({14}), 13, kInfinity)});
  const Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt = IpoptApplicationFactory();
  ipopt->Initialize();
  ipopt->OptimizeTNLP(problem);

  const Flight& flight = problem->solution().x;
  if (argc > 1) {
    std::ofstream file(argv[1]);
    draw(flight.states, file);
  }
  const double miss = tg::max(tg::abs(constraints(flight)[{Range{}, Range{0, 13}}])).item();
  std::cout << "effort " << problem->solution().objective << ", largest defect " << miss << '\n';
  return miss < 1e-6 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
