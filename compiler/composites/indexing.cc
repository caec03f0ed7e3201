#include "compiler/composites/indexing.h"

#include "compiler/composites/ordering.h"
#include "compiler/composites/origins.h"
#include "compiler/ir/shape_rules.h"
#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

using enum OpKind;

absl::StatusOr<Values> spread_starts(Value x, Values starts, const Shape& shape) {
  if (std::ssize(starts) != x.rank() || std::ssize(shape) != x.rank()) {
    return error("needs a start and a size for each axis of {}, not {} and {}", x.type(),
                 starts.size(), shape.size());
  }
  for (Value& start : starts) {
    if (start.rank() != 0 || !is_integer(start.dtype())) {
      return error("needs integer scalars as starts, not {}", start.type());
    }
    start = broadcast_in_dim(start, shape, {});
  }
  return starts;
}

// One element takes no walk, which an axis that is not static could not be shown to have room for.
Indexing window_indexing(Value x, const Shape& shape, bool clamps) {
  Ints single = all_axes(x.rank());
  std::erase_if(single,
                [&](int64_t axis) { return shape[axis] != 1 || x.shape()[axis].is_static(); });
  return {all_axes(x.rank()), walks_in_step(x.rank(), single), clamps, /*unique=*/true};
}

Indexing diagonal_indexing(const Ints& follows) {
  Indexing indexing{.unique = true};
  for (int64_t axis = 0; axis < std::ssize(follows); ++axis)
    indexing.walks.push_back({axis, follows[axis]});
  return indexing;
}

// Sorts the updates by their place, and multiplies each run by doubling. It never divides, so its
// derivatives hold with zeros among the factors.
absl::StatusOr<Value> scatter_product(Value x, Value updates, const Values& indices,
                                      const Indexing& indexing) {
  if (indexing.unique) {
    return scatter(ScatterSet, x, gather(x, indices, indexing, updates.shape()) * updates, indices,
                   indexing);
  }
  if (!x.type().is_static() || !updates.type().is_static()) {
    return error("needs static extents, or unique indices, to multiply");
  }
  const int64_t count = updates.type().element_count();
  if (count == 0) return x;

  // A dropped update reads 0, and so gets the place -1.
  const Value numbers = flat_positions(x.type().with(DType::i64), all_axes(x.rank())) + 1;
  Value places = reshape(gather(numbers, indices, indexing, updates.shape()), {count}) - 1;
  const Value order = sorting_order({places}, 0, count);
  places = take_along_axis(places, order, 0);
  Value factors = take_along_axis(reshape(updates, {count}), order, 0);
  for (int64_t distance = 1; distance < count; distance *= 2) {
    const Value same_run =
        equal(places, shifted(places, Array::scalar(DType::i64, -1), 0, distance));
    factors = select(same_run, factors * shifted(factors, Array::scalar(x.dtype(), 1), 0, distance),
                     factors);
  }

  const Indexing by_place{.indexed = {0}, .clamps = false};
  const Value flat = reshape(x, {x.type().element_count()});
  const Value products = gather(flat, {places}, by_place, {count}) * factors;
  return reshape(scatter(ScatterSet, flat, products, {places}, by_place), x.shape());
}

}  // namespace

std::vector<Indexing::Walk> walks_in_step(int64_t rank, const Ints& except) {
  std::vector<Indexing::Walk> walks;
  for (int64_t axis : other_axes(rank, except)) walks.push_back({axis, axis});
  return walks;
}

bool keeps_others_in_step(const Indexing& indexing, const Shape& whole, const Shape& part) {
  Ints walked;
  for (const auto& [axis, follows, step] : indexing.walks) {
    if (part[follows] == 1) continue;
    if (follows != axis || step != 1 || part[follows] != whole[axis]) return false;
    walked.push_back(axis);
  }
  std::ranges::sort(walked);
  Ints others = long_axes(whole);
  std::erase_if(others, [&](int64_t axis) { return contains(indexing.indexed, axis); });
  return walked == others;
}

bool keeps_apart(const Indexing& indexing, int64_t axis, const Ints& shape) {
  bool leads_somewhere = false;
  for (const auto& walk : indexing.walks) {
    if (walk.follows != axis) continue;
    const bool walks_alone = indexing.reach(walk.axis, shape) == walk.step * (shape[axis] - 1);
    if (contains(indexing.indexed, walk.axis) || !walks_alone) return shape[axis] == 1;
    leads_somewhere = true;
  }
  return leads_somewhere || shape[axis] == 1;
}

