#include "compiler/sparse/sparse.h"

#include <algorithm>

#include "compiler/ad/across_ranks.h"
#include "compiler/ad/custom.h"
#include "compiler/ad/derive.h"
#include "compiler/ad/limits/limits.h"
#include "compiler/ad/limits/marking.h"
#include "compiler/ad/linearize.h"
#include "compiler/ad/transpose.h"
#include "compiler/ir/flow.h"
#include "compiler/passes/legalize/legalize.h"
#include "compiler/sparse/assembly.h"
#include "compiler/sparse/preparation.h"
#include "compiler/sparse/propagation.h"

namespace tangram::sparse {
namespace {

using ir::Value;
using ir::Values;

absl::StatusOr<int64_t> count_elements(const Values& tensors) {
  int64_t count = 0;
  for (const ir::Type& type : types_of(tensors)) {
    if (is_complex(type.dtype)) {
      return error(
          "a sparse derivative needs real tensors, not {}\nhelp: take real and imaginary parts as "
          "tensors of their own",
          type);
    }
    count += type.element_count();
    if (count > kMostElements) {
      return error(ErrorKind::unsupported, "a sparse derivative has at most {} rows and columns",
                   kMostElements);
    }
  }
  return count;
}

// That of all the results, or else one that holds each.
DType common_dtype(const Values& results) {
  const std::vector<DType> dtypes = map(results, &Value::dtype);
  if (!dtypes.empty() && std::ranges::count(dtypes, dtypes[0]) == std::ssize(dtypes))
    return dtypes[0];
  return dtypes.empty() || std::ranges::count(dtypes, DType::f64) > 0 ? DType::f64 : DType::f32;
}

// The identity matrix, shared out among tensors.
Operands seeds_for(const ir::Types& types) {
  Operands seeds;
  int64_t first = 0;
  for (const ir::Type& type : types) {
    const int64_t count = type.element_count();
    Operand& seed = seeds.emplace_back();
    if (count == 0) continue;
    seed.pieces.push_back({{Positions::all(count)},
                           {Positions(ir::axes_between(first, first + count))},
                           ir::full({type.dtype, {count}}, 1)});
    first += count;
  }
  return seeds;
}

// The pieces of all results, with their rows numbered throughout.
Pieces stacked(const std::vector<Pieces>& results, const ir::Types& types, DType dtype) {
  Pieces all;
  int64_t first = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    const int64_t count = types[i].element_count();
    all = concat(std::move(all),
                 Relation::from_targets(ir::axes_between(first, first + count)).moved(results[i]));
    first += count;
  }
  for (Piece& piece : all) piece.values = convert(piece.values, dtype);
  return all;
}

// The values that must not move the pattern: those that follow from the arguments at `wrt`, and
// those that change on the way to a limit, of which only the entries' values are taken.
ir::ValueSet moving_values(ir::Function primal, const Ints& wrt) {
  Values sources = pick(values_of(primal.arguments()), wrt);
  for (ir::Op op : primal.nested_ops()) {
    if (ad::is_suspect(op)) sources = concat(std::move(sources), op.results());
  }
  return sources.empty() ? ir::ValueSet() : ir::Flow(primal.ops()).downstream(sources);
}

// The linear part is transposed if `is_reverse`, and has no einsums.
struct Parts {
  ad::Linearized linearized;
  bool is_reverse;
  std::optional<ir::Graph> lowered = std::nullopt;  // It owns the linear part, if that had einsums.
};

absl::StatusOr<Parts> parts_of(ir::Function function, const Ints& wrt, const Ints& of) {
  TG_ASSIGN_OR_RETURN(const ad::Marked marked, ad::Marked::create(function, wrt, of));
  TG_ASSIGN_OR_RETURN(ad::Linearized linearized, ad::linearize(marked.function(), wrt, of));
  TG_RETURN_IF_ERROR(ad::require_one_rank(linearized.linear, "a sparse derivative"));
  // A custom rule may have no forward mode. The transpose's rows are then the columns.
  Parts parts{std::move(linearized), !ad::check_forward_mode(function).ok()};
  ir::Function& linear = parts.linearized.linear;
  if (parts.is_reverse) {
    TG_ASSIGN_OR_RETURN(linear, ad::transpose(linear, parts.linearized.graph, "transposed"));
  }
  if (linear.has_nested(ir::OpKind::Einsum)) {
    TG_ASSIGN_OR_RETURN(parts.lowered, passes::lower_einsums(linear));
    linear = parts.lowered.value().entry();
  }
  linear.erase_unused_ops();
  return parts;
}

// Builds the function's pieces on `arguments`.
absl::StatusOr<Pieces> pieces_of(ir::Function function, const Values& arguments, const Ints& wrt,
                                 const Ints& of, DType dtype, const Options& options) {
  TG_ASSIGN_OR_RETURN(const Parts owned, parts_of(function, wrt, of));
  const ad::Linearized& parts = owned.linearized;
  const size_t values = function.results().size();
  const Values residuals =
      all_after(ir::Builder::current().inline_call(parts.primal, arguments), values);
  const Values parameters = values_of(parts.linear.arguments());
  const size_t seeded = parameters.size() - residuals.size();
  const Values moving =
      pick(all_after(parameters, seeded),
           positions_among(all_after(values_of(parts.primal.results()), values),
                           moving_values(parts.primal, options.has_fixed_pattern ? wrt : Ints())));
  const Operands operands = concat(seeds_for(types_of(first_of(parameters, seeded))),
                                   map(residuals, [](Value x) { return Operand{x}; }));
  TG_ASSIGN_OR_RETURN(const std::vector<Pieces> results, propagate(parts.linear, operands, moving));
  ir::Builder::current().set_location(function.location());
  const Pieces all = stacked(results, types_of(values_of(parts.linear.results())), dtype);
  return owned.is_reverse ? map(all, mirrored) : all;
}

absl::StatusOr<ir::Graph> jacobian(ir::Function function, const Ints& wrt, bool is_symmetric,
                                   const Options& options) {
  const Ints of = ad::inexact_positions(function.results());
  const Values outputs = pick(values_of(function.results()), of);
  Sizes sizes{};
  TG_ASSIGN_OR_RETURN(sizes.columns, count_elements(pick(values_of(function.arguments()), wrt)));
  TG_ASSIGN_OR_RETURN(sizes.rows, count_elements(outputs));
  const DType dtype = common_dtype(outputs);

  ir::Graph graph = ir::Graph::beside(function);
  ir::Builder builder(graph.add_function("main", function.location()));
  const ir::Builder::Scope scope(builder);
  TG_ASSIGN_OR_RETURN(
      const Pieces pieces,
      pieces_of(function, builder.add_arguments(function.arguments()), wrt, of, dtype, options));
  TG_ASSIGN_OR_RETURN(const Values results, assemble(is_symmetric ? lower_triangle(pieces) : pieces,
                                                     sizes, dtype, options.format));
  TG_RETURN_IF_ERROR(
      builder.finish({{results[0], "rows"}, {results[1], "columns"}, {results[2], "values"}}));
  graph.entry().erase_unused_ops();
  return ad::with_limits(std::move(graph));
}

}  // namespace

absl::StatusOr<ir::Graph> derive(ir::Function function, Derivative derivative, const Ints& wrt,
                                 const Options& options) {
  TG_RETURN_IF_ERROR(ad::check_wrt(function.arguments(), wrt));
  for (const ir::Type& type : types_of(function.values())) {
    if (!type.is_static())
      return error("a sparse derivative needs the size of every axis, but the function has a {}",
                   type);
  }
  TG_ASSIGN_OR_RETURN(const ir::Graph prepared, prepare(function));
  if (derivative == Derivative::kJacobian) return jacobian(prepared.entry(), wrt, false, options);
  TG_ASSIGN_OR_RETURN(const ir::Graph gradient, ad::derive(prepared.entry(), ad::Mode::kGrad, wrt));
  return jacobian(gradient.entry(), wrt, true, options);
}

}  // namespace tangram::sparse
