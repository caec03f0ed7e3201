// A whole solve: from each time to the next, to the event, and what a failure gives.

#include <utility>

#include "frontends/cpp/ode/events.h"
#include "frontends/cpp/ode/stepping.h"
#include "tangram/control.h"
#include "tangram/indexing.h"
#include "tangram/transforms.h"

namespace tangram::ode {
namespace {

Ending ending_of(const Problem& problem, const Progress& last) {
  const auto as_it_is = [&] {
    return Ending{last.point.time, last.point.state, full({}, -1, DType::i64), tensor(false)};
  };
  if (!problem.event) return as_it_is();
  const Field& event = *problem.event;
  const auto at_event = [&] {
    return locate(problem, event, last.point, problem.direction * last.length);
  };
  return cond(last.status == code_of(OdeStatus::event), at_event, as_it_is);
}

// NaN if `has_failed`, and so is its derivative of any order in any input, even one that no step
// has got far enough to use.
Tensor poison(const Problem& problem, const Tensor& has_failed) {
  Tensor inputs = sum(problem.initial) + sum(problem.times);
  const DType dtype = inputs.dtype();
  const auto add_captures = [&](const Field& field) {
    for (const Tensor& x : field.closure.captured) {
      if (!is_inexact(x.dtype())) continue;
      inputs += convert(sum(is_complex(x.dtype()) ? real(x) + imag(x) : x), dtype);
    }
  };
  add_captures(problem.rate);
  if (problem.event) add_captures(*problem.event);
  const Tensor factor = select(has_failed, solvers::kNaN, zeros({}, dtype));
  return factor * exp(tangent_part(inputs));
}

OdeSolution<Tensors> solution_of(const Problem& problem, const Tensors& models) {
  const auto to_next_time = [&](const Progress& progress, const Tensor& target) {
    const Progress next = advance(problem, progress, target);
    return std::pair(next, std::pair(next.point.state, next.status));
  };
  const auto [last, saved] =
      scan(to_next_time, start(problem), slice(problem.times, {.start = 1}), {}, problem.rate.site);
  const Ending ending = ending_of(problem, last);
  Tensor rows = saved.first;
  Tensor status = last.status;
  if (problem.event) {
    rows = select(expand_dims(saved.second == code_of(OdeStatus::finished), 1), rows, ending.state);
    status = select(all(is_finite(ending.state)), status, code_of(OdeStatus::not_finite));
  }
  rows = concatenate({expand_dims(problem.initial, 0), rows});

  const Tensor has_failed = status > code_of(OdeStatus::event);
  const Tensor lacks_derivatives =
      has_failed | ~last.follows_probe() | last.has_lost_jump | ending.has_lost_jump;
  const Tensor spoiled = poison(problem, lacks_derivatives);
  const auto unless_failed = [&](const Tensor& x) {
    return with_tangent(select(has_failed, solvers::kNaN, x),
                        select(lacks_derivatives, spoiled, x));
  };
  return {.states = solvers::unpacked(unless_failed(rows), models),
          .end_state = solvers::unpacked(unless_failed(ending.state), models),
          .end_time = unless_failed(ending.time),
          .event = select(has_failed, -1, ending.event),
          .status = status,
          .accepted_steps = last.accepted,
          .rejected_steps = last.rejected};
}

}  // namespace
}  // namespace tangram::ode

namespace tangram::detail {

Tensors run_ode(const Ode& ode, const Tensor& times, const OdeOptions& options, Site site) {
  const auto whole = [&] {
    return ode::solution_of(ode::pose(ode, times, options, site), ode.initial.leaves.tensors);
  };
  // Outside any trace, that makes the solve one program.
  return call(trace(whole, std::tuple(), {"the ODE", site}).closure, {}, site);
}

}  // namespace tangram::detail
