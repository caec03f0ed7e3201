// From a rule to the C++ type of a result, or to a static_assert; and the checks that hold a value
// to its type. Nothing here is for users.

#ifndef TANGRAM_SHAPED_INFERENCE_H_
#define TANGRAM_SHAPED_INFERENCE_H_

#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tangram/fields.h"
#include "tangram/shaped_rules.h"

namespace tangram {

template <Element T, Dim... kDims>
class Shaped;

namespace detail {

template <typename T>
inline constexpr bool is_shaped = false;
template <typename T, Dim... kDims>
inline constexpr bool is_shaped<Shaped<T, kDims...>> = true;

template <typename T>
inline constexpr bool may_be_scalar<Shaped<T>> = true;

}  // namespace detail

// Any Shaped<…>.
template <typename T>
concept ShapedTensor = detail::is_shaped<T>;

namespace detail {

template <typename T>
concept Number = std::is_arithmetic_v<T> || OneOf<T, std::complex<float>, std::complex<double>>;
template <typename T>
concept ShapedOperand = ShapedTensor<T> || Number<T>;
template <typename... T>
concept ShapedOperands = (ShapedTensor<T> || ...) && (ShapedOperand<T> && ...);

// What an operation that failed gives. Nothing that takes it is reported again.
using Misfitted = Shaped<double, "(misfit)">;
template <>
inline constexpr bool may_be_scalar<Misfitted> = true;

template <Number T>
constexpr rules::Type number_type() {
  rules::Type type(std::floating_point<T> ? DType::f64 : DType::c128);
  if (std::integral<T>) type.dtype = std::same_as<T, bool> ? DType::boolean : DType::i64;
  type.is_number = true;
  return type;
}

template <typename T>
inline constexpr rules::Type type_of = number_type<T>();
template <typename T, Dim... kDims>
inline constexpr rules::Type type_of<Shaped<T, kDims...>> = rules::Type(dtype_of<T>(), {kDims...});

template <DType kDType>
using ElementOf = std::tuple_element_t<
    static_cast<std::size_t>(kDType),
    std::tuple<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, Float16, BFloat16, float, double,
               std::complex<float>, std::complex<double>>>;

// Matched again, a type is printed with its extents, and not with the expressions that gave them.
template <typename T, Dim... kDims>
Shaped<T, kDims...> plainly(Shaped<T, kDims...>*);

template <const rules::Type& kType, std::size_t... kAxes>
auto spelled(std::index_sequence<kAxes...>) -> decltype(plainly(
    static_cast<Shaped<ElementOf<kType.dtype>, kType.dims[kAxes]...>*>(nullptr)));

template <const rules::Type& kType>
using ShapedOf =
    std::conditional_t<kType.is_valid(),
                       decltype(spelled<kType>(std::make_index_sequence<kType.rank>())), Misfitted>;

// A rule takes its operands' types one by one, or as a span.
template <auto kRule, auto... kParameters>
struct StaticRule {
  template <typename... Operands>
  static constexpr rules::Type apply() {
    if constexpr ((std::same_as<Operands, Misfitted> || ...)) {
      return rules::Type(DType::f64).refuse(Misfit::earlier);
    } else if constexpr (requires { kRule(kParameters..., type_of<Operands>...); }) {
      return kRule(kParameters..., type_of<Operands>...);
    } else {
      const std::array<rules::Type, sizeof...(Operands)> types = {type_of<Operands>...};
      return kRule(kParameters..., types);
    }
  }

  template <typename... Operands>
  static constexpr rules::Type kResult = apply<Operands...>();
};

// `tensor`, if it has the type. One that is weakly typed takes on the type's precision for good.
Tensor conformed(const Tensor& tensor, const rules::Type& type, Site site);
// The same for a part of a structure, which may be empty.
Tensor conformed(const Tensor& tensor, const rules::Type& type, const Path& path);

// An operand or a result, and its type. A number has neither, and the model of a shape no value.
struct Declared {
  const Tensor* tensor;
  const rules::Type* type;
};
void require_one_extent_for_each_name(std::initializer_list<Declared> tensors, Site site);

template <ShapedOperand X>
Declared declared(const X& x) {
  if constexpr (ShapedTensor<X>)
    return {&x.tensor(), &type_of<X>};
  else
    return {};
}

template <ShapedOperand X>
Operand operand(const X& x, Site site) {
  if constexpr (ShapedTensor<X>)
    return {x.tensor(), site};
  else
    return {x, site};
}

template <std::int64_t... kAxes>
Axes axes_or_all() {
  if constexpr (sizeof...(kAxes) == 0)
    return all_axes;
  else
    return {kAxes...};
}

// `result`, which an op made of `operands`, with the type that the rule gives it.
template <auto kRule, auto... kParameters, typename... Operands>
auto typed(const Tensor& result, Site site, const Operands&... operands) {
  using Own = StaticRule<kRule, kParameters...>;
  constexpr const rules::Type& kType = Own::template kResult<Operands...>;
  if constexpr (!kType.is_valid()) report<kType.misfit, kType.one, kType.other>();
  ShapedOf<Own::template kResult<Operands...>> shaped(result, site);
  require_one_extent_for_each_name({declared(operands)..., declared(shaped)}, site);
  return shaped;
}

// What `walk` does with a tensor whose type is declared. A visitor may take the type too.
template <typename Leaf, typename Visitor>
void visit_declared(Leaf& leaf, const rules::Type& type, Visitor& visitor, const Path& path) {
  if constexpr (requires { visitor.declared(leaf, type, path); }) {
    visitor.declared(leaf, type, path);
  } else if constexpr (std::is_const_v<Leaf>) {
    visitor.tensor(leaf, path);
  } else {
    Tensor next = leaf;
    visitor.tensor(next, path);
    leaf = conformed(next, type, path);
  }
}

}  // namespace detail
}  // namespace tangram

#endif  // TANGRAM_SHAPED_INFERENCE_H_
