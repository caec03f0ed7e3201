#include "frontends/cpp/special/elementwise.h"

#include <string>

#include "frontends/cpp/captures.h"
#include "runtime/float_format.h"

namespace tangram::special {

detail::Built inline_formula(const Formula& formula, Precision precision,
                             const ir::Values& values) {
  const DType dtype = values[0].dtype();
  if (is_complex(dtype)) return error("needs real elements, not {}", name_of(dtype));
  TG_RETURN_IF_ERROR(detail::require_inexact(dtype));
  const DType working = precision == Precision::f64 ? DType::f64 : accumulator_of(dtype);

  ir::Values arguments;
  detail::NamedTensors examples;
  for (const ir::Value value : values) {
    const ir::Value argument = arguments.emplace_back(convert(value, working));
    examples.tensors.push_back(
        detail::example_like({.type = argument.type(), .shape = {}}, argument.shape()));
    examples.names.push_back("x" + std::to_string(arguments.size()));
  }
  const auto body = [&](const Tensors& x) { return detail::NamedTensors{{formula(x)}, {"y"}}; };
  const ir::Graph graph = detail::with_captured_inside(
      detail::trace_flat(body, examples, {"a special function", Site()}), Site());
  return convert(ir::Builder::current().inline_call(graph.entry(), arguments)[0], dtype);
}

Tensor with_slopes(const Tensors& x, const Formula& value,
                   const std::function<Tensors(const Tensors& x, const Tensor& y)>& slopes) {
  return custom_jvp(value, [&](const Tensors& at, const Tensor& y, const Tensors& dx) {
    const Tensors partial = slopes(at, y);
    Tensor dy = partial[0] * dx[0];
    for (size_t i = 1; i < dx.size(); ++i) dy += partial[i] * dx[i];
    return dy;
  })(x);
}

Tensor with_slope(const Tensor& x, const std::function<Tensor(const Tensor&)>& value,
                  const std::function<Tensor(const Tensor& x, const Tensor& y)>& slope) {
  return with_slopes(
      {x}, [&](const Tensors& at) { return value(at[0]); },
      [&](const Tensors& at, const Tensor& y) { return Tensors{slope(at[0], y)}; });
}

}  // namespace tangram::special
