// The functions of special.h, on shaped tensors. They broadcast, and take C++ numbers too.

#ifndef TANGRAM_SHAPED_SPECIAL_H_
#define TANGRAM_SHAPED_SPECIAL_H_

// IWYU pragma: begin_exports
#include "tangram/shaped.h"
#include "tangram/special.h"
// IWYU pragma: end_exports

// By their numbers of operands.
// clang-format off
#define TANGRAM_SHAPED_SPECIAL_UNARY(X)                                                            \
  X(log1mexp) X(expit) X(log_expit) X(logit) X(erfinv) X(erfcx) X(ndtr) X(log_ndtr) X(ndtri)       \
  X(gammaln) X(zeta) X(j0) X(j1) X(y0) X(y1) X(i0) X(i1) X(k0) X(k1) X(i0e) X(i1e) X(k0e) X(k1e)
#define TANGRAM_SHAPED_SPECIAL_BINARY(X)                                                           \
  X(xlogy) X(xlog1py) X(betaln) X(zeta) X(gammainc) X(gammaincc) X(log_gammainc) X(log_gammaincc)  \
  X(gammaincinv) X(gammainccinv) X(iv) X(ive) X(kv) X(kve)
#define TANGRAM_SHAPED_SPECIAL_TERNARY(X) X(betainc) X(betaincc) X(log_betainc) X(log_betaincc)
// clang-format on

namespace tangram::special {

// Again, since special.h may have come before their shaped forms.
using tangram::digamma;
using tangram::erf;
using tangram::erfc;
using tangram::polygamma;

#define TANGRAM_UNARY(name) TANGRAM_DEFINE_SHAPED_UNARY(name, floats, same)
#define TANGRAM_BINARY(name) TANGRAM_DEFINE_SHAPED_BINARY(name, floats, same)
#define TANGRAM_TERNARY(name)                                                       \
  template <typename A, typename B, typename X>                                     \
    requires detail::ShapedOperands<A, B, X>                                        \
  auto name(const A& a, const B& b, const X& x, Site site = Site::current()) {      \
    using namespace detail;                                                         \
    return typed<rules::elementwise, rules::Takes::floats, rules::Gives::same>(     \
        name(operand(a, site), operand(b, site), operand(x, site)), site, a, b, x); \
  }
TANGRAM_SHAPED_SPECIAL_UNARY(TANGRAM_UNARY)
TANGRAM_SHAPED_SPECIAL_BINARY(TANGRAM_BINARY)
TANGRAM_SHAPED_SPECIAL_TERNARY(TANGRAM_TERNARY)
#undef TANGRAM_UNARY
#undef TANGRAM_BINARY
#undef TANGRAM_TERNARY

template <ShapedTensor Order, detail::ShapedOperand X>
auto polygamma(const Order& order, const X& x, Site site = Site::current()) {
  using namespace detail;
  return typed<rules::elementwise, rules::Takes::floats, rules::Gives::same>(
      polygamma(order.tensor(), operand(x, site)), site, order, x);
}

}  // namespace tangram::special

#endif  // TANGRAM_SHAPED_SPECIAL_H_
