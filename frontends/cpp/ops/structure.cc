#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "compiler/composites/indexing.h"
#include "compiler/ir/shape_rules.h"
#include "frontends/cpp/ops/apply.h"
#include "frontends/cpp/ops/regrouping.h"
#include "frontends/cpp/ops/runs.h"

namespace tangram {
namespace {

using detail::apply;
using detail::Built;
using detail::Call;
using detail::regrouped;
using detail::resolve_axes;
using detail::resolve_axis;
using detail::static_size;
using detail::stretch;
using detail::with;
using ir::concat;
using ir::or_too_large;
using ir::pick;
using ir::Value;
using ir::Values;

// `sizes` add up to the axis's extent.
Values cut(Value x, int64_t axis, const ir::Shape& sizes) {
  Values parts;
  ir::Extent start = 0;
  for (const ir::Extent& size : sizes) {
    parts.push_back(part_of(x, axis, start, size));
    start = start.plus(size).value();
  }
  return parts;
}

absl::StatusOr<ir::Extent> joined(const ir::Shape& shape) {
  if (const std::optional<ir::Extent> count = ir::count_of(shape)) return *count;
  return error("cannot join the axes [{}]: there are too many elements, or names",
               fmt::join(shape, ", "));
}

// `x`, with `shape` in place of its axes from `first` through `last`.
Value with_axes(Value x, int64_t first, int64_t last, const ir::Shape& shape) {
  return reshape(x, concat(first_of(x.shape(), first), shape, all_after(x.shape(), last + 1)));
}

// The same for given sizes.
Built with_sizes(Value x, int64_t first, int64_t last, const Shape& sizes) {
  const ir::Shape own = pick(x.shape(), ir::axes_between(first, last + 1));
  TG_ASSIGN_OR_RETURN(const ir::Shape shape, regrouped(own, sizes));
  return detail::with_shape(x, first, last, shape);
}

// Each axis becomes counts[axis] copies of itself: whole ones, or of each element in turn.
Built repeated(Value x, const Ints& counts, bool whole) {
  ir::Shape pairs;
  Ints own_axes;
  ir::Shape sizes = x.shape();
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (counts[axis] < 0) return error("cannot make {} copies", counts[axis]);
    const bool is_copied = counts[axis] != 1;
    if (is_copied && whole) pairs.emplace_back(counts[axis]);
    own_axes.push_back(std::ssize(pairs));
    pairs.push_back(sizes[axis]);
    if (is_copied && !whole) pairs.emplace_back(counts[axis]);
  }
  TG_RETURN_IF_ERROR(detail::require_possible({x.dtype(), pairs}));
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    TG_ASSIGN_OR_RETURN(sizes[axis], joined({sizes[axis], counts[axis]}));
  }
  return reshape(broadcast_in_dim(x, pairs, own_axes), sizes);
}

Tensor triangle(std::string_view name, const Operand& x, int64_t offset, ir::OpKind keeps) {
  return apply(
      name, x, with(offset, keeps), [](Value v, int64_t offset, ir::OpKind keeps) -> Built {
        if (v.rank() < 2) return error("needs at least two axes");
        const auto is_short = [](const ir::Extent& extent) {
          return extent.bound().value_or(INT32_MAX) < INT32_MAX;
        };
        const ir::Type indices =
            v.type().with(std::ranges::all_of(v.shape(), is_short) ? DType::i32 : DType::i64);
        const Value row = iota(indices, v.rank() - 2);
        const Value diagonal = iota(indices, v.rank() - 1) - row;
        return select(
            ir::apply(keeps, {diagonal, full_like(diagonal, static_cast<double>(offset))}), v, 0);
      });
}

// Where a diagonal lies in a tensor of the given sizes.
struct DiagonalPlace {
  Ints axes;     // The rows', and the columns'.
  Ints starts;   // On those two.
  Ints follows;  // See ir::diagonal().

  static absl::StatusOr<DiagonalPlace> of(const Diagonal& diagonal, int64_t rank) {
    TG_ASSIGN_OR_RETURN(const Ints axes,
                        resolve_axes(Ints{diagonal.row_axis, diagonal.column_axis}, rank));
    if (axes[0] == axes[1]) return error("was given axis {} twice", axes[0]);
    const int64_t offset = std::clamp(diagonal.offset, -ir::kMaxElements, ir::kMaxElements);
    return DiagonalPlace{axes,
                         {std::max<int64_t>(-offset, 0), std::max<int64_t>(offset, 0)},
                         ir::positions_in(ir::other_axes(rank, axes), ir::all_axes(rank))};
  }

