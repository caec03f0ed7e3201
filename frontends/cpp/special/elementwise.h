// How a formula over tensors becomes a public function, and the words that the formulas share.

#ifndef FRONTENDS_CPP_SPECIAL_ELEMENTWISE_H_
#define FRONTENDS_CPP_SPECIAL_ELEMENTWISE_H_

#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>
#include <vector>

#include "frontends/cpp/ops/apply.h"
#include "tangram/custom.h"

namespace tangram::special {

using detail::Tensors;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// The type that a formula works in: f64, or that of its operands, but at least f32.
enum class Precision : std::uint8_t { f64, own };

// Of tensors of one type and shape. Its result is like them.
using Formula = std::function<Tensor(const Tensors&)>;

detail::Built inline_formula(const Formula& formula, Precision precision, const ir::Values& values);

// A formula as one op: it promotes and broadcasts its operands, and fails under `name` at the
// caller's line. The formula captures nothing, so outside a trace its graph is built only once.
template <Precision kPrecision = Precision::f64, typename Stateless>
Tensor elementwise(std::string_view name, const std::vector<Operand>& operands, Stateless) {
  return detail::Call(name, operands).elementwise([](const ir::Values& values) {
    return inline_formula(Stateless(), kPrecision, values);
  });
}

// `value(x)`, whose partial derivatives are `slopes(x, y)` at the value y.
Tensor with_slopes(const Tensors& x, const Formula& value,
                   const std::function<Tensors(const Tensors& x, const Tensor& y)>& slopes);
Tensor with_slope(const Tensor& x, const std::function<Tensor(const Tensor&)>& value,
                  const std::function<Tensor(const Tensor& x, const Tensor& y)>& slope);

// `y`, but NaN outside the domain, where its derivatives are NaN too.
inline Tensor within(const Tensor& domain, const Tensor& y) { return y * select(domain, 1., kNaN); }

// A new last axis, for the nodes of a quadrature.
inline Tensor per_node(const Tensor& x) { return expand_dims(x, -1); }

// |x|, without a kink for the second derivative to search around.
inline Tensor magnitude(const Tensor& x) { return select(x < 0, -x, x); }

}  // namespace tangram::special

#endif  // FRONTENDS_CPP_SPECIAL_ELEMENTWISE_H_
