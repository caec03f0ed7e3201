// Structures of tensors: a Tensor, or a std::vector, std::array, std::tuple, std::pair or
// TANGRAM_FIELDS struct of structures. They may also hold plain values (numbers, enums, strings),
// which are not traced.

#ifndef TANGRAM_FIELDS_H_
#define TANGRAM_FIELDS_H_

#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tangram/ops.h"
#include "tangram/tensor.h"

// Makes a struct a structure of tensors. Put it in the struct's namespace, and list every member:
// the structured binding does not compile if one is missing, since `jit` would not see it change.
#define TANGRAM_FIELDS(Type, ...)                                                    \
  template <typename TangramSelf, typename TangramVisit>                             \
    requires std::same_as<std::remove_const_t<TangramSelf>, Type>                    \
  void tangram_visit_fields(TangramSelf& tangram_self, TangramVisit tangram_visit) { \
    [[maybe_unused]] auto& [__VA_ARGS__] = tangram_self;                             \
    TANGRAM_REPEAT(TANGRAM_VISIT(__VA_ARGS__))                                       \
  }                                                                                  \
  template <std::same_as<Type> TangramSelf>                                          \
  auto tangram_tie_fields(TangramSelf& tangram_self) {                               \
    auto& [__VA_ARGS__] = tangram_self;                                              \
    return std::tie(__VA_ARGS__);                                                    \
  }                                                                                  \
  static_assert(std::is_class_v<Type>)

