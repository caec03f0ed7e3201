#include "tangram/indexing.h"

#include <algorithm>
#include <span>
#include <string_view>

#include "compiler/composites/indexing.h"
#include "compiler/composites/ordering.h"
#include "compiler/ir/checks.h"
#include "frontends/cpp/ops/apply.h"
#include "frontends/cpp/ops/runs.h"

namespace tangram {
namespace {

using detail::Built;
using detail::Call;
using detail::common_shape;
using detail::resolve_axis;
using detail::Run;
using detail::stretch;
using detail::with;
using ir::concat;
using ir::Value;
using ir::Values;

Built from_the_start(Value indices, const ir::Extent& extent) {
  if (indices.dtype() == DType::boolean) {
    return error(
        "cannot take a mask of bools, since the result's shape would depend on its values\nhelp: "
        "use tangram::select, or argsort it and dynamic_truncate the order");
  }
  if (!is_integer(indices.dtype()))
    return error("needs integer indices, not {}", name_of(indices.dtype()));
  if (is_unsigned(indices.dtype())) return indices;
  const bool is_long =
      indices.dtype() == DType::i64 || extent.bound().value_or(INT64_MAX) > INT32_MAX;
  indices = convert(indices, is_long ? DType::i64 : DType::i32);
  const Value is_negative = less(indices, 0);
  return select(is_negative,
                indices + stretch(extent_value(extent, indices.dtype()), indices.shape()), indices);
}

ir::IndexBounds bounds_on(std::string_view name, int64_t axis, const ir::Extent& extent) {
  return {extent_value(extent, DType::i64), /*from_end=*/true,
          fmt::format("{} is out of range on axis {}, of size {}", name, axis, extent)};
}

// Outside a trace, a few indices are looked at sooner than a check is built.
bool is_plainly_inside(const Tensor& indices, const Tensor& x, int64_t axis) {
  constexpr int64_t kFew = 4096;
  const std::optional<Array>& array = indices.state(Site()).array;
  const Shape& shape = x.state(Site()).shape;
  if (detail::is_tracing() || !array || array->size() > kFew) return false;
  const absl::StatusOr<int64_t> resolved = resolve_axis(axis, std::ssize(shape));
  if (!resolved.ok()) return false;
  const int64_t size = shape[*resolved];
  const int64_t lowest = is_unsigned(array->dtype()) ? 0 : -size;
  for (int64_t i = 0, count = array->size(); i < count; ++i) {
    if (array->integer(i) < lowest || array->integer(i) >= size) return false;
  }
  return true;
}

bool takes_an_axis(const auto& item) {
  return !std::holds_alternative<Ellipsis>(item) && !std::holds_alternative<NewAxis>(item);
}

bool are_plainly_inside(const Subscripts& subscripts, const Tensor& x) {
  int64_t axis = 0;
  for (auto item = subscripts.items.begin(); item != subscripts.items.end(); ++item) {
    // What follows an ellipsis counts from the last axis.
    if (std::holds_alternative<Ellipsis>(item->value))
      axis = -std::count_if(item, subscripts.items.end(),
                            [](const Subscript& later) { return takes_an_axis(later.value); });
    const auto* indices = std::get_if<Tensor>(&item->value);
    if (indices && !is_plainly_inside(*indices, x, axis)) return false;
    if (takes_an_axis(item->value)) ++axis;
  }
  return true;
}

// For indices that are in range. It reads as `mode` does, without a check.
OutOfRange unchecked(OutOfRange mode) {
  return mode == OutOfRange::error ? OutOfRange::clamp : mode;
}

// A start leaves room for the slice, of `shape`.
Built checked_starts(std::string_view name, Value result, Value x, std::span<const Value> starts,
                     const ir::Shape& shape, OutOfRange mode) {
  if (const auto failure = ir::Builder::current().take_failure()) return failure->cause;
  for (int64_t axis = 0; mode == OutOfRange::error && axis < x.rank(); ++axis) {
    const Value size = extent_value(x.shape()[axis], DType::i64);
    const Value room = size - extent_value(shape[axis], DType::i64);
    result = checked_all(result, starts[axis],
                         {room + 1, /*from_end=*/false,
                          fmt::format("{} of length {} is out of range on axis {}, of size {}",
                                      name, shape[axis], axis, x.shape()[axis])});
  }
  return result;
}

std::vector<Operand> tensors_in(const Subscripts& subscripts) {
  std::vector<Operand> tensors;
  for (const Subscript& item : subscripts.items) {
    if (const auto* tensor = std::get_if<Tensor>(&item.value))
      tensors.emplace_back(*tensor, subscripts.site);
  }
  return tensors;
}

// A subscript as a graph depends on it: a tensor is an operand, and only marks its place.
struct IndexTensor {};
using Item = std::variant<int64_t, Range, IndexTensor, Ellipsis, NewAxis>;
using Items = std::vector<Item>;

Items items_in(const Subscripts& subscripts) {
  const auto item_for = []<typename T>(const T& given) -> Item {
    if constexpr (std::same_as<T, Tensor>) {
      return IndexTensor();
    } else {
      return given;
    }
  };
  return ir::map(subscripts.items,
                 [&](const Subscript& item) { return std::visit(item_for, item.value); });
}

// With whole ranges in place of the ellipsis, which is at the end if it is nowhere else.
absl::StatusOr<Items> spelled_out(Items items, int64_t rank) {
  const auto is_ellipsis = [](const Item& item) { return std::holds_alternative<Ellipsis>(item); };
  if (std::ranges::count_if(items, is_ellipsis) > 1) return error("can take only one ellipsis");
  const int64_t used = std::ranges::count_if(items, takes_an_axis<Item>);
  if (used > rank) return error("was given {} subscripts for {} axes", used, rank);
  // The ellipsis stays, since it parts indices even if it stands for no axis.
  items.insert(std::ranges::find_if(items, is_ellipsis), rank - used, Range{});
  return items;
}

// The elements that subscripts choose.
class Selection {
 public:
  // `tensors` are the values of the subscripts that are tensors.
  static absl::StatusOr<Selection> of(std::string_view name, Value x, const Items& subscripts,
                                      std::span<const Value> tensors) {
    TG_ASSIGN_OR_RETURN(const Items items, spelled_out(subscripts, x.rank()));
    Selection selection;
    selection.name_ = name;
    for (Value tensor : tensors) {
      TG_ASSIGN_OR_RETURN(selection.index_shape_,
                          common_shape(selection.index_shape_, tensor.shape()));
    }

    // As in NumPy, the indices' axes stand where the indices do, or first if anything parts those.
    const auto is_index = [](const Item& item) {
      return std::holds_alternative<int64_t>(item) || std::holds_alternative<IndexTensor>(item);
    };
    const auto first_index = std::ranges::find_if(items, is_index);
    const bool are_parted =
        std::any_of(std::find_if_not(first_index, items.end(), is_index), items.end(), is_index);
    for (auto item = items.begin(); item != items.end(); ++item) {
      if (item == (are_parted ? items.begin() : first_index)) selection.add_index_axes();
      TG_RETURN_IF_ERROR(selection.add(*item, x.shape(), tensors));
    }
    TG_RETURN_IF_ERROR(validate(ir::Type{x.dtype(), selection.shape_}));
    return selection;
  }

