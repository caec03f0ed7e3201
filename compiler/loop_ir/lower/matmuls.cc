#include "compiler/loop_ir/lower/matmuls.h"

#include <algorithm>
#include <ranges>

namespace tangram::loop_ir {
namespace {

using ir::concat;
using ir::Op;
using ir::pick;
using enum ir::OpKind;

// A matmul's axes are numbered: the batch's, the left operand's own, the right's, and the
// contraction's.
struct Axes {
  explicit Axes(Op op) : dot(op.kind() == DotGeneral ? op : op.input().producer()) {
    std::tie(left, right) = matmul_operands(dot.lhs(), dot.rhs(), ir::DotAxes::of(dot.spec()));
    shape = concat(dot.result().type().sizes(), pick(left.value.type().sizes(), left.contracting));
    written =
        op.kind() == DotGeneral ? ir::all_axes(op.result().rank()) : op.get(ir::attr::permutation);
    const int64_t first_right = std::ssize(left.batch) + std::ssize(left.free);
    rows = ir::axes_between(std::ssize(left.batch), first_right);
    columns = ir::axes_between(first_right, std::ssize(written));
    contraction = ir::axes_between(std::ssize(written), std::ssize(shape));
    if (ir::contains(rows, long_ones(written).back())) {
      std::swap(left, right);
      std::swap(rows, columns);
    }
  }

  Ints long_ones(Ints axes) const {
    std::erase_if(axes, [&](int64_t axis) { return shape[axis] == 1; });
    return axes;
  }
  int64_t count(const Ints& axes) const { return product(pick(shape, axes)); }

  // Those of `columns` that end the result.
  Ints last_columns() const {
    Ints last = long_ones(written);
    const auto other = std::ranges::find_if(
        std::views::reverse(last), [&](int64_t axis) { return !ir::contains(columns, axis); });
    last.erase(last.begin(), other.base());
    return last;
  }

  // The number of each axis of an operand.
  Ints of(const MatmulOperand& operand) const {
    return pick(concat(ir::all_axes(std::ssize(operand.batch)), &operand == &left ? rows : columns,
                       contraction),
                ir::inverse_permutation(concat(operand.batch, operand.free, operand.contracting)));
  }

  // How far an operand moves in memory along each axis.
  Ints strides_of(const MatmulOperand& operand, const TargetInfo& target) const {
    Ints strides(shape.size(), 0);
    const Ints steps = StridedView::of(operand.value, target).position.steps;
    const Ints own = of(operand);
    for (size_t i = 0; i < own.size(); ++i) strides[own[i]] = std::abs(steps[i]);
    return strides;
  }

