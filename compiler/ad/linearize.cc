#include "compiler/ad/linearize.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <variant>

#include "compiler/ad/activity.h"
#include "compiler/ad/callee_rules.h"
#include "compiler/ad/linearity.h"
#include "compiler/ad/rules.h"
#include "compiler/ad/rules/factored_solves.h"
#include "compiler/ad/rules/through_bits.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/flow.h"
#include "compiler/support/status.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Parameter;
using ir::Value;

// An op of the source that has tangents to pass on, and what it has become in the primal function.
struct Step {
  Op source;
  std::variant<Op, ControlFragment> primal;
  ir::Value result;  // In the primal function: its op's number goes into the labels.
};

class Fragments {
 public:
  Fragments(ir::Function linear, const ir::Values& invariant) : linear_(linear, invariant) {}

  LinearFunction& function() { return linear_; }
  void set(Value source, Value tangent) { tangents_.emplace(source, Tangent(linear_, tangent)); }
  Tangent tangent_of(Value source) {
    const auto found = tangents_.find(source);
    return found == tangents_.end() ? Tangent(linear_, source.type()) : found->second;
  }

  absl::Status add(const Step& step, const ir::ValueMap<Value>& primals) {
    const Tangents operands = map(step.source.operands(), [&](Value x) { return tangent_of(x); });
    if (std::ranges::all_of(operands, &Tangent::is_zero)) return absl::OkStatus();
    if (const auto* control = std::get_if<ControlFragment>(&step.primal))
      return add(step.source, *control, operands);
    if (step.source.kind() == ir::OpKind::CustomCall) {
      const Op call = std::get<Op>(step.primal);
      TG_RETURN_IF_ERROR(require_complex_whole(call.spec()));
      if (const std::optional<Tangent> shortcut = linearize_factored_solve(
              step.source,
              {[&](Value x) { return primals.at(x); }, [&](Value x) { return tangent_of(x); }})) {
        tangents_.emplace(step.source.result(), *shortcut);
        return absl::OkStatus();
      }
      TG_ASSIGN_OR_RETURN(const Tangents all,
                          ir::callee_as<CalleeRules>(call.spec()).linearize(call, operands));
      if (std::ranges::any_of(ir::all_after(call.results(), all.size()), is_inexact, &Value::dtype))
        return error(ErrorKind::internal, "the rule of {} leaves a result without a tangent",
                     name_for_users(call));
      assign(tangents_, first_of(step.source.results(), all.size()), all);
      return absl::OkStatus();
    }
    const Rules::Linearize* rule = Rules::all().find_linearize(step.source.kind());
    if (!rule)
      return error(ErrorKind::no_derivative, "{} has no derivative rule", step.source.name());
    TG_ASSIGN_OR_RETURN(const Tangent tangent, (*rule)(std::get<Op>(step.primal), operands));
    tangents_.emplace(step.source.result(), tangent);
    return absl::OkStatus();
  }

 private:
  absl::Status add(Op source, const ControlFragment& fragment, const Tangents& operands) {
    const ir::Builder::Scope scope(linear_.builder());
    TG_ASSIGN_OR_RETURN(
        const ir::Values tangents,
        fragment.tangents(linear_, map(ir::pick(operands, fragment.wrt), &Tangent::materialized)));
    const ir::Values results = ir::pick(source.results(), fragment.of);
    for (size_t i = 0; i < results.size(); ++i) {
      if (!is_splat(tangents[i], 0)) set(results[i], tangents[i]);
    }
    return absl::OkStatus();
  }

  LinearFunction linear_;
  ir::ValueMap<Tangent> tangents_;
};

}  // namespace

absl::Status check_wrt(const std::vector<Parameter>& arguments, const Ints& wrt) {
  absl::flat_hash_set<int64_t> seen;
  for (int64_t position : wrt) {
    if (position < 0 || position >= std::ssize(arguments)) {
      return error("there is no argument {}: the function has {}", position, arguments.size());
    }
    const std::string argument = describe_argument(arguments, position);
    const ir::Type type = arguments[position].value.type();
    if (!is_inexact(type.dtype)) {
      return error(ErrorKind::no_derivative,
                   "cannot differentiate with respect to {}: it is {}, not floating-point",
                   argument, type);
    }
    if (!seen.insert(position).second) return error("{} is listed twice", argument);
  }
  return absl::OkStatus();
}

