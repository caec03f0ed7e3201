#include "frontends/cpp/ode/events.h"

#include <functional>
#include <limits>

#include "tangram/control.h"
#include "tangram/custom.h"
#include "tangram/indexing.h"

namespace tangram::ode {
namespace {

using Function = std::function<Tensor(const Tensor&)>;

// Two fractions of a step, and the least margin at each: positive at the low one, and not at the
// high one.
struct Bracket {
  Tensor low, low_margin;
  Tensor high, high_margin;
  Tensor event;  // Which margin is the least at `high`.
  Tensor moved_high;
  Tensor trials;
};
TANGRAM_FIELDS(Bracket, low, low_margin, high, high_margin, event, moved_high, trials);

Tensor next_fraction(const Bracket& bracket, const Tensor& resolution) {
  // Past these, the function is too rough for secants, and bisection is sure to end.
  constexpr int kMostSecants = 24;
  const Tensor secant = bracket.low_margin / (bracket.low_margin - bracket.high_margin);
  const Tensor share = select(is_finite(secant) & (bracket.trials <= kMostSecants), secant, 0.5);
  return clamp(bracket.low + share * (bracket.high - bracket.low), bracket.low + resolution / 2,
               bracket.high - resolution / 2);
}

// The Illinois method: secants, with the margin halved at an end that stays twice in a row. The
// first trial is of the whole step.
Bracket narrowed(const Function& margins_at, const Tensor& first_margin, const Tensor& resolution) {
  const auto is_wide = [&](const Bracket& now) {
    return (now.trials == 0) | ((now.high - now.low > resolution) & (now.high_margin != 0));
  };
  const auto narrow = [&](const Bracket& now) {
    const Tensor fraction = select(now.trials == 0, 1, next_fraction(now, resolution));
    const Tensor all_margins = margins_at(fraction);
    const Tensor margin = min(all_margins);
    const Tensor is_past = (now.trials == 0) | ~(margin > 0);
    const Tensor damping = select(is_past == now.moved_high, 0.5, ones_like(margin));
    return Bracket{.low = select(is_past, now.low, fraction),
                   .low_margin = select(is_past, damping * now.low_margin, margin),
                   .high = select(is_past, fraction, now.high),
                   .high_margin = select(is_past, margin, damping * now.high_margin),
                   .event = select(is_past, argmin(all_margins), now.event),
                   .moved_high = is_past,
                   .trials = now.trials + 1};
  };
  const Tensor zero = zeros_like(first_margin);
  const Tensor none = zeros({}, DType::i64);
  return while_loop(is_wide, narrow,
                    Bracket{zero, first_margin, zero + 1, zero, none, tensor(false), none});
}

// `root`, a zero of `f`, with the derivatives in what `f` captures that keep it one.
Tensor implicit_root(const Function& f, const Tensor& root, Site site) {
  const detail::Closure closure = detail::trace(f, std::tuple(root), {"the event", site}).closure;
  // A function with a rule has to take all that is differentiated as arguments.
  const auto residual = [&](const Tensor& x, const Tensors& captured) {
    return call(detail::Closure{closure.program, captured}, {x}, site)[0];
  };
  const auto rule = [&](const Tensor&, const Tensors& captured, const Tensor& x, const Tensor&,
                        const Tensors& tangents) {
    const auto at_root = [&](const Tensors& moving) { return residual(x, moving); };
    return -jvp(at_root, captured, tangents, site).second / jacobian(residual, site)(x, captured);
  };
  return custom_jvp([](const Tensor& x, const Tensors&) { return x; }, rule, site)(
      root, closure.captured);
}

}  // namespace

Tensor margins(Crossing crossing, const Tensor& before, const Tensor& values) {
  Tensor is_watched = before != 0;
  if (crossing == Crossing::rising) is_watched = before < 0;
  if (crossing == Crossing::falling) is_watched = before > 0;
  return select(is_watched, select(before > 0, values, -values),
                std::numeric_limits<double>::infinity());
}

Ending locate(const Problem& problem, const Field& event, const Point& from, const Tensor& size) {
  const Point fixed{stop_gradient(from.time), stop_gradient(from.state), from.slope};
  const Field fixed_event = event.frozen();
  const Crossing crossing = problem.options.crossing;
  const Tensor before = fixed_event(fixed.time, fixed.state);
  const auto margins_at = [&](const Tensor& fraction) {
    const Tensor part = fraction * size;
    const Step step = method_of(problem).step(problem.rate.frozen(), fixed, part);
    return margins(crossing, before, fixed_event(fixed.time + part, step.state));
  };
  const Tensor resolution = 4 * epsilon_of(size.dtype()) * (1 + abs(fixed.time / size));
  const Bracket bracket = narrowed(margins_at, min(margins(crossing, before, before)), resolution);

  const auto value_after = [&](const Tensor& part) {
    return event(from.time + part,
                 state_after(problem, from.time, from.state, part))[bracket.event];
  };
  const Tensor part = implicit_root(value_after, bracket.high * size, event.site);
  return {from.time + part, state_after(problem, from.time, from.state, part), bracket.event};
}

}  // namespace tangram::ode
