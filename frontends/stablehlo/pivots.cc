#include "frontends/stablehlo/pivots.h"

#include <algorithm>

#include "compiler/composites/indexing.h"
#include "compiler/composites/origins.h"
#include "compiler/passes/rewrite.h"

namespace tangram::stablehlo {
namespace {

using ir::Op;
using ir::Origin;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// The input of an op that leaves each position as it is, if those are never negative; or null.
Value position_before(Op op) {
  const Value x = op.operands().empty() ? Value() : op.input();
  switch (op.kind()) {
    case Convert: return is_integer(x.dtype()) && size_of(op.result().dtype()) >= 4 ? x : Value();
    case Select:
      return x.is(Lt) && x.producer().lhs() == op.operand(2) && is_splat(x.producer().rhs(), 0)
                 ? op.operand(2)
                 : Value();
    case Sub: return x.is(Add) && x.producer().rhs() == op.rhs() ? x.producer().lhs() : Value();
    case BroadcastInDim: return x.type().element_count() == 1 ? x : Value();
    default: return {};
  }
}

// What a value has its positions from: one for all, or the same number in the same order.
Value source_of(Value positions) {
  for (;;) {
    const Origin origin = Origin::of(positions);
    if (origin.is_in_order()) positions = origin.value;
    const Value before = positions.producer() ? position_before(positions.producer()) : Value();
    if (!before) return positions;
    positions = before;
  }
}

// Whether a gather or a scatter takes its places along `axis`, and leaves the other axes in step.
bool indexes_along(Op op, int64_t axis) {
  const auto indexing = ir::Indexing::of(op.spec());
  const ir::Shape part = (op.kind() == Gather ? op.result() : op.operand(1)).shape();
  return indexing.indexed == Ints{axis} && keeps_others_in_step(indexing, op.input().shape(), part);
}

// One element of each list along the last axis of a tensor, as it is read or written.
struct Element {
  static Element read_by(Value x) {
    x = source_of(x);
    const Op op = x.producer();
    if (!x.is(Gather) || !indexes_along(op, op.input().rank() - 1)) return {};
    return {op.input(), source_of(op.operand(1))};
  }

  static Element written_by(Value x) {
    const Op op = x.producer();
    if (!x.is(ScatterSet) || !indexes_along(op, x.rank() - 1)) return {};
    return {op.input(), source_of(op.operand(2))};
  }

  bool operator==(const Element&) const = default;

  Value lists = {};
  Value position = {};
};

// If a scan's step i swaps the elements i and pivots[i] of this carry: the pivots.
Value pivots_of(const ir::Control& scan, size_t carry) {
  const ir::Roles<Value> own = scan.cut(values_of(scan.regions[0].arguments()));
  const Values next = yielded(scan.op, 0);
  const Element second = Element::written_by(next[carry]);
  if (!second.lists) return {};
  const Element first = Element::written_by(second.lists);
  const Value lists = own.carries[carry];
  if (first.lists != lists ||
      Element::read_by(next[carry].producer().operand(1)) != Element{lists, first.position} ||
      Element::read_by(second.lists.producer().operand(1)) != Element{lists, second.position})
    return {};

  const size_t counter = std::ranges::find(own.carries, first.position) - own.carries.begin();
  if (counter == own.carries.size() || size_of(first.position.dtype()) < 4 ||
      !is_splat(scan.carries[counter], 0) || !next[counter].is(Add) ||
      next[counter].producer().lhs() != first.position ||
      !is_splat(next[counter].producer().rhs(), 1))
    return {};
  if (lists.rank() == 1 && own.inputs == Values{second.position}) return scan.inputs[0];
  const Element pivot = Element::read_by(second.position);
  const size_t invariant = std::ranges::find(own.invariants, pivot.lists) - own.invariants.begin();
  return invariant < own.invariants.size() && pivot.position == first.position
             ? scan.invariants[invariant]
             : Value();
}

absl::StatusOr<Values> replace_loop(const ir::Control& op, passes::CopyRegion copy) {
  TG_ASSIGN_OR_RETURN(Values results, passes::keep_control(op, copy));
  for (size_t i = 0; op.spec.kind == Scan && !op.is_reversed() && i < op.carries.size(); ++i) {
    const Value start = op.carries[i];
    if (!start.is(Iota) || !start.type().is_static() ||
        start.producer().get(ir::attr::axis) != start.rank() - 1)
      continue;
    const Value given = pivots_of(op, i);
    if (!given || given.shape().back() != op.length()) continue;
    const Origin pivots = Origin::of(source_of(given));
    if (pivots.is_result(ir::kLu, 1) && pivots.value.type() == given.type() &&
        pivots.is_in_order() && pivots.value.producer().results()[2].type() == start.type())
      results[i] = pivots.value.producer().results()[2];
  }
  return results;
}

bool factors_a_triangle(const Origin& origin, size_t result) {
  return origin.is_result(ir::kLu, result) && origin.is_in_order() &&
         is_qr_triangle(origin.value.producer().input());
}

// A gather of rows in the order that such an `lu` gives moves nothing.
Value without_idle_gather(Op op, const Values& operands) {
  if (op.kind() != Gather || operands.size() != 2 || !op.result().type().is_static() ||
      op.result().type() != op.input().type())
    return {};
  const int64_t axis = ir::Indexing::of(op.spec()).indexed[0];
  Value order = operands[1];
  if (order.is(BroadcastInDim)) {
    const Ints axes = order.producer().get(ir::attr::axes);
    order = order.producer().input();
    if (axes.empty() || axes.back() != axis || !std::ranges::is_sorted(axes)) return {};
  } else if (axis != order.rank() - 1) {
    return {};
  }
  const Origin origin = Origin::of(source_of(order));
  return indexes_along(op, axis) && factors_a_triangle(origin, 2) &&
                 origin.value.shape().back() == op.result().shape()[axis] &&
                 order.shape().back() == op.result().shape()[axis]
             ? operands[0]
             : Value();
}

// Its L is the identity, and its U the triangle.
absl::StatusOr<Values> without_idle_solve(Op op, const Values& operands) {
  if (!calls(op, ir::kTriangularSolve)) return passes::keep_call(op, operands);
  const ir::Triangle triangle = ir::triangle_of(op.spec());
  const Origin matrix = Origin::of(operands[1], triangle);
  if (!factors_a_triangle(matrix, 0) || matrix.is_conjugated ||
      matrix.value.type() != operands[1].type())
    return passes::keep_call(op, operands);
  if (triangle.lower && triangle.unit) return Values{operands[0]};
  return passes::keep_call(op, {operands[0], matrix.value.producer().input()});
}

}  // namespace

absl::StatusOr<ir::Graph> without_pivot_loops(ir::Function function) {
  return passes::rewrite(function, passes::keep_op, {}, replace_loop);
}

absl::StatusOr<ir::Graph> without_idle_eliminations(ir::Function function) {
  return passes::rewrite(function, without_idle_gather, {}, passes::keep_control,
                         without_idle_solve);
}

}  // namespace tangram::stablehlo
