#include "frontends/cpp/ops/runs.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "compiler/composites/indexing.h"
#include "compiler/ir/shape_rules.h"
#include "compiler/support/status.h"

namespace tangram::detail {
namespace {

using ir::Extent;
using ir::or_too_large;

Run on_static_axis(const Range& range, int64_t size) {
  const bool ascends = range.step > 0;
  const int64_t step = std::abs(std::clamp(range.step, -size - 1, size + 1));
  const int64_t lowest = ascends ? 0 : -1;
  const auto resolve = [&](std::optional<int64_t> index, bool at_low_end) {
    if (!index) return at_low_end ? lowest : lowest + size;
    return std::clamp(*index < 0 ? *index + size : *index, lowest, lowest + size);
  };
  const int64_t first = resolve(range.start, ascends);
  const int64_t distance = (resolve(range.stop, !ascends) - first) * (ascends ? 1 : -1);
  if (distance <= 0) return {0, 0};
  const int64_t count = (distance + step - 1) / step;
  return {ascends ? first : first - (count - 1) * step, count, step};
}

absl::StatusOr<Run> on_other_axis(Range range, const Extent& extent) {
  if (range.step < 0) {
    for (std::optional<int64_t>* end : {&range.start, &range.stop}) {
      if (*end) *end = -1 - **end;
    }
  }
  const int64_t step = std::abs(std::clamp(range.step, -ir::kMaxElements, ir::kMaxElements));
  const int64_t start = range.start.value_or(0);
  const bool stops_at_number = range.stop && *range.stop >= 0;
  if (start < 0 && stops_at_number) {
    return error(
        "cannot take a range that is counted from both ends, and shrinks as the extent {} grows",
        extent);
  }
  const auto position = [&](int64_t index) { return or_too_large(extent.plus(index)); };
  TG_ASSIGN_OR_RETURN(const Extent first, start < 0 ? position(start) : Extent(start));
  TG_ASSIGN_OR_RETURN(const Extent limit,
                      stops_at_number ? Extent(*range.stop) : position(range.stop.value_or(0)));
  TG_ASSIGN_OR_RETURN(const Extent length, or_too_large(limit.minus(first)));
  if (length.is_static() && length.size() <= 0) return Run{0, 0};
  TG_ASSIGN_OR_RETURN(const Extent count, ir::count_of_steps(length, step));
  // A count that depends on the extent fails by itself, where it would be negative.
  const int64_t least_size = stops_at_number ? start + (count.size() - 1) * step + 1 : -start;
  if (count.bound().value_or(0) < 0 || extent.bound().value_or(least_size) < least_size)
    return error("cannot take that range from an axis of at most {} elements", extent.size());
  return Run{first, count, step, least_size};
}

}  // namespace

absl::StatusOr<Run> Run::of(const Range& range, const Extent& extent) {
  if (range.step == 0) return error("cannot take a range with a step of 0");
  return extent.is_static() ? on_static_axis(range, extent.size()) : on_other_axis(range, extent);
}

ir::Value Run::taken_from(ir::Value x, int64_t axis) const {
  return part_of(with_room(x, axis, least_size), axis, start, count, step);
}

}  // namespace tangram::detail
