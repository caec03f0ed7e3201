#include "compiler/ad/transpose.h"

#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <ranges>

#include "compiler/ad/across_ranks.h"
#include "compiler/ad/callee_rules.h"
#include "compiler/ad/linearity.h"
#include "compiler/ad/rules.h"
#include "compiler/ir/flow.h"
#include "compiler/ir/ranks.h"
#include "compiler/support/status.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Parameter;
using ir::Value;

ir::Location cotangent_location(Op op) {
  const std::string label = op.location().label();
  return op.location().labelled(label.starts_with("tangent of ")
                                    ? "co" + label
                                    : fmt::format("cotangent of {}", name_for_users(op)));
}

absl::Status transpose_plain(const LinearOp& op, const Cotangent& result) {
  if (op.spec.kind == ir::OpKind::CustomCall) {
    TG_RETURN_IF_ERROR(require_complex_whole(op.spec));
    return ir::callee_as<CalleeRules>(op.spec).transpose(op, result);
  }
  (*Rules::all().find_transpose(op.spec.kind))(op, result);
  return absl::OkStatus();
}

}  // namespace

absl::Status pull_back(ir::Function function, const std::vector<LinearOp::Operand>& arguments,
                       const Cotangents& results) {
  ir::Builder& builder = ir::Builder::current();
  const ir::Values parameters = values_of(function.arguments());
  const std::vector<Op> ops = function.ops();
  const ir::ValueSet linear = ir::Flow(ops).downstream(
      pick(parameters, ir::positions_where(arguments, &LinearOp::Operand::is_linear)));

  absl::node_hash_map<Value, Accumulator> accumulators;
  ir::ValueMap<LinearOp::Operand> mapped;
  assign(mapped, parameters, arguments);
  for (Value parameter : parameters) mapped[parameter].is_stored = true;
  for (Op op : ops) {
    const ir::Values own = op.results();
    // An op with regions may give coefficients beside linear values, and gives the same at zero.
    const bool has_coefficients =
        std::ranges::any_of(own, [&](Value x) { return !linear.contains(x) && x.has_uses(); });
    const ir::Values copies = has_coefficients
                                  ? builder.clone(op, at_zero(lookup(mapped, op.operands())))
                                  : ir::Values(own.size());
    const bool is_stored = ir::is_control(op.kind()) || ir::is_scatter(op.kind()) ||
                           (op.kind() == ir::OpKind::Reshape && mapped.at(op.input()).is_stored);
    for (size_t i = 0; i < own.size(); ++i) {
      mapped[own[i]] = linear.contains(own[i]) ? LinearOp::Operand{own[i].type(), Value(),
                                                                   &accumulators[own[i]], is_stored}
                                               : LinearOp::Operand{own[i].type(), copies[i]};
    }
  }

  const std::vector<LinearOp::Operand> outputs = lookup(mapped, values_of(function.results()));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (const std::optional<Cotangent>& seed = results[i]; seed && outputs[i].is_linear())
      *outputs[i].accumulator += *seed;
  }

  const ir::Location outer = builder.location();
  for (Op op : std::views::reverse(ops)) {
    builder.set_location(cotangent_location(op));
    if (op.kind() == ir::OpKind::Reshape && mapped.at(op.result()).is_stored) {
      const LinearOp::Operand& input = mapped.at(op.input());
      accumulators[op.result()].pass_sparse_terms(*input.accumulator, input.type);
    }
    const Cotangents totals = map(op.results(), [&](Value x) { return accumulators[x].total(); });
    if (std::ranges::none_of(totals, &std::optional<Cotangent>::has_value)) continue;
    const std::vector<LinearOp::Operand> operands = lookup(mapped, op.operands());
    if (ir::is_control(op.kind())) {
      TG_RETURN_IF_ERROR(
          at(op.location().place(), transpose_control(op, operands, totals, linear)));
    } else if (const std::optional<Cotangent>& total = totals[0]) {
      TG_RETURN_IF_ERROR(at(op.location().place(), transpose_plain({op.spec(), operands}, *total)));
    }
  }
  builder.set_location(outer);
  return absl::OkStatus();
}

ir::Values at_zero(const std::vector<LinearOp::Operand>& operands) {
  return ir::map(operands, [](const LinearOp::Operand& x) {
    return x.is_linear() ? ir::full(x.type, 0) : x.coefficient;
  });
}

absl::StatusOr<ir::Function> transpose(ir::Function linear, ir::Graph& graph,
                                       std::string_view name) {
  TG_RETURN_IF_ERROR(verify_linear(linear).status());
  TG_ASSIGN_OR_RETURN(const RankBoundary replicated, RankBoundary::of(linear));
  ir::Function transposed = graph.add_function(name, linear.location());
  ir::Builder builder(transposed);
  const ir::Builder::Scope scope(builder);

  Cotangents seeds;
  for (const Parameter& result : linear.results()) {
    const ir::Type type = result.value.type();
    Value seed = builder.add_argument(type, result.name, is_inexact(type.dtype));
    if (ir::contains(replicated.results, std::ssize(seeds)))
      seed = per_rank(on_ranks(seed, ir::Spread::kReplicated));
    seeds.emplace_back(Cotangent(seed));
  }
  const std::vector<Parameter> parameters = linear.arguments();
  std::vector<Accumulator> accumulators(parameters.size());
  std::vector<LinearOp::Operand> arguments;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const ir::Type type = parameters[i].value.type();
    arguments.push_back(
        parameters[i].linear
            ? LinearOp::Operand{type, Value(), &accumulators[i]}
            : LinearOp::Operand{type, builder.add_argument(type, parameters[i].name)});
  }
  TG_RETURN_IF_ERROR(pull_back(linear, arguments, seeds));

  std::vector<Parameter> results;
  for (int64_t i : positions_where(parameters, &Parameter::linear)) {
    const Value total = accumulators[i].settled(arguments[i].type);
    results.push_back(
        {ir::contains(replicated.arguments, i) ? all_sum(total) : total, parameters[i].name});
  }
  TG_RETURN_IF_ERROR(builder.finish(results));
  transposed.erase_unused_ops();
  // A user's own transpose may do anything, such as clip.
  if (!linear.has_nested(ir::OpKind::LinearMap))
    TG_RETURN_IF_ERROR(verify_linear(transposed).status());
  return transposed;
}

}  // namespace tangram::ad
