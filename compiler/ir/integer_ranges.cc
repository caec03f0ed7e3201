#include "compiler/ir/integer_ranges.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/control.h"

namespace tangram::ir {
namespace {

using enum OpKind;

IntegerRange range_of_type(DType dtype) {
  if (dtype == DType::boolean) return {0, 1};
  const long double count = std::ldexp(1.0L, 8 * static_cast<int>(size_of(dtype)));
  return is_unsigned(dtype) ? IntegerRange{0, count - 1} : IntegerRange{-count / 2, count / 2 - 1};
}

IntegerRange exactly(int64_t number) {
  return {static_cast<long double>(number), static_cast<long double>(number)};
}

IntegerRange hull(IntegerRange a, IntegerRange b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

IntegerRange operator+(IntegerRange a, IntegerRange b) { return {a.low + b.low, a.high + b.high}; }
IntegerRange operator-(IntegerRange a) { return {-a.high, -a.low}; }

IntegerRange operator*(IntegerRange a, IntegerRange b) {
  const auto [low, high] =
      std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

IntegerRange positions_below(int64_t size) { return hull(exactly(0), exactly(size - 1)); }

IntegerRange range_of_constant(Op op) {
  const std::optional<Array> splat = splat_of(op.result());
  const Array elements = splat ? *splat : op.elements();
  IntegerRange range = exactly(elements.integer(0));
  for (int64_t i = 1, size = elements.size(); i < size; ++i)
    range = hull(range, exactly(elements.integer(i)));
  return range;
}

}  // namespace

IntegerRange IntegerRanges::of(Value value) const {
  const auto found = ranges_.find(value);
  return found == ranges_.end() ? range_of_type(value.dtype()) : found->second;
}

// What leaves its type wraps around, and may then be anything.
void IntegerRanges::set(Value value, IntegerRange range) {
  if (!is_integer(value.dtype())) return;
  const IntegerRange most = range_of_type(value.dtype());
  if (range.low >= most.low && range.high <= most.high) ranges_[value] = range;
}

void IntegerRanges::add(Function function) {
  for (Op op : function.ops()) {
    if (is_control(op.kind())) {
      add_control(op);
    } else if (is_integer(op.result().dtype()) && !is_empty(op.result().shape())) {
      set(op.result(), of_result(op));
    }
  }
}

IntegerRange IntegerRanges::of_result(Op op) const {
  const auto operand = [&](int64_t position) { return of(op.operand(position)); };
  const IntegerRange anything = range_of_type(op.result().dtype());
  if (op.kind() == Constant) return range_of_constant(op);
  if (op.kind() == Iota) return positions_below(op.result().shape()[op.get(attr::axis)].size());
  if (is_inexact(op.input().dtype()) || is_empty(op.input().shape())) return anything;
  switch (op.kind()) {
    case BroadcastInDim:
    case CheckIndex:
    case Convert:
    case ReduceMax:
    case ReduceMin:
    case Require:
    case Reshape:
    case Reverse:
    case Slice:
    case Transpose: return operand(0);
    case Gather: return hull(operand(0), exactly(0));
    case CustomCall:
      return calls(op, kArgsort) ? positions_below(op.input().shape().back().size()) : anything;
    case Select: return hull(operand(1), operand(2));
    case Neg: return -operand(0);
    case Add: return operand(0) + operand(1);
    case Sub: return operand(0) + -operand(1);
    case Mul: return operand(0) * operand(1);
    case ReduceSum:
      return operand(0) * exactly(product(pick(op.input().type().sizes(), op.get(attr::axes))));
    case Max:
      return {std::max(operand(0).low, operand(1).low), std::max(operand(0).high, operand(1).high)};
    case Min:
      return {std::min(operand(0).low, operand(1).low), std::min(operand(0).high, operand(1).high)};
    case Div:
      if (operand(0).low < 0 || operand(1).low < 1) return anything;
      return {0, std::floor(operand(0).high / operand(1).low)};
    case Rem:
      if (operand(1).low < 1) return anything;
      return {operand(0).low < 0 ? 1 - operand(1).high : 0, operand(1).high - 1};
    default: return anything;
  }
}

void IntegerRanges::add_control(Op op) {
  const Control control(op);
  const size_t carries = control.carries.size();
  const Values results = op.results();
  for (Function region : first_of(control.regions, has_rule(op.kind()) ? 1 : op.regions().size())) {
    const Values arguments = values_of(region.arguments());
    const Values yields = values_of(region.results());
    const Values operands = op.operands();
    for (size_t i = 0; i < arguments.size(); ++i) {
      const size_t carry = i - control.invariants.size();
      if (i < control.invariants.size() || carry >= carries) {
        set(arguments[i], of(operands[i]));
        continue;
      }
      // Of the carries, only a scan's counters are known.
      const Value next = op.kind() == Scan ? yields[carry] : Value();
      if (!next || !is_integer(next.dtype()) || !next.is(Add) ||
          next.producer().lhs() != arguments[i])
        continue;
      if (const std::optional<Array> step = splat_of(next.producer().rhs())) {
        set(arguments[i],
            of(operands[i]) + exactly(step->integer(0)) * positions_below(control.length().size()));
      }
    }
    add(region);
  }
  if (op.kind() == While) return;
  for (size_t i = carries; i < results.size(); ++i) {
    IntegerRange range = of(yielded(op, 0)[i]);
    for (size_t branch = 1; op.kind() == Switch && branch < control.regions.size(); ++branch)
      range = hull(range, of(yielded(op, static_cast<int64_t>(branch))[i]));
    set(results[i], range);
  }
}

}  // namespace tangram::ir
