// Optional: a nonlinear program for Ipopt, with exact sparse derivatives. Needs Ipopt 3.14 or
// later.

#ifndef TANGRAM_IPOPT_H_
#define TANGRAM_IPOPT_H_

#include <IpTNLP.hpp>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "tangram/jit.h"
#include "tangram/solvers.h"
#include "tangram/sparse.h"

namespace tangram {

// Each tensor broadcasts to its counterpart's shape, and an infinity is no bound.
template <typename X>
struct IpoptBounds {
  std::optional<X> lower = std::nullopt;
  std::optional<X> upper = std::nullopt;
  Tensor constraints_lower = tensor(0.0);
  Tensor constraints_upper = tensor(0.0);
};

template <typename X>
struct IpoptSolution {
  X x;
  double objective;
  Tensor multipliers;  // In the constraints' shape.
};

// Minimizes objective(x), a scalar, with x and the tensor constraints(x) within their bounds. X is
// any structure of f64 tensors. Create it with `new`, for an Ipopt::SmartPtr.
template <typename X>
class IpoptProblem : public Ipopt::TNLP {
 public:
  template <typename F, typename G>
  IpoptProblem(const F& objective, const G& constraints, const X& start,
               const IpoptBounds<X>& bounds = {}, const JitOptions& options = {},
               Site site = Site::current())
      : site_(site), model_(start), start_(joined(start)) {
    const auto f = [&](const Tensor& x) -> Tensor { return objective(parted(x)); };
    Shape shape;
    const auto g = [&](const Tensor& x) {
      Tensor values = constraints(parted(x));
      shape = values.shape(site);
      return values;
    };
    const auto lagrangian = [&](const Tensor& x, const Tensor& weight, const Tensor& multipliers) {
      return weight * f(x) + sum(multipliers * g(x));
    };
    const Tensor x = tensor(start_);
    constraints_ = jit(g, options).compile(x);
    multipliers_ = zeros(shape);
    gradient_ = jit(grad(f, site), options).compile(x);
    objective_ = jit(f, options).compile(x);
    const SparseOptions fixed{.fixed_pattern = true};
    jacobian_ = Matrix(sparse_jacobian(g, fixed, site), options, x);
    hessian_ =
        Matrix(sparse_hessian(lagrangian, fixed, site), options, x, tensor(1.0), multipliers_);
    set_bounds(bounds);
  }

  // These two hold for the next solve, and compile nothing.
  void set_start(const X& start) { start_ = joined(start); }
  void set_bounds(const IpoptBounds<X>& bounds) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    lower_ = bounds.lower ? joined(*bounds.lower) : std::vector(start_.size(), -kInfinity);
    upper_ = bounds.upper ? joined(*bounds.upper) : std::vector(start_.size(), kInfinity);
    constraints_lower_ = elements_like(multipliers_, bounds.constraints_lower);
    constraints_upper_ = elements_like(multipliers_, bounds.constraints_upper);
  }

  // It throws unless the last solve converged, to Ipopt's tolerance or its acceptable one.
  const IpoptSolution<X>& solution(Site site = Site::current()) const {
    if (!has_converged_)
      detail::fail("Ipopt has not converged\nhelp: last_iterate() has the point where it stopped",
                   site);
    return last_iterate(site);
  }
  const IpoptSolution<X>& last_iterate(Site site = Site::current()) const {
    if (!last_) detail::fail("Ipopt has not reached any point of this problem", site);
    return *last_;
  }

  // ---- What Ipopt calls

  using Index = Ipopt::Index;

  bool get_nlp_info(Index& n, Index& m, Index& jacobian_entries, Index& hessian_entries,
                    IndexStyleEnum& style) override {
    last_.reset();
    has_converged_ = false;
    inside_ = start_;
    for (std::size_t i = 0; i < inside_.size(); ++i)
      inside_[i] = std::min(std::max(start_[i], lower_[i]), upper_[i]);
    n = static_cast<Index>(start_.size());
    m = static_cast<Index>(constraints_lower_.size());
    jacobian_entries = static_cast<Index>(jacobian_.values.size());
    hessian_entries = static_cast<Index>(hessian_.values.size());
    style = C_STYLE;
    return true;
  }

  bool get_bounds_info(Index, double* lower, double* upper, Index, double* constraints_lower,
                       double* constraints_upper) override {
    std::ranges::copy(lower_, lower);
    std::ranges::copy(upper_, upper);
    std::ranges::copy(constraints_lower_, constraints_lower);
    std::ranges::copy(constraints_upper_, constraints_upper);
    return true;
  }

  // A warm start takes the multipliers of the last solve.
  bool get_starting_point(Index, bool wants_x, double* x, bool wants_bound_multipliers,
                          double* of_lower, double* of_upper, Index, bool wants_multipliers,
                          double* multipliers) override {
    if (wants_x) std::ranges::copy(start_, x);
    if (wants_multipliers) std::ranges::copy(multipliers_.to_vector(), multipliers);
    if (wants_bound_multipliers) {
      of_lower_.resize(start_.size());
      of_upper_.resize(start_.size());
      std::ranges::copy(of_lower_, of_lower);
      std::ranges::copy(of_upper_, of_upper);
    }
    return true;
  }

