// A Tensor with its element type and its extents in its C++ type.

#ifndef TANGRAM_SHAPED_TENSOR_H_
#define TANGRAM_SHAPED_TENSOR_H_

#include <array>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "tangram/indexing.h"
#include "tangram/shaped_operators.h"

namespace tangram {
namespace detail::rules {

// The axes of `indices` take the place of `axis`.
constexpr Type take(std::int64_t axis, const Type& x, const Type& indices) {
  Type result(x.dtype);
  if (!is_integer(indices.dtype)) result.refuse(Misfit::not_integers);
  const int own = result.resolve(axis, x.rank);
  return result.append(x, 0, own).append(indices).append(x, own + 1, x.rank);
}

constexpr Type single(const Type& x) {
  Type result(x.dtype);
  for (int axis = 0; axis < x.rank; ++axis) {
    if (x[axis].is_number()) result.unify(x[axis], 1, Misfit::not_one_element);
  }
  return result;
}

}  // namespace detail::rules

// Such as Shaped<float, "batch", 64>. Whatever makes one checks that the value has the type.
template <Element T, Dim... kDims>
class Shaped : detail::operators::Operators<Shaped<T, kDims...>> {
  static constexpr const detail::rules::Type& kType = detail::type_of<Shaped>;
  static_assert(std::is_void_v<decltype(detail::report<kType.misfit, kType.one>())>);

 public:
  using value_type = T;
  static constexpr std::int64_t rank() { return sizeof...(kDims); }
  static constexpr DType dtype() { return dtype_of<T>(); }
  // The extent that the type declares. A negative axis counts from the last.
  static consteval Dim dim(int axis) {
    const std::array<Dim, sizeof...(kDims)> dims = {kDims...};
    return dims.at(axis < 0 ? axis + rank() : axis);
  }

  // Holds nothing, until one is assigned to it.
  Shaped() = default;
  Shaped(const Shaped&) = default;
  Shaped(Shaped&&) noexcept = default;
  ~Shaped() = default;
  // `x[i] = y` would change a temporary.
  Shaped& operator=(const Shaped&) & = default;
  Shaped& operator=(Shaped&&) & noexcept = default;

  // These two throw unless the value has this type.
  explicit Shaped(const Tensor& tensor, Site site = Site::current())
      : tensor_(detail::conformed(tensor, kType, site)) {}
  template <typename U, Dim... kOthers>
  explicit Shaped(const Shaped<U, kOthers...>& other, Site site = Site::current())
      : Shaped(other.tensor(), site) {
    constexpr const auto& kFit = detail::StaticRule<detail::rules::conversion,
                                                    false>::kResult<Shaped, Shaped<U, kOthers...>>;
    detail::report<kFit.misfit, kFit.one, kFit.other>();
  }

  // To a type that every such value has: any extent to `dynamic`, and a number to a name.
  template <typename U, Dim... kOthers>
  operator Shaped<U, kOthers...>() const {
    constexpr const auto& kFit =
        detail::StaticRule<detail::rules::conversion, true>::kResult<Shaped<U, kOthers...>, Shaped>;
    detail::report<kFit.misfit, kFit.one, kFit.other>();
    return Shaped<U, kOthers...>(tensor_, Site());
  }

  const Tensor& tensor() const { return tensor_; }
  operator Tensor() const { return tensor_; }

  // Every op on Tensors takes Operands, so a call that finds no shaped overload ends here. Only a
  // scalar, such as the condition of a `cond`, may go on.
  template <typename To>
    requires std::same_as<std::remove_const_t<To>, Operand>
  operator To() const {
    if constexpr (!detail::may_be_scalar<Shaped>)
      detail::report<detail::misfit_for<detail::Misfit::no_shaped_form, To>>();
    return {tensor_, Site()};
  }

  // As those of Tensor, with T by default.
  Shape shape(Site site = Site::current()) const { return tensor_.shape(site); }
  std::int64_t size(Site site = Site::current()) const { return tensor_.size(site); }
  std::int64_t extent(std::int64_t axis, Site site = Site::current()) const {
    return tensor_.extent(axis, site);
  }
  template <Element U = T>
  U item(Site site = Site::current()) const {
    constexpr const auto& kFit = detail::StaticRule<detail::rules::single>::kResult<Shaped>;
    detail::report<kFit.misfit, kFit.one>();
    return tensor_.item<U>(site);
  }
  explicit operator bool() const
    requires(sizeof...(kDims) == 0)
  {
    return static_cast<bool>(tensor_);
  }
  template <Element U = T>
  U at(const std::vector<std::int64_t>& index, Site site = Site::current()) const {
    return tensor_.at<U>(index, site);
  }
  template <Element U = T>
  std::vector<U> to_vector(Site site = Site::current()) const {
    return tensor_.to_vector<U>(site);
  }

  // A row, or the rows at shaped indices.
  auto operator[](const detail::AtSite<std::int64_t>& index) const {
    return detail::typed<detail::rules::take, 0>(tensor_[Subscripts(index.value, index.site)],
                                                 index.site, *this, index.value);
  }
  void operator[](std::floating_point auto) const = delete;
  template <ShapedTensor Indices>
  auto operator[](const Indices& indices) const {
    return detail::typed<detail::rules::take, 0>(take({tensor_, Site()}, indices.tensor()), {},
                                                 *this, indices);
  }

  // For the library.
  template <typename Self, typename Visitor>
  static void tangram_walk(Self& self, Visitor& visitor, const detail::Path& path) {
    detail::visit_declared(self.tensor_, kType, visitor, path);
  }

 private:
  Tensor tensor_;
};

}  // namespace tangram

#endif  // TANGRAM_SHAPED_TENSOR_H_
