// Ordinary differential equations, with adaptive steps and derivatives of any order. tangram.h does
// not include this. See docs/ode.md.

#ifndef TANGRAM_ODE_H_
#define TANGRAM_ODE_H_

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <type_traits>

#include "tangram/closure.h"

namespace tangram {

enum class OdeMethod : std::uint8_t {
  dormand_prince,  // Explicit, of order 5.
  rodas,           // For stiff problems, of order 4. Each step factors the rate's dense Jacobian.
};

// The way in which an event's value has to reach zero, as the solve proceeds.
enum class Crossing : std::uint8_t { either, rising, falling };

struct OdeOptions {
  OdeMethod method = OdeMethod::dormand_prince;
  // A step's error is held to absolute + relative · |state|. By default they are 1e-8 and 1e-10 in
  // f64, and 1e-4 and 1e-6 in f32.
  std::optional<double> relative_tolerance = std::nullopt;
  std::optional<double> absolute_tolerance = std::nullopt;
  std::optional<double> first_step = std::nullopt;  // By default, from the initial rate.
  double longest_step = std::numeric_limits<double>::infinity();
  std::int64_t max_steps = 100'000;  // From one of the times to the next, with the rejected ones.
  Crossing crossing = Crossing::either;
};

enum class OdeStatus : std::uint8_t {
  finished,
  event,
  // The rest are failures.
  too_many_steps,
  step_too_small,
  not_finite,
};

// If the solve has failed, the first three members are NaN, and so are all their derivatives.
template <typename State>
struct OdeSolution {
  State states;          // A row for each time. Those after an event repeat `end_state`.
  State end_state;       // At `end_time`.
  Tensor end_time = {};  // That of the event, or else the last one.
  Tensor event = {};     // i64: which of the event's values reached zero, or -1.
  Tensor status = {};    // i32: an OdeStatus.
  Tensor accepted_steps = {};
  Tensor rejected_steps = {};

  // Both are bool tensors.
  Tensor ended_with(OdeStatus wanted) const { return status == static_cast<int>(wanted); }
  Tensor succeeded() const { return status <= static_cast<int>(OdeStatus::event); }
};

// What TANGRAM_FIELDS would write, if it took templates.
template <typename Self, typename Visit>
  requires std::same_as<std::remove_const_t<Self>, OdeSolution<decltype(Self::end_state)>>
void tangram_visit_fields(Self& solution, Visit visit) {
  auto& [states, end_state, end_time, event, status, accepted_steps, rejected_steps] = solution;
  visit("states", states);
  visit("end_state", end_state);
  visit("end_time", end_time);
  visit("event", event);
  visit("status", status);
  visit("accepted_steps", accepted_steps);
  visit("rejected_steps", rejected_steps);
}

namespace detail {

// The functions take the time and the state's tensors.
struct Ode {
  Outline initial;
  std::function<Outline(const Tensor&, const Tensors&)> rate;
  std::function<Tensor(const Tensor&, const Tensors&)> event = nullptr;
};

// The tensors of an OdeSolution.
Tensors run_ode(const Ode& ode, const Tensor& times, const OdeOptions& options, Site site);

template <typename Rate, typename State>
Ode ode_of(Rate& rate, const State& initial) {
  static_assert(!std::is_arithmetic_v<State>,
                "an ODE's state is traced, so a number has to be tangram::tensor(number)");
  static_assert(std::is_invocable_r_v<State, Rate&, const Tensor&, const State&>,
                "an ODE's rate takes the time, as a Tensor, and the state, and returns the state's "
                "C++ type");
  return {outline(initial, "state"), [&](const Tensor& time, const Tensors& state) {
            return outline<State>(rate(time, unflatten(initial, state)), "state");
          }};
}

}  // namespace detail

// Solves d state / dt = rate(t, state) from `initial` at times[0], through the rest of `times`,
// which ascend or descend. The state is any structure of f32 tensors, or of f64 ones.
template <typename Rate, typename State>
OdeSolution<State> solve_ode(Rate rate, const State& initial, const Tensor& times,
                             const OdeOptions& options = {}, Site site = Site::current()) {
  return detail::unflatten(OdeSolution<State>{initial, initial},
                           detail::run_ode(detail::ode_of(rate, initial), times, options, site));
}

// The same, but it stops where `event(t, state)`, a scalar or a vector, first has a zero.
template <typename Rate, typename Event, typename State>
OdeSolution<State> solve_ode_until(Rate rate, Event event, const State& initial,
                                   const Tensor& times, const OdeOptions& options = {},
                                   Site site = Site::current()) {
  static_assert(std::is_invocable_r_v<Tensor, Event&, const Tensor&, const State&>,
                "an ODE's event takes the time, as a Tensor, and the state, and returns a Tensor");
  detail::Ode ode = detail::ode_of(rate, initial);
  ode.event = [&](const Tensor& time, const detail::Tensors& state) {
    return event(time, detail::unflatten(initial, state));
  };
  return detail::unflatten(OdeSolution<State>{initial, initial},
                           detail::run_ode(ode, times, options, site));
}

}  // namespace tangram

#endif  // TANGRAM_ODE_H_
