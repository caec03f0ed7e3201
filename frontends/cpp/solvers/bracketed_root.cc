// Chandrupatla's method: inverse quadratic interpolation where that is monotone, or else bisection.

#include "frontends/cpp/solvers/bracketed_root.h"

#include <algorithm>
#include <cmath>
#include <variant>

#include "compiler/support/status.h"
#include "frontends/cpp/solvers/implicit.h"
#include "frontends/cpp/state.h"

namespace tangram::detail::solvers {
namespace {

using enum SolveStatus;

Sample either(const Tensor& condition, const Sample& on_true, const Sample& on_false) {
  return {select(condition, on_true.x, on_false.x), select(condition, on_true.y, on_false.y)};
}

// As a bracket closes, this falls around a root, even that of cbrt, but grows at a jump or a pole.
Tensor steepness(const Sample& a, const Sample& b) {
  return abs(a.y - b.y) / sqrt(sqrt(abs(a.x - b.x)));
}

// The greatest steepness since the bracket has been as narrow as its place, and while it is still
// far wider than rounding. What the function does further out says nothing about the root.
Tensor next_wide_steepness(const Tensor& earlier, const Tensor& now, const Tensor& width,
                           const Tensor& place) {
  const double epsilon = epsilon_of(now.dtype());
  const Tensor is_wide = is_finite(now) & (width > std::sqrt(epsilon) * abs(place) + epsilon);
  return select(~is_finite(earlier) | (width >= maximum(abs(place), 1)), now,
                select(is_wide, maximum(earlier, now), earlier));
}

// How far from the newest end towards the other the root is expected.
Tensor next_fraction(const Bracket& bracket) {
  const auto& [a, fa] = bracket.newest;
  const auto& [b, fb] = bracket.opposite;
  const auto& [c, fc] = bracket.dropped;
  const Tensor place = (a - b) / (c - b);
  const Tensor height = (fa - fb) / (fc - fb);
  const Tensor is_monotone = (square(height) < place) & (square(1 - height) < 1 - place);
  const Tensor interpolated =
      fa / (fb - fa) * (fc / (fb - fc)) + (c - a) / (b - a) * (fa / (fc - fa)) * (fb / (fc - fb));
  return select(is_monotone, interpolated, 0.5);
}

// Both ends, in their common type.
Tensor ends_of(const Operand& lower, const Operand& upper) {
  for (const Operand* end : {&lower, &upper}) {
    const Tensor* tensor = std::get_if<Tensor>(&end->value);
    if (!tensor || tensor->rank(end->site) == 0) continue;
    fail(error("the ends of a bracket have to be scalars, not {}\nhelp: tangram::vmap finds a "
               "root for each element",
               tensor->state(end->site).type),
         end->site);
  }
  Tensor ends = stack({lower, upper}, 0, lower.site);
  if (is_complex(ends.dtype())) fail(error("the ends of a bracket have to be real"), lower.site);
  return is_float(ends.dtype()) ? ends : convert(ends, DType::f64);
}

}  // namespace

Bracket narrowed(const Map& f, const Sample& first, const Sample& second,
                 const BracketOptions& options, Site site) {
  const double epsilon = epsilon_of(first.x.dtype());
  const double relative = tolerance_or(options.tolerance, 4 * epsilon, "tolerance", site);
  const double absolute =
      tolerance_or(options.absolute_tolerance, epsilon * epsilon, "absolute_tolerance", site);
  const int64_t most = at_least(0, options.max_iterations, "max_iterations", site);

  const auto resolution = [&](const Tensor& x) {
    return 2 * epsilon * abs(x) + std::min(absolute, epsilon * epsilon);
  };
  const auto judged = [&](const Sample& a, const Sample& b, const Sample& dropped,
                          const Tensor& earlier_steepness, const Tensor& iterations) {
    const Sample best = either(abs(a.y) < abs(b.y), a, b);
    const Tensor width = abs(a.x - b.x);
    const Tensor now = steepness(a, b);
    const Tensor is_continuous = is_finite(earlier_steepness) & (now <= earlier_steepness);
    const Tensor is_closed = width <= resolution(best.x);
    const Tensor is_narrow = is_closed | (width <= relative * abs(best.x) + absolute);
    const Tensor status = verdict({{is_nan(a.y) | is_nan(b.y) | ~is_finite(width), not_finite},
                                   {best.y == 0, converged},
                                   {(a.y < 0) == (b.y < 0), not_bracketed},
                                   {is_narrow & is_continuous, converged},
                                   {is_closed & (iterations > 0), stalled}});
    return Bracket{after(iterations, most, reshape(best.x, {1}), status), a, b, dropped,
                   next_wide_steepness(earlier_steepness, now, width, best.x)};
  };
  const auto narrow = [&](const Bracket& bracket) {
    const Sample& a = bracket.newest;
    const Sample& b = bracket.opposite;
    // A step of less than the resolution would never get to the root's other side.
    const Tensor margin =
        minimum(0.5 * resolution(reshape(bracket.attempt.x, {})) / abs(b.x - a.x), 0.5);
    const Tensor x = a.x + clamp(next_fraction(bracket), margin, 1 - margin) * (b.x - a.x);
    const Sample next{x, f(x)};
    const Tensor replaces_a = (next.y < 0) == (a.y < 0);
    return judged(next, either(replaces_a, b, a), either(replaces_a, a, b), bracket.wide_steepness,
                  bracket.attempt.iterations + 1);
  };
  const auto goes_on = [](const Bracket& bracket) { return bracket.attempt.is_running(); };
  const Tensor unknown = full({}, kInfinity, first.x.dtype());
  return while_loop(goes_on, narrow, judged(first, second, first, unknown, counter()), {}, site);
}

Solution<Tensors> run_bracketed(const Function& f, const Operand& lower, const Operand& upper,
                                const BracketOptions& options) {
  const Site site = lower.site;
  const Tensors ends = unstack(ends_of(lower, upper));
  const Unknowns unknowns(outline(ends[0], "x"), site);
  const Map equation = unknowns.square_map(f, "the function");
  const auto at = [&](const Tensor& x) { return reshape(equation(reshape(x, {1})), {}); };
  const auto search = [&] {
    return narrowed(at, {ends[0], at(ends[0])}, {ends[1], at(ends[1])}, options, site).attempt;
  };
  return solution_of(unknowns, search, equation, dense_solver());
}

}  // namespace tangram::detail::solvers
