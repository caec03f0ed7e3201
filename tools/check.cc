#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "compiler/ad/linearize.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/op_builders.h"
#include "compiler/passes/rewrite.h"
#include "compiler/support/status.h"
#include "frontends/files/file.h"
#include "tools/commands.h"
#include "tools/inputs.h"

namespace tangram::tools {
namespace {

using Arrays = std::vector<Array>;

// No one step suits every function, so the best of several counts.
constexpr std::array kSteps = {1e-4, 1e-6, 1e-8};

struct Tolerances {
  double differences;
  double adjoint;
};
constexpr Tolerances kForF64 = {1e-6, 1e-10};
constexpr Tolerances kForF32 = {1e-3, 1e-4};

constexpr Tolerances kForF16 = {2e-2, 1e-2};
constexpr Tolerances kForBf16 = {1e-1, 5e-2};

DType widened(DType dtype) {
  if (is_complex(dtype)) return DType::c128;
  return is_float(dtype) ? DType::f64 : dtype;
}

// x + step · direction, in the widest type of its kind.
Array moved(const Array& x, const Array* direction = nullptr, double step = 0) {
  Array result = Array::uninitialized(widened(x.dtype()), x.shape());
  for (int64_t i = 0, size = x.size(); i < size; ++i) {
    result.set_from(i, x, i);
    if (direction) result.set_complex(i, x.complex(i) + step * direction->complex(i));
  }
  return result;
}

// The function in f64 throughout, since differences in f32 are mostly rounding.
absl::StatusOr<ir::Graph> widen(ir::Function function) {
  const auto widen_op = [](ir::Op op, const ir::Values& operands) {
    if (op.kind() == ir::OpKind::Constant) return ir::constant(moved(op.elements()));
    ir::OpSpec spec = op.spec();
    const DType dtype = widened(spec.result.dtype);
    if (spec.kind == ir::OpKind::Bitcast) {
      return convert(bitcast(convert(operands[0], op.input().dtype()), spec.result.dtype), dtype);
    }
    spec.result.dtype = dtype;
    return ir::Builder::current().create(spec, operands);
  };
  // An outside function keeps the types that it was written for.
  const auto widen_call = [](ir::Op op, ir::Values operands) -> absl::StatusOr<ir::Values> {
    ir::OpSpec spec = op.spec();
    if (!calls(op, ir::kExtern)) {
      for (ir::Type& type : spec.results) type.dtype = widened(type.dtype);
      return ir::Builder::current().create_call(spec, operands);
    }
    for (size_t k = 0; k < operands.size(); ++k)
      operands[k] = convert(operands[k], op.operands()[k].dtype());
    TG_ASSIGN_OR_RETURN(ir::Values results, ir::Builder::current().create_call(spec, operands));
    for (ir::Value& result : results) result = convert(result, widened(result.dtype()));
    return results;
  };
  const auto widen_argument = [](int64_t, const ir::Parameter& parameter) {
    return ir::Builder::current().add_argument(
        parameter.value.type().with(widened(parameter.value.dtype())));
  };
  return passes::rewrite(function, widen_op, {.enter = widen_argument}, passes::keep_control,
                         widen_call);
}

// A bitcast or an outside function rounds its operands even in the widened function. The short
// steps would vanish there, and a slope that is lost in the bits would agree with a difference of
// zero.
std::vector<double> steps_for(ir::Function function) {
  const auto is_narrow = [](ir::Value x) { return widened(x.dtype()) != x.dtype(); };
  std::vector steps(kSteps.begin(), kSteps.end());
  for (ir::Op op : function.nested_ops()) {
    if (calls(op, ir::kExtern) &&
        std::ranges::any_of(ir::concat(op.operands(), op.results()), is_narrow))
      return {kSteps[0], 1e-3, 1e-2, 3e-2};
    if (op.kind() == ir::OpKind::Bitcast && is_narrow(op.input())) steps.resize(1);
  }
  return steps;
}

// Those of the coarsest type that the function uses.
Tolerances tolerances_for(ir::Function function) {
  const ir::Values values = function.values();
  const auto uses = [&](DType dtype) {
    return std::ranges::any_of(values, [&](ir::Value x) { return real_of(x.dtype()) == dtype; });
  };
  if (uses(DType::bf16)) return kForBf16;
  if (uses(DType::f16)) return kForF16;
  return uses(DType::f32) ? kForF32 : kForF64;
}

// Derivatives are linear over the reals, so a complex number counts as its two parts.
Arrays as_reals(Arrays arrays) {
  for (Array& array : arrays) array = array.reinterpreted(real_of(array.dtype()));
  return arrays;
}

// Unlike std::max, it keeps a NaN.
double larger(double a, double b) { return a > b || std::isnan(a) ? a : b; }

// How steep the function is nearby. Unlike its slope, this is not zero at a minimum.
double steepness(const Array& center, const Array& above, const Array& below) {
  double change = std::numeric_limits<double>::min();
  for (int64_t i = 0; i < center.size(); ++i) {
    for (const Array* side : {&above, &below})
      change = std::fmax(change, std::abs(side->real(i) - center.real(i)));
  }
  return change / kSteps[0];
}

// The largest difference between `tangent` and the central difference, beyond what rounding the two
// values explains, relative to the larger of the tangent and `size`.
double mismatch(const Array& tangent, const Array& above, const Array& below, double step,
                double size) {
  double difference = 0;
  for (int64_t i = 0; i < tangent.size(); ++i) {
    const double slope = (above.real(i) - below.real(i)) / (2 * step);
    // At the shortest steps rounding could explain anything, so it counts only as at the longest.
    const double rounding =
        std::numeric_limits<double>::epsilon() * std::abs(above.real(i)) / kSteps[0];
    difference = larger(difference, std::abs(slope - tangent.real(i)) - rounding);
    size = larger(size, std::abs(tangent.real(i)));
  }
  return difference / size;
}

bool is_zero(const Array& x) {
  for (int64_t i = 0, size = x.size(); i < size; ++i) {
    if (x.real(i) != 0) return false;
  }
  return true;
}

// Σ a·b, and Σ |a·b|.
std::pair<double, double> inner_product(std::span<const Array> a, std::span<const Array> b) {
  long double sum = 0;
  long double size = 0;
  for (size_t k = 0; k < a.size(); ++k) {
    for (int64_t i = 0, count = a[k].size(); i < count; ++i) {
      sum += a[k].real(i) * b[k].real(i);
      size += std::abs(a[k].real(i) * b[k].real(i));
    }
  }
  return {sum, size};
}

class Checker {
 public:
  Checker(ir::Function function, const Request& request, Arrays point, Ints wrt)
      : function_(function),
        request_(request),
        point_(std::move(point)),
        wrt_(std::move(wrt)),
        of_(ad::inexact_positions(function.results())),
        tolerances_(tolerances_for(function)),
        random_(request.seed + 1) {}

