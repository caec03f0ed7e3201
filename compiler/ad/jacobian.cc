#include "compiler/ad/jacobian.h"

#include <algorithm>
#include <string>
#include <vector>

#include "compiler/ad/across_ranks.h"
#include "compiler/ad/batching/batch.h"
#include "compiler/ad/custom.h"
#include "compiler/ad/limits/limits.h"
#include "compiler/ad/limits/marking.h"
#include "compiler/ad/linearize.h"
#include "compiler/ad/transpose.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/op_builders.h"
#include "compiler/support/status.h"

namespace tangram::ad {
namespace {

using ir::Parameter;
using ir::Value;
using ir::Values;

// A symbolic extent counts as large.
absl::StatusOr<int64_t> count_elements(const std::vector<Parameter>& parameters) {
  int64_t count = 0;
  for (const Parameter& parameter : parameters) {
    const ir::Type type = parameter.value.type();
    const std::optional<ir::Extent> own = count_of(type.shape);
    if (type.is_bounded() || !own)
      return error("a Jacobian cannot be taken of or in {}\nhelp: pad_to_match it", type);
    count = std::min(count + own->bound().value_or(ir::kMaxElements), int64_t{1} << 62);
  }
  return count;
}

// Every tensor of `type` that has a single 1, along a new first axis.
Value basis(const ir::Type& type) {
  const ir::Extent count = count_of(type.shape).value();
  const ir::Type square{count.bound().value_or(0) < INT32_MAX ? DType::i32 : DType::i64,
                        {count, count}};
  const Value row = iota(square, 0);
  return reshape(convert(equal(row, iota(square, 1)), type.dtype),
                 ir::concat(ir::Shape{count}, type.shape));
}

struct Swept {
  Values values;  // The function's own.
  Values blocks;
};

// The linear part, or its adjoint, on the basis of its one linear argument. Only that argument is
// seeded, so the others' zeros stay symbolic.
absl::StatusOr<Swept> sweep_basis(ir::Function function, const Values& arguments, const Ints& wrt,
                                  const Ints& of, bool reverse, bool is_first) {
  TG_ASSIGN_OR_RETURN(Linearized parts, linearize(function, wrt, of));
  if (!is_first) erase_effects(parts.primal);
  // Every rank takes the same seeds.
  TG_RETURN_IF_ERROR(reverse ? require_replicated_results(parts.linear, "a Jacobian by rows")
                             : require_replicated_arguments(parts.linear, "a Jacobian by columns"));
  if (reverse) {
    TG_ASSIGN_OR_RETURN(parts.linear, transpose(parts.linear, parts.graph, "transposed"));
  }
  const ir::Type seed = parts.linear.arguments()[0].value.type();
  TG_ASSIGN_OR_RETURN(const ir::Graph batched,
                      batch(parts.linear, {0}, count_of(seed.shape).value()));

  ir::Builder& builder = ir::Builder::current();
  const Value seeds = basis(seed);
  const Values outputs = builder.inline_call(parts.primal, arguments);
  const size_t count = function.results().size();
  return Swept{
      first_of(outputs, count),
      builder.inline_call(batched.entry(), concat(Values{seeds}, all_after(outputs, count)))};
}

// A complex tensor as a real one with a last axis of 2.
Value in_parts(Value z) {
  if (!is_complex(z.dtype())) return z;
  const ir::Shape shape = concat(z.shape(), ir::Shape{1});
  const Value real_part = reshape(real(z), shape);
  return ir::concatenate({real_part, reshape(imag(z), shape)}, z.rank());
}

Value from_parts(Value x, int64_t axis) {
  const auto part = [&](int64_t i) {
    return reshape(slice_axis(x, axis, i, i + 1),
                   pick(x.shape(), ir::other_axes(x.rank(), Ints{axis})));
  };
  const Value real_part = part(0);
  return complex(real_part, part(1));
}

// The same function, with its complex arguments at `wrt` and its complex results at `of` in parts.
absl::StatusOr<ir::Graph> over_reals(ir::Function function, const Ints& wrt, const Ints& of) {
  ir::Graph graph = ir::Graph::beside(function);
  ir::Builder builder(graph.add_function(function.name(), function.location()));
  const ir::Builder::Scope scope(builder);
  Values arguments;
  for (const Parameter& parameter : function.arguments()) {
    const ir::Type type = parameter.value.type();
    const bool is_parted = is_complex(type.dtype) && ir::contains(wrt, std::ssize(arguments));
    const ir::Type parts{real_of(type.dtype), concat(type.shape, ir::Shape{2})};
    const Value own = builder.add_argument(is_parted ? parts : type, parameter.name);
    arguments.push_back(is_parted ? from_parts(own, type.rank()) : own);
  }
  Values results = builder.inline_call(function, arguments);
  for (int64_t i : of) results[i] = in_parts(results[i]);
  TG_RETURN_IF_ERROR(builder.finish(with_values(function.results(), results)));
  return graph;
}

absl::StatusOr<ir::Graph> complex_jacobian(ir::Function function, const Ints& wrt, const Ints& of,
                                           Sweep sweep, size_t auxiliary) {
  TG_ASSIGN_OR_RETURN(const ir::Graph real, over_reals(function, wrt, of));
  TG_ASSIGN_OR_RETURN(const ir::Graph blocks, jacobian(real.entry(), wrt, sweep, auxiliary));
  ir::Graph graph = ir::Graph::beside(function);
  ir::Builder builder(graph.add_function("main", function.location()));
  const ir::Builder::Scope scope(builder);
  Values arguments = builder.add_arguments(function.arguments());
  for (int64_t i : wrt) arguments[i] = in_parts(arguments[i]);
  Values results = builder.inline_call(blocks.entry(), arguments);
  const Values outputs = pick(values_of(function.results()), of);
  for (size_t block = 0; block < of.size() * wrt.size(); ++block) {
    const Value z = outputs[block / wrt.size()];
    if (is_complex(z.dtype()))
      results[auxiliary + block] = from_parts(results[auxiliary + block], z.rank());
  }
  TG_RETURN_IF_ERROR(builder.finish(with_values(blocks.entry().results(), results)));
  return graph;
}

}  // namespace

absl::StatusOr<ir::Graph> jacobian(ir::Function function, const Ints& wrt, Sweep sweep,
                                   size_t auxiliary) {
  TG_RETURN_IF_ERROR(check_wrt(function.arguments(), wrt));
  const size_t differentiated = function.results().size() - auxiliary;
  const Ints of = inexact_positions(first_of(function.results(), differentiated));
  const std::vector<Parameter> inputs = ir::pick(function.arguments(), wrt);
  const std::vector<Parameter> outputs = ir::pick(function.results(), of);
  TG_ASSIGN_OR_RETURN(const int64_t columns, count_elements(inputs));
  TG_ASSIGN_OR_RETURN(const int64_t rows, count_elements(outputs));
  if (std::ranges::any_of(values_of(concat(inputs, outputs)), is_complex, &Value::dtype))
    return complex_jacobian(function, wrt, of, sweep, auxiliary);
  if (sweep == Sweep::kCheaper) {
    // A custom rule may lack either mode.
    if (!check_forward_mode(function).ok())
      return jacobian(function, wrt, Sweep::kReverse, auxiliary);
    if (rows < columns) {
      if (absl::StatusOr<ir::Graph> blocks = jacobian(function, wrt, Sweep::kReverse, auxiliary);
          blocks.ok())
        return blocks;
    }
  }
  const bool reverse = sweep == Sweep::kReverse;
  TG_ASSIGN_OR_RETURN(const Marked marked, Marked::create(function, wrt, of));

  ir::Graph graph = ir::Graph::beside(function);
  ir::Builder builder(graph.add_function("main", function.location()));
  const ir::Builder::Scope scope(builder);
  const Values arguments = builder.add_arguments(function.arguments());
  std::vector<Swept> sweeps;
  for (int64_t seeded : reverse ? of : wrt) {
    const bool is_first = sweeps.empty();
    TG_ASSIGN_OR_RETURN(sweeps.emplace_back(),
                        sweep_basis(marked.function(), arguments, reverse ? wrt : Ints{seeded},
                                    reverse ? Ints{seeded} : of, reverse, is_first));
  }

  std::vector<Parameter> blocks;
  if (auxiliary > 0) {
    const Values values =
        sweeps.empty() ? builder.inline_call(function, arguments) : sweeps[0].values;
    blocks = all_after(with_values(function.results(), values), differentiated);
  }
  for (size_t z = 0; z < outputs.size(); ++z) {
    for (size_t w = 0; w < inputs.size(); ++w) {
      Value block = reverse ? sweeps[z].blocks[w] : sweeps[w].blocks[z];
      if (!reverse)
        block = transpose(block, ir::concat(ir::axes_between(1, block.rank()), Ints{0}));
      block = reshape(block, ir::concat(outputs[z].value.shape(), inputs[w].value.shape()));
      const bool has_names = !outputs[z].name.empty() && !inputs[w].name.empty();
      blocks.push_back(
          {convert(block, outputs[z].value.dtype()),
           has_names ? fmt::format("d_{}_by_{}", outputs[z].name, inputs[w].name) : ""});
    }
  }
  TG_RETURN_IF_ERROR(builder.finish(blocks));
  graph.entry().erase_unused_ops();
  if (!reverse) TG_RETURN_IF_ERROR(check_tangents_exist(graph.entry()));
  return with_limits(std::move(graph), auxiliary);
}

}  // namespace tangram::ad
