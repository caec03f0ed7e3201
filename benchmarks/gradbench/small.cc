// The evals whose objectives take a few lines.

#include <cstdint>

#include "benchmarks/gradbench/evals.h"

namespace gradbench {
namespace {

// Expands along the first row. No minor is shared, so the work grows as n!.
tg::Tensor determinant(const tg::Tensor& a) {
  const std::int64_t n = a.extent(0);
  if (n == 1) return a[{0, 0}];
  const auto term = [&](const tg::Tensor& j) {
    const tg::Tensor k = tg::arange(n - 1);
    const tg::Tensor minor = a[{tg::Range{1}, tg::select(k < j, k, k + 1)}];
    return (1 - 2 * (j % 2)) * a[{0, j}] * determinant(minor);
  };
  return tg::sum(tg::build({n}, term));
}

tg::Tensor clustering_cost(const tg::Tensor& centroids, const tg::Tensor& points) {
  const auto to_nearest = [&](const tg::Tensor& point) {
    return tg::min(tg::sum(tg::square(centroids - point), 1));
  };
  return tg::sum(tg::vmap(to_nearest)(points));
}

// The Hessian is diagonal, so its product with ones is that diagonal.
tg::Tensor newton_direction(const tg::Tensor& centroids, const tg::Tensor& points) {
  const auto slope_at = [&](const tg::Tensor& c) { return tg::grad(clustering_cost)(c, points); };
  const auto [slope, curvature] = tg::jvp(slope_at, centroids, tg::ones_like(centroids));
  return slope / curvature;
}

// How far the polynomial with coefficients `x` is from the sign function, at `n` points.
tg::Tensor polynomial_misfit(const tg::Tensor& x, std::int64_t n) {
  const tg::Tensor t = tg::arange(n, tg::DType::f64) * 2 / (n - 1) - 1;
  const auto horner = [&](const tg::Tensor& y, const tg::Tensor& x_j) { return y * t + x_j; };
  const tg::Tensor y = tg::fold(horner, tg::zeros({n}), x, {.reverse = true});
  return tg::sum(tg::square(tg::sign(t) - y)) / 2;
}

// The eval asks for this to be differentiated, rather than tg::logsumexp.
tg::Tensor log_sum_exp(const tg::Tensor& x) {
  const tg::Tensor top = tg::max(x);
  return top + tg::log(tg::sum(tg::exp(x - top)));
}

// y(2) by Runge-Kutta steps, where y(0) = 0, y'[0] = x[0] and y'[i] = x[i] · y[i - 1].
tg::Tensor solve_ode(const tg::Tensor& x, std::int64_t steps) {
  const double h = 2.0 / steps;
  const auto rate = [&](const tg::Tensor& y) {
    return x * tg::pad(y, {{.low = 1, .high = -1}}, 1);
  };
  const auto step = [&](const tg::Tensor&, const tg::Tensor& y) {
    const tg::Tensor k1 = rate(y);
    const tg::Tensor k2 = rate(y + h / 2 * k1);
    const tg::Tensor k3 = rate(y + h / 2 * k2);
    const tg::Tensor k4 = rate(y + h * k3);
    return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
  };
  return tg::for_loop(0, steps, step, tg::zeros_like(x));
}

}  // namespace

Json det(std::string_view function, const Json& input, Runner& run) {
  const std::int64_t n = count_field(input, "ell");
  const auto f = [&](const tg::Tensor& flat) { return determinant(tg::reshape(flat, {n, n})); };
  const tg::Tensor a = tensor_field(input, "A");
  return to_json(function == "primal" ? run(f, a) : run(tg::grad(f), a));
}

Json hello(std::string_view function, const Json& input, Runner& run) {
  const auto f = [](const tg::Tensor& x) { return x * x; };
  const tg::Tensor x = to_tensor(input);
  return to_json(function == "square" ? run(f, x) : run(tg::grad(f), x));
}

Json kmeans(std::string_view function, const Json& input, Runner& run) {
  return to_json(run(function == "cost" ? clustering_cost : newton_direction,
                     tensor_field(input, "centroids"), tensor_field(input, "points")));
}

Json llsq(std::string_view function, const Json& input, Runner& run) {
  const std::int64_t n = count_field(input, "n");
  const tg::Tensor x = tensor_field(input, "x");
  if (function == "primal") return to_json(run(polynomial_misfit, x, n));
  return to_json(run(tg::grad(polynomial_misfit), x, n));
}

Json lse(std::string_view function, const Json& input, Runner& run) {
  const tg::Tensor x = tensor_field(input, "x");
  return to_json(function == "primal" ? run(log_sum_exp, x) : run(tg::grad(log_sum_exp), x));
}

Json ode(std::string_view function, const Json& input, Runner& run) {
  const std::int64_t steps = count_field(input, "s");
  const tg::Tensor x = tensor_field(input, "x");
  if (function == "primal") return to_json(run(solve_ode, x, steps));
  const auto last = [&](const tg::Tensor& rates) { return solve_ode(rates, steps)[-1]; };
  return to_json(run(tg::grad(last), x));
}

}  // namespace gradbench
