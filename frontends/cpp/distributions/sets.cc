#include "frontends/cpp/distributions/sets.h"

namespace tangram::detail::probability {
namespace {

double tolerance_of(const Tensor& x) {
  if (is_half(x.dtype())) return x.dtype() == DType::f16 ? 0x1p-5 : 0x1p-4;
  return x.dtype() == DType::f32 ? 0x1p-12 : 0x1p-26;
}

}  // namespace

Tensor is_simplex(const Tensor& x) {
  return all(x >= 0, -1) & (abs(sum(widened(x), -1) - 1) <= tolerance_of(x));
}

Tensor is_symmetric(const Tensor& x) {
  const Tensor wide = widened(x);
  const Tensor roots = sqrt(abs(extract_diag(wide)));
  const Tensor skew = wide - einsum("...ij->...ji", wide);
  return all(abs(skew) <= tolerance_of(x) * outer(roots, roots), {-2, -1});
}

Tensor is_cholesky_factor(const Tensor& x) {
  return all(is_finite(x) & (triu(x, 1) == 0), {-2, -1}) & all(extract_diag(x) > 0, -1);
}

Tensor is_correlation_factor(const Tensor& x) {
  return is_cholesky_factor(x) & all(abs(sum(square(widened(x)), -1) - 1) <= tolerance_of(x), -1);
}

}  // namespace tangram::detail::probability
