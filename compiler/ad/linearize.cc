#include "compiler/ad/linearize.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>

#include "compiler/ad/linearity.h"
#include "compiler/ad/rules.h"
#include "compiler/ir/status.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Port;
using ir::Value;

// The values whose tangents `results` can depend on. No other op needs a rule.
absl::flat_hash_set<Value> needed_for(const std::vector<Op>& ops, const ir::Values& results) {
  absl::flat_hash_set<Value> needed(results.begin(), results.end());
  for (Op op : std::views::reverse(ops)) {
    if (!needed.contains(op.result()) || op.kind() == ir::OpKind::StopGradient) continue;
    for (Value operand :
         op.kind() == ir::OpKind::WithTangent ? ir::Values{op.rhs()} : op.operands()) {
      if (is_inexact(operand.dtype())) needed.insert(operand);
    }
  }
  return needed;
}

}  // namespace

absl::Status check_wrt(const std::vector<Port>& arguments, const Ints& wrt) {
  absl::flat_hash_set<int64_t> seen;
  for (int64_t position : wrt) {
    if (position < 0 || position >= std::ssize(arguments)) {
      return error("there is no argument {}: the function has {}", position, arguments.size());
    }
    const std::string argument = describe_argument(arguments, position);
    const ir::Type type = arguments[position].value.type();
    if (!is_inexact(type.dtype)) {
      return error("cannot differentiate with respect to {}: it is {}, not floating-point",
                   argument, type);
    }
    if (!seen.insert(position).second) return error("{} is listed twice", argument);
  }
  return absl::OkStatus();
}

Ints inexact_positions(const std::vector<Port>& ports) {
  Ints positions = ir::all_axes(std::ssize(ports));
  std::erase_if(positions, [&](int64_t i) { return !is_inexact(ports[i].value.dtype()); });
  return positions;
}

absl::StatusOr<Linearized> linearize(ir::Function function, const Ints& wrt, const Ints& of) {
  std::vector<Port> arguments = function.arguments();
  TG_RETURN_IF_ERROR(check_wrt(arguments, wrt));
  ir::Graph graph = ir::Graph::beside(function);
  const ir::Function primal = graph.add_function(function.name() + ".primal", function.location());
  const ir::Function linear = graph.add_function(function.name() + ".linear", function.location());

  ir::Builder builder(primal);
  const ir::Builder::Scope scope(builder);
  for (Port& argument : arguments) argument.linear = false;
  const ir::Values inputs = builder.add_arguments(arguments);
  const ir::Values outputs = builder.inline_call(function, inputs);

  LinearFunction fragments(linear);
  ir::ValueMap<Tangent> tangents;
  const auto tangent_of = [&](Value value) {
    const auto found = tangents.find(value);
    return found == tangents.end() ? Tangent(fragments, value.type()) : found->second;
  };
  for (int64_t i : wrt) {
    const Value seed = fragments.builder().add_argument(inputs[i].type(), arguments[i].name, true);
    tangents.emplace(inputs[i], Tangent(fragments, seed));
  }

  const std::vector<Op> ops = primal.ops();
  const absl::flat_hash_set<Value> needed = needed_for(ops, ir::pick(outputs, of));
  for (size_t number = 0; number < ops.size(); ++number) {
    const Op op = ops[number];
    if (!needed.contains(op.result())) continue;
    Tangents operands;
    for (Value operand : op.operands()) operands.push_back(tangent_of(operand));
    if (std::ranges::all_of(operands, &Tangent::is_zero)) continue;

    const std::string origin = fmt::format("%{} = {}", number, op.name());
    builder.set_location(op.location().labelled("coefficient for " + origin));
    fragments.builder().set_location(op.location().labelled("tangent of " + origin));
    const Rules::Linearize* rule = Rules::all().find_linearize(op.kind());
    const absl::StatusOr<Tangent> tangent =
        rule ? (*rule)(op, operands) : error("{} has no derivative rule", op.name());
    if (!tangent.ok()) return at(op.location().place(), tangent.status());
    tangents.emplace(op.result(), *tangent);
  }

  std::vector<Port> results = with_values(function.results(), outputs);
  std::vector<Port> linear_results = ir::pick(results, of);
  fragments.builder().set_location(function.location());
  for (Port& result : linear_results) result.value = tangent_of(result.value).materialized();
  for (Value residual : fragments.residuals()) results.push_back({residual});
  TG_RETURN_IF_ERROR(builder.finish(results));
  TG_RETURN_IF_ERROR(fragments.builder().finish(linear_results));
  TG_RETURN_IF_ERROR(verify_linear(linear).status());
  return Linearized{std::move(graph), primal, linear};
}

}  // namespace tangram::ad
