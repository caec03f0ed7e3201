#include "compiler/ad/jacobian.h"

#include <algorithm>
#include <string>
#include <vector>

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
    if (is_complex(type.dtype)) {
      return error(
          "a Jacobian needs real tensors, not {}\nhelp: take real and imaginary parts as tensors "
          "of their own",
          type);
    }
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

// The linear part, or its adjoint, on the basis of its one linear argument. Only that argument is
// seeded, so the others' zeros stay symbolic.
absl::StatusOr<Values> sweep_basis(ir::Function function, const Values& arguments, const Ints& wrt,
                                   const Ints& of, bool reverse, bool is_first) {
  TG_ASSIGN_OR_RETURN(Linearized parts, linearize(function, wrt, of));
  if (!is_first) erase_effects(parts.primal);
  if (reverse) {
    TG_ASSIGN_OR_RETURN(parts.linear, transpose(parts.linear, parts.graph, "transposed"));
  }
  const ir::Type seed = parts.linear.arguments()[0].value.type();
  TG_ASSIGN_OR_RETURN(const ir::Graph batched,
                      batch(parts.linear, {0}, count_of(seed.shape).value()));

  parts.linear = batched.entry();
  return parts.tangents_at(arguments, {basis(seed)});
}

}  // namespace

absl::StatusOr<ir::Graph> jacobian(ir::Function function, const Ints& wrt, Sweep sweep) {
  TG_RETURN_IF_ERROR(check_wrt(function.arguments(), wrt));
  const Ints of = inexact_positions(function.results());
  const std::vector<Parameter> inputs = ir::pick(function.arguments(), wrt);
  const std::vector<Parameter> outputs = ir::pick(function.results(), of);
  TG_ASSIGN_OR_RETURN(const int64_t columns, count_elements(inputs));
  TG_ASSIGN_OR_RETURN(const int64_t rows, count_elements(outputs));
  if (sweep == Sweep::kCheaper) {
    // A custom rule may lack either mode.
    if (!check_forward_mode(function).ok()) return jacobian(function, wrt, Sweep::kReverse);
    if (rows < columns) {
      if (absl::StatusOr<ir::Graph> blocks = jacobian(function, wrt, Sweep::kReverse); blocks.ok())
        return blocks;
    }
  }
  const bool reverse = sweep == Sweep::kReverse;
  TG_ASSIGN_OR_RETURN(const Marked marked, Marked::create(function, wrt, of));

  ir::Graph graph = ir::Graph::beside(function);
  ir::Builder builder(graph.add_function("main", function.location()));
  const ir::Builder::Scope scope(builder);
  const Values arguments = builder.add_arguments(function.arguments());
  std::vector<Values> sweeps;
  for (int64_t seeded : reverse ? of : wrt) {
    const bool is_first = sweeps.empty();
    TG_ASSIGN_OR_RETURN(sweeps.emplace_back(),
                        sweep_basis(marked.function(), arguments, reverse ? wrt : Ints{seeded},
                                    reverse ? Ints{seeded} : of, reverse, is_first));
  }

  std::vector<Parameter> blocks;
  for (size_t z = 0; z < outputs.size(); ++z) {
    for (size_t w = 0; w < inputs.size(); ++w) {
      Value block = reverse ? sweeps[z][w] : sweeps[w][z];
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
  return with_limits(std::move(graph));
}

}  // namespace tangram::ad
