#include "compiler/ad/linearity.h"

#include <algorithm>

#include "compiler/ad/rules.h"
#include "compiler/ir/status.h"

namespace tangram::ad {
namespace {

using ValueSet = absl::flat_hash_set<ir::Value>;

bool is_linear_or_zero(ir::Value value, const ValueSet& linear) {
  return linear.contains(value) || is_splat(value, 0) || is_empty(value.shape());
}

absl::Status check(ir::Op op, const ValueSet& linear) {
  const Rules::Linear* rule = Rules::all().find_linear(op.kind());
  if (!rule || !is_inexact(op.result().dtype())) {
    return error("{} is not linear, but is applied to a linear value", op.name());
  }
  ir::Values operands = op.operands();
  switch (rule->linearity) {
    case Linearity::kOne:
      if (std::ranges::count_if(operands, [&](ir::Value x) { return linear.contains(x); }) == 1)
        return absl::OkStatus();
      return error("{} is not linear: {} of its operands are linear values", op.name(),
                   operands.size() == 2 ? "both" : "several");
    case Linearity::kNumerator:
      if (!linear.contains(op.rhs())) return absl::OkStatus();
      return error("{} is not linear: it divides by a linear value", op.name());

    case Linearity::kJointly: break;
  }
  std::erase_if(operands, [](ir::Value x) { return !is_inexact(x.dtype()); });
  if (std::ranges::all_of(operands, [&](ir::Value x) { return is_linear_or_zero(x, linear); })) {
    return absl::OkStatus();
  }
  return error("{} is not linear: it combines a linear value with one that is not zero", op.name());
}

}  // namespace

absl::StatusOr<ValueSet> verify_linear(ir::Function function) {
  const auto fail = [&](const absl::Status& cause) {
    return at(function.location().place(), cause);
  };
  ValueSet linear;
  const std::vector<ir::Port> arguments = function.arguments();
  for (int64_t i = 0; i < std::ssize(arguments); ++i) {
    if (!arguments[i].linear) continue;
    if (!is_inexact(arguments[i].value.dtype())) {
      return fail(error("a function cannot be linear in {}, which is {}",
                        describe_argument(arguments, i), arguments[i].value.type()));
    }
    linear.insert(arguments[i].value);
  }
  for (ir::Op op : function.ops()) {
    if (std::ranges::none_of(op.operands(), [&](ir::Value x) { return linear.contains(x); }))
      continue;
    if (const absl::Status status = check(op, linear); !status.ok()) {
      return at(op.location().place(), status);
    }
    linear.insert(op.result());
  }
  const std::vector<ir::Port> results = function.results();
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_linear_or_zero(results[i].value, linear)) continue;
    return fail(
        error("result {} is not linear: it is not zero, and depends on no linear value", i));
  }
  return linear;
}

}  // namespace tangram::ad