  bool eval_f(Index n, const double* x, bool, double& value) override {
    return run(objective_, std::span(x, n), std::span(&value, 1));
  }
  bool eval_grad_f(Index n, const double* x, bool, double* gradient) override {
    return run(gradient_, std::span(x, n), std::span(gradient, n));
  }
  bool eval_g(Index n, const double* x, bool, Index m, double* values) override {
    return run(constraints_, std::span(x, n), std::span(values, m));
  }

  bool eval_jac_g(Index n, const double* x, bool, Index, Index, Index* rows, Index* columns,
                  double* values) override {
    return jacobian_.give({std::span(values ? x : inside_.data(), n)}, rows, columns, values);
  }
  bool eval_h(Index n, const double* x, bool, double weight, Index m, const double* multipliers,
              bool, Index, Index* rows, Index* columns, double* values) override {
    return hessian_.give({std::span(values ? x : inside_.data(), n), weight,
                          std::span(values ? multipliers : constraints_lower_.data(), m)},
                         rows, columns, values);
  }

  void finalize_solution(Ipopt::SolverReturn status, Index n, const double* x,
                         const double* of_lower, const double* of_upper, Index m, const double*,
                         const double* multipliers, double objective, const Ipopt::IpoptData*,
                         Ipopt::IpoptCalculatedQuantities*) override {
    has_converged_ = status == Ipopt::SUCCESS || status == Ipopt::STOP_AT_ACCEPTABLE_POINT;
    of_lower_.assign(of_lower, of_lower + n);
    of_upper_.assign(of_upper, of_upper + n);
    multipliers_ = tensor(std::span(multipliers, m), multipliers_.shape());
    last_ = IpoptSolution<X>{parted(tensor(std::span(x, n))), objective, multipliers_};
  }

 private:
  static bool are_finite(std::span<const double> numbers) {
    return std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); });
  }

  static bool run(const std::optional<Executable>& code, std::span<const double> x,
                  std::span<double> y) {
    code.value().run({x}, {y});
    return are_finite(y);
  }

  // A compiled sparse derivative, and memory for its results.
  struct Matrix {
    Matrix() = default;
    template <typename F, typename... Args>
    Matrix(const F& derivative, const JitOptions& options, const Args&... args) {
      const auto sized = [&](const Args&... x) {
        SparseMatrix matrix = derivative(x...);
        values.resize(matrix.values.size());
        return matrix;
      };
      code = jit(sized, options).compile(args...);
      rows.resize(values.size());
      columns.resize(values.size());
    }

    // Ipopt asks first for the pattern alone, and then for the values alone.
    bool give(std::initializer_list<Input> inputs, Index* own_rows, Index* own_columns,
              double* own_values) {
      const std::span<double> found(own_values ? own_values : values.data(), values.size());
      code.value().run(inputs, {rows, columns, found});
      if (own_values) return are_finite(found);
      std::ranges::copy(rows, own_rows);
      std::ranges::copy(columns, own_columns);
      return true;
    }

    std::optional<Executable> code;
    std::vector<double> values;
    std::vector<std::int32_t> rows;
    std::vector<std::int32_t> columns;
  };

  std::vector<double> elements_like(const Tensor& model, const Tensor& given) const {
    return broadcast_to({given, site_}, model.shape(site_)).to_vector(site_);
  }

  // The elements of a structure like the variables, one tensor after the other.
  std::vector<double> joined(const X& given) const {
    const std::vector<Tensor> models = tensors_of(model_);
    std::vector<Tensor> parts = tensors_of(given);
    if (parts.size() != models.size())
      detail::fail("the start and the bounds need a tensor for each of the variables", site_);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (models[i].dtype(site_) != DType::f64)
        detail::fail("Ipopt's variables have to be f64", site_);
      parts[i] =
          broadcast_to({convert({parts[i], site_}, DType::f64), site_}, models[i].shape(site_));
    }
    return detail::solvers::packed(parts, site_).to_vector(site_);
  }

  X parted(const Tensor& all) const {
    return detail::unflatten(model_, detail::solvers::unpacked(all, tensors_of(model_)));
  }

  Site site_;
  X model_;
  std::vector<double> start_;
  std::vector<double> inside_;  // The start, within its bounds, where the patterns are taken.
  std::vector<double> lower_;
  std::vector<double> upper_;
  std::vector<double> constraints_lower_;
  std::vector<double> constraints_upper_;

  std::optional<Executable> objective_;
  std::optional<Executable> gradient_;
  std::optional<Executable> constraints_;
  Matrix jacobian_;
  Matrix hessian_;

  // From the last solve.
  std::optional<IpoptSolution<X>> last_;
  bool has_converged_ = false;
  Tensor multipliers_;
  std::vector<double> of_lower_;  // The bounds' multipliers.
  std::vector<double> of_upper_;
};

}  // namespace tangram

#endif  // TANGRAM_IPOPT_H_
