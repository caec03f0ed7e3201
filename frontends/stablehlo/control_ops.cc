// StableHLO's loops and branches.

#include "compiler/ir/control.h"
#include "frontends/stablehlo/ops.h"

namespace tangram::stablehlo {
namespace {

using ir::Value;
using ir::Values;

absl::StatusOr<Values> import_while(const SourceOp& op) {
  return while_loop(
      op.operands, std::nullopt, [&](const Values& own) { return op.inline_region(1, own); },
      [&](const Values& own) { return op.inline_region(0, own); });
}

// Any index that is out of range takes the last branch.
absl::StatusOr<Values> import_case(const SourceOp& op) {
  const Value index = op.operands[0];
  if (index.type() != ir::Type{DType::i32, {}})
    return error("needs an i32 scalar as its index, not {}", index.type());
  return switch_on(select(less(index, 0), static_cast<double>(op.region_count), index),
                   op.region_count, [&](int64_t branch) { return op.inline_region(branch, {}); });
}

absl::StatusOr<Values> import_if(const SourceOp& op) {
  const Value condition = op.operands[0];
  if (condition.type() != ir::Type{DType::boolean, {}})
    return error("needs a bool scalar as its condition, not {}", condition.type());
  return switch_on(condition, 2,
                   [&](int64_t is_true) { return op.inline_region(1 - is_true, {}); });
}

}  // namespace

Imports control_imports() {
  return {
      {"stablehlo.case", {1, import_case, Import::kAnyNumber, true}},
      {"stablehlo.if", {1, import_if, 2, true}},
      {"stablehlo.while", {Import::kAnyNumber, import_while, 2, true}},
  };
}

}  // namespace tangram::stablehlo
