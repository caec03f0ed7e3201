#include "compiler/loop_ir/lower/expression.h"

#include "compiler/loop_ir/lower/matmuls.h"

namespace tangram::loop_ir {

using ir::Op;
using ir::Value;
using enum ir::OpKind;
using Kind = Node::Kind;

namespace {

// Of a constant, if no loop moves the indices.
std::optional<Array> known_element(Value value, const Indices& indices) {
  if (!value.is(Constant)) return std::nullopt;
  const Ints shape = value.type().sizes();
  int64_t flat = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto& [offset, steps] = indices[axis];
    if (steps != Ints(steps.size(), 0)) return std::nullopt;
    flat = flat * shape[axis] + offset;
  }
  if (flat < 0 || flat >= product(shape)) return std::nullopt;
  const Array elements = value.producer().elements();
  return Array::copy_of(value.dtype(), {}, elements.data() + flat * size_of(value.dtype()));
}

bool are_known_within(Value starts, int64_t last) {
  while (starts.producer() && is_view(starts.producer())) starts = starts.producer().input();
  if (!starts.is(Constant)) return false;
  const Array all = starts.producer().elements();
  return std::ranges::all_of(std::views::iota(int64_t{0}, all.size()), [&](int64_t i) {
    return all.integer(i) >= 0 && all.integer(i) <= last;
  });
}

}  // namespace

int64_t ExpressionWriter::read(Value value, const Indices& indices, int64_t guard) {
  if (materialization_.values.contains(value)) return load(value, indices, guard);
  auto key = std::tuple(value, indices, guard);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  const int64_t node = compute(value.producer(), indices, guard);
  known_.emplace(std::move(key), node);
  return node;
}

int64_t ExpressionWriter::compute(Op op, const Indices& indices, int64_t guard) {
  const ir::OpKind kind = op.kind();
  if (const auto splat = splat_of(op.result())) return table_.add(Node::constant(*splat));
  if (is_view(op)) return read(op.input(), operand_indices(op, indices, nest_.loops()), guard);
  if (ir::is_reduction(kind)) return short_reduction(op, indices, guard);
  if (ir::is_cumulative(kind)) return prefix_scan(op, indices);
  if (kind == Gather) return gather(op, indices, guard);
  if (kind == Pad) return pad(op, indices, guard);
  if (kind == Concatenate) return concatenate(op, indices, guard);
  if (kind != Iota) return elementwise(op, indices, guard);
  const Index& index = indices[op.get(ir::attr::axis)];
  const DType dtype = op.result().dtype();
  // As a constant, it lets routines share their code. Only these types are sure to hold it.
  if ((dtype == DType::i32 || dtype == DType::i64) && std::in_range<int32_t>(index.offset) &&
      index == Index::constant(index.offset, std::ssize(index.steps)))
    return integer(index.offset, dtype);
  return table_.add({.kind = Kind::kIndex, .dtype = dtype, .access = {.indices = {index}}});
}

int64_t ExpressionWriter::load(Value value, const Indices& indices, int64_t guard) {
  const ir::Type type = value.type();
  if (const std::optional<Array> element = known_element(value, indices))
    return table_.add(Node::constant(*element));
  return table_.add({.kind = Kind::kLoad,
                     .dtype = type.dtype,
                     .operands = may_stray(indices, type.sizes(), guard) ? Ints{guard} : Ints{},
                     .access = {buffers_.at(value), indices}});
}

int64_t ExpressionWriter::elementwise(Op op, const Indices& indices, int64_t guard) {
  const DType dtype = op.result().dtype();
  Ints operands;
  for (Value operand : op.operands()) {
    operands.push_back(read(operand, indices, guard));
    const Node& first = nest_.nodes[operands[0]];
    if (op.kind() == Select && first.kind == Kind::kConstant)
      return read(op.operand(first.bits != 0 ? 1 : 2), indices, guard);
  }

  if (op.kind() == Polygamma) {
    return table_.add({Kind::kOp,
                       dtype,
                       operands,
                       Polygamma,
                       {},
                       static_cast<uint64_t>(op.get(ir::attr::order))});
  }
  if (op.kind() == Logistic) return logistic(operands[0]);
  const bool adds = (op.kind() == Add || op.kind() == Sub) && op.lhs() != op.rhs();
  for (int64_t side = 0; adds && side < 2; ++side) {
    if (!materialization_.contractible.contains(op.operand(side))) continue;
    Ints terms = ir::concat(nest_.nodes[operands[side]].operands, Ints{operands[1 - side]});
    int64_t& subtracted = terms[side == 0 ? 2 : 0];
    if (op.kind() == Sub) subtracted = apply(Neg, dtype, {subtracted});
    return table_.add({Kind::kMultiplyAdd, dtype, terms});
  }
  return apply(op.kind(), dtype, operands);
}

