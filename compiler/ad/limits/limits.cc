#include "compiler/ad/limits/limits.h"

#include <algorithm>

#include "compiler/ad/limits/extrapolation.h"
#include "compiler/ad/limits/marking.h"
#include "compiler/ad/limits/nearby.h"
#include "compiler/ad/limits/sightings.h"
#include "compiler/ad/transpose.h"
#include "compiler/composites/marks.h"
#include "compiler/ir/control.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/flow.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Parameter;
using ir::Value;
using ir::Values;

// A kink is left by the least of steps, whatever the ladder, so it counts only if it is alone.
double coarsest_precision(ir::Function function) {
  double of_kinks = 0;
  double of_others = 0;
  for (Op op : function.nested_ops()) {
    if (!is_suspect(op)) continue;
    double& precision = is_kink(op.result()) ? of_kinks : of_others;
    precision = std::max(precision, precision_of(op.result().dtype()));
  }
  return of_others > 0 ? of_others : of_kinks;
}

// Inlines `derivative`. The search comes last, so that ordinary inputs keep their fused kernels.
absl::StatusOr<Values> call_with_limits(ir::Function derivative, const Values& arguments,
                                        size_t values) {
  TG_ASSIGN_OR_RETURN(Watched plain, watch(derivative, arguments));
  if (is_splat(plain.seen.corner, 0) && is_splat(plain.seen.doubt, 0)) return plain.results;
  Ints mended = ir::axes_between(static_cast<int64_t>(values), std::ssize(plain.results));
  std::erase_if(mended, [&](int64_t i) {
    return !is_inexact(plain.results[i].dtype()) || is_splat(plain.results[i], 0);
  });
  const Values suspect = pick(plain.results, mended);
  const auto nearby = [&](const Offset& offset) -> absl::StatusOr<Values> {
    const ir::Location own = ir::Builder::current().location();
    TG_ASSIGN_OR_RETURN(const Values results, run_nearby(derivative, arguments, offset));
    ir::Builder::current().set_location(own);
    return pick(results, mended);
  };

  ir::Builder::current().set_location(derivative.location().labelled("limit at a singular point"));
  const Value is_singular = plain.seen.corner | greater(plain.seen.doubt, 0);
  const auto search = [&](int64_t searches) -> absl::StatusOr<Values> {
    if (!searches) return suspect;
    const double precision = coarsest_precision(derivative);
    if (suspects_edges_alone(derivative)) return where_sides_agree(suspect, precision, nearby);
    return extrapolate(suspect, plain.seen, precision, nearby);
  };
  TG_ASSIGN_OR_RETURN(const Values limits, switch_on(is_singular, 2, search));
  // A further derivative is that of the plain one, and takes its own limit.
  for (size_t i = 0; i < mended.size(); ++i)
    plain.results[mended[i]] = with_tangent(limits[i], mark(suspect[i], {ir::Role::kLimit}));
  return plain.results;
}

// Adds a function whose results are what `body` builds from its arguments.
absl::StatusOr<ir::Function> define(ir::Graph& graph, ir::Function model,
                                    const std::vector<Parameter>& arguments,
                                    const std::vector<Parameter>& results, ir::Body body) {
  const ir::Function function = graph.add_function(model.name(), model.location());
  ir::Builder builder(function);
  const ir::Builder::Scope scope(builder);
  TG_ASSIGN_OR_RETURN(const Values values, body(builder.add_arguments(arguments)));
  TG_RETURN_IF_ERROR(builder.finish(with_values(results, values)));
  function.erase_unused_ops();
  return function;
}

absl::StatusOr<Values> copy_without_limits(ir::Function function, const Values& arguments,
                                           const ir::ValueSet& linear) {
  const auto has_limits = [](ir::Function region) {
    return std::ranges::any_of(region.nested_ops(), is_limit);
  };
  return interpret(function, arguments, [&](Op op, const Values& x) -> absl::StatusOr<Values> {
    if (is_limit(op) && linear.contains(op.result())) return Values{x[1].producer().input()};
    if (!ir::is_control(op.kind()) || std::ranges::none_of(op.regions(), has_limits))
      return ir::Builder::current().clone(op, x);
    const ir::Control control(op, x);
    return control.with_regions([&](int64_t region, const Values& own) {
      return copy_without_limits(control.regions[region], concat(control.invariants, own), linear);
    });
  });
}

}  // namespace

absl::StatusOr<ir::Graph> with_limits(ir::Graph derivative, size_t values) {
  const ir::Function plain = derivative.entry();
  if (!has_suspects(plain)) return derivative;
  ir::Graph graph = ir::Graph::beside(plain);
  TG_RETURN_IF_ERROR(define(graph, plain, plain.arguments(), plain.results(), [&](const Values& x) {
                       return call_with_limits(plain, x, values);
                     }).status());
  return graph;
}

absl::StatusOr<Linearized> linearize_with_limits(ir::Function function, const Ints& wrt,
                                                 const Ints& of) {
  TG_RETURN_IF_ERROR(check_wrt(function.arguments(), wrt));
  TG_ASSIGN_OR_RETURN(const Marked marked, Marked::create(function, wrt, of));
  TG_ASSIGN_OR_RETURN(Linearized parts, linearize(marked.function(), wrt, of));
  if (!has_suspects(marked.function()) && !has_suspects(parts.linear)) return parts;

  const std::vector<Parameter> inputs = parts.primal.arguments();
  const std::vector<Parameter> both =
      concat(first_of(parts.linear.arguments(), wrt.size()), inputs);
  ir::Graph scratch = ir::Graph::beside(function);
  TG_ASSIGN_OR_RETURN(
      const ir::Function plain,
      define(scratch, parts.linear, both, parts.linear.results(), [&](const Values& x) {
        return parts.tangents_at(all_after(x, wrt.size()), first_of(x, wrt.size()));
      }));
  erase_effects(plain);

  ir::Graph graph = ir::Graph::beside(function);
  const size_t count = function.results().size();
  const auto values_and_arguments = [&](const Values& x) {
    return concat(first_of(ir::Builder::current().inline_call(parts.primal, x), count), x);
  };
  TG_ASSIGN_OR_RETURN(const ir::Function primal,
                      define(graph, parts.primal, inputs,
                             concat(function.results(), std::vector<Parameter>(inputs.size())),
                             values_and_arguments));
  TG_ASSIGN_OR_RETURN(const ir::Function linear,
                      define(graph, plain, both, plain.results(),
                             [&](const Values& x) { return call_with_limits(plain, x, 0); }));
  return Linearized{std::move(graph), primal, linear};
}

absl::StatusOr<ir::Graph> transpose_with_limits(ir::Function linear) {
  const std::vector<Parameter> parameters = linear.arguments();
  TG_ASSIGN_OR_RETURN(
      const ir::Graph plain,
      without_limits(linear,
                     pick(values_of(parameters), positions_where(parameters, &Parameter::linear))));
  ir::Graph graph = ir::Graph::beside(linear);
  TG_RETURN_IF_ERROR(transpose(plain.entry(), graph, "transposed").status());
  return with_limits(std::move(graph));
}

absl::StatusOr<ir::Graph> without_limits(ir::Function function, const Values& linear) {
  const ir::ValueSet reached = ir::Flow(function.ops()).downstream(linear);
  ir::Graph graph = ir::Graph::beside(function);
  TG_RETURN_IF_ERROR(
      define(graph, function, function.arguments(), function.results(), [&](const Values& x) {
        return copy_without_limits(function, x, reached);
      }).status());
  return graph;
}

}  // namespace tangram::ad