  Value read(Value x, OutOfRange mode) const {
    x = reverse(x, flipped_);
    if (!tensors_.empty()) {
      const auto [indexing, indices] = places(mode != OutOfRange::drop, false);
      Value elements = gather(with_room_for_runs(x), indices, indexing, shape_);
      for (const auto& [axis, given] : given_) {
        if (mode != OutOfRange::error) break;
        elements = checked_each(elements, spread(given), bounds_on(name_, axis, x.shape()[axis]));
      }
      return reverse(elements, reversed_);
    }
    Ints start(x.rank(), 0);
    Ints limit(x.rank(), ir::kToEnd);
    Ints step(x.rank(), 1);
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const Run& run = runs_[axis];
      if (!x.shape()[axis].is_static()) {
        x = run.taken_from(x, axis);
        continue;
      }
      start[axis] = run.start.size();
      limit[axis] = run.count == 0 ? 0 : start[axis] + (run.count.size() - 1) * run.step + 1;
      step[axis] = run.step;
    }
    return reverse(reshape(slice(x, start, limit, step), shape_), reversed_);
  }

  Built write(Value x, Value updates, const ScatterOptions& options) const {
    if (updates.rank() > std::ssize(shape_) ||
        common_shape(shape_, updates.shape()).value_or(ir::Shape{-1}) != shape_) {
      return error("cannot broadcast its updates to the places that it chooses, {}",
                   ir::Type{x.dtype(), shape_});
    }
    const auto [indexing, indices] =
        places(options.out_of_range == OutOfRange::clamp, options.unique || tensors_.empty());
    x = reverse(x, flipped_);
    TG_ASSIGN_OR_RETURN(
        Value result, scatter_by(detail::combiner_for(options.combine), x,
                                 reverse(stretch(updates, shape_), reversed_), indices, indexing));
    result = with_room_for_runs(reverse(result, flipped_));
    for (const auto& [axis, given] : given_) {
      if (options.out_of_range != OutOfRange::error || is_empty(shape_)) break;
      // The result has no element that could carry the check.
      if (x.shape()[axis] == 0) return error("is out of range on axis {}, of size 0", axis);
      result = checked_all(result, given, bounds_on(name_, axis, x.shape()[axis]));
    }
    return result;
  }

