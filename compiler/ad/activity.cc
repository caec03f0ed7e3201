#include "compiler/ad/activity.h"

#include "compiler/ad/custom.h"
#include "compiler/ad/idle_shifts.h"
#include "compiler/ad/rules.h"
#include "compiler/ir/flow.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;

// Links each value to those whose tangents follow from its own.
void link_tangents(ir::Function function, absl::FunctionRef<bool(Op)> passes, ir::Flow& flow) {
  const ir::ValueSet idle = idle_shifts(function);
  const auto link = [&](Value from, Value to) {
    if (is_inexact(from.dtype()) && is_inexact(to.dtype()) && !idle.contains(from))
      flow.link(from, to);
  };
  const auto in_order = [&](const ir::Values& from, const ir::Values& to) {
    for (size_t i = 0; i < from.size(); ++i) link(from[i], to[i]);
  };
  for (Op op : function.ops()) {
    const ir::Values operands = op.operands();
    if (!ir::is_control(op.kind())) {
      for (int64_t i = 0; i < std::ssize(operands); ++i) {
        if (Rules::all().is_flat(op.kind(), i) || !passes(op)) continue;
        for (Value result : op.results()) link(operands[i], result);
      }
      continue;
    }
    if (op.kind() == ir::OpKind::LinearMap) {
      for (Value result : op.results()) {
        for (Value operand : operands) link(operand, result);
      }
      continue;
    }
    for (ir::Function region : op.regions()) link_tangents(region, passes, flow);
    if (op.kind() != ir::OpKind::CustomJvp) {
      for (const auto& [from, to] : links_of_regions(op)) link(from, to);
      continue;
    }
    // The inputs' tangents go through the rule. Any that reach an invariant are an error to report.
    const ir::Roles<Value> roles = op.roles();
    in_order(roles.invariants, values_of(op.regions()[0].arguments()));
    in_order(roles.inputs, rule_tangents(op));
    in_order(yielded(op, 0), op.results());
    in_order(yielded(op, 1), op.results());
  }
}

}  // namespace

ir::Flow tangent_flow(ir::Function function, absl::FunctionRef<bool(Op)> passes) {
  ir::Flow flow;
  link_tangents(function, passes, flow);
  return flow;
}

ir::ValueSet active_values(ir::Function function, const Ints& wrt, const Ints& of) {
  const ir::Flow flow = tangent_flow(function, [](Op) { return true; });
  ir::ValueSet active = flow.downstream(ir::pick(values_of(function.arguments()), wrt));
  const ir::ValueSet needed = flow.upstream(ir::pick(values_of(function.results()), of));
  absl::erase_if(active, [&](Value value) { return !needed.contains(value); });
  return active;
}

}  // namespace tangram::ad