  absl::StatusOr<ir::Extent> length_in(const ir::Shape& sides) const {
    TG_ASSIGN_OR_RETURN(const ir::Extent rows, or_too_large(sides[0].minus(starts[0])));
    TG_ASSIGN_OR_RETURN(const ir::Extent columns, or_too_large(sides[1].minus(starts[1])));
    const ir::Extent length = least(rows, columns);
    return length.bound().value_or(0) < 0 ? 0 : length;
  }
};

Built diagonal_of(Value x, const Diagonal& which) {
  TG_ASSIGN_OR_RETURN(const DiagonalPlace place, DiagonalPlace::of(which, x.rank()));
  const ir::Shape sides = pick(x.shape(), place.axes);
  ir::Extent length = sides[0];
  if (sides[0] != sides[1] || which.offset != 0) {
    TG_ASSIGN_OR_RETURN(length, place.length_in(sides));
    for (int i = 0; i < 2; ++i) x = part_of(x, place.axes[i], place.starts[i], length);
  }
  return diagonal(x, place.follows,
                  concat(pick(x.shape(), ir::other_axes(x.rank(), place.axes)), ir::Shape{length}));
}

Value rolled_by_indices(Value x, int64_t shift, int64_t axis) {
  const Value size = maximum(extent_value(x.shape()[axis], DType::i64), 1);
  const Value rest = ir::apply(ir::OpKind::Rem, {integer_like(size, shift), size});
  const Value moved = select(less(rest, 0), rest + size, rest);
  const Value sources = iota(x.type().with(DType::i64), axis) - stretch(moved, x.shape());
  return at_positions(x, axis,
                      select(less(sources, 0), sources + stretch(size, x.shape()), sources));
}

Call call_on_list(std::string_view name, std::vector<Operand> parts, Site site) {
  if (parts.empty()) return Call(name, detail::Tensors(), site);
  parts[0].site = site;
  return Call(name, parts);
}

Tensor concatenated(const Call& call, int64_t axis) {
  return call.one(with(axis), [](const Values& values, int64_t axis) -> Built {
    if (values.empty()) return error("needs at least one tensor");
    for (Value value : values) {
      if (value.rank() == values[0].rank()) continue;
      return error(
          "needs tensors of one rank, but {} has rank {} and {} has rank {}; "
          "tangram::expand_dims adds an axis",
          values[0].type(), values[0].rank(), value.type(), value.rank());
    }
    if (values[0].rank() == 0)
      return error("cannot join tensors of rank 0; tangram::stack makes a vector of them");
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, values[0].rank()));
    return concatenate(values, axis);
  });
}

Tensor stacked(const Call& call, int64_t axis) {
  return call.one(with(axis), [](Values values, int64_t axis) -> Built {
    if (values.empty()) return error("needs at least one tensor");
    const ir::Type first = values[0].type();
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, first.rank() + 1));
    ir::Shape shape = first.shape;
    shape.insert(shape.begin() + axis, 1);
    for (Value& value : values) {
      if (value.type() != first)
        return error("needs tensors of one shape, not {} and {}", first, value.type());
      value = reshape(value, shape);
    }
    return concatenate(values, axis);
  });
}

}  // namespace

absl::StatusOr<ir::Shape> detail::regrouped(const ir::Shape& shape, const Shape& sizes) {
  TG_ASSIGN_OR_RETURN(const ir::Extent count, joined(shape));
  if (count.is_static()) {
    TG_ASSIGN_OR_RETURN(const Shape resolved, detail::resolve_shape(sizes, count.size()));
    return ir::shape_of(resolved);
  }
  ir::Shape result = ir::shape_of(sizes);
  const auto open = std::ranges::find(result, -1);
  if (open != result.end()) *open = 1;
  const ir::Type given{.shape = result};
  if (validate(given).ok()) {
    if (open == result.end() && given.element_count() <= count.bound().value_or(ir::kMaxElements))
      return result;
    if (const auto rest = count.divided_by(given.element_count()); rest && open != result.end()) {
      *open = *rest;
      return result;
    }
  }
  return error("cannot fit {} elements into the shape {}", count, sizes);
}

