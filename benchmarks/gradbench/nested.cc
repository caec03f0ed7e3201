// Gradient descents on functions that take gradients themselves. The name of an eval's function
// has a letter for the outer mode and one for the inner: f is forward, and r is reverse.

#include <cstdint>
#include <functional>
#include <utility>

#include "benchmarks/gradbench/evals.h"

namespace gradbench {
namespace {

using Function = std::function<tg::Tensor(const tg::Tensor&)>;

// For reverse mode. The evals' own inputs take a few hundred trips.
constexpr std::int64_t kMaxTrips = 1000;

constexpr double kTolerance = 1e-5;
constexpr double kFirstRate = 1e-5;
constexpr int kGainsToDouble = 10;
constexpr double kTimeStep = 0.1;

Function gradient(const Function& f, char mode) {
  return mode == 'f' ? Function(tg::jacfwd(f)) : Function(tg::grad(f));
}

struct Descent {
  tg::Tensor x, value, slope, rate, gains;
};
TANGRAM_FIELDS(Descent, x, value, slope, rate, gains);

// The rate doubles after a run of steps that gain, and halves in place of a step that would not.
tg::Tensor argmin(const Function& f, const tg::Tensor& start, char mode) {
  const Function slope_at = gradient(f, mode);
  const auto is_moving = [](const Descent& now) {
    const tg::Tensor steepness = tg::norm(now.slope);
    return (steepness > kTolerance) & (now.rate * steepness > kTolerance);
  };
  const auto step = [&](const Descent& now) {
    const tg::Tensor x = now.x - now.rate * now.slope;
    const tg::Tensor value = f(x);
    const auto advance = [&] {
      const tg::Tensor gains = (now.gains + 1) % kGainsToDouble;
      return Descent{x, value, slope_at(x), tg::select(gains == 0, 2 * now.rate, now.rate), gains};
    };
    const auto stay = [&] {
      return Descent{now.x, now.value, now.slope, now.rate / 2, tg::tensor(0)};
    };
    return tg::cond(value < now.value, advance, stay);
  };
  const Descent first{start, f(start), slope_at(start), tg::tensor(kFirstRate), tg::tensor(0)};
  return tg::while_loop(is_moving, step, first, {.max_trips = kMaxTrips}).x;
}

struct Motion {
  tg::Tensor position, velocity;
};
TANGRAM_FIELDS(Motion, position, velocity);

// The square of the x at which the particle reaches y = 0, with one of the charges lowered by `w`.
tg::Tensor squared_miss(const tg::Tensor& w, char mode) {
  const auto potential = [&](const tg::Tensor& position) {
    return 1 / tg::norm(position - tg::stack({tg::tensor(10.0), 10 - w})) +
           1 / tg::norm(position - tg::tensor({10.0, 0.0}));
  };
  const auto stays_above = [](const Motion& now) {
    return now.position[1] + kTimeStep * now.velocity[1] > 0;
  };
  const auto euler_step = [&](const Motion& now) {
    return Motion{now.position + kTimeStep * now.velocity,
                  now.velocity - kTimeStep * gradient(potential, mode)(now.position)};
  };
  const Motion launch{tg::tensor({0.0, 8.0}), tg::tensor({0.75, 0.0})};
  const Motion last = tg::while_loop(stays_above, euler_step, launch, {.max_trips = kMaxTrips});
  const tg::Tensor time_left = -last.position[1] / last.velocity[1];
  return tg::square(last.position[0] + time_left * last.velocity[0]);
}

tg::Tensor payoff(const tg::Tensor& x, const tg::Tensor& y) {
  return tg::sum(tg::square(x)) - tg::sum(tg::square(y));
}

// The x that minimizes the payoff's maximum over y, and then that y.
tg::Tensor saddle_point(const tg::Tensor& start, char outer, char inner) {
  const auto best_reply = [&](const tg::Tensor& x, char mode) {
    return argmin([&](const tg::Tensor& y) { return -payoff(x, y); }, start, mode);
  };
  const auto worst_case = [&](const tg::Tensor& x) { return payoff(x, best_reply(x, inner)); };
  const tg::Tensor x = argmin(worst_case, start, outer);
  return tg::concatenate({x, best_reply(x, outer)});
}

}  // namespace

Json particle(std::string_view function, const Json& input, Runner& run) {
  const auto miss = [&](const tg::Tensor& w) { return squared_miss(w, function[1]); };
  const auto aim = [&](const tg::Tensor& w) { return argmin(miss, w, function[0]); };
  return to_json(run(aim, tensor_field(input, "w")));
}

Json saddle(std::string_view function, const Json& input, Runner& run) {
  return to_json(run(saddle_point, tensor_field(input, "start"), function[0], function[1]));
}

}  // namespace gradbench
