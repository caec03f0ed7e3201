#include "compiler/passes/prepare.h"

#include <algorithm>
#include <array>
#include <limits>
#include <string>

#include "compiler/ir/lower_checks.h"
#include "compiler/ir/status.h"
#include "compiler/ir/vocabulary.h"
#include "compiler/passes/loop_products.h"
#include "compiler/passes/loops.h"
#include "compiler/passes/lowerings.h"
#include "compiler/passes/products.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/scatters.h"
#include "compiler/passes/simplify.h"

namespace tangram::passes {
namespace {

using ir::DotAxes;
using ir::join;
using ir::Op;
using ir::pick;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// The most terms that one accumulator takes; its rounding error grows with their number.
constexpr int64_t kSumBlock = 4096;
// A sum along the last axis has at least this many accumulators, one in each lane.
constexpr int64_t kSumLanes = 8;

int64_t count_along(Value x, const Ints& axes) { return product(pick(x.type().sizes(), axes)); }

// A product as a broadcast multiply and a sum, which fuse with their neighbours.
Value expand_product(Op op, const Values& operands) {
  if (op.kind() != DotGeneral) return {};
  const auto [lhs, rhs] = factors_of(operands[0], operands[1], DotAxes::of(op.spec()));
  if (is_worth_blocking(lhs, rhs)) return {};
  ir::Builder& builder = ir::Builder::current();
  const std::string label = op.location().label();
  builder.set_location(
      op.location().labelled(label + (label.empty() ? "" : ", ") + "small or thin product"));

  // Loop in the order in which the larger factor is stored. The other's own axes go innermost,
  // where they reuse its elements, unless that would leave a contiguous axis of the result outside.
  const bool lhs_leads = lhs.value.type().element_count() >= rhs.value.type().element_count();
  const Factor& large = lhs_leads ? lhs : rhs;
  const Factor& small = lhs_leads ? rhs : lhs;
  const int64_t added = std::ssize(small.free);
  const bool append = lhs_leads || count_along(small.value, small.free) <= kShortExtent;
  int64_t insertion = append ? large.value.rank() : 0;
  while (std::ranges::count(large.batch, insertion) > 0) ++insertion;

  ir::Shape shape = large.value.shape();
  const ir::Shape extra = pick(small.value.shape(), small.free);
  shape.insert(shape.begin() + insertion, extra.begin(), extra.end());
  Ints large_axes = ir::all_axes(large.value.rank());
  for (int64_t& axis : large_axes) axis += axis >= insertion ? added : 0;
  Ints small_free = ir::all_axes(added);
  for (int64_t& axis : small_free) axis += insertion;
  const Ints batch = pick(large_axes, large.batch);
  const Ints large_free = pick(large_axes, large.free);
  const Ints contracting = pick(large_axes, large.contracting);
  const Ints small_axes =
      pick(join(batch, contracting, small_free),
           ir::inverse_permutation(join(small.batch, small.contracting, small.free)));

  const Value repeated = broadcast_in_dim(large.value, shape, large_axes);
  const Value total = sum(repeated * broadcast_in_dim(small.value, shape, small_axes), contracting);
  Ints order =
      lhs_leads ? join(batch, large_free, small_free) : join(batch, small_free, large_free);
  for (int64_t& axis : order) {
    axis -= std::ranges::count_if(contracting, [axis](int64_t gone) { return gone < axis; });
  }
  return transpose(total, order);
}

// The outermost axis needs nothing here: the planner cuts it into blocks.
Value blocked_sum(Value x, Ints axes) {
  const Ints shape = x.type().sizes();
  const int64_t outermost =
      std::ranges::find_if(shape, [](int64_t size) { return size > 1; }) - shape.begin();
  int64_t terms = 1;
  for (int64_t axis : axes) terms *= axis == outermost ? 1 : shape[axis];
  const bool in_lanes = !axes.empty() && axes.back() == x.rank() - 1;
  if (terms <= kSumBlock * (in_lanes ? kSumLanes : 1)) return sum(x, axes);

  const int64_t axis = axes.back();
  if (axes.size() > 1) {
    axes.pop_back();
    return blocked_sum(blocked_sum(x, {axis}), axes);
  }
  const int64_t whole = shape[axis] / kSumBlock * kSumBlock;
  ir::Shape blocks = x.shape();
  blocks[axis] = kSumBlock;
  blocks.insert(blocks.begin() + axis, whole / kSumBlock);
  const Value total =
      blocked_sum(sum(reshape(slice_axis(x, axis, 0, whole), blocks), {axis + 1}), axes);
  return whole == shape[axis] ? total : total + sum(slice_axis(x, axis, whole, shape[axis]), axes);
}

// Transposes a much-repeated operand so that the axis that vectors will run along comes last.
Value pack_broadcast(Value x, const ir::OpSpec& spec) {
  const Ints shape = spec.result.sizes();
  const Ints& axes = spec.ints("axes");
  const auto found = std::ranges::find(axes, first_unrolled_axis(shape) - 1);
  if (found == axes.end() || product(shape) < kRepeatsWorthPacking * x.type().element_count()) {
    return {};
  }
  const Ints last = {found - axes.begin()};
  const Ints order = join(ir::other_axes(x.rank(), last), last);
  return broadcast_in_dim(transpose(x, order), spec.result.shape, pick(axes, order));
}

// f(x)[i] as f(x[i]), where nothing else needs f(x): a lookup in a quantized table converts only
// what it reads. `x` is the image of `original`.
Value gather_before(Value original, Value x, absl::FunctionRef<Value(Value)> gather,
                    int depth = 0) {
  constexpr int kMaxDepth = 8;
  const Op op = original.producer();
  if (!op || !ir::is_elementwise(op.kind()) || !original.has_one_use() || depth == kMaxDepth)
    return gather(x);
  Values operands = x.producer().operands();
  for (size_t i = 0; i < operands.size(); ++i)
    operands[i] = gather_before(op.operand(i), operands[i], gather, depth + 1);
  return ir::Builder::current().create(op.spec(), operands);
}

Value sink_gather(Op op, const Values& operands) {
  const ir::OpSpec spec = op.spec();
  const auto indexing = ir::Indexing::of(spec);
  const bool shrinks = spec.result.element_count() < op.input().type().element_count();
  if (operands.size() == 1 || !indexing.clamps || !shrinks) return {};
  return gather_before(op.input(), operands[0], [&](Value x) {
    if (const auto splat = splat_of(x)) return ir::full(spec.result.shape, *splat);
    return gather(x, {operands.begin() + 1, operands.end()}, indexing, spec.result.shape);
  });
}

Value arrange(Op op, const Values& operands) {
  switch (op.kind()) {
    case Gather: return sink_gather(op, operands);
    case ScatterAdd: return arrange_scatter_add(op.spec(), operands);
    case BroadcastInDim: return pack_broadcast(operands[0], op.spec());
    case ReduceSum:
      return is_float(op.result().dtype()) ? blocked_sum(operands[0], op.ints("axes")) : Value();
    default: return {};
  }
}

// Each pass copies the graph, so one that has nothing to do is left out.
struct Lowering {
  absl::StatusOr<ir::Graph> (*run)(ir::Function);
  bool (*is_needed_for)(Value);
};

constexpr std::array<Lowering, 5> kLowerings = {{
    {widen_halves, [](Value x) { return is_half(x.dtype()); }},
    {lower_einsums, [](Value x) { return x.is(Einsum); }},
    {scale_products, [](Value x) { return x.is(ReduceProd) || x.is(Cumprod); }},
    {split_complex, [](Value x) { return is_complex(x.dtype()); }},
    {expand_ops,
     [](Value x) {
       return x.is(NextAfter) || x.is(ReducePrecision) || x.is(Argsort) || x.is(Cumsum) ||
              x.is(ScatterAdd);
     }},
}};

}  // namespace

absl::StatusOr<ir::Graph> prepare(ir::Function function, bool packs_panels) {
  TG_RETURN_IF_ERROR(require_static(function));
  TG_ASSIGN_OR_RETURN(ir::Graph graph, drop_derivative_markers(function));
  if (has_checks(graph.entry())) {
    TG_ASSIGN_OR_RETURN(graph, lower_checks(graph.entry()));
  }
  // Merging loops brings the loops inside them side by side.
  while (has_scans_to_merge(graph.entry())) {
    TG_ASSIGN_OR_RETURN(graph, simplify(graph.entry()));
    TG_ASSIGN_OR_RETURN(graph, merge_scans(graph.entry()));
  }
  for (const Lowering& lowering : kLowerings) {
    if (std::ranges::none_of(graph.entry().values(), lowering.is_needed_for)) continue;
    TG_ASSIGN_OR_RETURN(graph, lowering.run(graph.entry()));
  }
  if (graph.entry().has_nested(Scan) && graph.entry().has_nested(DotGeneral)) {
    TG_ASSIGN_OR_RETURN(graph, arrange_loop_products(graph.entry(), packs_panels));
  }
  TG_ASSIGN_OR_RETURN(graph, rewrite(graph.entry(), expand_product));
  TG_ASSIGN_OR_RETURN(graph, simplify(graph.entry()));
  if (graph.entry().has_nested(Scan) || graph.entry().has_nested(While)) {
    TG_ASSIGN_OR_RETURN(graph, hoist_invariants(graph.entry()));
    TG_ASSIGN_OR_RETURN(graph, simplify(graph.entry()));
  }
  return rewrite_regions_apart(graph.entry(), arrange);
}

}  // namespace tangram::passes