Built detail::with_shape(Value x, int64_t first, int64_t last, const ir::Shape& shape) {
  const ir::Shape own = pick(x.shape(), ir::axes_between(first, last + 1));
  TG_ASSIGN_OR_RETURN(const ir::Extent before, joined(own));
  TG_ASSIGN_OR_RETURN(const ir::Extent after, joined(shape));
  if (before == after) return with_axes(x, first, last, shape);
  const Value count = extent_value(before, DType::i64);
  const Value flat =
      require(with_axes(x, first, last, {before}), equal(count, extent_value(after, DType::i64)),
              fmt::format("the shape [{}] cannot hold the elements of {}, whose number is",
                          fmt::join(shape, ", "), x.type()),
              count);
  return with_axes(part_of(flat, first, 0, after), first, first, shape);
}

Tensor reshape(const Operand& x, const Shape& shape) {
  return apply("reshape", x, with(shape),
               [](Value v, const Shape& shape) { return with_sizes(v, 0, v.rank() - 1, shape); });
}

Tensor transpose(const Operand& x, const Axes& permutation) {
  return apply("transpose", x, with(permutation), [](Value v, const Axes& permutation) -> Built {
    Ints reversed = ir::all_axes(v.rank());
    std::ranges::reverse(reversed);
    TG_ASSIGN_OR_RETURN(const Ints order,
                        resolve_axes(permutation.list.value_or(reversed), v.rank()));
    return transpose(v, order);
  });
}

Tensor broadcast_to(const Operand& x, const Shape& shape) {
  return apply("broadcast_to", x, with(shape), [](Value v, const Shape& shape) -> Built {
    if (v.rank() > std::ssize(shape)) return error("cannot drop axes to reach the shape {}", shape);
    return stretch(v, ir::shape_of(shape));
  });
}

Tensor broadcast_in_dim(const Operand& x, const Shape& shape, const std::vector<int64_t>& axes) {
  const auto build = [](Value v, const Shape& shape, const Ints& axes) -> Built {
    TG_ASSIGN_OR_RETURN(const Ints targets, resolve_axes(axes, std::ssize(shape)));
    return broadcast_in_dim(v, ir::shape_of(shape), targets);
  };
  return apply("broadcast_in_dim", x, with(shape, axes), build);
}

Tensor slice(const Operand& x, const Slice& range) {
  return apply("slice", x, with(range), [](Value v, const Slice& range) -> Built {
    TG_ASSIGN_OR_RETURN(const int64_t axis, resolve_axis(range.axis, v.rank()));
    if (range.step < 1 || range.step > ir::kMaxElements)
      return error("needs a stride from 1 to 2^44, not {}", range.step);
    TG_ASSIGN_OR_RETURN(const detail::Run run,
                        detail::Run::of({range.start, range.stop, range.step}, v.shape()[axis]));
    return run.taken_from(v, axis);
  });
}

Tensor pad(const Operand& x, const std::vector<Padding>& padding, const Operand& fill) {
  Ints low;
  Ints high;
  Ints interior;
  for (const Padding& amounts : padding) {
    low.push_back(amounts.low);
    high.push_back(amounts.high);
    interior.push_back(amounts.interior);
  }
  const auto build = [](const Values& v, const Ints& low, const Ints& high,
                        const Ints& interior) -> Built {
    TG_ASSIGN_OR_RETURN(const Value written, detail::as_elements_of(v[0], v[1]));
    return pad(v[0], written, low, high, interior);
  };
  return Call("pad", {x}, {detail::written_into(x, fill)}).one(with(low, high, interior), build);
}

Tensor concatenate(const std::vector<Tensor>& parts, int64_t axis, Site site) {
  return concatenated(Call("concatenate", parts, site), axis);
}

Tensor concatenate(std::initializer_list<Operand> parts, int64_t axis, Site site) {
  return concatenated(call_on_list("concatenate", parts, site), axis);
}

Tensor stack(const std::vector<Tensor>& parts, int64_t axis, Site site) {
  return stacked(Call("stack", parts, site), axis);
}

Tensor stack(std::initializer_list<Operand> parts, int64_t axis, Site site) {
  return stacked(call_on_list("stack", parts, site), axis);
}

std::vector<Tensor> unstack(const Operand& x, int64_t axis) {
  return Call("unstack", {x})
      .all(with(axis), [](const Values& v, int64_t axis) -> absl::StatusOr<Values> {
        TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v[0].rank()));
        TG_ASSIGN_OR_RETURN(const int64_t size, static_size(v[0].type(), axis));
        TG_RETURN_IF_ERROR(detail::require_few_parts(size));
        Values parts = cut(v[0], axis, ir::Shape(size, 1));
        for (Value& part : parts)
          part = reshape(part, pick(v[0].shape(), ir::other_axes(v[0].rank(), Ints{axis})));
        return parts;
      });
}