  absl::Status check() {
    if (wrt_.empty() || of_.empty()) {
      return error(
          "there is no derivative to check: the graph needs a floating-point argument and result");
    }
    const Arrays directions = draw_like(ir::pick(function_.arguments(), wrt_));
    const Arrays weights = draw_like(ir::pick(function_.results(), of_));
    const absl::StatusOr<ir::Graph> jvp = derive(function_, ad::Mode::kJvp, wrt_);
    if (!jvp.ok() && kind_of(jvp.status()) != ErrorKind::no_derivative) return jvp.status();
    TG_RETURN_IF_ERROR(jvp.ok() ? both_modes(*jvp, directions, weights)
                                : reverse_mode_alone(directions, weights));

    if (all_passed_) return absl::OkStatus();
    return error(
        "the derivatives do not check out at these inputs\n"
        "note: a NaN or an infinity, a kink such as abs at 0, a stop_gradient, a custom rule, "
        "or cancellation in f16 or bf16 has that effect");
  }

 private:
  Arrays draw_like(const std::vector<ir::Parameter>& parameters) {
    Arrays arrays;
    for (const ir::Parameter& parameter : parameters)
      arrays.push_back(draw(parameter.value.type(), -1, 1, random_));
    return arrays;
  }

  absl::Status both_modes(const ir::Graph& jvp, const Arrays& directions, const Arrays& weights) {
    TG_ASSIGN_OR_RETURN(const Arrays tangents, derivatives(jvp, directions));
    const auto name = [&](size_t k) { return fmt::format("jvp of result {}", of_[k]); };
    TG_RETURN_IF_ERROR(against_differences(directions, tangents, std::identity(), name));

    TG_ASSIGN_OR_RETURN(const Arrays cotangents, pulled_back(weights));
    const auto [forward, forward_size] = inner_product(as_reals(weights), tangents);
    const auto [reverse, reverse_size] = inner_product(cotangents, as_reals(directions));
    const double size = std::max({forward_size, reverse_size, std::numeric_limits<double>::min()});
    return judge("vjp against jvp", std::abs(forward - reverse) / size, tolerances_.adjoint,
                 forward_size == 0 && reverse_size == 0);
  }

