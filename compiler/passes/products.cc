#include "compiler/passes/products.h"

#include <algorithm>
#include <ranges>

namespace tangram::passes {
namespace {

using ir::join;
using ir::Op;
using ir::pick;
using enum ir::OpKind;

constexpr double kSmallProduct = 1024;  // Multiply-adds.
// A result's last axes have to come from one factor, and fill about a vector.
constexpr int64_t kFewestColumns = 16;
// The most elements of a result that each thread may have a copy of.
constexpr int64_t kSmallResult = 1 << 16;
// The elements of a factor that is worth cutting up, so that no thread reads all of it.
constexpr int64_t kLargeFactor = 1 << 19;

// A product's axes are numbered: the batch's, the left factor's own, the right's, and the terms'.
struct Axes {
  explicit Axes(Op op) : dot(op.kind() == DotGeneral ? op : op.input().producer()) {
    std::tie(left, right) = factors_of(dot.lhs(), dot.rhs(), ir::DotAxes::of(dot.spec()));
    shape = join(dot.result().type().sizes(), pick(left.value.type().sizes(), left.contracting));
    written = op.kind() == DotGeneral ? ir::all_axes(op.result().rank()) : op.ints("permutation");
    const int64_t first_right = std::ssize(left.batch) + std::ssize(left.free);
    rows = ir::axes_between(std::ssize(left.batch), first_right);
    columns = ir::axes_between(first_right, std::ssize(written));
    terms = ir::axes_between(std::ssize(written), std::ssize(shape));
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

  // The number of each axis of a factor.
  Ints of(const Factor& factor) const {
    return pick(
        join(ir::all_axes(std::ssize(factor.batch)), &factor == &left ? rows : columns, terms),
        ir::inverse_permutation(join(factor.batch, factor.free, factor.contracting)));
  }

  // How far a factor moves in memory along each axis.
  Ints strides_of(const Factor& factor) const {
    Ints strides(shape.size(), 0);
    const Ints steps = StridedView::of(factor.value).position.steps;
    const Ints own = of(factor);
    for (size_t i = 0; i < own.size(); ++i) strides[own[i]] = std::abs(steps[i]);
    return strides;
  }

  Op dot;
  Factor left;
  Factor right;
  Ints shape;
  Ints written;  // The result's, in its order.
  Ints rows;
  Ints columns;
  Ints terms;
};

// The long axes as loops, and how many of those are free.
std::pair<Ints, int64_t> loop_order(const Axes& axes) {
  const Ints left = axes.strides_of(axes.left);
  const Ints right = axes.strides_of(axes.right);
  const Ints written = axes.long_ones(axes.written);
  Ints terms = axes.long_ones(axes.terms);
  const Ints& leading = right[written.back()] == 1 ? left : right;
  std::ranges::stable_sort(terms, std::greater(), [&](int64_t axis) { return leading[axis]; });

  // A small sum over the rows of a batch, as a weight's gradient is, follows those rows.
  const auto is_outermost = [&](const Ints& strides) {
    return strides[terms[0]] == std::ranges::max(strides);
  };
  if (is_outermost(left) && is_outermost(right) && axes.count(written) <= kSmallResult &&
      axes.count(terms) >= 8 * std::max(axes.count(axes.rows), axes.count(axes.columns)))
    return {join(Ints{terms[0]}, written, ir::all_after(terms, 1)), 1};

  const Ints last = axes.last_columns();
  const Ints others = ir::first_of(written, written.size() - last.size());
  if (axes.count(last) * axes.count(terms) >= kLargeFactor &&
      axes.count(last) >= 4 * axes.count(others))
    return {join(last, others, terms), 1};
  return {join(written, terms), std::ssize(others)};
}

}  // namespace

std::pair<Factor, Factor> factors_of(ir::Value lhs, ir::Value rhs, const ir::DotAxes& axes) {
  return {{lhs, axes.lhs_batch, axes.lhs_free(lhs.rank()), axes.lhs_contracting},
          {rhs, axes.rhs_batch, axes.rhs_free(rhs.rank()), axes.rhs_contracting}};
}

bool is_worth_blocking(const Factor& lhs, const Factor& rhs) {
  const auto count = [](ir::Value x, const Ints& axes) {
    return static_cast<double>(product(pick(x.type().sizes(), axes)));
  };
  const double rows = count(lhs.value, lhs.free);
  const double columns = count(rhs.value, rhs.free);
  const double terms = count(lhs.value, lhs.contracting);
  return is_float(lhs.value.dtype()) && std::min({rows, columns, terms}) > kShortExtent &&
         rows * columns * terms >= kSmallProduct;
}

Op product_written_as(Op op) {
  if (op.kind() == DotGeneral) return op;
  if (op.kind() != Transpose || !op.input().is(DotGeneral) || !op.input().has_one_use())
    return Op(nullptr);
  const Axes axes(op);
  const bool fills_vectors =
      axes.count(axes.last_columns()) >= std::min(kFewestColumns, axes.count(axes.columns));
  return fills_vectors ? axes.dot : Op(nullptr);
}

StridedView StridedView::of(ir::Value value) {
  const int64_t rank = value.rank();
  Indices indices;
  for (int64_t axis = 0; axis < rank; ++axis) indices.push_back(Index::counter(axis, rank));
  for (bool in_memory = false; !in_memory && value.producer() && is_view(value.producer()) &&
                               !product_written_as(value.producer());) {
    in_memory = joins_axes(value.producer());
    indices = operand_indices(value.producer(), indices, rank);
    value = value.producer().input();
  }
  return {value, flatten(indices, row_major_strides(value.type().sizes()), rank)};
}

StridedView gathered_view(ir::Op gather) {
  const ir::Type input = gather.input().type();
  if (gather.result().type().element_count() <= input.element_count())
    return StridedView::of(gather.input());
  return {gather.input(), {0, row_major_strides(input.sizes())}};
}

Nest product_nest(Op op, const ir::ValueMap<int64_t>& buffers) {
  const Axes axes(op);
  const auto [order, free_loops] = loop_order(axes);
  Nest nest{.extents = pick(axes.shape, order), .product = Product{free_loops}};
  Indices indices(axes.shape.size(), Index::constant(0, nest.loops()));
  for (int64_t loop = 0; loop < nest.loops(); ++loop) indices[order[loop]].steps[loop] = 1;

  for (const Factor* factor : {&axes.left, &axes.right}) {
    Indices at = pick(indices, axes.of(*factor));
    const ir::Value source = StridedView::of(factor->value).source;
    for (ir::Value view = factor->value; view != source; view = view.producer().input())
      at = operand_indices(view.producer(), at, nest.loops());
    nest.nodes.push_back(
        {.kind = Node::Kind::kLoad, .dtype = source.dtype(), .access = {buffers.at(source), at}});
  }
  nest.outputs.push_back({0, {buffers.at(op.result()), pick(indices, axes.written)}, ReduceSum});
  return nest;
}

}  // namespace tangram::passes
