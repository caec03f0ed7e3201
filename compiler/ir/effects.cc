#include "compiler/ir/effects.h"

#include <mlir/IR/Operation.h>

#include <algorithm>
#include <ranges>

#include "compiler/ir/callee.h"
#include "compiler/ir/control.h"
#include "compiler/ir/ranks.h"

namespace tangram::ir {

std::vector<Function> running_regions(Op op) {
  return has_rule(op.kind()) ? first_of(op.regions(), 1) : op.regions();
}

bool has_effects(Op op) {
  return is_effect(op.kind()) || is_collective(op) ||
         std::ranges::any_of(running_regions(op), [](Function own) { return has_effects(own); });
}

bool has_effects(Function function) {
  return std::ranges::any_of(function.ops(), [](Op op) { return has_effects(op); });
}

bool may_fail(Op op) {
  if (op.kind() == OpKind::CustomCall) return callee_of(op.spec()).traits().may_fail;
  return info(op.kind()).effects == Effects::Fallible || op.kind() == OpKind::Check;
}

Values effect_inputs(Function function) {
  Values inputs;
  for (Op op : function.ops()) {
    if (!has_effects(op)) continue;
    if (!is_control(op.kind())) inputs = concat(std::move(inputs), op.operands());
    if (op.kind() == OpKind::Switch) inputs.push_back(op.roles().inputs[0]);
    if (op.kind() == OpKind::While) inputs.push_back(yielded(op, 1)[0]);
    for (Function region : running_regions(op))
      inputs = concat(std::move(inputs), effect_inputs(region));
  }
  return inputs;
}

void erase_effects(Function function) {
  for (Op op : function.ops()) {
    for (Function region : running_regions(op)) erase_effects(region);
    if (!is_effect(op.kind())) continue;
    op.mlir()->getResult(0).replaceAllUsesWith(op.mlir()->getOperand(0));
    op.mlir()->erase();
  }
  if (!runs_collectives(function)) return;
  const std::vector<Op> ops = function.ops();
  for (Op op : std::views::reverse(ops)) {
    if (op.mlir()->use_empty() && op.kind() != OpKind::DynamicTruncate) op.mlir()->erase();
  }
}

}  // namespace tangram::ir
