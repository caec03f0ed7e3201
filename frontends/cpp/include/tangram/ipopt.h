// Optional: a nonlinear program for Ipopt, with exact sparse derivatives. Needs Ipopt 3.14 or
// later.

#ifndef TANGRAM_IPOPT_H_
#define TANGRAM_IPOPT_H_

#include <IpTNLP.hpp>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <exception>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tangram/error.h"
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
      : model_(start), start_(checked_start(start, site)) {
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
    constraints_ = jit(g, options, site).compile(x);
    multipliers_ = zeros(shape);
    gradient_ = jit(grad(f, site), options, site).compile(x);
    objective_ = jit(f, options, site).compile(x);
    const SparseOptions fixed{.fixed_pattern = true};
    jacobian_ = Matrix(sparse_jacobian(g, fixed, site), options, site, x);
    hessian_ = Matrix(sparse_hessian(lagrangian, fixed, site), options, site, x, tensor(1.0),
                      multipliers_);
    set_bounds(bounds, site);
  }

  // These two hold for the next solve, and compile nothing. A bound that is not given goes back to
  // its default.
  void set_start(const X& start, Site site = Site::current()) {
    start_ = checked_start(start, site);
  }
  void set_bounds(const IpoptBounds<X>& bounds, Site site = Site::current()) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const auto of_variables = [&](const std::optional<X>& given, const char* name, double none) {
      return given ? joined(*given, name, site) : std::vector(start_.size(), none);
    };
    const auto of_constraints = [&](const Tensor& given, const char* name) {
      return stretched(given, multipliers_, name, site).to_vector(site);
    };
    const Interval variables{of_variables(bounds.lower, "`.lower`", -kInfinity),
                             of_variables(bounds.upper, "`.upper`", kInfinity)};
    const Interval constraints{of_constraints(bounds.constraints_lower, "`.constraints_lower`"),
                               of_constraints(bounds.constraints_upper, "`.constraints_upper`")};
    variables.require_order("`.lower` has to be at most `.upper`", "", site);
    constraints.require_order("`.constraints_lower` has to be at most `.constraints_upper`",
                              "\nhelp: both are 0 by default, and an infinity is no bound", site);
    variable_bounds_ = variables;
    constraint_bounds_ = constraints;
  }

  // It throws unless the last solve converged, to Ipopt's tolerance or its acceptable one. If an
  // evaluation has thrown in a solve that did not, that is the error.
  const IpoptSolution<X>& solution(Site site = Site::current()) const {
    if (status_ == Ipopt::SUCCESS || status_ == Ipopt::STOP_AT_ACCEPTABLE_POINT)
      return last_iterate(site);
    if (failure_) std::rethrow_exception(failure_);
    if (!status_) return last_iterate(site);
    detail::fail(std::string("Ipopt has not converged: ") + cause_of(*status_) +
                     "\nhelp: last_iterate() has the point where it stopped",
                 site);
  }
  const IpoptSolution<X>& last_iterate(Site site = Site::current()) const {
    if (!last_ && failure_) std::rethrow_exception(failure_);
    if (!last_) {
      detail::fail(
          "Ipopt has not reached any point of this problem\nhelp: call OptimizeTNLP first, and see "
          "the status that it returns",
          site);
    }
    return *last_;
  }

  // ---- What Ipopt calls

  using Index = Ipopt::Index;

  bool get_nlp_info(Index& n, Index& m, Index& jacobian_entries, Index& hessian_entries,
                    IndexStyleEnum& style) override {
    last_.reset();
    status_.reset();
    failure_ = nullptr;
    inside_ = start_;
    for (std::size_t i = 0; i < inside_.size(); ++i)
      inside_[i] =
          std::min(std::max(start_[i], variable_bounds_.lower[i]), variable_bounds_.upper[i]);
    n = static_cast<Index>(start_.size());
    m = static_cast<Index>(constraint_bounds_.lower.size());
    jacobian_entries = static_cast<Index>(jacobian_.values.size());
    hessian_entries = static_cast<Index>(hessian_.values.size());
    style = C_STYLE;
    return true;
  }

  bool get_bounds_info(Index, double* lower, double* upper, Index, double* constraints_lower,
                       double* constraints_upper) override {
    std::ranges::copy(variable_bounds_.lower, lower);
    std::ranges::copy(variable_bounds_.upper, upper);
    std::ranges::copy(constraint_bounds_.lower, constraints_lower);
    std::ranges::copy(constraint_bounds_.upper, constraints_upper);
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
    return guarded([&] {
      return jacobian_.give({std::span(values ? x : inside_.data(), n)}, rows, columns, values);
    });
  }
  bool eval_h(Index n, const double* x, bool, double weight, Index m, const double* multipliers,
              bool, Index, Index* rows, Index* columns, double* values) override {
    return guarded([&] {
      return hessian_.give({std::span(values ? x : inside_.data(), n), weight,
                            std::span(values ? multipliers : constraint_bounds_.lower.data(), m)},
                           rows, columns, values);
    });
  }

  void finalize_solution(Ipopt::SolverReturn status, Index n, const double* x,
                         const double* of_lower, const double* of_upper, Index m, const double*,
                         const double* multipliers, double objective, const Ipopt::IpoptData*,
                         Ipopt::IpoptCalculatedQuantities*) override {
    status_ = status;
    of_lower_.assign(of_lower, of_lower + n);
    of_upper_.assign(of_upper, of_upper + n);
    multipliers_ = tensor(std::span(multipliers, m), multipliers_.shape());
    last_ = IpoptSolution<X>{parted(tensor(std::span(x, n))), objective, multipliers_};
  }

 private:
  static bool are_finite(std::span<const double> numbers) {
    return std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); });
  }

  static const char* cause_of(Ipopt::SolverReturn status) {
    switch (status) {
      case Ipopt::MAXITER_EXCEEDED: return "it ran out of iterations";
      case Ipopt::CPUTIME_EXCEEDED:
      case Ipopt::WALLTIME_EXCEEDED: return "it ran out of time";
      case Ipopt::STOP_AT_TINY_STEP: return "its steps became too small";
      case Ipopt::LOCAL_INFEASIBILITY: return "the constraints cannot be met near where it stopped";
      case Ipopt::DIVERGING_ITERATES: return "the iterates diverge";
      case Ipopt::RESTORATION_FAILURE: return "it could not get back to a feasible point";
      case Ipopt::INVALID_NUMBER_DETECTED: return "a function or a derivative is not finite";
      case Ipopt::TOO_FEW_DEGREES_OF_FREEDOM: return "there are more equalities than variables";
      default: return "see the status that OptimizeTNLP returned";
    }
  }

  // Ipopt would swallow an exception. Told of a failure, it tries a shorter step.
  template <typename Evaluate>
  bool guarded(const Evaluate& evaluate) {
    try {
      return evaluate();
    } catch (const Error&) {
      failure_ = std::current_exception();
      return false;
    }
  }

  bool run(const std::optional<Executable>& code, std::span<const double> x, std::span<double> y) {
    return guarded([&] {
      code.value().run({x}, {y});
      return are_finite(y);
    });
  }

  struct Interval {
    void require_order(const std::string& rule, const char* help, Site site) const {
      for (std::size_t i = 0; i < lower.size(); ++i) {
        if (lower[i] <= upper[i]) continue;
        detail::fail(rule + ", but element " + std::to_string(i) + " has " +
                         std::to_string(lower[i]) + " and " + std::to_string(upper[i]) + help,
                     site);
      }
    }

    std::vector<double> lower;
    std::vector<double> upper;
  };

  // A compiled sparse derivative, and memory for its results.
  struct Matrix {
    Matrix() = default;
    template <typename F, typename... Args>
    Matrix(const F& derivative, const JitOptions& options, Site site, const Args&... args) {
      const auto sized = [&](const Args&... x) {
        SparseMatrix matrix = derivative(x...);
        values.resize(matrix.values.size());
        return matrix;
      };
      code = jit(sized, options, site).compile(args...);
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

  static Tensor stretched(const Tensor& given, const Tensor& model, const std::string& name,
                          Site site) {
    try {
      return broadcast_to({convert({given, site}, DType::f64), site}, model.shape(site));
    } catch (const Error& cause) {
      throw Error(cause.what() + ("\nnote: in " + name), cause.kind(), cause.location());
    }
  }

  // The elements of a structure like the variables, one tensor after the other.
  std::vector<double> joined(const X& given, const std::string& name, Site site) const {
    const std::vector<Tensor> models = tensors_of(model_);
    std::vector<Tensor> parts = tensors_of(given);
    if (parts.size() != models.size())
      detail::fail(name + " needs a tensor for each of the variables", site);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (models[i].dtype(site) != DType::f64)
        detail::fail("Ipopt's variables have to be f64, but tensor " + std::to_string(i) +
                         " of the start is not",
                     site);
      parts[i] = stretched(parts[i], models[i], name, site);
    }
    return detail::solvers::packed(parts, site).to_vector(site);
  }

  std::vector<double> checked_start(const X& start, Site site) const {
    std::vector<double> elements = joined(start, "the start", site);
    if (!are_finite(elements)) detail::fail("the start has to be finite", site);
    return elements;
  }

  X parted(const Tensor& all) const {
    return detail::unflatten(model_, detail::solvers::unpacked(all, tensors_of(model_)));
  }

  X model_;
  std::vector<double> start_;
  std::vector<double> inside_;  // The start, within its bounds, where the patterns are taken.
  Interval variable_bounds_;
  Interval constraint_bounds_;

  std::optional<Executable> objective_;
  std::optional<Executable> gradient_;
  std::optional<Executable> constraints_;
  Matrix jacobian_;
  Matrix hessian_;

  // From the last solve.
  std::optional<IpoptSolution<X>> last_;
  std::optional<Ipopt::SolverReturn> status_;
  std::exception_ptr failure_;
  Tensor multipliers_;
  std::vector<double> of_lower_;  // The bounds' multipliers.
  std::vector<double> of_upper_;
};

}  // namespace tangram

#endif  // TANGRAM_IPOPT_H_
