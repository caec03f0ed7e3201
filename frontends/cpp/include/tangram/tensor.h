#ifndef TANGRAM_TENSOR_H_
#define TANGRAM_TENSOR_H_

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <new>
#include <ranges>
#include <source_location>
#include <span>
#include <string>
#include <vector>

#include "tangram/dtype.h"
#include "tangram/error.h"

namespace tangram {

using Shape = std::vector<std::int64_t>;

// The caller's line, for errors and dumps. Leave it to its default.
using Site = std::source_location;

// The order of a tensor's elements in memory: the last axis innermost, or the first.
enum class Layout : std::uint8_t { row_major, column_major };

struct Subscripts;

namespace detail {
[[noreturn]] void fail(const std::string& cause, Site site);
}

// An immutable array, cheap to copy. Inside a traced function it has a type but no values yet.
class Tensor {
 public:
  // Holds nothing, until one is assigned to it.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  ~Tensor() = default;
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & = default;
  // `x[i] = y` would change a temporary. Write `x = scatter(x, i, y)`.
  Tensor& operator=(const Tensor&) && = delete;

  DType dtype(Site site = Site::current()) const;
  std::int64_t rank(Site site = Site::current()) const;
  // These three throw for an extent that is not static: see shapes.h.
  Shape shape(Site site = Site::current()) const;
  std::int64_t size(Site site = Site::current()) const;
  // A negative axis counts from the last.
  std::int64_t extent(std::int64_t axis, Site site = Site::current()) const;

  // The distance in memory, in elements, along each axis.
  std::vector<std::int64_t> strides(Site site = Site::current()) const;

  // NumPy's subscripts, as in `x[0]` or `x[{Range{1, 5}, ellipsis, indices}]`. See indexing.h.
  Tensor operator[](const Subscripts& subscripts) const;
#ifdef __cpp_multidimensional_subscript
  // From C++23 on, the braces may be left out.
  template <typename... Items>
    requires(sizeof...(Items) > 1)
  Tensor operator[](const Items&... items) const {
    return (*this)[{items...}];
  }
#endif

  // The one element, converted to T.
  template <Element T = double>
  T item(Site site = Site::current()) const {
    T value{};
    read(dtype_of<T>(), &value, only_position(site), 1, site);
    return value;
  }
  // Whether the one element is not zero. A traced tensor has none yet: see `cond` in control.h.
  explicit operator bool() const;

