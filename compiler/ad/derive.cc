#include "compiler/ad/derive.h"

#include <absl/container/flat_hash_set.h>

#include <ranges>

#include "compiler/ad/across_ranks.h"
#include "compiler/ad/custom.h"
#include "compiler/ad/jacobian.h"
#include "compiler/ad/limits/limits.h"
#include "compiler/ad/limits/marking.h"
#include "compiler/ad/linearize.h"
#include "compiler/ad/transpose.h"
#include "compiler/ir/op_builders.h"
#include "compiler/support/status.h"

namespace tangram::ad {
namespace {

using ir::Parameter;
using Parameters = std::vector<Parameter>;

// `parameters`, followed by `added` under names that start with `prefix` and that no other has.
Parameters extend(Parameters parameters, const Parameters& added, std::string_view prefix) {
  absl::flat_hash_set<std::string> taken;
  for (const Parameter& parameter : parameters) taken.insert(parameter.name);
  for (const Parameter& parameter : added) {
    std::string name = parameter.name.empty() ? "" : fmt::format("{}{}", prefix, parameter.name);
    for (int count = 2; !name.empty() && !taken.insert(name).second; ++count) {
      name = fmt::format("{}{}_{}", prefix, parameter.name, count);
    }
    parameters.push_back({parameter.value, name});
  }
  return parameters;
}

std::string_view remedy_for(DType result) {
  if (!is_inexact(result)) return "integers and bools have no derivatives";
  return is_complex(result) ? "take its real part, or take a vjp" : "sum it, or take a vjp";
}

absl::Status require_scalar_result(const Parameters& results) {
  if (results.empty()) return error("a gradient needs a result, and the function has none");
  const ir::Type type = results[0].value.type();
  if (is_float(type.dtype) && type.rank() == 0) return absl::OkStatus();
  return error(
      "a gradient needs the first result to be a floating-point scalar, not {}\n"
      "help: {}",
      type, remedy_for(type.dtype));
}

struct Composition {
  bool reverse;
  bool seed_with_one;  // Rather than with new arguments.
  bool keep_value;
};

absl::StatusOr<ir::Graph> compose(ir::Function function, const Ints& wrt, Composition how) {
  Parameters results = function.results();
  TG_RETURN_IF_ERROR(check_wrt(function.arguments(), wrt));
  if (how.seed_with_one) TG_RETURN_IF_ERROR(require_scalar_result(results));
  const Ints of = how.seed_with_one ? Ints{0} : inexact_positions(results);
  TG_ASSIGN_OR_RETURN(const Marked marked, Marked::create(function, wrt, of));
  TG_ASSIGN_OR_RETURN(Linearized parts, linearize(marked.function(), wrt, of));
  if (how.seed_with_one) TG_RETURN_IF_ERROR(require_replicated_results(parts.linear, "a gradient"));
  if (how.reverse) {
    TG_ASSIGN_OR_RETURN(parts.linear, transpose(parts.linear, parts.graph, "transposed"));
  }

  ir::Graph graph = ir::Graph::beside(function);
  ir::Function derivative = graph.add_function("main", function.location());
  ir::Builder builder(derivative);
  const ir::Builder::Scope scope(builder);

  const Parameters inputs = parts.primal.arguments();
  Parameters seeds = how.reverse ? ir::pick(results, of) : ir::pick(inputs, wrt);
  if (how.seed_with_one) seeds.clear();
  const ir::Values arguments =
      builder.add_arguments(extend(inputs, seeds, how.reverse ? "ct_" : "d_"));
  const ir::Values outputs =
      builder.inline_call(parts.primal, std::span(arguments).first(inputs.size()));

  ir::Values linear_arguments(arguments.begin() + std::ssize(inputs), arguments.end());
  if (how.seed_with_one) linear_arguments.push_back(full_like(outputs[0], 1));
  linear_arguments = ir::concat(linear_arguments, std::span(outputs).subspan(results.size()));
  const ir::Values linear_outputs = builder.inline_call(parts.linear, linear_arguments);

  const Parameters derivatives = with_values(parts.linear.results(), linear_outputs);
  results = how.keep_value ? with_values(results, outputs) : Parameters();
  TG_RETURN_IF_ERROR(builder.finish(extend(results, derivatives, how.reverse ? "grad_" : "d_")));
  derivative.erase_unused_ops();
  if (!how.reverse) TG_RETURN_IF_ERROR(check_tangents_exist(derivative));
  return with_limits(std::move(graph), results.size());
}

}  // namespace

absl::StatusOr<ir::Graph> derive(ir::Function function, Mode mode, const Ints& wrt) {
  if (mode == Mode::kJacobian) return jacobian(function, wrt, Sweep::kCheaper);
  if (mode == Mode::kHvp || mode == Mode::kHessian) {
    TG_ASSIGN_OR_RETURN(const ir::Graph gradient, derive(function, Mode::kGrad, wrt));
    // A Hessian is symmetric, so reverse mode does where forward mode cannot be had.
    const bool reverse = !check_forward_mode(gradient.entry()).ok();
    if (mode == Mode::kHessian)
      return jacobian(gradient.entry(), wrt, reverse ? Sweep::kReverse : Sweep::kForward);
    return compose(gradient.entry(), wrt,
                   {.reverse = reverse, .seed_with_one = false, .keep_value = false});
  }
  return compose(function, wrt,
                 {.reverse = mode != Mode::kJvp,
                  .seed_with_one = mode == Mode::kGrad || mode == Mode::kValueAndGrad,
                  .keep_value = mode != Mode::kGrad});
}

}  // namespace tangram::ad