// The preprocessor does not recurse, but each rescan takes one more field: up to 256.
#define TANGRAM_VISIT(field, ...)            \
  tangram_visit(#field, tangram_self.field); \
  __VA_OPT__(TANGRAM_VISIT_AGAIN TANGRAM_PARENS(__VA_ARGS__))
#define TANGRAM_VISIT_AGAIN() TANGRAM_VISIT
#define TANGRAM_PARENS ()
#define TANGRAM_REPEAT(...) \
  TANGRAM_REPEAT3(TANGRAM_REPEAT3(TANGRAM_REPEAT3(TANGRAM_REPEAT3(__VA_ARGS__))))
#define TANGRAM_REPEAT3(...) \
  TANGRAM_REPEAT2(TANGRAM_REPEAT2(TANGRAM_REPEAT2(TANGRAM_REPEAT2(__VA_ARGS__))))
#define TANGRAM_REPEAT2(...) \
  TANGRAM_REPEAT1(TANGRAM_REPEAT1(TANGRAM_REPEAT1(TANGRAM_REPEAT1(__VA_ARGS__))))
#define TANGRAM_REPEAT1(...) \
  TANGRAM_REPEAT0(TANGRAM_REPEAT0(TANGRAM_REPEAT0(TANGRAM_REPEAT0(__VA_ARGS__))))
#define TANGRAM_REPEAT0(...) __VA_ARGS__

namespace tangram {
namespace detail {

// The way from a structure's root to one of its parts. It is spelled out only when needed.
struct Path {
  const Path* parent = nullptr;
  std::string_view field = {};  // Or else `index`.
  std::size_t index = 0;

  // "root.layers[0].w". Without a root, the outermost index is an argument's: "arg1.w".
  std::string spell(std::string_view root) const;
};

// Calls `visitor.tensor`, `visitor.length` and `visitor.plain` on the parts of `value`, in order.
// A visitor that has `real` gets the plain floats there instead.
template <typename T, typename Visitor>
void walk(T& value, Visitor& visitor, const Path& path = {}) {
  using Bare = std::remove_cv_t<T>;
  if constexpr (std::same_as<Bare, Tensor>) {
    visitor.tensor(value, path);
  } else if constexpr (std::same_as<Bare, std::string>) {
    visitor.plain(value);
  } else if constexpr (std::floating_point<Bare> && requires { visitor.real; }) {
    visitor.real(value);
  } else if constexpr (std::is_arithmetic_v<Bare> || std::is_enum_v<Bare>) {
    visitor.plain(std::string_view(reinterpret_cast<const char*>(&value), sizeof value));
  } else if constexpr (requires { Bare::tangram_walk(value, visitor, path); }) {
    Bare::tangram_walk(value, visitor, path);  // It checks what is put into it: see shaped.h.
  } else if constexpr (requires { tangram_visit_fields(value, 0); }) {
    tangram_visit_fields(value, [&](std::string_view name, auto& field) {
      walk(field, visitor, {.parent = &path, .field = name});
    });
  } else if constexpr (requires { sizeof(std::tuple_size<Bare>); }) {
    [[maybe_unused]] std::size_t i = 0;
    std::apply(
        [&](auto&... items) { (walk(items, visitor, {.parent = &path, .index = i++}), ...); },
        value);
  } else {
    static_assert(
        requires(Bare bare) { bare.resize(0); },
        "Tangram takes tensors, plain values, and vectors, arrays, tuples, pairs and "
        "TANGRAM_FIELDS structs of those");
    visitor.length(value.size());
    for (std::size_t i = 0; i < value.size(); ++i)
      walk(value[i], visitor, {.parent = &path, .index = i});
  }
}

// Whether a T can be one number. shaped.h adds its scalars.
template <typename T>
inline constexpr bool may_be_scalar = std::same_as<T, Tensor>;

// An empty tensor that says where it is, if anything tries to use it.
Tensor unset_member(const Path& path);

// A structure, taken apart.
struct Leaves {
  std::vector<Tensor> tensors;
  std::vector<std::size_t> lengths;  // Of its vectors.
  std::string plain_values;

  void tensor(const Tensor& leaf, const Path& path) {
    tensors.push_back(leaf.has_state() ? leaf : unset_member(path));
  }
  void length(std::size_t count) { lengths.push_back(count); }
  void plain(std::string_view bytes) {
    plain_values.append(std::to_string(bytes.size())).append(":").append(bytes);
  }
};

template <typename T>
Leaves flatten(const T& value) {
  Leaves leaves;
  walk(value, leaves);
  return leaves;
}

template <typename Visit>
struct TensorVisitor {
  Visit tensor;
  void length(std::size_t) {}
  void plain(std::string_view) {}
};

template <typename T, typename Visit>
void for_each_tensor(T& value, Visit visit) {
  TensorVisitor<Visit> visitor{std::move(visit)};
  walk(value, visitor);
}

template <typename Visit>
struct RealVisitor {
  Visit real;
  void tensor(const Tensor&, const Path&) {}
  void length(std::size_t) {}
  void plain(std::string_view) {}
};

template <typename T, typename Visit>
void for_each_plain_real(T& value, Visit visit) {
  RealVisitor<Visit> visitor{std::move(visit)};
  walk(value, visitor);
}

// `model`, with NaN for its plain floats: they have no derivatives, and a copy would pass for one.
template <typename T>
T shaped_as_derivative(T model) {
  for_each_plain_real(model, []<typename Real>(Real& number) {
    static_assert(!std::is_const_v<Real>,
                  "a plain float member cannot be const: a derivative has NaN there");
    number = std::numeric_limits<Real>::quiet_NaN();
  });
  return model;
}

// Gives each plain float of `value` that is NaN, as a derivative's are, that of `other`.
template <typename T>
void fill_plain_reals(T& value, const T& other) {
  std::vector<long double> numbers;
  for_each_plain_real(other, [&](auto number) { numbers.push_back(number); });
  auto next = numbers.begin();
  for_each_plain_real(value, [&]<typename Real>(Real& number) {
    if constexpr (!std::is_const_v<Real>) {
      if (std::isnan(number)) number = static_cast<Real>(*next);
    }
    ++next;
  });
}

template <typename T>
std::vector<std::string> spell_paths(const T& value, std::string_view root) {
  std::vector<std::string> paths;
  for_each_tensor(value,
                  [&](const Tensor&, const Path& path) { paths.push_back(path.spell(root)); });
  return paths;
}

// `model`, with its tensors replaced by those from `first` on.
template <typename T>
T unflatten(T model, const std::vector<Tensor>& tensors, std::size_t first = 0) {
  for_each_tensor(model, [&](Tensor& leaf, const Path&) { leaf = tensors[first++]; });
  return model;
}

// The structure alone, which keeps no memory alive.
template <typename T>
T emptied(T value) {
  for_each_tensor(value, [](Tensor& leaf, const Path&) { leaf = Tensor(); });
  return value;
}

void require_same_structure(const Leaves& a, const Leaves& b, Site site);
Tensor with_name(const Tensor& tensor, std::string name, Site site);
Tensor sum_of_all(const std::vector<Tensor>& tensors, Site site);

template <typename F, typename T, typename... Rest>
T map_fields_at(Site site, F&& f, const T& first, const Rest&... rest) {
  Leaves leaves = flatten(first);
  const auto apply = [&](const auto&... others) {
    (require_same_structure(leaves, others, site), ...);
    for (std::size_t i = 0; i < leaves.tensors.size(); ++i) {
      leaves.tensors[i] = f(std::as_const(leaves.tensors[i]), others.tensors[i]...);
    }
  };
  apply(flatten(rest)...);
  T result = unflatten(first, leaves.tensors);
  (fill_plain_reals(result, rest), ...);
  return result;
}

}  // namespace detail

// In the order in which `Executable::run` and a saved graph take them.
template <typename T>
std::vector<Tensor> tensors_of(const T& structure) {
  return detail::flatten(structure).tensors;
}

// A structure like `first`, each of whose tensors is `f` of the corresponding ones. Plain values
// are copied from `first`; a float that is NaN there, as in a gradient, from the next that has one.
template <typename F, typename T, std::same_as<T>... Rest>
T map_fields(F&& f, const T& first, const Rest&... rest) {
  return detail::map_fields_at(Site(), std::forward<F>(f), first, rest...);
}

template <typename T>
T add_fields(const T& a, const T& b, Site site = Site::current()) {
  const auto add = [&](const Tensor& x, const Tensor& y) { return Operand(x, site) + y; };
  return detail::map_fields_at(site, add, a, b);
}

template <typename T>
T scale_fields(const T& a, const Operand& factor) {
  return map_fields([&](const Tensor& x) { return Operand(x, factor.site) * factor; }, a);
}

// The sum of all elements of all tensors; in f64 or c128 if their element types differ.
template <typename T>
Tensor sum_fields(const T& a, Site site = Site::current()) {
  return detail::sum_of_all(detail::flatten(a).tensors, site);
}

// Of complex tensors, those of `a` are conjugated.
template <typename T>
Tensor dot_fields(const T& a, const T& b, Site site = Site::current()) {
  const auto multiply = [&](const Tensor& x, const Tensor& y) {
    return Operand(is_complex(x.dtype(site)) ? conj({x, site}) : x, site) * y;
  };
  return sum_fields(detail::map_fields_at(site, multiply, a, b), site);
}

// `value`, whose tensors are called `name`, `name.w1`, `name[0]`… in errors and saved graphs.
template <typename T>
T named(std::string_view name, T value, Site site = Site::current()) {
  detail::for_each_tensor(value, [&](Tensor& leaf, const detail::Path& path) {
    leaf = detail::with_name(leaf, path.spell(name), site);
  });
  return value;
}

}  // namespace tangram

#endif  // TANGRAM_FIELDS_H_
