// A small residual or step may come from a problem's units alone. The test here has none: x is
// close to a zero of f if moving it a little makes f much larger.

#ifndef FRONTENDS_CPP_SOLVERS_CONFIRMATION_H_
#define FRONTENDS_CPP_SOLVERS_CONFIRMATION_H_

#include <cstdint>

#include "frontends/cpp/solvers/iteration.h"
#include "frontends/cpp/solvers/unknowns.h"

namespace tangram::detail::solvers {

// How much each element of |f| grows from |y| = |f(x)|, on both sides, when x moves by up to
// `radius`. It is zero far from a root, and at a pole. It evaluates `f` up to eight times.
Tensor growth_around(const Map& f, const Tensor& x, const Tensor& y, const Tensor& radius);

// As `iterate`, but the solver converges by `confirms` alone. That is dear, so it is asked only
// where the solver stops, or, some iterations apart, where the state `is_promising`.
template <typename State, typename Step, typename Confirms>
Attempt iterate_until_confirmed(const State& first, Step step, Confirms confirms, Site site) {
  constexpr int64_t kPause = 8;
  using Round = std::pair<State, Tensor>;  // With the first iteration at which to ask again.
  const auto run_round = [&](const Round& round) {
    const auto goes_on = [&](const State& state) {
      return state.attempt.is_running() &
             (~state.is_promising | (state.attempt.iterations < round.second));
    };
    State state = while_loop(goes_on, step, round.first, {}, site);
    state.attempt.status = select(state.is_promising & confirms(state),
                                  static_cast<int>(SolveStatus::converged), state.attempt.status);
    return Round(state, state.attempt.iterations + kPause);
  };
  const auto is_running = [](const Round& round) {
    return round.first.attempt.is_running() | (round.second == 0);
  };
  return while_loop(is_running, run_round, Round(first, counter()), {}, site).first.attempt;
}

}  // namespace tangram::detail::solvers

#endif  // FRONTENDS_CPP_SOLVERS_CONFIRMATION_H_
