#include "compiler/ir/type.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/support/status.h"

namespace tangram::ir {

bool Type::is_static() const { return std::ranges::all_of(shape, &Extent::is_static); }

bool Type::is_bounded() const { return std::ranges::any_of(shape, &Extent::is_bounded); }

Type Type::capacity() const { return {dtype, map(shape, &Extent::capacity)}; }

Ints Type::sizes() const {
  Ints sizes(shape.size());
  std::ranges::transform(shape, sizes.begin(), &Extent::size);
  return sizes;
}

int64_t Type::element_count() const { return product(sizes()); }

absl::Status validate(const Type& type) {
  if (type.rank() > kMaxRank) {
    return error("a tensor has {} axes; the limit is {}", type.rank(), kMaxRank);
  }
  int64_t count = 1;
  for (const Extent& extent : type.shape) {
    const int64_t size = extent.bound().value_or(1);
    if (size < 0) return error("{} has a negative extent", type);
    if (size > kMaxElements / count) return error("{} has more than 2^44 elements", type);
    count *= std::max<int64_t>(size, 1);
  }
  return absl::OkStatus();
}

std::optional<Extent> count_of(const Shape& shape) {
  std::optional<Extent> count = Extent(1);
  for (const Extent& extent : shape) count = count ? count->times(extent) : std::nullopt;
  return count;
}

void cancel_common(Shape& a, Shape& b) {
  std::erase_if(a, [&](const Extent& extent) {
    const auto twin = std::ranges::find(b, extent);
    if (twin == b.end() || extent == 0) return false;
    b.erase(twin);
    return true;
  });
}

std::string format_as(const Type& type) {
  return fmt::format("{}[{}]", name_of(type.dtype), fmt::join(type.shape, ", "));
}

Ints all_axes(int64_t rank) { return axes_between(0, rank); }

Ints axes_between(int64_t first, int64_t limit) {
  Ints axes(limit - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

absl::Status check_axes(const Ints& axes, const Type& type) {
  for (int64_t axis : axes) {
    if (axis < 0 || axis >= type.rank()) return error("finds no axis {} in {}", axis, type);
    if (std::ranges::count(axes, axis) > 1) return error("was given axis {} twice", axis);
  }
  return absl::OkStatus();
}

Ints positions_in(const Ints& list, Ints items) {
  for (int64_t& item : items) item = std::ranges::find(list, item) - list.begin();
  return items;
}

Ints other_axes(int64_t rank, std::span<const int64_t> axes) {
  // It also serves for the thousands of operands that a loop may have.
  Ints others = all_axes(rank);
  for (int64_t axis : axes) {
    if (axis >= 0 && axis < rank) others[axis] = -1;
  }
  std::erase(others, -1);
  return others;
}

Ints inverse_permutation(std::span<const int64_t> permutation) {
  Ints inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(permutation); ++i) inverse[permutation[i]] = i;
  return inverse;
}

}  // namespace tangram::ir
