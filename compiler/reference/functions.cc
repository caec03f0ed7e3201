// The order in which ops run: functions, loops and branches.

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

#include "compiler/ir/control.h"
#include "compiler/reference/evaluator.h"
#include "compiler/reference/matrices.h"

namespace tangram::reference {
namespace {

using ir::join;
using Arrays = std::vector<Array>;
using enum ir::OpKind;

absl::StatusOr<Arrays> scan(const ir::Control& loop, ir::Roles<Array> operands) {
  const size_t carries = operands.carries.size();
  const int64_t length = loop.length().size();
  const Arrays stacks = each(all_after(loop.op.results(), carries), [](ir::Value stack) {
    return Array::uninitialized(stack.dtype(), stack.type().sizes());
  });
  for (int64_t step = 0; step < length; ++step) {
    const int64_t row = loop.is_reversed() ? length - 1 - step : step;
    const auto start_in = [&](const Array& stack) {
      return stack.data() + row * (stack.byte_size() / length);
    };
    const Arrays rows = ir::each(operands.inputs, [&](const Array& stack) {
      return Array::copy_of(stack.dtype(), ir::all_after(stack.shape(), 1), start_in(stack));
    });
    TG_ASSIGN_OR_RETURN(
        const Arrays results,
        evaluate(loop.regions[0], join(operands.invariants, operands.carries, rows)));
    operands.carries = ir::first_of(results, carries);
    for (size_t i = 0; i < stacks.size(); ++i)
      std::copy_n(results[carries + i].data(), results[carries + i].byte_size(),
                  start_in(stacks[i]));
  }
  return join(operands.carries, stacks);
}

absl::StatusOr<Arrays> repeat(const ir::Control& loop, ir::Roles<Array> operands) {
  for (;;) {
    TG_ASSIGN_OR_RETURN(const Arrays goes_on, evaluate(loop.regions[1], operands.all()));
    if (goes_on[0].integer(0) == 0) return operands.carries;
    TG_ASSIGN_OR_RETURN(operands.carries, evaluate(loop.regions[0], operands.all()));
  }
}

absl::StatusOr<Arrays> run(ir::Op op, const Arrays& operands) {
  if (op.kind() == Constant) return Arrays{op.elements()};
  if (op.kind() == Require) {
    if (operands[1].integer(0) != 0) return Arrays{operands[0]};
    const std::string detail =
        operands.size() > 2 ? fmt::format(" {}", operands[2].integer(0)) : "";
    return at(op.location().place(), error("{}{}", op.spec().text("message"), detail));
  }
  if (ir::is_matrix_op(op.kind()))
    return evaluate_matrix_op(op.spec(), operands, types_of(op.results()));
  if (!ir::is_control(op.kind())) return Arrays{evaluate(op.spec(), operands)};

  const ir::Control control(op);
  const ir::Roles<Array> roles = control.cut(operands);
  if (op.kind() == Scan) return scan(control, roles);
  if (op.kind() == While) return repeat(control, roles);
  if (op.kind() != Switch) return evaluate(control.regions[0], operands);
  const int64_t branch =
      std::clamp<int64_t>(roles.inputs[0].integer(0), 0, std::ssize(control.regions) - 1);
  return evaluate(control.regions[branch], roles.invariants);
}

}  // namespace

absl::StatusOr<Arrays> evaluate(ir::Function function, std::span<const Array> arguments) {
  const ir::Values results = ir::values_of(function.results());
  ir::ValueMap<int64_t> uses_left;
  for (ir::Value result : results) ++uses_left[result];
  // The ops that the results need, from last to first.
  std::vector<ir::Op> needed;
  const std::vector<ir::Op> ops = function.ops();
  for (ir::Op op : std::views::reverse(ops)) {
    if (std::ranges::none_of(op.results(), [&](ir::Value x) { return uses_left.contains(x); }))
      continue;
    needed.push_back(op);
    for (ir::Value operand : op.operands()) ++uses_left[operand];
  }

  ir::ValueMap<Array> arrays;
  assign(arrays, values_of(function.arguments()), Arrays(arguments.begin(), arguments.end()));
  for (ir::Op op : std::views::reverse(needed)) {
    const ir::Values operands = op.operands();
    TG_ASSIGN_OR_RETURN(const Arrays computed, run(op, ir::lookup(arrays, operands)));
    assign(arrays, op.results(), computed);
    for (ir::Value operand : operands) {
      if (--uses_left[operand] == 0) arrays.erase(operand);
    }
  }
  return ir::lookup(arrays, results);
}

}  // namespace tangram::reference