Ints inexact_positions(const std::vector<Parameter>& parameters) {
  return positions_where(
      parameters, [](const Parameter& parameter) { return is_inexact(parameter.value.dtype()); });
}

absl::StatusOr<Linearized> linearize(ir::Function function, const Ints& wrt, const Ints& of,
                                     const Ints& invariant) {
  std::vector<Parameter> arguments = function.arguments();
  TG_RETURN_IF_ERROR(check_wrt(arguments, wrt));
  TG_RETURN_IF_ERROR(refuse_derivative_through_bits(function, wrt, of));
  ir::Graph graph = ir::Graph::beside(function);
  const ir::Function primal = graph.add_function(function.name() + ".primal", function.location());
  const ir::Function linear = graph.add_function(function.name() + ".linear", function.location());

  ir::Builder builder(primal);
  const ir::Builder::Scope scope(builder);
  for (Parameter& argument : arguments) argument.linear = false;
  const ir::Values inputs = builder.add_arguments(arguments);

  const ir::ValueSet active = active_values(function, wrt, of);
  Fragments fragments(linear, pick(inputs, invariant));
  std::vector<Step> steps;
  const auto copy = [&](Op op, const ir::Values& operands) -> absl::StatusOr<ir::Values> {
    if (positions_among(op.results(), active).empty()) return builder.clone(op, operands);
    if (!ir::is_control(op.kind())) {
      ir::Values results = builder.clone(op, operands);
      steps.push_back({op, results[0].producer(), results[0]});
      return results;
    }
    builder.set_location(op.location());
    TG_ASSIGN_OR_RETURN(const ControlFragment fragment,
                        linearize_control(ir::Control(op, operands), active, fragments.function()));
    steps.push_back({op, fragment, fragment.results[fragment.of[0]]});
    return fragment.results;
  };
  ir::ValueMap<Value> primals;
  assign(primals, values_of(function.arguments()), inputs);
  const auto copy_and_note = [&](Op op, const ir::Values& operands) {
    absl::StatusOr<ir::Values> results = copy(op, operands);
    if (results.ok()) assign(primals, op.results(), *results);
    return results;
  };
  TG_ASSIGN_OR_RETURN(const ir::Values outputs, interpret(function, inputs, copy_and_note));

  ir::ValueMap<size_t> numbers;
  size_t count = 0;
  for (Op op : primal.ops())
    assign(numbers, op.results(), std::vector(op.results().size(), count++));

  ir::Builder& linear_builder = fragments.function().builder();
  for (int64_t i : wrt)
    fragments.set(arguments[i].value,
                  linear_builder.add_argument(inputs[i].type(), arguments[i].name, true));
  for (const Step& step : steps) {
    const ir::Location location = step.source.location();
    const std::string origin =
        fmt::format("%{} = {}", numbers[step.result], name_for_users(step.source));
    builder.set_location(location.labelled("coefficient for " + origin));
    linear_builder.set_location(location.labelled("tangent of " + origin));
    TG_RETURN_IF_ERROR(at(location.place(), fragments.add(step, primals)));
  }

  std::vector<Parameter> linear_results = ir::pick(function.results(), of);
  linear_builder.set_location(function.location());
  for (Parameter& result : linear_results)
    result.value = fragments.tangent_of(result.value).materialized();
  std::vector<Parameter> results = with_values(function.results(), outputs);
  for (Value residual : fragments.function().residuals()) results.push_back({residual});
  TG_RETURN_IF_ERROR(builder.finish(results));
  TG_RETURN_IF_ERROR(linear_builder.finish(linear_results));
  // A while loop or a checkpoint repeats primal work there.
  erase_effects(linear);
  TG_RETURN_IF_ERROR(verify_linear(linear).status());
  return Linearized{std::move(graph), primal, linear};
}

ir::Values Linearized::tangents_at(const ir::Values& arguments, const ir::Values& tangents) const {
  ir::Builder& builder = ir::Builder::current();
  const ir::Values outputs = builder.inline_call(primal, arguments);
  const size_t residuals = linear.arguments().size() - tangents.size();
  return builder.inline_call(linear,
                             concat(tangents, all_after(outputs, outputs.size() - residuals)));
}

}  // namespace tangram::ad