// In steps, since a softplus whose slope this is has the same exponential.
int64_t ExpressionWriter::logistic(int64_t x) {
  const DType dtype = nest_.nodes[x].dtype;
  const int64_t signless = nest_.nodes[x].op == Neg ? nest_.nodes[x].operands[0] : x;
  const int64_t decay = apply(Exp, dtype, {apply(Neg, dtype, {apply(Abs, dtype, {signless})})});
  const int64_t one = integer(1, dtype);
  const int64_t is_upper = apply(Ge, DType::boolean, {x, integer(0, dtype)});
  return combine(Div, apply(Select, dtype, {is_upper, one, decay}), combine(Add, one, decay));
}

int64_t ExpressionWriter::short_reduction(Op op, const Indices& indices, int64_t guard) {
  const Ints axes = op.get(ir::attr::axes);
  Indices first_term = indices;
  for (int64_t axis : axes) {
    first_term.insert(first_term.begin() + axis, Index::constant(0, nest_.loops()));
  }
  const bool sums_products =
      op.kind() == ReduceSum && materialization_.contractible.contains(op.input());
  // A sum starts from +0, as a long one does, and so is never −0.
  const bool has_start = op.kind() == ReduceSum && is_float(op.result().dtype()) &&
                         op.input().type().element_count() > op.result().type().element_count();
  int64_t total = has_start ? integer(0, op.result().dtype()) : -1;
  for_each_unrolled(op.input().type().sizes(), axes, first_term, [&](const Indices& at) {
    const int64_t term = read(op.input(), at, guard);
    if (total >= 0 && sums_products) {
      const Node& product = nest_.nodes[term];
      total = table_.add(
          {Kind::kMultiplyAdd, product.dtype, ir::concat(product.operands, Ints{total})});
    } else {
      total = total < 0 ? term : combine(combiner_of(op.kind()), total, term);
    }
  });
  return total;
}

int64_t ExpressionWriter::pad(Op op, Indices indices, int64_t guard) {
  const Ints low = op.get(ir::attr::low);
  const Ints shape = op.input().type().sizes();
  int64_t inside = kAlways;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    indices[axis].offset -= low[axis];
    inside = both(inside, within(indices[axis], shape[axis]));
  }
  if (inside == kAlways) return read(op.input(), indices, guard);
  const int64_t fill = read(op.operand(1), {});
  if (inside == kNever) return fill;
  return apply(Select, op.result().dtype(),
               {inside, read(op.input(), indices, both(guard, inside)), fill});
}

int64_t ExpressionWriter::concatenate(Op op, Indices indices, int64_t guard) {
  const int64_t axis = op.get(ir::attr::axis);
  int64_t chosen = -1;
  for (Value part : op.operands()) {
    const int64_t size = part.shape()[axis].size();
    if (const int64_t inside = within(indices[axis], size); inside != kNever) {
      const int64_t element = read(part, indices, both(guard, inside));
      chosen = chosen < 0 ? element : apply(Select, part.dtype(), {inside, element, chosen});
    }
    indices[axis].offset -= size;
  }
  // In no part means outside the guard, where any value will do.
  return chosen >= 0 ? chosen : integer(0, op.result().dtype());
}

// Reads the total before it back from the op's own buffer.
// The CPU's keep_total_in_register() takes the final select apart.
int64_t ExpressionWriter::prefix_scan(Op op, const Indices& indices) {
  const int64_t axis = op.get(ir::attr::axis);
  Indices before = indices;
  --before[axis].offset;
  const int64_t is_later = within(before[axis], op.result().shape()[axis].size());
  const int64_t term = read(op.input(), indices);
  const int64_t total = combine(combiner_of(op.kind()), load(op.result(), before, is_later), term);
  return apply(Select, op.result().dtype(), {is_later, total, term});
}

