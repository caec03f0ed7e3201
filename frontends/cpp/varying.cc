#include "frontends/cpp/varying.h"

#include <map>

#include "frontends/cpp/state.h"

namespace tangram::detail {
namespace {

using ir::Extent;

// Calls `visit(tensor, axis, position among the extents)` for each axis that varies.
template <typename Visit>
void for_each_axis(const Varying& varying, Visit visit) {
  for (size_t i = 0; i < varying.types.size(); ++i) {
    for (int64_t axis = 0; axis < varying.types[i].rank(); ++axis) {
      const auto found = std::ranges::find(varying.extents, varying.types[i].shape[axis]);
      if (found != varying.extents.end()) visit(i, axis, found - varying.extents.begin());
    }
  }
}

absl::StatusOr<Extent> largest_capacity(const ir::Shape& extents) {
  Extent largest = 0;
  for (const Extent& own : map(extents, &Extent::capacity)) {
    if (least(own, largest) == largest) largest = own;
    if (least(own, largest) != own)
      return error(
          "cannot tell whether the extent {} or {} is larger\nhelp: pad_to_match one to the other",
          own, largest);
  }
  return largest;
}

}  // namespace

absl::StatusOr<Varying> Varying::over(const std::vector<ir::Types>& alternatives,
                                      absl::FunctionRef<bool(const Extent&)> is_varying) {
  Varying all{alternatives[0], {}};
  std::map<ir::Shape, Extent> covers;
  for (size_t i = 0; i < all.types.size(); ++i) {
    for (int64_t axis = 0; axis < all.types[i].rank(); ++axis) {
      Extent& extent = all.types[i].shape[axis];
      const ir::Shape own =
          map(alternatives, [&](const ir::Types& types) { return types[i].shape[axis]; });
      const bool is_shared = std::ranges::count(own, extent) == std::ssize(own);
      if (is_shared && !is_varying(extent)) continue;
      if (!covers.contains(own)) {
        TG_ASSIGN_OR_RETURN(const Extent capacity, largest_capacity(own));
        all.extents.push_back(is_shared ? extent : least(new_count(), capacity));
        covers.emplace(own, all.extents.back());
      }
      extent = covers.at(own);
    }
  }
  return all;
}

Varying Varying::between(const ir::Types& start, const ir::Types& types) {
  Varying varying{types, {}};
  for (size_t i = 0; i < types.size(); ++i) {
    for (int64_t axis = 0; axis < types[i].rank(); ++axis) {
      const Extent& extent = types[i].shape[axis];
      if (extent != start[i].shape[axis] && std::ranges::count(varying.extents, extent) == 0)
        varying.extents.push_back(extent);
    }
  }
  return varying;
}

bool Varying::is_like(const Varying& other) const {
  const auto outline = [](const Varying& varying) {
    std::vector<std::tuple<size_t, int64_t, int64_t, Extent>> axes;
    for_each_axis(varying, [&](size_t i, int64_t axis, int64_t which) {
      axes.emplace_back(i, axis, which, varying.extents[which].capacity());
    });
    return axes;
  };
  return outline(*this) == outline(other);
}

Varying Varying::renamed() const {
  Varying copy{types,
               map(extents, [](const Extent& own) { return least(new_count(), own.capacity()); })};
  for_each_axis(*this, [&](size_t i, int64_t axis, int64_t which) {
    copy.types[i].shape[axis] = copy.extents[which];
  });
  return copy;
}

ir::Values Varying::pack(ir::Values values) const {
  ir::Values sizes(extents.size());
  for_each_axis(*this, [&](size_t i, int64_t axis, int64_t which) {
    sizes[which] = extent_value(values[i].shape()[axis], DType::i64);
    values[i] = pad_to(values[i], axis, extents[which].capacity());
  });
  return concat(first_of(values, types.size()), sizes, all_after(values, types.size()));
}

ir::Values Varying::unpack(ir::Values packed) const {
  for_each_axis(*this, [&](size_t i, int64_t axis, int64_t which) {
    packed[i] = dynamic_truncate(packed[i], axis, packed[types.size() + which], extents[which]);
  });
  return concat(first_of(packed, types.size()), all_after(packed, types.size() + extents.size()));
}

}  // namespace tangram::detail
