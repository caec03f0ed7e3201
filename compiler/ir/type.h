#ifndef COMPILER_IR_TYPE_H_
#define COMPILER_IR_TYPE_H_

#include <absl/status/status.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "compiler/ir/extent.h"
#include "compiler/ir/lists.h"
#include "runtime/array.h"

namespace tangram::ir {

using Shape = std::vector<Extent>;

inline Shape shape_of(std::span<const int64_t> sizes) { return {sizes.begin(), sizes.end()}; }

struct Type {
  DType dtype = DType::f64;
  Shape shape;

  int64_t rank() const { return std::ssize(shape); }
  bool is_static() const;
  bool is_bounded() const;
  // With the capacity of each extent.
  Type capacity() const;
  // Only for a static type.
  Ints sizes() const;
  int64_t element_count() const;
  int64_t byte_size() const { return element_count() * size_of(dtype); }

  Type with(DType other) const { return {other, shape}; }
  bool operator==(const Type&) const = default;
};

using Types = std::vector<Type>;

inline Type type_of(const Array& array) { return {array.dtype(), shape_of(array.shape())}; }

inline constexpr int64_t kMaxRank = 64;

// Refuses negative extents, and types past the limits above.
absl::Status validate(const Type& type);

// For fmt: "f32[batch, 3]".
std::string format_as(const Type& type);

// The number of elements, unless it is too large to be an extent.
std::optional<Extent> count_of(const Shape& shape);
// Takes the extents that the two share out of both.
void cancel_common(Shape& a, Shape& b);

// 0, 1, …, rank - 1.
Ints all_axes(int64_t rank);
// first, first + 1, …, limit - 1.
Ints axes_between(int64_t first, int64_t limit);
// Refuses axes that repeat or that `type` lacks, in words that read on from an op's name.
absl::Status check_axes(const Ints& axes, const Type& type);
// Where each of `items` stands in `list`.
Ints positions_in(const Ints& list, Ints items);
inline bool contains(const Ints& list, int64_t item) { return std::ranges::count(list, item) > 0; }
inline bool is_empty(const Shape& shape) { return std::ranges::count(shape, 0) > 0; }
// The axes below `rank` that are not in `axes`, ascending.
Ints other_axes(int64_t rank, std::span<const int64_t> axes);
Ints inverse_permutation(std::span<const int64_t> permutation);
// `axis`, and then the others.
inline Ints with_first(int64_t axis, int64_t rank) {
  Ints order = other_axes(rank, {&axis, 1});
  order.insert(order.begin(), axis);
  return order;
}

}  // namespace tangram::ir

#endif  // COMPILER_IR_TYPE_H_