 private:
  // A subscript's index for each element that is chosen.
  Value spread(Value indices) const {
    const int64_t limit = first_index_axis_ + std::ssize(index_shape_);
    return broadcast_in_dim(indices, shape_, ir::axes_between(limit - indices.rank(), limit));
  }

  Value with_room_for_runs(Value x) const {
    for (int64_t axis = 0; axis < x.rank(); ++axis) x = with_room(x, axis, runs_[axis].least_size);
    return x;
  }

  void add_index_axes() {
    first_index_axis_ = std::ssize(shape_);
    shape_ = concat(shape_, index_shape_);
  }

  // It takes the first of `tensors` if it needs one.
  absl::Status add(const Item& item, const ir::Shape& input, std::span<const Value>& tensors) {
    const int64_t axis = std::ssize(runs_);
    if (std::holds_alternative<NewAxis>(item)) {
      shape_.emplace_back(1);
    } else if (const auto* range = std::get_if<Range>(&item)) {
      TG_ASSIGN_OR_RETURN(runs_.emplace_back(), Run::of(*range, input[axis]));
      if (range->step < 0 && input[axis].is_static()) reversed_.push_back(std::ssize(shape_));
      if (range->step < 0 && !input[axis].is_static()) flipped_.push_back(axis);
      walks_.push_back({axis, std::ssize(shape_), runs_.back().step});
      shape_.emplace_back(runs_.back().count);
    } else if (const auto* index = std::get_if<int64_t>(&item)) {
      if (!input[axis].is_static()) return add_on_named_axis(*index, input[axis]);
      const absl::StatusOr<int64_t> position = resolve_axis(*index, input[axis].size());
      if (!position.ok())
        return error("finds no index {} on axis {}, of size {}", *index, axis, input[axis]);
      runs_.push_back({*position, 1, 1});
    } else if (std::holds_alternative<IndexTensor>(item)) {
      TG_ASSIGN_OR_RETURN(const Value indices, from_the_start(tensors.front(), input[axis]));
      given_.emplace_back(axis, tensors.front());
      tensors = tensors.subspan(1);
      tensors_.emplace_back(axis, indices);
      runs_.push_back({0, 1, 1});
    }
    return absl::OkStatus();
  }

  absl::Status add_on_named_axis(int64_t index, const ir::Extent& extent) {
    const int64_t axis = std::ssize(runs_);
    const Value given = integer_like(ir::full({DType::i64, {}}, 0), index);
    const Value size = extent_value(extent, DType::i64);
    const Value position = index < 0 ? given + size : given;
    const Value is_inside = logical_not(less(position, 0)) & less(position, size);
    tensors_.emplace_back(
        axis, require(position, is_inside,
                      fmt::format("there is no index {} on axis {}, of size", index, axis), size));
    runs_.push_back({0, 1});
    return absl::OkStatus();
  }

  std::pair<ir::Indexing, Values> places(bool clamps, bool unique) const {
    ir::Indexing indexing{.walks = walks_, .clamps = clamps, .unique = unique};
    Values indices;
    for (const auto& [axis, tensor] : tensors_) {
      indexing.indexed.push_back(axis);
      indices.push_back(spread(tensor));
    }
    for (int64_t axis = 0; axis < std::ssize(runs_); ++axis) {
      if (runs_[axis].start == 0) continue;
      indexing.indexed.push_back(axis);
      indices.push_back(broadcast_in_dim(extent_value(runs_[axis].start, DType::i64), shape_, {}));
    }
    return {indexing, indices};
  }

