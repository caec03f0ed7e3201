#include <cmath>
#include <tuple>
#include <utility>

#include "frontends/cpp/solvers/confirmation.h"
#include "frontends/cpp/solvers/implicit.h"
#include "tangram/transforms.h"

namespace tangram::detail::solvers {
namespace {

using enum SolveStatus;

constexpr double kSufficientDecrease = 1e-4;
constexpr double kCurvature = 0.9;
constexpr int kMostTrials = 60;

struct Point {
  Tensor x, value, gradient;
};
TANGRAM_FIELDS(Point, x, value, gradient);

Point point_at(const Map& f, const Tensor& x, Site site) {
  const auto [value, gradient] = value_and_grad(f, site)(x);
  return {x, value, gradient};
}

// A step, the gradient's change over it, and 1 / their product. A history stacks these, the newest
// last, after zeros.
struct Secant {
  Tensor step, change, weight;
};
TANGRAM_FIELDS(Secant, step, change, weight);

// The two-loop recursion, from `scale` times the identity.
Tensor inverse_hessian_times(const Secant& history, const Tensor& scale, const Tensor& v) {
  const auto remove = [](const Tensor& rest, const Secant& secant) {
    const Tensor share = secant.weight * dot(secant.step, rest);
    return std::pair(rest - share * secant.change, share);
  };
  const auto restore = [](const Tensor& total, const std::pair<Secant, Tensor>& row) {
    const auto& [secant, share] = row;
    return total + (share - secant.weight * dot(secant.change, total)) * secant.step;
  };
  const auto [rest, shares] = map_accum_right(remove, v, history);
  return fold(restore, scale * rest, std::pair(history, shares));
}

struct LineSearch {
  Point point;
  Tensor stride;  // To try next.
  Tensor too_short, too_long;
  Tensor is_accepted, trials;
};
TANGRAM_FIELDS(LineSearch, point, stride, too_short, too_long, is_accepted, trials);

// For Wolfe's conditions. Where rounding hides the decrease, slopes show it, as in Hager and
// Zhang's approximate conditions.
LineSearch search_line(const Map& f, const Point& from, const Tensor& direction, Site site) {
  const DType dtype = direction.dtype();
  const Tensor descent = dot(from.gradient, direction);
  const Tensor noise = std::sqrt(epsilon_of(dtype)) * abs(from.value);
  const auto goes_on = [](const LineSearch& state) {
    return ~state.is_accepted & (state.trials < kMostTrials);
  };
  const auto try_stride = [&](const LineSearch& state) {
    const Tensor& stride = state.stride;
    const Point point = point_at(f, from.x + stride * direction, site);
    const Tensor slope = dot(point.gradient, direction);
    const Tensor rise = point.value - from.value;
    const Tensor falls = is_finite(rise) & is_finite(slope) &
                         ((rise <= kSufficientDecrease * stride * descent) |
                          ((rise <= noise) & (slope <= -kCurvature * descent)));
    const Tensor too_short = select(falls, stride, state.too_short);
    const Tensor too_long = select(falls, state.too_long, stride);
    // The minimum of the parabola through what is known, as a part of this stride.
    const Tensor vertex = 0.5 / (1 - rise / (stride * descent));
    const Tensor part = select(too_short > 0, 0.5, select(vertex > 0.1, minimum(vertex, 0.5), 0.1));
    const Tensor next =
        select(is_finite(too_long), too_short + part * (too_long - too_short), 4 * stride);
    return LineSearch{
        point,           next, too_short, too_long, falls & (slope >= kCurvature * descent),
        state.trials + 1};
  };
  return while_loop(goes_on, try_stride,
                    LineSearch{from, ones({}, dtype), zeros({}, dtype), full({}, kInfinity, dtype),
                               zeros({}, DType::boolean), counter()});
}

struct Lbfgs {
  Attempt attempt;
  Tensor value, gradient;
  Secant history;
  Tensor scale;
  Tensor peak;      // Of each unknown's size.
  Tensor is_level;  // The last step has not lowered the value.
  Tensor is_promising;
};
TANGRAM_FIELDS(Lbfgs, attempt, value, gradient, history, scale, peak, is_level, is_promising);

// A flat point has to be within √ε of a minimum. Any other has to be nearly within rounding, as
// the minimum of a steep function is. An unknown that has always been about zero has no scale, so
// it takes 1 once nothing is left to gain.
Tensor is_confirmed(const Lbfgs& state, const Map& gradient, const Tensor& is_flat) {
  const double epsilon = epsilon_of(state.peak.dtype());
  const Tensor radius =
      select(is_flat, std::sqrt(epsilon) * select(state.is_level, state.peak + 1, state.peak),
             std::pow(epsilon, 0.75) * state.peak);
  return all(abs(state.gradient) <=
             growth_around(gradient, state.attempt.x, state.gradient, radius));
}

Tensor pushed(const Tensor& rows, const Tensor& newest) {
  return concatenate({slice(rows, {.start = 1}), expand_dims(newest, 0)});
}

}  // namespace

Solution<Tensors> run_lbfgs(const Problem& problem, const LbfgsOptions& options) {
  const Site site = problem.site;
  const Unknowns unknowns(problem.x, site);
  const DType dtype = unknowns.dtype();
  const double tolerance = tolerance_or(options.gradient_tolerance, std::sqrt(epsilon_of(dtype)),
                                        "gradient_tolerance", site);
  const int64_t most = at_least(0, options.max_iterations, "max_iterations", site);
  const int64_t remembered = at_least(1, options.history, "history", site);
  const LinearSolver solver =
      linear_solver(options.linear, LinearMethod::conjugate_gradient, unknowns);
  const Map f = unknowns.scalar_map(problem.f);
  const auto is_flat = [&](const Tensor& gradient) { return largest(gradient) <= tolerance; };

  const auto advance = [&](const Lbfgs& state) {
    const Point from{state.attempt.x, state.value, state.gradient};
    const Tensor direction = -inverse_hessian_times(state.history, state.scale, from.gradient);
    const LineSearch line = search_line(f, from, direction, site);
    const auto taken = [&](const Tensor& tried, const Tensor& old) {
      return select(line.is_accepted, tried, old);
    };
    const Point to = map_fields(taken, line.point, from);
    const Tensor step = to.x - from.x;
    const Tensor change = to.gradient - from.gradient;
    const Tensor curvature = dot(step, change);
    const Tensor status = verdict({{~(curvature > 0), stalled}});
    const Tensor is_level = to.value >= from.value;
    return Lbfgs{.attempt = after(state.attempt.iterations + 1, most, to.x, status),
                 .value = to.value,
                 .gradient = to.gradient,
                 .history = map_fields(pushed, state.history, Secant{step, change, 1 / curvature}),
                 .scale = curvature / dot(change, change),
                 .peak = maximum(state.peak, abs(to.x)),
                 .is_level = is_level,
                 .is_promising = is_flat(to.gradient) | (is_level & !options.gradient_tolerance)};
  };
  const auto confirms = [&](const Lbfgs& state) {
    if (options.gradient_tolerance) return tensor(true);
    return is_confirmed(state, grad(f, site), is_flat(state.gradient));
  };
  const auto search = [&] {
    const auto [x, value, gradient] = point_at(f, unknowns.vector(), site);
    const Tensor is_sound = is_finite(value) & all_finite(gradient);
    const Tensor rows = zeros({remembered, x.size()}, dtype);
    const Lbfgs first{.attempt = after(counter(), most, x, verdict({{~is_sound, not_finite}})),
                      .value = value,
                      .gradient = gradient,
                      .history = {rows, rows, zeros({remembered}, dtype)},
                      .scale = 1 / norm(gradient),
                      .peak = abs(x),
                      .is_level = tensor(false),
                      .is_promising = is_sound & is_flat(gradient)};
    return iterate_until_confirmed(first, advance, confirms, site);
  };
  return solution_of(unknowns, search, grad(f, site), solver);
}

}  // namespace tangram::detail::solvers
