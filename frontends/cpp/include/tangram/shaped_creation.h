// Making shaped tensors: zeros<float, 3, 4>() is a Shaped<float, 3, 4>.

#ifndef TANGRAM_SHAPED_CREATION_H_
#define TANGRAM_SHAPED_CREATION_H_

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "tangram/random.h"
#include "tangram/shaped_tensor.h"

namespace tangram {
namespace detail {

template <Dim... kDims>
Shape sizes_of() {
  report<(kDims.is_number() && ...) ? Misfit::none : Misfit::not_numbers>();
  return {kDims.size...};
}

Tensor placeholder_for(const rules::Type& type, Site site);

struct PlaceholderVisitor {
  Site site;

  void declared(Tensor& leaf, const rules::Type& type, const Path&) const {
    leaf = placeholder_for(type, site);
  }
  void tensor(const Tensor&, const Path&) {}
  void length(std::size_t) {}
  void plain(std::string_view) {}
};

}  // namespace detail

template <Element T, Dim... kDims>
Shaped<T, kDims...> full(const Operand& value) {
  return Shaped<T, kDims...>(full(detail::sizes_of<kDims...>(), value, dtype_of<T>()), value.site);
}

template <Element T, Dim... kDims>
Shaped<T, kDims...> zeros(Site site = Site::current()) {
  return full<T, kDims...>({0, site});
}

template <Element T, Dim... kDims>
Shaped<T, kDims...> ones(Site site = Site::current()) {
  return full<T, kDims...>({1, site});
}

// 0 to kCount - 1.
template <Element T, Dim kCount>
Shaped<T, kCount> iota(Site site = Site::current()) {
  return Shaped<T, kCount>(iota(detail::sizes_of<kCount>(), 0, dtype_of<T>(), site), site);
}

template <Element T, Dim kRows>
Shaped<T, kRows, kRows> eye(Site site = Site::current()) {
  return Shaped<T, kRows, kRows>(eye(detail::sizes_of<kRows>()[0], {.dtype = dtype_of<T>()}, site),
                                 site);
}

// A shaped tensor, or a structure of them, without values: each name is a symbolic extent. It is an
// example for `save` or `trace_once`. `model` gives a structure its vectors and its plain values.
template <typename T>
T placeholder(std::type_identity_t<T> model = {}, Site site = Site::current()) {
  detail::PlaceholderVisitor visitor{site};
  detail::walk(model, visitor);
  return model;
}

namespace random {

template <Element T, Dim... kDims>
Shaped<T, kDims...> normal(const Tensor& key, Site site = Site::current()) {
  return Shaped<T, kDims...>(normal({key, site}, detail::sizes_of<kDims...>(), dtype_of<T>()),
                             site);
}

// In [0, 1).
template <Element T, Dim... kDims>
Shaped<T, kDims...> uniform(const Tensor& key, Site site = Site::current()) {
  return Shaped<T, kDims...>(
      uniform({key, site}, detail::sizes_of<kDims...>(), {.dtype = dtype_of<T>()}), site);
}

}  // namespace random
}  // namespace tangram

#endif  // TANGRAM_SHAPED_CREATION_H_
