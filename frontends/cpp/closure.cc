#include "tangram/closure.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "compiler/ad/custom.h"
#include "compiler/ad/derive.h"
#include "compiler/ad/jacobian.h"
#include "compiler/ad/limits/limits.h"
#include "compiler/ad/linearize.h"
#include "compiler/ir/control_rules.h"
#include "compiler/ir/op_builders.h"
#include "compiler/passes/shapes/binding.h"
#include "compiler/passes/shapes/bounded_extents.h"
#include "compiler/support/status.h"
#include "frontends/cpp/run_passes.h"
#include "frontends/cpp/state.h"
#include "frontends/cpp/tracer.h"

namespace tangram::detail {
namespace {

using ir::Parameter;

// `values` at the inexact positions of `parameters`, and zeros at the others.
std::vector<Parameter> with_zeros(std::vector<Parameter> parameters, const ir::Values& values) {
  auto next = values.begin();
  for (Parameter& parameter : parameters)
    parameter.value = is_inexact(parameter.value.dtype()) ? *next++ : full_like(parameter.value, 0);
  return parameters;
}

// From `linear`, a function of inexact values and then of `captured`, to one that takes a tensor
// for each of `from` and returns one for each of `to`.
Closure over_all_types(ir::Function linear, const std::vector<Parameter>& from,
                       const std::vector<Parameter>& to, const Tensors& captured, Site site) {
  ir::Graph graph;
  ir::Builder builder(graph.add_function("main", linear.location()));
  const ir::Builder::Scope scope(builder);
  ir::Values arguments = ir::pick(builder.add_arguments(from), ad::inexact_positions(from));
  for (const Tensor& tensor : captured)
    arguments.push_back(builder.add_argument(tensor.state(site).type));
  check(builder.finish(with_zeros(to, builder.inline_call(linear, arguments))), site);
  return {program_of(std::move(graph)), captured};
}

}  // namespace

bool gives_way_to(DType dtype, const Tensor::State& tensor) {
  return tensor.is_weak && is_inexact(dtype) && (is_complex(dtype) || is_float(tensor.type.dtype));
}

Tensor yielding_to(DType dtype, const Tensor& tensor, Site site) {
  return gives_way_to(dtype, tensor.state(site)) ? convert({tensor, site}, dtype) : tensor;
}

Outline yielding_to(const Outline& wanted, Outline given, Site site) {
  Tensors& tensors = given.leaves.tensors;
  for (size_t i = 0; i < std::min(tensors.size(), wanted.leaves.tensors.size()); ++i)
    tensors[i] = yielding_to(wanted.leaves.tensors[i].dtype(site), tensors[i], site);
  return given;
}

std::string difference(const Outline& wanted, const Outline& given, std::string_view here,
                       std::string_view there, Site site) {
  const Leaves& a = wanted.leaves;
  const Leaves& b = given.leaves;
  if (a.lengths != b.lengths)
    return fmt::format("its vectors have the lengths {} {}, but {} {}", a.lengths, here, b.lengths,
                       there);
  for (size_t i = 0; i < a.tensors.size(); ++i) {
    const ir::Type& first = a.tensors[i].state(site).type;
    const ir::Type& second = b.tensors[i].state(site).type;
    // Bounded extents are left to the caller.
    const auto may_agree = [](const ir::Extent& x, const ir::Extent& y) {
      return x == y || x.is_bounded() || y.is_bounded();
    };
    if (first.dtype != second.dtype || !std::ranges::equal(first.shape, second.shape, may_agree))
      return fmt::format("{} is {} {}, but {} {}", wanted.names[i], first, here, second, there);
  }
  return "";
}

Tensors record_with(
    const std::vector<Closure>& closures, const Tensors& operands, Site site,
    absl::FunctionRef<absl::StatusOr<ir::Values>(const std::vector<ir::Bound>&, const ir::Values&)>
        build) {
  Tensors all = operands;
  for (const Closure& closure : closures) all = ir::concat(std::move(all), closure.captured);
  return record(all, site, [&](const ir::Values& values) {
    std::vector<ir::Bound> bound;
    size_t taken = operands.size();
    for (const Closure& closure : closures) {
      bound.push_back(
          {closure.program->function, first_of(all_after(values, taken), closure.captured.size())});
      taken += closure.captured.size();
    }
    const absl::StatusOr<ir::Values> built = build(bound, first_of(values, operands.size()));
    if (!built.ok())
      fail(is_placed(built.status())
               ? built.status()
               : reworded(built.status(), fmt::format("the call {}", built.status().message())),
           site);
    return *built;
  });
}

Tensors call_generic(const Closure& closure, const Tensors& arguments, Site site) {
  const ir::Function function = closure.program->function;
  const std::vector<Parameter> parameters = function.arguments();
  const Tensors all = ir::concat(arguments, closure.captured);
  const bool is_static =
      std::ranges::all_of(types_of(values_of(parameters)), &ir::Type::is_static) &&
      !passes::has_bounded_extents(function);
  if (is_static || parameters.size() != all.size()) return call(closure, arguments, site);
  passes::Binding binding;
  for (int64_t i = 0; i < std::ssize(parameters); ++i) {
    const absl::Status status =
        binding.take(i, parameters[i].value.type(), all[i].state(site).type.shape);
    if (!status.ok())
      fail(error("{} has to be {}, but {}", describe_argument(parameters, i),
                 parameters[i].value.type(), status.message()),
           site);
  }
  return call({program_of(unwrap(binding.apply(function, new_count), site)), {}}, all, site);
}

Tensors call(const Closure& closure, const Tensors& arguments, Site site) {
  const ir::Function function = closure.program->function;
  const std::vector<Parameter> parameters = explicit_arguments(closure);
  if (parameters.size() != arguments.size()) {
    fail(error("the function takes {} tensors, but was given {}", parameters.size(),
               arguments.size()),
         site);
  }
  // The cotangent of a bounded result may come in its true shape. The run checks that.
  Tensors all = ir::concat(arguments, closure.captured);
  const ir::Types wanted = types_of(values_of(function.arguments()));
  for (size_t i = 0; i < all.size(); ++i) {
    if (wanted[i].is_bounded() && all[i].state(site).type.shape != wanted[i].shape)
      return call_generic(closure, arguments, site);
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    const ir::Type type = parameters[i].value.type();
    const Tensor::State& given = arguments[i].state(site);
    all[i] = yielding_to(type.dtype, all[i], site);
    if (all[i].state(site).type == type) continue;
    fail(error("{} has to be {}, but is {}", describe_argument(parameters, i), type,
               describe(given)),
         site);
  }
  if (!is_tracing()) return compute_now(function, all, site);
  return record(all, site, [&](const ir::Values& values) {
    return ir::Builder::current().inline_call(function, values);
  });
}

void require_tensors(const Leaves& differentiated, Site site) {
  if (!differentiated.tensors.empty() || differentiated.plain_values.empty()) return;
  fail(
      error("cannot differentiate with respect to plain C++ values\nhelp: pass tangram::tensor(x)"),
      site);
}

Closure with_gradient(const Closure& closure, const std::vector<int64_t>& wrt, Site site) {
  return {program_of(run_passes(
              site,
              [&] { return ad::derive(closure.program->function, ad::Mode::kValueAndGrad, wrt); })),
          closure.captured};
}

void require_inexact(const std::vector<Parameter>& results, Site site) {
  for (const Parameter& result : results) {
    if (is_inexact(result.value.dtype())) continue;
    fail(error("cannot differentiate {}, which is {}\nhelp: return floating-point tensors alone",
               result.name, result.value.type()),
         site);
  }
}

Closure with_blocks(const Closure& closure, const std::vector<int64_t>& wrt, Blocks blocks,
                    size_t auxiliary, Site site) {
  const ir::Function function = closure.program->function;
  require_inexact(first_of(function.results(), function.results().size() - auxiliary), site);
  constexpr std::array kSweeps = {ad::Sweep::kForward, ad::Sweep::kReverse, ad::Sweep::kCheaper};
  return {program_of(run_passes(site,
                                [&] {
                                  return blocks == Blocks::hessian
                                             ? ad::derive(function, ad::Mode::kHessian, wrt)
                                             : ad::jacobian(function, wrt,
                                                            kSweeps[static_cast<size_t>(blocks)],
                                                            auxiliary);
                                })),
          closure.captured};
}

Tensors hessian_times(const Closure& closure, const Tensors& x, const Tensors& v, Site site) {
  ir::Graph product = run_passes(site, [&] {
    return ad::derive(closure.program->function, ad::Mode::kHvp, ir::all_axes(std::ssize(x)));
  });
  return call({program_of(std::move(product)), {}}, ir::concat(x, closure.captured, v), site);
}

Linearization linearize_at(const Closure& closure, const Tensors& arguments, Site site) {
  const ir::Function function = closure.program->function;
  const std::vector<Parameter> inputs = explicit_arguments(closure);
  const std::vector<Parameter> outputs = function.results();
  ad::Linearized parts = run_passes(site, [&] {
    return ad::linearize_with_limits(function, ad::inexact_positions(inputs),
                                     ad::inexact_positions(outputs));
  });
  const Closure primal{std::make_shared<Program>(std::move(parts.graph), parts.primal),
                       closure.captured};
  Tensors results = call(primal, arguments, site);
  const Tensors residuals(results.begin() + std::ssize(outputs), results.end());
  results.resize(outputs.size());
  return {results, over_all_types(parts.linear, inputs, outputs, residuals, site)};
}

void require_forward_mode(const Closure& linear, Site site) {
  check(ad::check_tangents_exist(linear.program->function), site);
}

Closure transposed(const Closure& linear, Site site) {
  // Only the inexact arguments and results take part; the captured ones are coefficients.
  const ir::Function function = linear.program->function;
  const std::vector<Parameter> inputs = explicit_arguments(linear);
  ir::Graph graph;
  const ir::Function marked = graph.add_function("linear", location_of(site));
  ir::Builder builder(marked);
  const ir::Builder::Scope scope(builder);
  ir::Values arguments;
  for (const Parameter& parameter : function.arguments()) {
    const bool is_input = arguments.size() < inputs.size();
    const bool is_left_out = is_input && !is_inexact(parameter.value.dtype());
    if (is_left_out && parameter.value.has_uses()) {
      fail(error("a function cannot be linear in {}, which is {}\nhelp: capture it instead",
                 describe_argument(inputs, arguments.size()), parameter.value.type()),
           site);
    }
    arguments.push_back(
        is_left_out ? full_like(parameter.value, 0)
                    : builder.add_argument(parameter.value.type(), parameter.name, is_input));
  }
  const std::vector<Parameter> outputs =
      with_values(function.results(), builder.inline_call(function, arguments));
  check(builder.finish(ir::pick(outputs, ad::inexact_positions(outputs))), site);
  marked.erase_unused_ops();
  const ir::Graph adjoint = run_passes(site, [&] { return ad::transpose_with_limits(marked); });
  return over_all_types(adjoint.entry(), function.results(), inputs, linear.captured, site);
}

}  // namespace tangram::detail