Value take_along_axis(Value x, Value indices, int64_t axis, bool clamps) {
  return gather(x, {indices}, {{axis}, walks_in_step(x.rank(), {axis}), clamps}, indices.shape());
}

absl::StatusOr<Extent> count_of_steps(const Extent& length, int64_t step) {
  TG_ASSIGN_OR_RETURN(const Extent last, or_too_large(length.minus(1)));
  TG_ASSIGN_OR_RETURN(const Extent steps, or_too_large(last.floor_divided_by(step)));
  return or_too_large(steps.plus(1));
}

Value part_of(Value x, int64_t axis, const Extent& start, const Extent& count, int64_t step) {
  Shape shape = x.shape();
  const Extent extent = std::exchange(shape[axis], count);
  if (count == 0) return full({x.dtype(), shape}, 0);
  if (extent.is_static() && start.is_static() && count.is_static()) {
    Ints starts(x.rank(), 0);
    Ints limits(x.rank(), kToEnd);
    Ints steps(x.rank(), 1);
    starts[axis] = start.size();
    limits[axis] = start.size() + (count.size() - 1) * step + 1;
    steps[axis] = step;
    return slice(x, starts, limits, steps);
  }
  // A crop fuses best, and so does its transpose.
  if (const std::optional<Extent> change = count.minus(extent);
      step == 1 && start.is_static() && change && change->is_static()) {
    return pad_axis(x, Array::scalar(x.dtype(), 0), axis, -start.size(),
                    change->size() + start.size());
  }
  Indexing indexing{.walks = walks_in_step(x.rank()), .clamps = false, .unique = true};
  indexing.walks[axis].step = step;
  if (start == 0) return gather(x, {}, indexing, shape);
  indexing.indexed = {axis};
  return gather(x, {broadcast_in_dim(extent_value(start, DType::i64), shape, {})}, indexing, shape);
}

Value with_room(Value x, int64_t axis, int64_t least) {
  if (least <= 0) return x;
  const Value size = extent_value(x.shape()[axis], DType::i64);
  return require(
      x, greater(size, integer_like(size, least - 1)),
      fmt::format("axis {} is too short: {} elements are needed, and its size is", axis, least),
      size);
}

absl::StatusOr<Value> dynamic_slice(Value x, const Values& starts, const Shape& shape,
                                    bool clamps) {
  TG_ASSIGN_OR_RETURN(const Values indices, spread_starts(x, starts, shape));
  return gather(x, indices, window_indexing(x, shape, clamps), shape);
}

absl::StatusOr<Value> dynamic_update_slice(Value x, Value update, const Values& starts,
                                           bool clamps) {
  TG_ASSIGN_OR_RETURN(const Values indices, spread_starts(x, starts, update.shape()));
  return scatter(ScatterSet, x, update, indices, window_indexing(x, update.shape(), clamps));
}

Value diagonal(Value x, const Ints& follows, const Shape& shape) {
  return gather(x, {}, diagonal_indexing(follows), shape);
}

Value embed_diagonal(Value x, const Ints& follows, const Shape& shape) {
  return scatter(ScatterSet, full({x.dtype(), shape}, 0), x, {}, diagonal_indexing(follows));
}

Value flat_positions(const Type& type, const Ints& axes) {
  if (axes.empty()) return full(type, 0);
  Value position = iota(type, axes[0]);
  for (int64_t axis : std::span(axes).subspan(1)) {
    position =
        position * broadcast_in_dim(extent_value(type.shape[axis], type.dtype), type.shape, {});
    position = position + iota(type, axis);
  }
  return position;
}

absl::StatusOr<Value> scatter_by(std::optional<OpKind> combiner, Value x, Value updates,
                                 const Values& indices, const Indexing& indexing) {
  if (!combiner) return scatter(ScatterSet, x, updates, indices, indexing);
  if (combiner == Mul) return scatter_product(x, updates, indices, indexing);
  const OpKind extremum = combiner == Max ? ScatterMax : ScatterMin;
  return scatter(combiner == Add ? ScatterAdd : extremum, x, updates, indices, indexing);
}

}  // namespace tangram::ir
