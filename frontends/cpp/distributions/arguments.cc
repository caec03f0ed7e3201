#include "frontends/cpp/distributions/arguments.h"

#include <fmt/ranges.h>

#include <string>
#include <tuple>
#include <variant>

namespace tangram::detail {

Tensor real_parameter(const Operand& given) {
  const Tensor* tensor = std::get_if<Tensor>(&given.value);
  const Tensor real = tensor && is_inexact(tensor->dtype(given.site)) ? *tensor : given * 1.0;
  if (is_complex(real.dtype()))
    fail("distributions and constraints take real numbers, not complex ones", given.site);
  return real;
}

Tensor vector_parameter(const Operand& given) {
  const Tensor vector = real_parameter(given);
  if (vector.rank() == 0) fail("a vector is needed here, or a batch of them", given.site);
  return vector;
}

Tensor category_parameter(const Operand& given) {
  const Tensor vector = vector_parameter(given);
  if (vector.extent(-1, given.site) == 0)
    fail("the last axis has to have at least one element", given.site);
  return vector;
}

Tensor matrix_parameter(const Operand& given) {
  const Tensor matrix = real_parameter(given);
  if (matrix.rank() < 2 || matrix.extent(-2, given.site) != matrix.extent(-1, given.site)) {
    fail(fmt::format("a square matrix is needed here, or a batch of them, not the shape [{}]",
                     fmt::join(matrix.shape(given.site), ", ")),
         given.site);
  }
  return matrix;
}

namespace probability {

DType common_type(const std::vector<Tensor>& tensors, Site site) {
  // Only ops know which tensors are weak, and so give way.
  Tensor all = sum({tensors[0], site});
  for (size_t i = 1; i < tensors.size(); ++i) all = all + sum({tensors[i], site});
  return all.dtype();
}

Tensor onto_low(const Tensor& x, const Tensor& low, DType dtype) {
  if (dtype == DType::f64) return x;
  const Tensor rounded = convert(x, dtype);
  const Tensor is_on = (x < low) & is_finite(rounded) & (rounded == convert(low, dtype));
  return with_tangent(select(is_on, low, x), x);
}

Tensor onto_high(const Tensor& x, const Tensor& high, DType dtype) {
  return dtype == DType::f64 ? x : -onto_low(-x, -high, dtype);
}

void require_broadcast(const std::vector<Tensor>& tensors, Site site) {
  try {
    for (size_t i = 0; i < tensors.size(); ++i) {
      for (size_t j = 0; j < i; ++j) std::ignore = Operand(tensors[j], site) == tensors[i];
    }
  } catch (const Error& error) {
    throw Error(std::string(error.what()) +
                    "\nnote: the parameters have to broadcast with one another, and with the value",
                error.kind(), error.location());
  }
}

void require_length(const Tensor& x, std::string_view name, int64_t length, Site site) {
  if (x.extent(-1, site) != length) {
    fail(fmt::format("the last axis of {} has to have {} elements, not {}", name, length,
                     x.extent(-1)),
         site);
  }
}

}  // namespace probability
}  // namespace tangram::detail