  // One element, converted to T. A negative index counts from the end.
  template <Element T = double>
  T at(const std::vector<std::int64_t>& index, Site site = Site::current()) const {
    T value{};
    read(dtype_of<T>(), &value, position_of(index, site), 1, site);
    return value;
  }
  // All elements in row-major order, converted to T.
  template <Element T = double>
  std::vector<T> to_vector(Site site = Site::current()) const {
    // std::vector<bool> has no data(), so bools go through bytes.
    try {
      std::vector<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>> values(size(site));
      read(dtype_of<T>(), values.data(), 0, std::ssize(values), site);
      return {values.begin(), values.end()};
    } catch (const std::bad_alloc&) {
      detail::fail("there is not enough memory for a vector of the tensor's elements", site);
    }
  }
  // The memory itself, from its lowest address, for as long as this tensor lives. It is in
  // row-major order unless strides() says otherwise. T is the element type.
  template <Element T>
  std::span<const T> data(Site site = Site::current()) const& {
    const std::span<const std::byte> bytes = memory(dtype_of<T>(), site);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  template <Element T>
  void data(Site site = Site::current()) const&& = delete;  // The span would dangle.

  // For the library.
  struct State;
  explicit Tensor(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  const State& state(Site site) const;
  bool has_state() const;

 private:
  std::int64_t only_position(Site site) const;
  std::int64_t position_of(const std::vector<std::int64_t>& index, Site site) const;
  void read(DType dtype, void* values, std::int64_t first, std::int64_t count, Site site) const;
  std::span<const std::byte> memory(DType dtype, Site site) const;

  std::shared_ptr<const State> state_;
};

// Such as "f32[2] [1, 2.5]"; a matrix that is long for one line has aligned rows. Floats have the
// fewest digits that read back the same, unless `spell` writes them.
std::string to_string(const Tensor& tensor, const std::function<std::string(double)>& spell = {});
// Floats follow std::fixed, std::scientific and a precision other than the default.
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

// A std::vector, std::array, std::span or C array of elements.
template <typename Range>
concept Elements = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                   Element<std::ranges::range_value_t<Range>>;

namespace detail {

enum class Storage : std::uint8_t { copied, borrowed };
Tensor make_tensor(DType dtype, const void* elements, std::size_t count, const Shape& shape,
                   Storage storage, Site site);

template <Elements Range>
Tensor make_tensor(const Range& values, const Shape& shape, Storage storage, Site site) {
  return make_tensor(dtype_of<std::ranges::range_value_t<Range>>(), std::ranges::data(values),
                     std::ranges::size(values), shape, storage, site);
}

// `memory` is a view of one axis.
Tensor laid_out(const Tensor& memory, const Shape& shape, Layout layout, Site site);
Tensor strided(const Tensor& memory, const Shape& shape, const std::vector<std::int64_t>& strides,
               std::int64_t first, Site site);

// An argument, and the line that passed it: a variadic call has no room for a default argument.
template <typename T>
struct AtSite {
  template <std::convertible_to<T> From>
  AtSite(const From& value, Site site = Site::current()) : value(value), site(site) {}

  T value;
  Site site;
};

}  // namespace detail

// Tensors with copies of the given values, and their element type. One extent of `shape` may be -1.
template <Element T>
Tensor tensor(T value, Site site = Site::current()) {
  return detail::make_tensor(std::span(&value, 1), {}, detail::Storage::copied, site);
}
template <Elements Range>
Tensor tensor(const Range& values, const Shape& shape = {-1}, Site site = Site::current()) {
  return detail::make_tensor(values, shape, detail::Storage::copied, site);
}
template <Element T>
Tensor tensor(std::initializer_list<T> values, const Shape& shape = {-1},
              Site site = Site::current()) {
  return detail::make_tensor(values, shape, detail::Storage::copied, site);
}
template <Element T>
Tensor tensor(std::initializer_list<std::initializer_list<T>> rows, Site site = Site::current()) {
  const std::size_t columns = rows.size() == 0 ? 0 : rows.begin()->size();
  std::vector<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>> values;
  for (const auto& row : rows) {
    if (row.size() != columns) detail::fail("the rows of a tensor differ in length", site);
    values.insert(values.end(), row.begin(), row.end());
  }
  return detail::make_tensor(dtype_of<T>(), values.data(), values.size(),
                             {std::ssize(rows), static_cast<std::int64_t>(columns)},
                             detail::Storage::copied, site);
}

// A tensor on the caller's memory, without a copy. The memory has to outlive it.
template <Elements Range>
  requires std::ranges::borrowed_range<Range>
Tensor view(Range&& values, const Shape& shape = {-1}, Site site = Site::current()) {
  return detail::make_tensor(values, shape, detail::Storage::borrowed, site);
}

template <Elements Range>
  requires std::ranges::borrowed_range<Range>
Tensor view(Range&& values, const Shape& shape, Layout layout, Site site = Site::current()) {
  return detail::laid_out(view(values, {-1}, site), shape, layout, site);
}

// Element (i, j, …) is values[first + i · strides[0] + j · strides[1] + …]. A stride may be zero or
// negative.
template <Elements Range>
  requires std::ranges::borrowed_range<Range>
Tensor strided_view(Range&& values, const Shape& shape, const std::vector<std::int64_t>& strides,
                    std::int64_t first = 0, Site site = Site::current()) {
  return detail::strided(view(values, {-1}, site), shape, strides, first, site);
}

// Elements as another library holds them: (i, j, …) is origin[i · strides[0] + j · strides[1] + …].
struct StridedMemory {
  DType dtype;
  const void* origin;
  Shape shape;
  std::vector<std::int64_t> strides;  // In elements. None stands for row-major order.
};

// A tensor on that memory, which keeps `owner` alive. Without one, the memory has to outlive it.
Tensor strided_view(const StridedMemory& memory, const std::shared_ptr<const void>& owner = nullptr,
                    Site site = Site::current());
// The tensor's own memory, for as long as it or a copy of it lives.
StridedMemory strided_memory(const Tensor& tensor, Site site = Site::current());
void strided_memory(const Tensor&& temporary) = delete;

}  // namespace tangram

#endif  // TANGRAM_TENSOR_H_
