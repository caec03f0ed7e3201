// Reading and writing by index, and sorting. Positions come back as i64.

#ifndef TANGRAM_INDEXING_H_
#define TANGRAM_INDEXING_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "tangram/ops.h"

// In C++20 `m[0, 1]` is the comma operator, and so `m[1]`. No overload can tell the two apart, and
// the compiler's warning alone would let it pass. Write `m[{0, 1}]`.
#ifdef __clang__
#pragma clang diagnostic error "-Wdeprecated-comma-subscript"
#elif defined(__GNUC__)
#pragma GCC diagnostic error "-Wcomma-subscript"
#endif

namespace tangram {

// Python's start:stop:step. `Range{}` is the whole axis.
struct Range {
  std::optional<std::int64_t> start = std::nullopt;
  std::optional<std::int64_t> stop = std::nullopt;
  std::int64_t step = 1;
};

struct Ellipsis {};
struct NewAxis {};
inline constexpr Ellipsis ellipsis;
inline constexpr NewAxis new_axis;

// An integer, a Range, a tensor of integers, `ellipsis` or `new_axis`. A negative index counts from
// the end.
struct Subscript {
  template <std::integral T>
  Subscript(T index) : value(static_cast<std::int64_t>(index)) {}
  Subscript(bool) = delete;
  template <detail::OneOf<Range, Tensor, Ellipsis, NewAxis> T>
  Subscript(T item) : value(std::move(item)) {}

  std::variant<std::int64_t, Range, Tensor, Ellipsis, NewAxis> value;
};

// One subscript or a list of them, and the line that passed it.
struct Subscripts {
  template <std::convertible_to<Subscript> T>
  Subscripts(const T& item, Site site = Site::current()) : items{item}, site(site) {}
  Subscripts(std::initializer_list<Subscript> items, Site site = Site::current())
      : items(items), site(site) {}
  Subscripts(std::vector<Subscript> items, Site site = Site::current())
      : items(std::move(items)), site(site) {}

  std::vector<Subscript> items;
  Site site;
};

// What an index in a tensor does if it is out of range. It never touches memory.
enum class OutOfRange : std::uint8_t {
  error,  // The call throws, unless a select or a branch discards what was read or written.
  clamp,  // It becomes the nearest one in range.
  drop,   // It reads zero, and its write is dropped.
};

struct GatherOptions {
  OutOfRange out_of_range = OutOfRange::error;
};

// x[subscripts].
Tensor gather(const Operand& x, const Subscripts& subscripts, GatherOptions options = {});

struct ScatterOptions {
  Combine combine = Combine::set;  // With `set`, the last update to a place wins.
  OutOfRange out_of_range = OutOfRange::error;
  bool unique = false;  // A promise that no place is named twice, which saves work.
};

// A copy of `x` with `updates`, which broadcast to the shape of x[subscripts], put in those places.
Tensor scatter(const Operand& x, const Subscripts& subscripts, const Operand& updates,
               ScatterOptions options = {});

// The axes of `indices` take the place of `axis`.
Tensor take(const Operand& x, const Operand& indices, std::int64_t axis = 0,
            GatherOptions options = {});
// result[…, i, …] = x[…, indices[…, i, …], …], where the other axes broadcast.
Tensor take_along_axis(const Operand& x, const Operand& indices, std::int64_t axis,
                       GatherOptions options = {});
// A new last axis of `count`, with 1 at the index. A negative index is out of range.
Tensor one_hot(const Operand& indices, std::int64_t count, DType dtype = DType::f64,
               GatherOptions options = {});

// There is an integer scalar for each axis. It is out of range if it is negative, or if the slice
// does not fit; `drop` then applies to the whole slice.
Tensor dynamic_slice(const Operand& x, const std::vector<Operand>& starts, const Shape& sizes,
                     GatherOptions options = {});
Tensor dynamic_update_slice(const Operand& x, const Operand& update,
                            const std::vector<Operand>& starts, GatherOptions options = {});

// Sorts are stable. NaN is above every number, and zeros are equal.
struct SortOptions {
  std::int64_t axis = -1;
  bool descending = false;
};
Tensor sort(const Operand& x, SortOptions options = {});
Tensor argsort(const Operand& x, SortOptions options = {});

struct TopKOptions {
  std::int64_t axis = -1;
  bool smallest = false;
};
// The `k` largest elements, the largest first, and their positions.
std::pair<Tensor, Tensor> top_k(const Operand& x, std::int64_t k, TopKOptions options = {});

}  // namespace tangram

#endif  // TANGRAM_INDEXING_H_
