#include "frontends/cpp/ode/switches.h"

#include <algorithm>

#include "compiler/composites/marks.h"
#include "compiler/ir/flow.h"
#include "frontends/cpp/state.h"
#include "tangram/transforms.h"

namespace tangram::ode {
namespace {

using ir::Value;
using ir::Values;
using enum ir::OpKind;

bool is_switch(ir::Op op) {
  const Values operands = op.operands();
  if (operands.empty() || !is_float(operands[0].dtype())) return false;
  switch (op.kind()) {
    case Lt:
    case Le:
    case Gt:
    case Ge: return !has_role(operands[0], ir::Role::kKink);
    case Convert: return is_integer(op.result().dtype());
    case Sign:
    case Floor:
    case Ceil:
    case Round:
    case Rem: return true;
    default: return false;
  }
}

bool may_jump(ir::Op op) {
  return is_switch(op) || op.kind() == Atan2 || op.kind() == Eq || op.kind() == Ne ||
         op.kind() == CustomCall;
}

// The columns of a switch that has been cloned as `result`.
Value columns_of(ir::OpKind kind, const Values& operands, Value result, DType dtype) {
  Value smooth = operands[0];
  if (kind == Rem) {
    smooth = operands[0] / operands[1];
    result = ir::apply(Round, {(operands[0] - result) / operands[1]});
  } else if (operands.size() == 2) {
    smooth = operands[0] - operands[1];
  }
  const ir::Shape row = {1, result.type().element_count()};
  return ir::concatenate(
      {reshape(convert(smooth, dtype), row), reshape(convert(result, dtype), row)}, 0);
}

absl::StatusOr<ir::Graph> graph_of_switches(ir::Function rate, const ir::ValueSet& moving) {
  ir::Graph graph = ir::Graph::beside(rate);
  ir::Builder builder(graph.add_function("main", rate.location()));
  const ir::Builder::Scope scope(builder);
  const Values arguments = builder.add_arguments(rate.arguments());
  const Value time = arguments[0];
  Values columns = {pad_axis(reshape(time, {1, 1}), Array::scalar(time.dtype(), 0), 0, 0, 1)};
  const auto copy = [&](ir::Op op, const Values& operands) -> absl::StatusOr<Values> {
    if (ir::is_effect(op.kind())) return first_of(operands, 1);
    Values results = builder.clone(op, operands);
    if (is_switch(op) && moving.contains(op.result()) && op.result().type().is_static())
      columns.push_back(columns_of(op.kind(), operands, results[0], time.dtype()));
    return results;
  };
  TG_RETURN_IF_ERROR(interpret(rate, arguments, copy).status());
  TG_RETURN_IF_ERROR(builder.finish({ir::Parameter{concatenate(columns, 1)}}));
  graph.entry().erase_unused_ops();
  return graph;
}

}  // namespace

std::optional<Field> switches_of(const Field& rate, const Tensor& state) {
  const ir::Function function = rate.closure.program->function;
  const std::vector<ir::Op> ops = function.nested_ops();
  const ir::ValueSet moving =
      ir::Flow(ops).downstream(first_of(values_of(function.arguments()), 2));
  const auto jumps_in_time = [&](ir::Op op) {
    return may_jump(op) && moving.contains(op.results()[0]);
  };
  if (std::ranges::none_of(ops, jumps_in_time)) return std::nullopt;

  Field switches = rate;
  switches.closure.program =
      detail::program_of(detail::unwrap(graph_of_switches(function, moving), rate.site));
  try {
    const auto slopes = [&](const Tensor& time, const Tensor& own) {
      const auto at = [&](const Tensors& x) { return switches(x[0], x[1]); };
      return jvp(at, Tensors{time, own}, Tensors{time, own}).second;
    };
    trace_field(slopes, state, {"the ODE's rate", rate.site});
  } catch (const Error& refusal) {
    if (refusal.kind() != ErrorKind::no_derivative) throw;
    return std::nullopt;
  }
  return switches;
}

}  // namespace tangram::ode
