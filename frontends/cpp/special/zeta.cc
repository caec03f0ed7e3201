#include "compiler/composites/special.h"
#include "frontends/cpp/special/log_gamma.h"
#include "frontends/cpp/special/elementwise.h"
#include "tangram/special.h"

namespace tangram::special {
namespace {

using ir::Values;

Tensor continued_zeta(const Tensor& s) {
  return detail::apply("zeta", s, [](ir::Value v) {
    return ir::zeta_of_positive(v, full_like(v, 1));
  });
}

Tensor riemann_zeta(const Tensors& v) {
  const Tensor& s = v[0];
  // By the functional equation, DLMF 25.4.2, but not where that would meet the pole at 1.
  const Tensor is_reflected = s < -0.125;
  const Tensor direct = continued_zeta(select(is_reflected, 1 - s, select(s > 1100, 1100, s)));
  const Tensor root = exp(0.5 * lgamma(1 - s) + (s - 1) * kLogRootTwoPi);
  const Tensor sine = sin_pi(0.5 * s);
  const Tensor reflected =
      select((sine == 0) & ~is_finite(root), 0, 2 * sine * direct * root * root);
  return select(is_reflected, reflected, direct);
}

}  // namespace

Tensor polygamma(const Tensor& order, const Operand& x) {
  return elementwise("polygamma", {{order, x.site}, x}, [](const Tensors& v) {
    return detail::Call("polygamma", {stop_gradient(v[0]), v[1]}).elementwise([](const Values& n) {
      return ir::polygamma_of_orders(n[0], n[1]);
    });
  });
}

Tensor zeta(const Operand& s) {
  return elementwise("zeta", {s}, [](const Tensors& v) { return riemann_zeta(v); });
}

Tensor zeta(const Operand& s, const Operand& q) {
  return elementwise("zeta", {s, q}, [](const Tensors& v) {
    return detail::Call("zeta", {v[0], v[1]}).elementwise([](const Values& x) {
      return ir::hurwitz_zeta(x[0], x[1]);
    });
  });
}

}  // namespace tangram::special