  std::string_view name_;
  ir::Shape shape_;
  Ints reversed_;          // Axes of the result.
  Ints flipped_;           // Axes of the input, on which a run is counted from the end.
  std::vector<Run> runs_;  // For each axis of the input.
  std::vector<ir::Indexing::Walk> walks_;
  std::vector<std::pair<int64_t, Value>> tensors_;  // With their axes of the input.
  std::vector<std::pair<int64_t, Value>> given_;    // The same, as the caller gave them.
  ir::Shape index_shape_;
  int64_t first_index_axis_ = 0;
};

Tensor read(std::string_view name, const Operand& x, const Subscripts& subscripts,
            GatherOptions options) {
  const Call call(name, {x}, tensors_in(subscripts));
  if (are_plainly_inside(subscripts, call.operands()[0]))
    options.out_of_range = unchecked(options.out_of_range);
  const auto build = [](const Values& v, std::string_view name, const Items& items,
                        OutOfRange mode) -> Built {
    TG_ASSIGN_OR_RETURN(const Selection selection,
                        Selection::of(name, v[0], items, std::span(v).subspan(1)));
    return selection.read(v[0], mode);
  };
  return call.one(with(name, items_in(subscripts), options.out_of_range), build);
}

// The first `count` elements in order, or all, and their positions.
absl::StatusOr<Values> sorted(Value x, int64_t axis, bool descending,
                              std::optional<int64_t> count) {
  TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, x.rank()));
  const ir::Extent extent = x.shape()[axis];
  if (count && (*count < 0 || *count > extent.bound().value_or(ir::kMaxElements)))
    return error("cannot take {} elements from an axis of size {}", *count, extent);
  const bool selects = count && extent.is_static();
  Value order = sorting_order(sort_keys(x, descending), axis, selects ? *count : ir::kToEnd);
  if (count && !selects) order = Run{0, *count, 1, *count}.taken_from(order, axis);
  return Values{take_along_axis(x, order, axis), order};
}

}  // namespace

Tensor Tensor::operator[](const Subscripts& subscripts) const {
  return tangram::read("operator[]", {*this, subscripts.site}, subscripts, {});
}

Tensor gather(const Operand& x, const Subscripts& subscripts, GatherOptions options) {
  return read("gather", x, subscripts, options);
}

Tensor scatter(const Operand& x, const Subscripts& subscripts, const Operand& updates,
               ScatterOptions options) {
  // What is added to f16 or bf16, or multiplies it, is not rounded first.
  const DType dtype = detail::as_tensor(x, DType::c128).dtype(x.site);
  if (is_half(dtype) && (options.combine == Combine::add || options.combine == Combine::mul) &&
      detail::as_tensor(updates, DType::c128).dtype(updates.site) != dtype) {
    const Tensor wide = scatter({convert(x, DType::f32), x.site}, subscripts, updates, options);
    return convert({wide, x.site}, dtype);
  }
  const Call call("scatter", {x},
                  concat(std::vector{detail::written_into(x, updates)}, tensors_in(subscripts)));
  if (options.out_of_range == OutOfRange::error &&
      are_plainly_inside(subscripts, call.operands()[0]))
    options.out_of_range = OutOfRange::drop;
  const auto build = [](const Values& v, const Items& items, ScatterOptions options) -> Built {
    TG_ASSIGN_OR_RETURN(const Selection selection,
                        Selection::of("scatter", v[0], items, std::span(v).subspan(2)));
    TG_ASSIGN_OR_RETURN(const Value written, detail::as_elements_of(v[0], v[1]));
    return selection.write(v[0], written, options);
  };
  return call.one(with(items_in(subscripts), options), build);
}

Tensor take(const Operand& x, const Operand& indices, int64_t axis, GatherOptions options) {
  const Call call("take", {x}, {indices});
  const Tensor& input = call.operands()[0];
  const auto* number = std::get_if<int64_t>(&indices.value);
  // A wrong axis is reported before a number that is no index.
  if (resolve_axis(axis, input.rank()).ok() &&
      is_plainly_inside(detail::as_tensor(indices, DType::i64), input, axis))
    options.out_of_range = unchecked(options.out_of_range);
  const auto build = [](const Values& v, int64_t axis, const Item& item, OutOfRange mode) -> Built {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v[0].rank()));
    Items items(axis, Range{});
    items.push_back(item);
    TG_ASSIGN_OR_RETURN(const Selection selection,
                        Selection::of("take", v[0], items, std::span(v).subspan(1)));
    return selection.read(v[0], mode);
  };
  return call.one(with(axis, number ? Item(*number) : Item(IndexTensor()), options.out_of_range),
                  build);
}