ExpressionWriter::Target ExpressionWriter::locate(Op op, const Indices& indices, int64_t guard) {
  const auto indexing = ir::Indexing::of(op.spec());
  const bool is_gather = op.kind() == Gather;
  const Ints shape = op.input().type().sizes();
  const Ints walked = (is_gather ? op.result() : op.operand(1)).type().sizes();
  const auto [source, position] = is_gather ? gathered_view(op, materialization_.target)
                                            : StridedView::of(op.result(), materialization_.target);
  const DType offset_type = source.type().element_count() <= INT32_MAX ? DType::i32 : DType::i64;
  Target target{{buffers_.at(source), operand_indices(op, indices, nest_.loops())}};

  for (int64_t i = 0; i < std::ssize(indexing.indexed); ++i) {
    const int64_t axis = indexing.indexed[i];
    const int64_t last_start = shape[axis] - 1 - indexing.reach(axis, walked);
    const Value starts = op.operand(i + (is_gather ? 1 : 2));
    if (const auto known = splat_of(starts)) {
      const int64_t start = std::clamp<int64_t>(known->integer(0), 0, last_start);
      target.access.indices[axis].offset += start;
      if (!indexing.clamps && start != known->integer(0)) target.in_range = kNever;
      continue;
    }

    const DType dtype = starts.dtype();
    const int64_t given = read(starts, indices, guard);
    const int64_t start =
        are_known_within(starts, last_start)
            ? given
            : combine(Min, combine(Max, given, integer(0, dtype)), integer(last_start, dtype));
    if (!indexing.clamps && start != given)
      target.in_range = both(target.in_range, apply(Eq, DType::boolean, {start, given}));
    const int64_t count = dtype == offset_type ? start : apply(Convert, offset_type, {start});
    const int64_t offset = combine(Mul, count, integer(position.steps[axis], offset_type));
    target.offset = target.offset ? combine(Add, *target.offset, offset) : offset;
    target.access.indexed_from = std::min(axis, target.access.indexed_from.value_or(axis));
  }

  if (is_gather && source != op.input()) {
    // The last axis of row-major elements can stand for them all.
    const Index flat =
        flatten(target.access.indices, position.steps, nest_.loops()).shifted(position.offset);
    target.access.indices.assign(source.rank(), Index::constant(0, nest_.loops()));
    if (source.rank() > 0) target.access.indices.back() = flat;
    target.access.indexed_from = 0;
    if (!target.offset) target.offset = integer(0, offset_type);
  }
  return target;
}

int64_t ExpressionWriter::gather(Op op, const Indices& indices, int64_t guard) {
  const ir::Type type = op.result().type();
  const Target target = locate(op, indices, guard);
  if (target.in_range == kNever) return integer(0, type.dtype);
  Ints operands = target.offset ? Ints{*target.offset} : Ints{};
  if (may_stray(indices, type.sizes(), guard)) operands.push_back(guard);
  const int64_t element = table_.add(
      {.kind = Kind::kLoad, .dtype = type.dtype, .operands = operands, .access = target.access});
  if (target.in_range == kAlways) return element;
  return apply(Select, type.dtype, {target.in_range, element, integer(0, type.dtype)});
}

Output ExpressionWriter::update(Op scatter, const Indices& indices) {
  const Target target = locate(scatter, indices, kAlways);
  Update update{scatter.kind(), target.offset};
  if (target.in_range != kAlways)
    update.condition = target.in_range == kNever ? integer(0, DType::boolean) : target.in_range;
  return {.node = read(scatter.operand(1), indices), .access = target.access, .update = update};
}

bool ExpressionWriter::may_stray(const Indices& indices, const Ints& shape, int64_t guard) const {
  for (size_t axis = 0; guard != kAlways && axis < shape.size(); ++axis) {
    const auto [least, greatest] = range(indices[axis]);
    if (least < 0 || greatest >= shape[axis]) return true;
  }
  return false;
}

std::pair<int64_t, int64_t> ExpressionWriter::range(const Index& index) const {
  return index.range(Ints(nest_.loops(), 0), nest_.extents);
}

int64_t ExpressionWriter::within(const Index& index, int64_t size) {
  const auto non_negative = [&](const Index& tested) {
    const auto [least, greatest] = range(tested);
    if (least >= 0) return kAlways;
    if (greatest < 0) return kNever;
    return table_.add(
        {.kind = Kind::kNonNegative, .dtype = DType::boolean, .access = {.indices = {tested}}});
  };
  const int64_t past_start = non_negative(index);
  return both(past_start, non_negative(index.scaled(-1).shifted(size - 1)));
}

int64_t ExpressionWriter::both(int64_t a, int64_t b) {
  if (a == kNever || b == kAlways || a == b) return a;
  if (b == kNever || a == kAlways) return b;
  return combine(And, a, b);
}

int64_t ExpressionWriter::combine(ir::OpKind op, int64_t a, int64_t b) {
  return apply(op, nest_.nodes[a].dtype, {a, b});
}

int64_t ExpressionWriter::apply(ir::OpKind op, DType dtype, Ints operands) {
  return table_.add({Kind::kOp, dtype, std::move(operands), op});
}

// Saturated, if `dtype` does not hold it.
int64_t ExpressionWriter::integer(int64_t number, DType dtype) {
  return table_.add(Node::constant(Array::scalar(dtype, static_cast<double>(number))));
}

}  // namespace tangram::loop_ir
