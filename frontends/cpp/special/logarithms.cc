#include <numbers>

#include "frontends/cpp/special/elementwise.h"
#include "tangram/special.h"

namespace tangram::special {
namespace {

// Where the logarithm is finite the product is left alone, to keep its slope in x.
Tensor times_logarithm(const Tensor& x, const Tensor& logarithm, const Tensor& y) {
  return select((x == 0) & ~is_finite(logarithm) & ~is_nan(y), 0, x * logarithm);
}

// Unlike `logistic`, it has a slope with a small relative error in both tails.
Tensor sigmoid(const Tensor& at) {
  const auto value = [](const Tensor& x) { return logistic(x); };
  return with_slope(at, value, [](const Tensor& x, const Tensor& y) { return y * logistic(-x); });
}

}  // namespace

Tensor xlogy(const Operand& x, const Operand& y) {
  return elementwise<Precision::own>("xlogy", {x, y}, [](const Tensors& v) {
    return times_logarithm(v[0], log(v[1]), v[1]);
  });
}

Tensor xlog1py(const Operand& x, const Operand& y) {
  return elementwise<Precision::own>("xlog1py", {x, y}, [](const Tensors& v) {
    return times_logarithm(v[0], log1p(v[1]), v[1]);
  });
}

Tensor log1mexp(const Operand& x) {
  return elementwise<Precision::own>("log1mexp", {x}, [](const Tensors& v) {
    const auto value = [](const Tensor& x) {
      return select(x > -std::numbers::ln2, log(-expm1(x)), log1p(-exp(x)));
    };
    const auto slope = [](const Tensor& x, const Tensor&) {
      return select(x < 0, exp(x) / expm1(x), select(x == 0, -kInfinity, kNaN));
    };
    return with_slope(v[0], value, slope);
  });
}

Tensor expit(const Operand& x) {
  return elementwise<Precision::own>("expit", {x}, [](const Tensors& v) { return sigmoid(v[0]); });
}

Tensor log_expit(const Operand& x) {
  return elementwise<Precision::own>("log_expit", {x}, [](const Tensors& v) {
    const auto value = [](const Tensor& x) { return minimum(x, 0) - log1p(exp(-abs(x))); };
    return with_slope(v[0], value, [](const Tensor& x, const Tensor&) { return sigmoid(-x); });
  });
}

Tensor logit(const Operand& p) {
  return elementwise<Precision::own>("logit", {p}, [](const Tensors& v) {
    const auto value = [](const Tensor& p) {
      const Tensor nearer = minimum(p, 1 - p);
      const Tensor size = select(nearer < 0.25, log1p(-nearer) - log(nearer),
                                 log1p((1 - 2 * nearer) / nearer));
      return select(p < 0.5, -size, size);
    };
    const auto slope = [](const Tensor& p, const Tensor&) {
      return select((p < 0) | (p > 1), kNaN, 1 / (p * (1 - p)));
    };
    return with_slope(v[0], value, slope);
  });
}

}  // namespace tangram::special