std::vector<Tensor> split(const Operand& x, int64_t parts, int64_t axis) {
  const auto build = [](const Values& v, int64_t parts, int64_t axis) -> absl::StatusOr<Values> {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v[0].rank()));
    const ir::Extent size = v[0].shape()[axis];
    TG_RETURN_IF_ERROR(detail::require_few_parts(parts));
    const std::optional<ir::Extent> each = size.divided_by(parts);
    if (!each) return error("cannot cut an axis of size {} into {} equal parts", size, parts);
    return cut(v[0], axis, ir::Shape(parts, *each));
  };
  return Call("split", {x}).all(with(parts, axis), build);
}

std::vector<Tensor> split_sizes(const Operand& x, const Shape& sizes, int64_t axis) {
  const auto build = [](const Values& v, const Shape& sizes,
                        int64_t axis) -> absl::StatusOr<Values> {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v[0].rank()));
    const ir::Extent size = v[0].shape()[axis];
    ir::Shape known = ir::shape_of(sizes);
    const auto open = std::ranges::find(known, -1);
    if (open != known.end()) *open = 0;
    const int64_t room = size.bound().value_or(ir::kMaxElements);
    int64_t left = room;
    for (const ir::Extent& part : known)
      left = part.size() < 0 || part.size() > left ? -1 : left - part.size();
    if (left < 0 || (left > 0 && open == known.end() && size.is_static()))
      return error("cannot cut an axis of size {} into parts of {}", size, sizes);
    if (open == known.end()) {
      TG_ASSIGN_OR_RETURN(const Value whole, with_sizes(v[0], axis, axis, {room - left}));
      return cut(whole, axis, known);
    }
    TG_ASSIGN_OR_RETURN(*open, or_too_large(size.minus(room - left)));
    return cut(size.is_static() ? v[0] : with_room(v[0], axis, room - left), axis, known);
  };
  return Call("split_sizes", {x}).all(with(sizes, axis), build);
}

Tensor flatten(const Operand& x, int64_t first, int64_t last) {
  return apply("flatten", x, with(first, last), [](Value v, int64_t first, int64_t last) -> Built {
    if (v.rank() == 0) v = reshape(v, {1});
    TG_ASSIGN_OR_RETURN(const Ints ends, resolve_axes(Ints{first, last}, v.rank()));
    if (ends[0] > ends[1]) return error("cannot join the axes from {} back to {}", first, last);
    TG_ASSIGN_OR_RETURN(const ir::Extent count,
                        joined(pick(v.shape(), ir::axes_between(ends[0], ends[1] + 1))));
    return with_axes(v, ends[0], ends[1], {count});
  });
}

Tensor split_axis(const Operand& x, int64_t axis, const Shape& sizes) {
  const auto build = [](Value v, int64_t axis, const Shape& sizes) -> Built {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v.rank()));
    return with_sizes(v, axis, axis, sizes);
  };
  return apply("split_axis", x, with(axis, sizes), build);
}

Tensor squeeze(const Operand& x, const Axes& axes) {
  return apply("squeeze", x, with(axes), [](Value v, const Axes& axes) -> Built {
    TG_ASSIGN_OR_RETURN(Ints dropped, resolve_axes(axes, v));
    const auto is_long = [&](int64_t axis) { return v.shape()[axis] != 1; };
    if (const auto found = std::ranges::find_if(dropped, is_long);
        axes.list && found != dropped.end()) {
      return error("cannot drop axis {}, of size {}", *found, v.shape()[*found]);
    }
    std::erase_if(dropped, is_long);
    return reshape(v, pick(v.shape(), ir::other_axes(v.rank(), dropped)));
  });
}

Tensor expand_dims(const Operand& x, const Axes& axes) {
  return apply("expand_dims", x, with(axes), [](Value v, const Axes& axes) -> Built {
    if (!axes.list) return error("needs the axes to add");
    ir::Type type{v.dtype(), ir::Shape(v.rank() + axes.list->size(), 1)};
    TG_ASSIGN_OR_RETURN(const Ints added, resolve_axes(*axes.list, type.rank()));
    TG_RETURN_IF_ERROR(check_axes(added, type));
    const Ints own = ir::other_axes(type.rank(), added);
    for (int64_t axis = 0; axis < v.rank(); ++axis) type.shape[own[axis]] = v.shape()[axis];
    return reshape(v, type.shape);
  });
}

