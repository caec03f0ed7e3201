#include "compiler/ad/transpose.h"

#include <absl/container/node_hash_map.h>

#include <ranges>

#include "compiler/ad/linearity.h"
#include "compiler/ad/rules.h"
#include "compiler/ir/status.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Port;
using ir::Value;

ir::Location cotangent_location(Op op) {
  const std::string label = op.location().label();
  return op.location().labelled(
      label.starts_with("tangent of ") ? "co" + label : fmt::format("cotangent of {}", op.name()));
}

}  // namespace

absl::StatusOr<ir::Function> transpose(ir::Function linear, ir::Graph& graph,
                                       std::string_view name) {
  TG_ASSIGN_OR_RETURN(const auto linear_values, verify_linear(linear));
  ir::Function transposed = graph.add_function(name, linear.location());
  ir::Builder builder(transposed);
  const ir::Builder::Scope scope(builder);

  absl::node_hash_map<Value, Accumulator> accumulators;
  for (const Port& result : linear.results()) {
    const ir::Type type = result.value.type();
    const Value seed = builder.add_argument(type, result.name, is_inexact(type.dtype));
    if (linear_values.contains(result.value)) accumulators[result.value] += Cotangent(seed);
  }

  ir::ValueMap<Value> coefficients;
  std::vector<Port> results;
  for (const Port& argument : linear.arguments()) {
    if (argument.linear) {
      results.push_back({argument.value, argument.name});
    } else {
      coefficients[argument.value] = builder.add_argument(argument.value.type(), argument.name);
    }
  }
  const std::vector<Op> ops = linear.ops();
  for (Op op : ops) {
    if (linear_values.contains(op.result())) continue;
    coefficients.emplace(op.result(), builder.clone(op, lookup(coefficients, op.operands())));
  }

  for (Op op : std::views::reverse(ops)) {
    builder.set_location(cotangent_location(op));
    const std::optional<Cotangent> total = accumulators[op.result()].total();
    if (!total) continue;
    LinearOp view{op.spec(), {}};
    for (Value operand : op.operands()) {
      if (linear_values.contains(operand)) {
        view.operands.push_back({operand.type(), Value(), &accumulators[operand]});
      } else {
        view.operands.push_back({operand.type(), coefficients.at(operand)});
      }
    }
    Rules::all().find_linear(op.kind())->transpose(view, *total);
  }

  builder.set_location(linear.location());
  for (Port& result : results) {
    const std::optional<Cotangent> total = accumulators[result.value].total();
    result.value = total ? total->settled() : full_like(result.value, 0);
  }
  TG_RETURN_IF_ERROR(builder.finish(results));
  transposed.erase_unused_ops();
  TG_RETURN_IF_ERROR(verify_linear(transposed).status());
  return transposed;
}

}  // namespace tangram::ad
