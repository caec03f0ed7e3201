// The operators of shaped tensors.

#ifndef TANGRAM_SHAPED_OPERATORS_H_
#define TANGRAM_SHAPED_OPERATORS_H_

#include "tangram/ops.h"
#include "tangram/shaped_inference.h"

// Each has the operator, the elements that it takes, and those that it gives.
// clang-format off
#define TANGRAM_SHAPED_OPERATORS(X)                                                                \
  X(+, numbers, same) X(-, numbers, same) X(*, numbers, same) X(/, numbers, same)                  \
  X(%, real_numbers, same) X(&, bits, same) X(|, bits, same) X(^, bits, same)                      \
  X(<<, integers, same) X(>>, integers, same) X(<, any, bools) X(<=, any, bools) X(>, any, bools)  \
  X(>=, any, bools)
// clang-format on

namespace tangram {
namespace detail::operators {

// An operator has no default argument for the caller's line, but a conversion of its operand does.
// A deduced operand is not converted, so each shaped type has operators of its own.
template <typename T>
struct Here {
  Here(T& value, Site site = Site::current()) : value(value), site(site) {}

  T& value;
  Site site;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TANGRAM_OPERATOR(op, takes, gives)                                      \
  template <ShapedOperand B>                                                    \
  friend auto operator op(Here<const Self> a, const B& b) {                     \
    return typed<rules::elementwise, rules::Takes::takes, rules::Gives::gives>( \
        operand(a.value, a.site) op operand(b, a.site), a.site, a.value, b);    \
  }                                                                             \
  template <Number A>                                                           \
  friend auto operator op(const A& a, Here<const Self> b) {                     \
    return typed<rules::elementwise, rules::Takes::takes, rules::Gives::gives>( \
        operand(a, b.site) op operand(b.value, b.site), b.site, a, b.value);    \
  }
#define TANGRAM_ASSIGNMENT(op)                                                             \
  template <ShapedOperand B>                                                               \
  friend Self& operator op## = (Here<Self> a, const B& b) {                                \
    return a.value = typed<rules::elementwise, rules::Takes::numbers, rules::Gives::same>( \
               operand(a.value, a.site) op operand(b, a.site), a.site, a.value, b);        \
  }
// NOLINTEND(bugprone-macro-parentheses)

template <typename Self>
class Operators {
  TANGRAM_SHAPED_OPERATORS(TANGRAM_OPERATOR)
  TANGRAM_ASSIGNMENT(+)
  TANGRAM_ASSIGNMENT(-)
  TANGRAM_ASSIGNMENT(*)
  TANGRAM_ASSIGNMENT(/)

  Operators() = default;
  friend Self;
};

#undef TANGRAM_OPERATOR
#undef TANGRAM_ASSIGNMENT

}  // namespace detail::operators

// With a conversion, these four would be ambiguous. So they do not know the caller's line.

template <typename A, typename B>
  requires detail::ShapedOperands<A, B>
auto operator==(const A& a, const B& b) {
  using namespace detail;
  return typed<rules::elementwise, rules::Takes::any, rules::Gives::bools>(
      operand(a, {}) == operand(b, {}), {}, a, b);
}

template <typename A, typename B>
  requires detail::ShapedOperands<A, B>
auto operator!=(const A& a, const B& b) {
  using namespace detail;
  return typed<rules::elementwise, rules::Takes::any, rules::Gives::bools>(
      operand(a, {}) != operand(b, {}), {}, a, b);
}

template <ShapedTensor X>
auto operator-(const X& x) {
  using namespace detail;
  return typed<rules::elementwise, rules::Takes::numbers, rules::Gives::same>(-operand(x, {}), {},
                                                                              x);
}

template <ShapedTensor X>
auto operator~(const X& x) {
  using namespace detail;
  return typed<rules::elementwise, rules::Takes::bits, rules::Gives::same>(~operand(x, {}), {}, x);
}

}  // namespace tangram

#endif  // TANGRAM_SHAPED_OPERATORS_H_
