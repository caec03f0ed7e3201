#include "frontends/cpp/ode/problem.h"

#include <cmath>

#include "frontends/cpp/ode/probe.h"
#include "frontends/cpp/ode/switches.h"
#include "frontends/cpp/state.h"
#include "tangram/debug.h"
#include "tangram/indexing.h"

namespace tangram::ode {
namespace {

using detail::fail;

DType dtype_of_state(const detail::Outline& state, Site site) {
  const Tensors& tensors = state.leaves.tensors;
  int64_t size = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const ir::Type& type = tensors[i].state(site).type;
    if (type.dtype != DType::f32 && type.dtype != DType::f64) {
      fail(error("an ODE's state has to be f32 or f64, but {} is {}\n"
                 "help: tangram::convert it, or hold a complex tensor as its two parts",
                 state.names[i], type),
           site);
    }
    if (type.dtype != tensors[0].dtype(site)) {
      fail(error("an ODE's state has to have one element type, but {} is {} and {} is {}\n"
                 "help: tangram::convert one of them",
                 state.names[0], tensors[0].state(site).type, state.names[i], type),
           site);
    }
    size += tensors[i].size(site);
  }
  if (size == 0) fail(error("an ODE's state has to have an element"), site);
  return tensors[0].dtype(site);
}

Tensor checked_times(const Tensor& times, DType dtype, Site site) {
  if (times.rank(site) != 1 || times.size(site) < 2 || is_complex(times.dtype(site))) {
    fail(
        error(
            "an ODE's times have to be a real vector of at least two elements, not {}\n"
            "help: the first is the time of the initial state, as in tangram::tensor({{0.0, 1.0}})",
            times.state(site).type),
        site);
  }
  Tensor converted = convert({times, site}, dtype);
  const Tensor earlier = slice(converted, {.stop = -1});
  const Tensor later = slice(converted, {.start = 1});
  // A NaN passes, and fails the solve: it may be the end of a failed one, in one batch element.
  check({~(any(later > earlier) & any(later < earlier)), site},
        "an ODE's times have to be sorted, in ascending or descending order");
  if (dtype == DType::f32 && times.dtype(site) != dtype) {
    const Tensor exact = convert(times, DType::f64);
    const Tensor span = abs(exact[-1] - exact[0]);
    check({~((span > 0) & any(abs(converted - exact) > 0.01 * span)), site},
          "an ODE's times are too close together for its state's type, f32: count them from the "
          "first, or use an f64 state");
  }
  return converted;
}

void check_options(const Problem& problem, Site site) {
  const DType dtype = problem.initial.dtype();
  const auto require_at_least = [&](std::string_view name, double value, double least) {
    if (std::isfinite(value) && value >= least) return;
    fail(error("`{}` has to be finite, and at least {:.2g} for a state of {}, not {}", name, least,
               ir::Type{dtype, {}}, value),
         site);
  };
  // An error estimate does not see rounding, so it would claim to meet a tighter tolerance.
  require_at_least("relative_tolerance", problem.relative_tolerance, 4 * epsilon_of(dtype));
  require_at_least("absolute_tolerance", problem.absolute_tolerance, least_normal(dtype));
  const auto require_positive = [&](std::string_view name, double value) {
    if (std::isnan(value) || value <= 0)
      fail(error("`{}` has to be positive, not {}", name, value), site);
  };
  require_positive("first_step", problem.options.first_step.value_or(1));
  require_positive("longest_step", problem.options.longest_step);
  require_positive("max_steps", static_cast<double>(problem.options.max_steps));
}

Tensor checked_rate(const detail::Outline& state, const detail::Outline& given, Site site) {
  const detail::Outline rate = yielding_to(state, given, site);
  if (const std::string change = difference(state, rate, "at the start", "in the rate", site);
      !change.empty()) {
    fail(error("an ODE's rate has to be like its state: {}\nhelp: give each tensor's rate its "
               "shape and element type (tangram::broadcast_to, tangram::convert)",
               change),
         site);
  }
  return solvers::packed(rate.leaves.tensors, site);
}

Tensor checked_event(const Tensor& values, DType dtype, Site site) {
  if (values.rank(site) > 1 || values.size(site) == 0 || !is_float(values.dtype(site))) {
    fail(error("an ODE's event has to give a float scalar or vector, not {}\n"
               "help: return what changes its sign at the event, such as `x - 1` for `x > 1`",
               values.state(site).type),
         site);
  }
  return reshape(convert(values, dtype), {-1});
}

}  // namespace

Field trace_field(const std::function<Tensor(const Tensor&, const Tensor&)>& f, const Tensor& state,
                  detail::Purpose purpose) {
  const ir::Type& type = state.state(purpose.site).type;
  const Tensor::State model{.type = type, .shape = {}};
  const std::tuple examples(detail::example_like(model, {}),
                            detail::example_like(model, type.shape));
  return {detail::trace(f, examples, purpose).closure, purpose.site};
}

Tensor Field::operator()(const Tensor& time, const Tensor& state) const {
  return call(closure, {time, state}, site)[0];
}

Field Field::frozen() const {
  Field copy = *this;
  for (Tensor& tensor : copy.closure.captured) {
    if (is_inexact(tensor.dtype(site))) tensor = stop_gradient(tensor);
  }
  return copy;
}

Problem pose(const detail::Ode& ode, const Tensor& times, const OdeOptions& options, Site site) {
  const DType dtype = dtype_of_state(ode.initial, site);
  const bool is_single = dtype == DType::f32;
  const Tensors& models = ode.initial.leaves.tensors;
  const Tensor initial = solvers::packed(models, site);
  const Tensor sorted = checked_times(times, dtype, site);
  const auto rate = [&](const Tensor& time, const Tensor& state) {
    return checked_rate(ode.initial, ode.rate(time, solvers::unpacked(state, models)), site);
  };
  const auto event = [&](const Tensor& time, const Tensor& state) {
    return checked_event(ode.event(time, solvers::unpacked(state, models)), dtype, site);
  };
  const Field traced_rate = trace_field(rate, initial, {"the ODE's rate", site});
  Problem problem{
      .rate = traced_rate,
      .nearby_rate = with_moved_parameters(traced_rate),
      .switches = switches_of(traced_rate, initial),
      .event = std::nullopt,
      .initial = initial,
      .times = sorted,
      .direction = select(sorted[-1] < sorted[0], -1, ones({}, dtype)),
      .options = options,
      .relative_tolerance = options.relative_tolerance.value_or(is_single ? 1e-4 : 1e-8),
      .absolute_tolerance = options.absolute_tolerance.value_or(is_single ? 1e-6 : 1e-10)};
  if (ode.event) problem.event = trace_field(event, initial, {"the ODE's event", site});
  check_options(problem, site);
  return problem;
}

}  // namespace tangram::ode