Tensor take_along_axis(const Operand& x, const Operand& indices, int64_t axis,
                       GatherOptions options) {
  const Call call("take_along_axis", {x}, {indices});
  if (is_plainly_inside(call.operands()[1], call.operands()[0], axis))
    options.out_of_range = unchecked(options.out_of_range);
  const auto build = [](const Values& v, int64_t axis, GatherOptions options) -> Built {
    if (v[0].rank() != v[1].rank()) return error("needs indices with as many axes as its input");
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v[0].rank()));
    TG_ASSIGN_OR_RETURN(const Value positions, from_the_start(v[1], v[0].shape()[axis]));
    ir::Shape shape = v[0].shape();
    shape[axis] = 1;
    TG_ASSIGN_OR_RETURN(shape, common_shape(shape, positions.shape()));

    // An axis of one element is read at 0 throughout.
    ir::Indexing indexing{
        {axis}, ir::walks_in_step(v[0].rank(), {axis}), options.out_of_range != OutOfRange::drop};
    std::erase_if(indexing.walks, [&](const auto& walk) { return v[0].shape()[walk.axis] == 1; });
    const Value elements = gather(v[0], {stretch(positions, shape)}, indexing, shape);
    if (options.out_of_range != OutOfRange::error) return elements;
    return checked_each(elements, stretch(v[1], shape),
                        bounds_on("take_along_axis", axis, v[0].shape()[axis]));
  };
  return call.one(with(axis, options), build);
}

Tensor one_hot(const Operand& indices, int64_t count, DType dtype, GatherOptions options) {
  const auto build = [](const Values& v, int64_t count, DType dtype,
                        GatherOptions options) -> Built {
    if (!is_integer(v[0].dtype()))
      return error("needs integer indices, not {}", name_of(v[0].dtype()));
    const bool is_short =
        v[0].dtype() != DType::u32 && size_of(v[0].dtype()) <= 4 && count < INT32_MAX;
    const ir::Type type{is_short ? DType::i32 : DType::i64, concat(v[0].shape(), ir::Shape{count})};
    TG_RETURN_IF_ERROR(detail::require_possible(type));
    Value labels = convert(as_index(v[0]), type.dtype);
    if (options.out_of_range == OutOfRange::clamp) {
      labels = minimum(maximum(labels, 0), integer_like(labels, count - 1));
    } else if (options.out_of_range == OutOfRange::error) {
      labels = checked_each(labels, labels,
                            {ir::extent_value(count, DType::i64), /*from_end=*/false,
                             fmt::format("one_hot is out of range among {} classes", count)});
    }
    const Value wanted = unreduce(labels, type.shape, {v[0].rank()});
    return convert(equal(wanted, iota(type, v[0].rank())), dtype);
  };
  return Call("one_hot", {indices}).typed().one(with(count, dtype, options), build);
}

Tensor dynamic_slice(const Operand& x, const std::vector<Operand>& starts, const Shape& sizes,
                     GatherOptions options) {
  const auto build = [](const Values& v, const Shape& sizes, GatherOptions options) -> Built {
    const ir::Shape shape = ir::shape_of(sizes);
    TG_ASSIGN_OR_RETURN(const Value part, dynamic_slice(v[0], all_after(v, 1), shape,
                                                        options.out_of_range != OutOfRange::drop));
    return checked_starts("dynamic_slice", part, v[0], std::span(v).subspan(1), shape,
                          options.out_of_range);
  };
  return Call("dynamic_slice", {x}, starts).one(with(sizes, options), build);
}

Tensor dynamic_update_slice(const Operand& x, const Operand& update,
                            const std::vector<Operand>& starts, GatherOptions options) {
  const auto build = [](const Values& v, GatherOptions options) -> Built {
    TG_ASSIGN_OR_RETURN(const Value written, detail::as_elements_of(v[0], v[1]));
    TG_ASSIGN_OR_RETURN(const Value result,
                        dynamic_update_slice(v[0], written, all_after(v, 2),
                                             options.out_of_range != OutOfRange::drop));
    return checked_starts("dynamic_update_slice", result, v[0], std::span(v).subspan(2),
                          written.shape(), options.out_of_range);
  };
  return Call("dynamic_update_slice", {x},
              concat(std::vector{detail::written_into(x, update)}, starts))
      .one(with(options), build);
}

Tensor sort(const Operand& x, SortOptions options) {
  return Call("sort", {x}).all([&](const Values& v) {
    return sorted(v[0], options.axis, options.descending, std::nullopt);
  })[0];
}

Tensor argsort(const Operand& x, SortOptions options) {
  return Call("argsort", {x}).all([&](const Values& v) {
    return sorted(v[0], options.axis, options.descending, std::nullopt);
  })[1];
}

std::pair<Tensor, Tensor> top_k(const Operand& x, int64_t k, TopKOptions options) {
  const detail::Tensors both = Call("top_k", {x}).all([&](const Values& v) {
    return sorted(v[0], options.axis, !options.smallest, k);
  });
  return {both[0], both[1]};
}

}  // namespace tangram