Tensor reverse(const Operand& x, const Axes& axes) {
  return apply("reverse", x, with(axes), [](Value v, const Axes& axes) -> Built {
    TG_ASSIGN_OR_RETURN(const Ints list, resolve_axes(axes, v));
    return reverse(v, list);
  });
}

Tensor roll(const Operand& x, int64_t shift, int64_t axis) {
  return apply("roll", x, with(shift, axis), [](Value v, int64_t shift, int64_t axis) -> Built {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v.rank()));
    if (!v.shape()[axis].is_static()) return rolled_by_indices(v, shift, axis);
    const int64_t size = v.shape()[axis].size();
    if (size == 0 || shift % size == 0) return v;
    const int64_t moved = (shift % size + size) % size;
    const Values parts = cut(v, axis, {size - moved, moved});
    return ir::concatenate({parts[1], parts[0]}, axis);
  });
}

Tensor repeat(const Operand& x, int64_t count, int64_t axis) {
  return apply("repeat", x, with(count, axis), [](Value v, int64_t count, int64_t axis) -> Built {
    TG_ASSIGN_OR_RETURN(axis, resolve_axis(axis, v.rank()));
    Ints counts(v.rank(), 1);
    counts[axis] = count;
    return repeated(v, counts, /*whole=*/false);
  });
}

Tensor tile(const Operand& x, const Shape& counts) {
  return apply("tile", x, with(counts), [](Value v, const Shape& counts) -> Built {
    const int64_t rank = std::max(v.rank(), std::ssize(counts));
    if (rank > ir::kMaxRank)
      return error("cannot make {} axes; the limit is {}", rank, ir::kMaxRank);
    v = reshape(v, concat(ir::Shape(rank - v.rank(), 1), v.shape()));
    return repeated(v, concat(Ints(rank - counts.size(), 1), counts), /*whole=*/true);
  });
}

Tensor tril(const Operand& x, int64_t offset) {
  return triangle("tril", x, offset, ir::OpKind::Le);
}
Tensor triu(const Operand& x, int64_t offset) {
  return triangle("triu", x, offset, ir::OpKind::Ge);
}

Tensor extract_diag(const Operand& x, const Diagonal& diagonal) {
  return apply("extract_diag", x, with(diagonal),
               [](Value v, const Diagonal& diagonal) { return diagonal_of(v, diagonal); });
}

Tensor embed_diag(const Operand& x, const Diagonal& diagonal, const Shape& size) {
  const auto build = [](Value v, const Diagonal& diagonal, const Shape& size) -> Built {
    if (v.rank() == 0) return error("needs at least one axis");
    TG_ASSIGN_OR_RETURN(const DiagonalPlace place, DiagonalPlace::of(diagonal, v.rank() + 1));
    if (diagonal.offset == 0 && size.empty())
      return embed_diagonal(v, place.follows, pick(v.shape(), place.follows));
    Ints spare(2, place.starts[0] + place.starts[1]);  // Each side's size, less the diagonal's.
    if (!size.empty()) {
      TG_ASSIGN_OR_RETURN(const int64_t length, static_size(v.type(), v.rank() - 1));
      if (size.size() != 2 || std::ranges::min(size) < 0 ||
          place.length_in(ir::shape_of(size)).value_or(-1) != length) {
        return error("cannot make {} elements the diagonal at offset {} of a matrix of size {}",
                     length, diagonal.offset, size);
      }
      spare = {size[0] - length, size[1] - length};
    }

    const Ints none(v.rank() + 1, 0);
    Ints low = none;
    Ints high = none;
    for (int i = 0; i < 2; ++i) {
      low[place.axes[i]] = place.starts[i];
      high[place.axes[i]] = spare[i] - place.starts[i];
    }
    const Value square = embed_diagonal(v, place.follows, pick(v.shape(), place.follows));
    return pad(square, ir::full({v.dtype(), {}}, 0), low, high, none);
  };
  return apply("embed_diag", x, with(diagonal, size), build);
}

Tensor trace(const Operand& x, const Diagonal& diagonal) {
  return apply("trace", x, with(diagonal), [](Value v, const Diagonal& diagonal) -> Built {
    TG_ASSIGN_OR_RETURN(const Value elements, diagonal_of(v, diagonal));
    return sum(elements, {elements.rank() - 1});
  });
}

}  // namespace tangram
