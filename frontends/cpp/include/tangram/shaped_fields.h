// Structures of shaped tensors, with the axes that vmap, scan and a Jacobian add to each.

#ifndef TANGRAM_SHAPED_FIELDS_H_
#define TANGRAM_SHAPED_FIELDS_H_

#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tangram/closure.h"
#include "tangram/shaped_tensor.h"

namespace tangram {

template <typename Struct, typename... Extensions>
class Extended;

namespace detail {

// An extension says what becomes of each tensor's type. This one adds a first axis.
template <Dim kExtent>
struct Along {
  static constexpr rules::Type extend(const rules::Type& x) {
    return rules::Type(x.dtype, {kExtent}).append(x);
  }
};

template <typename T>
inline constexpr bool is_extended = false;
template <typename Struct, typename... Extensions>
inline constexpr bool is_extended<Extended<Struct, Extensions...>> = true;

// A standard container has the types of its `Items`, and `map` makes one of other types.
template <typename T>
struct Container;

template <typename First, typename Second>
struct Container<std::pair<First, Second>> {
  using Items = std::tuple<First, Second>;
  static auto map(const auto& pair, auto f) { return std::pair(f(pair.first), f(pair.second)); }
};

template <typename... Each>
struct Container<std::tuple<Each...>> {
  using Items = std::tuple<Each...>;
  static auto map(const auto& tuple, auto f) {
    return std::apply([&](const auto&... items) { return std::make_tuple(f(items)...); }, tuple);
  }
};

template <typename Item, std::size_t kCount>
struct Container<std::array<Item, kCount>> {
  using Items = std::tuple<Item>;
  static auto map(const auto& array, auto f) {
    return std::apply(
        [&](const auto&... items) {
          return std::array<decltype(f(array[0])), kCount>{f(items)...};
        },
        array);
  }
};

template <typename Item>
struct Container<std::vector<Item>> {
  using Items = std::tuple<Item>;
  static auto map(const auto& vector, auto f) {
    std::vector<decltype(f(vector[0]))> mapped;
    mapped.reserve(vector.size());
    for (const Item& item : vector) mapped.push_back(f(item));
    return mapped;
  }
};

template <typename T>
concept IsContainer = requires { typename Container<T>::Items; };

// A struct may hold a vector of itself, so the search stops at those that it is `Within`.
template <bool kOnlyHalves, typename T, typename... Within>
constexpr bool finds_shaped() {
  const auto in_any = []<typename... Parts>(std::tuple<Parts...>*) {
    return (finds_shaped<kOnlyHalves, std::remove_cvref_t<Parts>, T, Within...>() || ...);
  };
  if constexpr (OneOf<T, Within...>) {  // NOLINT(bugprone-branch-clone): alike only for some T.
    return false;
  } else if constexpr (IsContainer<T>) {
    return in_any(static_cast<Container<T>::Items*>(nullptr));
  } else if constexpr (requires(T& value) { tangram_tie_fields(value); }) {
    return in_any(static_cast<decltype(tangram_tie_fields(std::declval<T&>()))*>(nullptr));
  } else if constexpr (is_extended<T>) {
    return !kOnlyHalves || in_any(static_cast<std::tuple<typename T::Model>*>(nullptr));
  } else if constexpr (ShapedTensor<T>) {
    return !kOnlyHalves || is_half(T::dtype());
  } else {
    return false;
  }
}

template <typename T>
concept HoldsShaped = finds_shaped</*kOnlyHalves=*/false, T>();

// A structure like `model`, with extended types, for `unflatten` to fill.
template <typename Extension, typename T>
auto extended(const T& model) {
  if constexpr (!HoldsShaped<T>) {
    return model;
  } else if constexpr (ShapedTensor<T>) {
    return decltype(typed<Extension::extend>(model, {}, model))();
  } else if constexpr (IsContainer<T>) {
    return Container<T>::map(model, [](const auto& item) { return extended<Extension>(item); });
  } else if constexpr (is_extended<T>) {
    return model.template with<Extension>();
  } else {
    return Extended<T, Extension>(model);
  }
}

// The same for several extensions, the innermost last.
template <typename First, typename... Rest, typename T>
auto extended_by_all(const T& model) {
  if constexpr (sizeof...(Rest) == 0)
    return extended<First>(model);
  else
    return extended<First>(extended_by_all<Rest...>(model));
}

struct InAtLeastF32 {
  static constexpr rules::Type extend(const rules::Type& x) {
    return rules::Type(is_half(x.dtype) ? DType::f32 : x.dtype).append(x);
  }
};

// See optimizers.h.
template <typename Parameters>
struct Moment;
template <typename Parameters>
  requires(finds_shaped</*kOnlyHalves=*/true, Parameters>())
struct Moment<Parameters> {
  static auto like(const Parameters& parameters) { return extended<InAtLeastF32>(parameters); }
};

}  // namespace detail

// A TANGRAM_FIELDS struct each of whose tensors has more axes, or a wider element type, than the
// struct declares. It is a structure itself, with the same names.
template <typename Struct, typename... Extensions>
class Extended {
 public:
  Extended() : Extended(Struct()) {}

  // A member with its added axes, as in `slopes[&Net::weight]`.
  template <typename Member>
  auto operator[](Member Struct::* member) const {
    const Member& wanted = model_.*member;
    std::size_t first = 0;
    bool is_before = true;
    tangram_visit_fields(model_, [&](std::string_view, const auto& field) {
      is_before = is_before && static_cast<const void*>(&field) != &wanted;
      if (is_before) first += tensors_of(field).size();
    });
    return detail::unflatten(detail::extended_by_all<Extensions...>(wanted), tensors_, first);
  }

  // For the library.
  using Model = Struct;
  // These two have no tensors yet.
  explicit Extended(const Struct& model)
      : model_(detail::emptied(model)), tensors_(tensors_of(model).size()) {}
  template <typename Outer>
  auto with() const {
    return Extended<Struct, Outer, Extensions...>(model_);
  }
  const Struct& model() const { return model_; }

  template <typename Self, typename Visitor>
  static void tangram_walk(Self& self, Visitor& visitor, const detail::Path& path) {
    if constexpr (requires { visitor.real; }) {
      detail::walk(self.model_, visitor, path);
    } else {
      Substitute<decltype(self.tensors_.data()), Visitor> substitute{self.tensors_.data(),
                                                                     &visitor};
      detail::walk(std::as_const(self.model_), substitute, path);
    }
  }

 private:
  // Walks the model, and shows the visitor the extended tensors in place of the model's.
  template <typename Next, typename Visitor>
  struct Substitute {
    Next next;
    Visitor* visitor;

    void declared(const Tensor&, detail::rules::Type type, const detail::Path& path) {
      constexpr std::array kExtensions = {&Extensions::extend...};
      for (std::size_t i = kExtensions.size(); i-- > 0;) type = kExtensions[i](type);
      detail::visit_declared(*next++, type, *visitor, path);
    }
    void tensor(const Tensor&, const detail::Path& path) { visitor->tensor(*next++, path); }
    void length(std::size_t count) { visitor->length(count); }
    void plain(std::string_view bytes) { visitor->plain(bytes); }
  };

  Struct model_;  // The plain values and the lengths of vectors.
  std::vector<Tensor> tensors_;
};

// What vmap and scan make of a struct with shaped members, and take in place of one.
template <typename Struct, Dim... kLeading>
using Stacked = Extended<Struct, detail::Along<kLeading>...>;

}  // namespace tangram

#endif  // TANGRAM_SHAPED_FIELDS_H_
