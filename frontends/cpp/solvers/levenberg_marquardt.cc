// Levenberg-Marquardt as a trust-region method, in unknowns scaled by the Jacobian's columns, after
// Moré. One SVD gives the step for every damping.

#include <cmath>
#include <utility>

#include "frontends/cpp/solvers/implicit.h"
#include "tangram/linalg.h"
#include "tangram/transforms.h"

namespace tangram::detail::solvers {
namespace {

using enum SolveStatus;

constexpr double kLeastAgreement = 1e-4;
constexpr int kMostDampings = 30;

// The linearized residuals, in the singular vectors of the scaled Jacobian.
class Model {
 public:
  Model(const Tensor& jacobian, const Tensor& scales, const Tensor& residuals) : scales_(scales) {
    const auto [u, s, vh] = svd(jacobian / scales);
    const Tensor is_kept = s > 4 * epsilon_of(s.dtype()) * max(s);
    has_full_rank_ = all(is_kept);
    slopes_ = select(is_kept, s, 1);
    target_ = select(is_kept, -matmul(residuals, u), 0);
    directions_ = vh;
  }

  const Tensor& has_full_rank() const { return has_full_rank_; }
  // The length of the part of the residuals that a step can remove.
  Tensor reach() const { return norm(target_); }

  Tensor step(const Operand& damping) const {
    return slopes_ * target_ / (square(slopes_) + damping);
  }

  // Newton's method on 1/‖step‖, which is concave in the damping, never overshoots.
  Tensor step_within(const Tensor& radius) const {
    using Search = std::pair<Tensor, Tensor>;
    const auto is_too_long = [&](const Search& search) {
      return (norm(step(search.first)) > 1.1 * radius) & (search.second < kMostDampings);
    };
    const auto damp = [&](const Search& search) {
      const auto& [damping, count] = search;
      const Tensor length = norm(step(damping));
      const Tensor rate = sum(square(step(damping) / length) / (square(slopes_) + damping));
      return Search(damping + (length / radius - 1) / rate, count + 1);
    };
    return step(while_loop(is_too_long, damp, Search(zeros_like(radius), counter())).first);
  }

  // As a part of the sum of squares, which is length².
  Tensor expected_gain(const Tensor& step, const Tensor& length) const {
    const Tensor removed = slopes_ * step / length;
    return dot(removed, 2 * target_ / length - removed);
  }

  Tensor in_unknowns(const Tensor& step) const { return matmul(step, directions_) / scales_; }

 private:
  Tensor scales_, has_full_rank_, slopes_, target_, directions_;
};

struct Fit {
  Attempt attempt;
  Tensor residuals;
  Tensor scales;
  Tensor radius;
  Tensor last_reach;  // Infinite unless the last step was taken.
};
TANGRAM_FIELDS(Fit, attempt, residuals, scales, radius, last_reach);

Fit advance(const Fit& fit, const Map& f, double tolerance, int64_t most, Site site) {
  const auto& [x, running, iterations] = fit.attempt;
  const double epsilon = epsilon_of(x.dtype());
  const Tensor slopes = jacobian(f, site)(x);
  const Tensor columns = norm(slopes, 0);
  const Tensor scales = maximum(fit.scales, columns);
  const Model model(slopes, select(scales > 0, scales, 1), fit.residuals);
  const Tensor length = norm(fit.residuals);
  const Tensor size = norm(columns * x);
  // Of each residual, if its terms are as large as those of J·x.
  const Tensor rounding = epsilon * (matvec(abs(slopes), abs(x)) + abs(fit.residuals));
  // The relative error of the sum of squares.
  const Tensor noise = 4 * dot(abs(fit.residuals) / length, rounding) / length;

  const Tensor radius = select(iterations > 0, fit.radius, select(size > 0, size, length));
  const Tensor step = model.step_within(radius);
  const Tensor trial = x + model.in_unknowns(step);
  const Tensor residuals = f(trial);
  // With the noise on both sides, a step that is too small to judge is taken on the model's word.
  const Tensor agreement =
      (1 - square(norm(residuals) / length) + noise) / (model.expected_gain(step, length) + noise);
  const Tensor next_radius = select(agreement > 0.75, maximum(radius, 2 * norm(step)),
                                    select(agreement > 0.25, radius, norm(step) / 4));

  // An unknown that tends to zero meets no relative tolerance, but the residuals lose sight of it.
  const Tensor unseen = select(columns > 0, matmul(rounding, abs(slopes) / columns) / columns, 0);
  const Tensor is_close = all(abs(model.in_unknowns(model.step(0))) <= tolerance * abs(x) + unseen);
  const Tensor is_in_noise =
      (model.reach() >= fit.last_reach) &
      (square(fit.last_reach / length) <= maximum(noise, std::cbrt(epsilon * epsilon)));
  const Tensor is_done = is_close | is_in_noise | (length == 0);
  const Tensor is_taken = (agreement > kLeastAgreement) & ~is_in_noise;
  const Tensor status = verdict({{~(all_finite(columns) & is_finite(length)), not_finite},
                                 {is_done & model.has_full_rank(), converged},
                                 {is_done, singular},
                                 {all(trial == x) & ~(agreement > 0.75), stalled}});
  return {after(iterations + 1, most, select(is_taken, trial, x), status),
          select(is_taken, residuals, fit.residuals), scales, next_radius,
          select(is_taken, model.reach(), kInfinity)};
}

}  // namespace

Solution<Tensors> run_levenberg_marquardt(const Problem& problem,
                                          const LevenbergMarquardtOptions& options) {
  const Site site = problem.site;
  const Unknowns unknowns(problem.x, site);
  const DType dtype = unknowns.dtype();
  const double tolerance =
      tolerance_or(options.tolerance, dtype == DType::f32 ? 1e-5 : 1e-10, "tolerance", site);
  const int64_t most = at_least(0, options.max_iterations, "max_iterations", site);
  const Map f = unknowns.residual_map(problem.f);

  const auto search = [&] {
    const Tensor& x = unknowns.vector();
    const Fit first{after(counter(), most, x, verdict({})), f(x), zeros_like(x), zeros({}, dtype),
                    full({}, kInfinity, dtype)};
    return iterate(
        first, [&](const Fit& fit) { return advance(fit, f, tolerance, most, site); }, site);
  };
  // Its Jacobian is the whole Hessian: JᵀJ alone is right only where the residuals vanish.
  const auto gradient = [&](const Tensor& x) {
    const auto [residuals, pull_back] = vjp(f, x, site);
    return pull_back(residuals);
  };
  return solution_of(unknowns, search, gradient, dense_solver());
}

}  // namespace tangram::detail::solvers