  Op dot;
  MatmulOperand left;
  MatmulOperand right;
  Ints shape;
  Ints written;  // The result's, in its order.
  Ints rows;
  Ints columns;
  Ints contraction;
};

// The long axes as loops, and how many of those are free.
std::pair<Ints, int64_t> loop_order(const Axes& axes, const TargetInfo& target) {
  const MatmulTuning& tuning = target.matmuls;
  const Ints left = axes.strides_of(axes.left, target);
  const Ints right = axes.strides_of(axes.right, target);
  const Ints written = axes.long_ones(axes.written);
  Ints contraction = axes.long_ones(axes.contraction);
  const Ints& leading = right[written.back()] == 1 ? left : right;
  std::ranges::stable_sort(contraction, std::greater(),
                           [&](int64_t axis) { return leading[axis]; });

  // A small sum over the rows of a batch, as a weight's gradient is, follows those rows.
  const auto is_outermost = [&](const Ints& strides) {
    return strides[contraction[0]] == std::ranges::max(strides);
  };
  if (is_outermost(left) && is_outermost(right) && axes.count(written) <= tuning.small_result &&
      axes.count(contraction) >=
          tuning.long_contraction_ratio * std::max(axes.count(axes.rows), axes.count(axes.columns)))
    return {concat(Ints{contraction[0]}, written, ir::all_after(contraction, 1)), 1};

  // So does one over the rows of a batch of large matrices that the program computes, as the sums
  // over attention's scores are. Those then never leave their tile.
  const Ints batch = axes.long_ones(ir::all_axes(std::ssize(axes.left.batch)));
  const auto is_streamed = [&](const MatmulOperand& operand, const Ints& strides, const Ints& own,
                               const Ints& other) {
    return StridedView::of(operand.value, target).source.producer() &&
           std::ranges::all_of(own,
                               [&](int64_t i) { return strides[i] < strides[contraction[0]]; }) &&
           operand.value.type().element_count() >= tuning.large_operand &&
           axes.count(contraction) >= tuning.streamed_operand_ratio * axes.count(other);
  };
  if (contraction.size() == 1 && ir::first_of(written, batch.size()) == batch &&
      axes.count(axes.rows) * axes.count(axes.columns) <= tuning.small_result &&
      (is_streamed(axes.left, left, axes.long_ones(axes.rows), axes.columns) ||
       is_streamed(axes.right, right, axes.long_ones(axes.columns), axes.rows)))
    return {concat(batch, contraction, ir::all_after(written, batch.size())),
            std::ssize(batch) + 1};

  const Ints last = axes.last_columns();
  const Ints others = ir::first_of(written, written.size() - last.size());
  // A panel then lies within one step of the first of those, so the others have to fill it.
  const bool fills_panels =
      last.size() < 2 || axes.count(ir::all_after(last, 1)) >= tuning.fewest_columns;
  if (fills_panels && axes.count(last) * axes.count(contraction) >= tuning.large_operand &&
      axes.count(last) >= tuning.wide_operand_ratio * axes.count(others))
    return {concat(last, others, contraction), 1};
  return {concat(written, contraction), std::ssize(others)};
}

}  // namespace

Op matmul_written_as(Op op, const TargetInfo& target) {
  if (op.kind() == DotGeneral) return op;
  if (op.kind() != Transpose || !op.input().is(DotGeneral) || !op.input().has_one_use())
    return Op(nullptr);
  const Axes axes(op);
  const bool fills_vectors = axes.count(axes.last_columns()) >=
                             std::min(target.matmuls.fewest_columns, axes.count(axes.columns));
  return fills_vectors ? axes.dot : Op(nullptr);
}

StridedView StridedView::of(ir::Value value, const TargetInfo& target) {
  const int64_t rank = value.rank();
  Indices indices;
  for (int64_t axis = 0; axis < rank; ++axis) indices.push_back(Index::counter(axis, rank));
  for (bool in_memory = false; !in_memory && value.producer() && is_view(value.producer()) &&
                               !matmul_written_as(value.producer(), target);) {
    in_memory = joins_axes(value.producer());
    indices = operand_indices(value.producer(), indices, rank);
    value = value.producer().input();
  }
  return {value, flatten(indices, row_major_strides(value.type().sizes()), rank)};
}

StridedView gathered_view(ir::Op gather, const TargetInfo& target) {
  const ir::Type input = gather.input().type();
  if (gather.result().type().element_count() <= input.element_count())
    return StridedView::of(gather.input(), target);
  return {gather.input(), {0, row_major_strides(input.sizes())}};
}

ir::Values matmul_sources(Op op, const TargetInfo& target) {
  const Axes axes(op);
  return {StridedView::of(axes.left.value, target).source,
          StridedView::of(axes.right.value, target).source};
}

Nest matmul_nest(Op op, const ir::ValueMap<int64_t>& buffers, const TargetInfo& target) {
  const Axes axes(op);
  const auto [order, free_loops] = loop_order(axes, target);
  // What a library does whole would only keep its group's other nests from sharing their rows.
  const bool is_whole =
      is_for_cublas({axes.count(ir::all_axes(std::ssize(axes.left.batch))), axes.count(axes.rows),
                     axes.count(axes.columns), axes.count(axes.contraction)},
                    target);
  Nest nest{.extents = pick(axes.shape, order), .form = Matmul{is_whole ? 0 : free_loops}};
  Indices indices(axes.shape.size(), Index::constant(0, nest.loops()));
  for (int64_t loop = 0; loop < nest.loops(); ++loop) indices[order[loop]].steps[loop] = 1;

  for (const MatmulOperand* operand : {&axes.left, &axes.right}) {
    Indices at = pick(indices, axes.of(*operand));
    const ir::Value source = StridedView::of(operand->value, target).source;
    for (ir::Value view = operand->value; view != source; view = view.producer().input())
      at = operand_indices(view.producer(), at, nest.loops());
    nest.nodes.push_back(
        {.kind = Node::Kind::kLoad, .dtype = source.dtype(), .access = {buffers.at(source), at}});
  }
  nest.nodes.push_back({Node::Kind::kOp, op.result().dtype(), {0, 1}, Mul});
  nest.outputs.push_back({2, {buffers.at(op.result()), pick(indices, axes.written)}, ReduceSum});
  return nest;
}

}  // namespace tangram::loop_ir
