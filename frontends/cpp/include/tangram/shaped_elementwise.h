// Functions of each element of shaped tensors. They broadcast, and take C++ numbers too.

#ifndef TANGRAM_SHAPED_ELEMENTWISE_H_
#define TANGRAM_SHAPED_ELEMENTWISE_H_

#include <array>
#include <cstdint>

#include "tangram/nn.h"
#include "tangram/shaped_tensor.h"

// Each has the function, the elements that it takes, and those that it gives.
// clang-format off
#define TANGRAM_SHAPED_UNARY(X)                                                                    \
  X(abs, numbers, real_part) X(sign, numbers, same) X(square, numbers, same)                       \
  X(sqrt, inexact, same) X(rsqrt, inexact, same) X(cbrt, floats, same) X(exp, inexact, same)       \
  X(expm1, inexact, same) X(log, inexact, same) X(log1p, inexact, same) X(log2, inexact, same)     \
  X(log10, inexact, same) X(sin, inexact, same) X(cos, inexact, same) X(tan, inexact, same)        \
  X(asin, inexact, same) X(acos, inexact, same) X(atan, inexact, same) X(sinh, inexact, same)      \
  X(cosh, inexact, same) X(tanh, inexact, same) X(asinh, inexact, same) X(acosh, inexact, same)    \
  X(atanh, inexact, same) X(logistic, inexact, same) X(erf, floats, same) X(erfc, floats, same)    \
  X(erf_inv, floats, same) X(lgamma, floats, same) X(digamma, floats, same)                        \
  X(floor, floats, same) X(ceil, floats, same) X(round, floats, same)                              \
  X(is_finite, inexact, bools) X(is_nan, any, bools) X(real, any, real_part)                       \
  X(imag, any, real_part) X(conj, any, same) X(angle, inexact, real_part)                          \
  X(popcount, integers, same) X(leading_zeros, integers, same) X(relu, reals, same)                \
  X(stop_gradient, any, same) X(zeros_like, any, same) X(ones_like, any, same)
#define TANGRAM_SHAPED_BINARY(X)                                                                   \
  X(maximum, any, same) X(minimum, any, same) X(pow, numbers, same) X(mod, real_numbers, same)     \
  X(remainder, real_numbers, same) X(atan2, floats, same) X(hypot, floats, same)                   \
  X(log_base, inexact, same) X(next_after, floats, same) X(complex, floats, complex)               \
  X(shift_left, integers, same) X(shift_right, integers, same)                                     \
  X(shift_right_logical, integers, same) X(with_tangent, any, same)
// clang-format on

namespace tangram {
namespace detail::rules {

constexpr Type select(const Type& condition, const Type& on_true, const Type& on_false) {
  Type result = elementwise(Takes::any, Gives::same, std::array{on_true, on_false});
  if (condition.dtype != DType::boolean) result.refuse(Misfit::condition);
  return result.broadcast(condition, 0, condition.rank);
}

constexpr Type convert(DType dtype, const Type& x) {
  Type result(dtype);
  if (is_complex(x.dtype) && !is_complex(dtype)) result.refuse(Misfit::complex);
  return result.append(x);
}

}  // namespace detail::rules

// shaped_special.h uses these two too.
#define TANGRAM_DEFINE_SHAPED_UNARY(name, takes, gives)                                         \
  template <ShapedTensor X>                                                                     \
  auto name(const X& x, Site site = Site::current()) {                                          \
    return detail::typed<detail::rules::elementwise, detail::rules::Takes::takes,               \
                         detail::rules::Gives::gives>(name(detail::operand(x, site)), site, x); \
  }
#define TANGRAM_DEFINE_SHAPED_BINARY(name, takes, gives)                          \
  template <typename A, typename B>                                               \
    requires detail::ShapedOperands<A, B>                                         \
  auto name(const A& a, const B& b, Site site = Site::current()) {                \
    return detail::typed<detail::rules::elementwise, detail::rules::Takes::takes, \
                         detail::rules::Gives::gives>(                            \
        name(detail::operand(a, site), detail::operand(b, site)), site, a, b);    \
  }
TANGRAM_SHAPED_UNARY(TANGRAM_DEFINE_SHAPED_UNARY)
TANGRAM_SHAPED_BINARY(TANGRAM_DEFINE_SHAPED_BINARY)

template <ShapedTensor X>
auto gelu(const X& x, GeluOptions options = {}, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::elementwise, rules::Takes::floats, rules::Gives::same>(
      gelu(operand(x, site), options), site, x);
}

template <ShapedTensor X>
auto polygamma(std::int64_t order, const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::elementwise, rules::Takes::floats, rules::Gives::same>(
      polygamma(order, operand(x, site)), site, x);
}

template <typename X, typename Low, typename High>
  requires detail::ShapedOperands<X, Low, High>
auto clamp(const X& x, const Low& low, const High& high, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::elementwise, rules::Takes::any, rules::Gives::same>(
      tangram::clamp(operand(x, site), operand(low, site), operand(high, site)), site, x, low,
      high);
}

template <typename Condition, typename A, typename B>
  requires detail::ShapedOperands<Condition, A, B>
auto select(const Condition& condition, const A& on_true, const B& on_false,
            Site site = Site::current()) {
  using namespace detail;
  return typed<rules::select>(
      select(operand(condition, site), operand(on_true, site), operand(on_false, site)), site,
      condition, on_true, on_false);
}

template <Element T, ShapedTensor X>
auto convert(const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::convert, dtype_of<T>()>(convert(operand(x, site), dtype_of<T>()), site, x);
}

}  // namespace tangram

#endif  // TANGRAM_SHAPED_ELEMENTWISE_H_