  // The VJP gives the slope of the weighted sum of the results.
  absl::Status reverse_mode_alone(const Arrays& directions, const Arrays& weights) {
    const auto dot = [](const Arrays& a, const Arrays& b) {
      return Arrays{Array::scalar(DType::f64, inner_product(as_reals(a), b).first)};
    };
    TG_ASSIGN_OR_RETURN(const Arrays cotangents, pulled_back(weights));
    return against_differences(
        directions, dot(directions, cotangents), [&](const Arrays& y) { return dot(weights, y); },
        [](size_t) { return std::string("vjp"); });
  }

  absl::StatusOr<Arrays> pulled_back(const Arrays& weights) const {
    TG_ASSIGN_OR_RETURN(const ir::Graph vjp, derive(function_, ad::Mode::kVjp, wrt_));
    return derivatives(vjp, weights);
  }

  absl::StatusOr<Arrays> derivatives(const ir::Graph& graph, const Arrays& seeds) const {
    TG_ASSIGN_OR_RETURN(const driver::Executable executable, load(graph.entry(), request_));
    TG_ASSIGN_OR_RETURN(const Arrays all, executable.run(ir::concat(point_, seeds)));
    return as_reals({all.begin() + std::ssize(function_.results()), all.end()});
  }

  // `tangents` are those of what `observe` makes of the results.
  absl::Status against_differences(const Arrays& directions, const Arrays& tangents,
                                   const std::function<Arrays(const Arrays&)>& observe,
                                   const std::function<std::string(size_t)>& name) {
    TG_ASSIGN_OR_RETURN(const ir::Graph wide, widen(function_));
    TG_ASSIGN_OR_RETURN(const driver::Executable in_f64, load(wide.entry(), request_));
    const auto evaluate = [&](double step) -> absl::StatusOr<Arrays> {
      Arrays arguments;
      for (const Array& array : point_) arguments.push_back(moved(array));
      for (size_t k = 0; k < wrt_.size(); ++k)
        arguments[wrt_[k]] = moved(point_[wrt_[k]], &directions[k], step);
      TG_ASSIGN_OR_RETURN(const Arrays results, in_f64.run(arguments));
      return observe(as_reals(ir::pick(results, of_)));
    };
    std::vector<double> errors(tangents.size(), std::numeric_limits<double>::quiet_NaN());
    TG_ASSIGN_OR_RETURN(const Arrays center, evaluate(0));
    std::vector<double> sizes;
    for (double step : steps_for(function_)) {
      const absl::StatusOr<Arrays> above = evaluate(step);
      const absl::StatusOr<Arrays> below = evaluate(-step);
      if (!above.ok() || !below.ok()) {
        // A longer step might leave the domain of an outside function.
        if (step > kSteps[0]) break;
        return above.ok() ? below.status() : above.status();
      }
      for (size_t k = 0; k < tangents.size(); ++k) {
        const Array& up = (*above)[k];
        const Array& down = (*below)[k];
        if (step == kSteps[0]) sizes.push_back(steepness(center[k], up, down));
        errors[k] = std::fmin(errors[k], mismatch(tangents[k], up, down, step, sizes[k]));
      }
    }
    for (size_t k = 0; k < tangents.size(); ++k) {
      TG_RETURN_IF_ERROR(judge(name(k) + " against finite differences", errors[k],
                               tolerances_.differences, is_zero(tangents[k])));
    }
    return absl::OkStatus();
  }

  absl::Status judge(std::string_view what, double relative_error, double tolerance,
                     bool is_all_zero) {
    const bool passed = relative_error <= tolerance;
    all_passed_ = all_passed_ && passed;
    return files::write_file(
        "-", fmt::format(
                 "{}: {}, relative error {:.1e} (allowed {:.0e}){}\n", passed ? "ok" : "FAILED",
                 what, relative_error, tolerance,
                 passed && is_all_zero
                     ? ", but all that was compared is zero, which tests nothing: try other inputs"
                     : ""));
  }

  ir::Function function_;
  const Request& request_;
  Arrays point_;
  Ints wrt_;
  Ints of_;
  Tolerances tolerances_;
  std::mt19937_64 random_;
  bool all_passed_ = true;
};

}  // namespace

absl::Status check(ir::Function function, const Request& request) {
  TG_ASSIGN_OR_RETURN(Invocation call, read_or_draw_inputs(function, request));
  TG_ASSIGN_OR_RETURN(Ints wrt, chosen_arguments(function, request));
  TG_ASSIGN_OR_RETURN(const driver::Entry entry, driver::Entry::of(call.graph.entry()));
  return Checker(entry.function(), request, std::move(call.arguments), std::move(wrt)).check();
}

}  // namespace tangram::tools
