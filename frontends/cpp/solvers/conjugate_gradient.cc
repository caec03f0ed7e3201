#include "frontends/cpp/solvers/linear.h"

namespace tangram::detail::solvers {
namespace {

struct Descent {
  Tensor x, residual, direction;
  Tensor energy;  // ⟨r, M·r⟩ of the residual before this one.
  Tensor iterations;
};
TANGRAM_FIELDS(Descent, x, residual, direction, energy, iterations);

}  // namespace

Correction conjugate_gradient_cycle(const Cycle& cycle) {
  const auto goes_on = [&](const Descent& state) {
    return (dot(state.residual, state.residual) > square(cycle.goal)) &
           (state.iterations < cycle.most_iterations);
  };
  const auto step = [&](const Descent& state) {
    const Tensor preconditioned = cycle.preconditioner(state.residual);
    const Tensor energy = dot(state.residual, preconditioned);
    const Tensor direction = preconditioned + energy / state.energy * state.direction;
    const Tensor image = cycle.a(direction);
    const Tensor stride = energy / dot(direction, image);
    return Descent{state.x + stride * direction, state.residual - stride * image, direction, energy,
                   state.iterations + 1};
  };
  const Tensor zero = zeros_like(cycle.b);
  const Descent first{zero, cycle.b, zero, ones({}, cycle.b.dtype()), counter()};
  const Descent last = while_loop(goes_on, step, first);
  return {last.x, last.iterations};
}

}  // namespace tangram::detail::solvers
