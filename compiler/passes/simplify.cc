#include "compiler/passes/simplify.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/composites/indexing.h"
#include "compiler/composites/origins.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/effects.h"
#include "compiler/ir/flow.h"
#include "compiler/ir/op_builders.h"
#include "compiler/ir/ranks.h"
#include "compiler/passes/constants.h"
#include "compiler/passes/rewrite.h"
#include "compiler/reference/evaluator.h"

namespace tangram::passes {
namespace {

using ir::Op;
using ir::OpSpec;
using ir::pick;
using ir::positions_in;
using ir::Shape;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// The merged_* functions keep every broadcast in one form: it stretches, and its input has no unit
// axis and is neither a broadcast nor a transpose.

Value merged_reshape(Value x, const Shape& shape) {
  if (x.is(Reshape)) x = x.producer().input();
  if (const auto splat = splat_of(x)) return ir::full(shape, *splat);
  const Ints from = long_axes(x.shape());
  const Ints to = long_axes(shape);
  if (x.is(BroadcastInDim) && pick(x.shape(), from) == pick(shape, to)) {
    const Op broadcast = x.producer();
    return broadcast_in_dim(broadcast.input(), shape,
                            pick(to, positions_in(from, broadcast.get(ir::attr::axes))));
  }
  return reshape(x, shape);
}

Value merged_transpose(Value x, Ints permutation) {
  const Shape shape = pick(x.shape(), permutation);
  if (x.is(BroadcastInDim)) {
    const Op broadcast = x.producer();
    return broadcast_in_dim(broadcast.input(), shape,
                            positions_in(permutation, broadcast.get(ir::attr::axes)));
  }
  if (x.is(Transpose)) {
    permutation = pick(x.producer().get(ir::attr::permutation), permutation);
    x = x.producer().input();
  }
  const bool keeps_order = std::ranges::is_sorted(pick(permutation, long_axes(shape)));
  return keeps_order ? merged_reshape(x, shape) : transpose(x, permutation);
}

Value merged_broadcast(Value x, const Shape& shape, Ints axes) {
  const Ints kept = long_axes(x.shape());
  x = merged_reshape(x, pick(x.shape(), kept));
  axes = pick(axes, kept);
  if (x.is(BroadcastInDim)) {
    axes = pick(axes, x.producer().get(ir::attr::axes));
    x = x.producer().input();
  } else if (x.is(Transpose)) {
    axes = pick(axes, ir::inverse_permutation(x.producer().get(ir::attr::permutation)));
    x = x.producer().input();
  }
  const Ints needed = long_axes(shape);
  if (axes.size() < needed.size() || axes.empty()) return broadcast_in_dim(x, shape, axes);
  return merged_reshape(merged_transpose(x, positions_in(axes, needed)), shape);
}

Value fold_splats(OpSpec spec, const Values& operands) {
  std::vector<Array> scalars;
  for (Value operand : operands) {
    std::optional<Array> splat = splat_of(operand);
    if (!splat) return {};
    scalars.push_back(*std::move(splat));
  }
  const Shape shape = std::exchange(spec.result.shape, {});
  return ir::full(shape, reference::evaluate(spec, scalars));
}

// 1 / x, if x is one power of two throughout, so that dividing and multiplying agree exactly.
Value exact_reciprocal(Value x) {
  const std::optional<Array> splat = splat_of(x);
  if (!splat || !is_float(x.dtype()) || is_half(x.dtype())) return {};
  int exponent = 0;
  const bool is_power_of_two = std::abs(std::frexp(splat->real(0), &exponent)) == 0.5;
  if (!is_power_of_two || std::abs(exponent) > 100) return {};
  return full_like(x, 1 / splat->real(0));
}

// For an op that commutes: tries the identities that look at its second operand.
Value commuted_identity(ir::OpKind kind, Value a, Value b) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const bool is_bool = a.dtype() == DType::boolean;
  switch (kind) {
    case Add: return b.is(Neg) ? a - b.producer().input() : Value();
    case Mul:
      if (is_splat(b, -1)) return -a;
      return is_splat(b, 1) ? a : Value();
    case Max: return is_float(a.dtype()) && is_splat(b, -kInfinity) ? a : Value();
    case Min: return is_float(a.dtype()) && is_splat(b, kInfinity) ? a : Value();
    case And:
      if (is_splat(b, 0)) return b;
      return a == b || (is_bool && is_splat(b, 1)) ? a : Value();
    case Or:
      if (is_bool && b.is(Not) && b.producer().input() == a) return full_like(a, 1);
      if (is_bool && is_splat(b, 1)) return b;
      return a == b || is_splat(b, 0) ? a : Value();
    default: return {};
  }
}

// The axis along which `x` counts from 0, if it is an integer that holds the count.
std::optional<int64_t> counted_axis(Value x) {
  if (!is_integer(x.dtype()) || size_of(x.dtype()) < 4 || !x.type().is_static() ||
      x.type().element_count() > INT32_MAX)
    return std::nullopt;
  if (x.is(Iota)) return x.producer().get(ir::attr::axis);
  if (x.is(Convert) && x.producer().input().is(Iota)) return counted_axis(x.producer().input());
  if (!x.is(BroadcastInDim) || x.producer().input().is(BroadcastInDim)) return std::nullopt;
  const std::optional<int64_t> axis = counted_axis(x.producer().input());
  if (!axis) return std::nullopt;
  const int64_t mapped_value = x.producer().get(ir::attr::axes)[*axis];
  return x.shape()[mapped_value] == x.producer().input().shape()[*axis]
             ? std::optional(mapped_value)
             : std::nullopt;
}

// x[arange(n), i] walks its first axis, so that it can run row by row with its neighbours.
Value with_counts_as_walks(const OpSpec& spec, Values operands) {
  ir::Indexing indexing = ir::Indexing::of(spec);
  const size_t given = operands.size();
  for (int64_t i = std::ssize(indexing.indexed) - 1, at = std::ssize(operands) - 1; i >= 0;
       --i, --at) {
    const int64_t axis = indexing.indexed[i];
    const std::optional<int64_t> follows = counted_axis(operands[at]);
    if (!follows || !operands[0].type().is_static() ||
        operands[at].shape()[*follows].size() > operands[0].shape()[axis].size() ||
        std::ranges::count(indexing.walks, axis, &ir::Indexing::Walk::axis) > 0)
      continue;
    indexing.walks.push_back({axis, *follows});
    indexing.indexed.erase(indexing.indexed.begin() + i);
    operands.erase(operands.begin() + at);
  }
  return operands.size() == given
             ? Value()
             : ir::Builder::current().create(indexing.spec(spec.kind, spec.result), operands);
}

// Whether a gather or a scatter pairs each element with the one in the same place, as the windows
// of a 1×1 convolution do.
bool moves_nothing(const OpSpec& spec, Value whole, const Shape& part) {
  const auto indexing = ir::Indexing::of(spec);
  return indexing.indexed.empty() && whole.shape() == part &&
         keeps_others_in_step(indexing, part, part);
}

Value simplify_scatter(const OpSpec& spec, const Values& operands) {
  const Value x = operands[0];
  const Value updates = operands[1];
  if (is_empty(updates.shape())) return x;
  if (spec.kind == ScatterAdd && moves_nothing(spec, x, updates.shape())) return x + updates;
  return with_counts_as_walks(spec, operands);
}

// The part of a concatenation that a slice takes exactly, or null.
Value part_taken(const OpSpec& slice, Value x) {
  // Else slicing out every part would take quadratic time.
  constexpr int64_t kPartsSearched = 32;
  if (!x.is(Concatenate) || !x.type().is_static() ||
      slice.get(ir::attr::stride) != Ints(x.rank(), 1))
    return {};
  const int64_t axis = x.producer().get(ir::attr::axis);
  Ints start(x.rank(), 0);
  for (int64_t i = 0; i < kPartsSearched && start[axis] <= slice.get(ir::attr::start)[axis]; ++i) {
    const Value part = x.producer().operand(i);
    if (start == slice.get(ir::attr::start) && part.type() == slice.result) return part;
    start[axis] += part.shape()[axis].size();
  }
  return {};
}

Value identity(ir::OpKind kind, const Values& operands) {
  const Value a = operands.front();
  const Value b = operands.back();
  switch (kind) {
    case Neg:
    case Not: return a.is(kind) ? a.producer().input() : Value();
    case Sub: return b.is(Neg) ? a + b.producer().input() : Value();
    case Div: {
      if (is_splat(b, 1)) return a;
      const Value reciprocal = exact_reciprocal(b);
      return reciprocal ? a * reciprocal : Value();
    }
    case Pow:
      if (is_splat(b, 0)) return full_like(a, 1);
      if (is_splat(b, 2)) return a * a;
      return is_splat(b, 1) ? a : Value();
    case Lt:
      return counted_axis(a) && is_splat(b, 0) ? ir::full(a.type().with(DType::boolean), 0)
                                               : Value();
    case Select:
      if (is_splat(a, 0)) return b;
      if (is_splat(a, 1)) return operands[1];
      return a.is(Not) ? select(a.producer().input(), b, operands[1]) : Value();
    default: {
      const Value simpler = commuted_identity(kind, a, b);
      return simpler ? simpler : commuted_identity(kind, b, a);
    }
  }
}

Value simplify_elementwise(const OpSpec& spec, const Values& operands);

// op(broadcast(a), broadcast(b)) is computed only on the axes along which a or b varies.
Value sink_broadcasts(OpSpec spec, Values operands) {
  const Shape shape = spec.result.shape;
  Ints varying;
  for (Value operand : operands) {
    if (!operand.is(BroadcastInDim)) return {};
    varying = ir::concat(varying, operand.producer().get(ir::attr::axes));
  }
  std::ranges::sort(varying);
  varying.erase(std::ranges::unique(varying).begin(), varying.end());
  if (varying.size() == long_axes(shape).size()) return {};

  spec.result.shape = pick(shape, varying);
  for (Value& operand : operands) {
    const Op broadcast = operand.producer();
    operand = merged_broadcast(broadcast.input(), spec.result.shape,
                               positions_in(varying, broadcast.get(ir::attr::axes)));
  }
  return merged_broadcast(simplify_elementwise(spec, operands), shape, varying);
}

Value simplify_elementwise(const OpSpec& spec, const Values& operands) {
  if (const Value folded = fold_splats(spec, operands)) return folded;
  if (const Value sunk = sink_broadcasts(spec, operands)) return sunk;
  if (const Value simpler = identity(spec.kind, operands)) return simpler;
  if (const Value folded = fold_small_constants(spec, operands)) return folded;
  return ir::Builder::current().create(spec, operands);
}

// An extremum of a broadcast is taken only along the axes on which that varies.
Value extremum_of_broadcast(const OpSpec& spec, Op broadcast) {
  const Ints& axes = spec.get(ir::attr::axes);
  const Ints mapped = broadcast.get(ir::attr::axes);
  const Ints reduced =
      ir::positions_where(mapped, [&](int64_t axis) { return ir::contains(axes, axis); });
  const Ints kept = pick(mapped, ir::other_axes(std::ssize(mapped), reduced));
  return merged_broadcast(reduce(spec.kind, broadcast.input(), reduced), spec.result.shape,
                          positions_in(ir::other_axes(broadcast.result().rank(), axes), kept));
}

// −x, up to the signs of its zeros, if that takes no negation; or else null.
Value without_negation(Value x) {
  if (x.is(Neg)) return x.producer().input();
  if (!x.is(Select)) return {};
  const Values sides = x.producer().operands();
  if (sides[1].is(Neg) && is_splat(sides[2], 0))
    return select(sides[0], sides[1].producer().input(), sides[2]);
  if (sides[2].is(Neg) && is_splat(sides[1], 0))
    return select(sides[0], sides[1], sides[2].producer().input());
  return {};
}

Value simplify_op(Op op, const Values& operands, DataFolder& data) {
  const OpSpec spec = op.spec();
  const ir::Type& type = spec.result;
  if (is_empty(type.shape)) return ir::full(type, 0);
  if (const Value folded = data.fold(spec, operands)) return folded;
  if (ir::is_elementwise(spec.kind)) return simplify_elementwise(spec, operands);
  if (spec.kind == Constant) {
    const std::optional<Array> splat = splat_of(op.result());
    return splat ? ir::full(type.shape, *splat) : Value();
  }
  if (spec.kind == Iota) {
    return type.shape[spec.get(ir::attr::axis)] == 1 ? ir::full(type, 0)
                                                     : short_iota_as_broadcast(spec);
  }
  if (const Value folded = fold_small_constants(spec, operands)) return folded;

  const Value x = operands[0];
  const bool reads_nothing = is_empty(x.shape());
  if (spec.kind == ReduceSum && type.dtype == DType::i64 && is_splat(x, 1) && x.type().is_static())
    return ir::full(type,
                    static_cast<double>(product(pick(x.type().sizes(), spec.get(ir::attr::axes)))));
  if (ir::is_reduction(spec.kind)) {
    if (reads_nothing) return ir::full(type.shape, identity_of(spec.kind, type.dtype));
    // The cotangents of a difference then sum the same terms. A negation would turn +0 into −0.
    if (const Value opposite = spec.kind == ReduceSum ? without_negation(x) : Value())
      return 0 - sum(opposite, spec.get(ir::attr::axes));
    const bool is_extremum = spec.kind == ReduceMax || spec.kind == ReduceMin;
    return is_extremum && x.is(BroadcastInDim) && x.type().is_static()
               ? extremum_of_broadcast(spec, x.producer())
               : Value();
  }
  if (ir::is_cumulative(spec.kind)) return type.shape[spec.get(ir::attr::axis)] == 1 ? x : Value();
  if (ir::is_scatter(spec.kind)) return simplify_scatter(spec, operands);
  switch (spec.kind) {
    case Gather:
      if (reads_nothing) return ir::full(type, 0);
      if (moves_nothing(spec, x, type.shape)) return x;
      if (const Value walked = with_counts_as_walks(spec, operands)) return walked;
      return operands.size() == 1 || ir::Indexing::of(spec).clamps
                 ? fold_splats({Convert, {}, type}, {x})
                 : Value();
    case Require: return is_splat(operands[1], 1) ? x : Value();
    case DotGeneral: return reads_nothing ? ir::full(type, 0) : Value();
    case Reshape: return merged_reshape(x, type.shape);
    case Transpose: return merged_transpose(x, spec.get(ir::attr::permutation));
    case BroadcastInDim: return merged_broadcast(x, type.shape, spec.get(ir::attr::axes));
    case Slice:
      if (const Value part = part_taken(spec, x)) return part;
      [[fallthrough]];
    case Reverse: return fold_splats({Convert, {}, type}, {x});
    case Pad: return reads_nothing ? merged_broadcast(operands[1], type.shape, {}) : Value();
    case Concatenate: {
      Values parts = operands;
      std::erase_if(parts, [](Value part) { return is_empty(part.shape()); });
      return concatenate(parts, spec.get(ir::attr::axis));
    }
    default: return {};
  }
}

// A carry that nothing needs is made to stand still, and any other such result to be zero. Both
// then leave the op, with all that only they used.
absl::StatusOr<Values> without_unused_results(const ir::Control& op, CopyRegion copy,
                                              const ir::ValueSet& needed) {
  if (ir::has_rule(op.spec.kind)) return keep_control(op, copy);
  const Values models = op.op.results();
  return op.with_regions([&](int64_t region, const Values& own) -> absl::StatusOr<Values> {
    TG_ASSIGN_OR_RETURN(Values results, copy(op.regions[region], concat(op.invariants, own)));
    if (op.spec.kind == While && region == 1) return results;
    const Values carries = own_arguments(op.op, 0);
    for (size_t i = 0; i < results.size(); ++i) {
      const bool is_carry = i < op.carries.size();
      if (!needed.contains(is_carry ? carries[i] : models[i]))
        results[i] = is_carry ? own[i] : zeros_like(results[i]);
    }
    return results;
  });
}

}  // namespace

absl::StatusOr<ir::Graph> simplify(ir::Function function) {
  std::optional<ir::ValueSet> needed;
  DataFolder data;
  const auto simplified = [&](Op op, const Values& operands) {
    return simplify_op(op, operands, data);
  };
  return rewrite(function, simplified, {}, [&](const ir::Control& op, CopyRegion copy) {
    if (!needed)
      needed = ir::Flow(function.ops())
                   .upstream(concat(values_of(function.results()), effect_inputs(function)));
    return without_unused_results(op, copy, *needed);
  });
}

absl::StatusOr<ir::Graph> drop_derivative_markers(ir::Function function) {
  const auto unmarked = [](Op op, const Values& operands) {
    const bool is_marker =
        op.kind() == StopGradient || op.kind() == WithTangent || op.kind() == Mark;
    return is_marker ? operands[0] : Value();
  };
  const auto without_rule = [](const ir::Control& op, CopyRegion copy) {
    const bool is_marker = ir::has_rule(op.spec.kind) ||
                           (op.spec.kind == Checkpoint && op.spec.get(ir::attr::recomputes) == 0);
    return is_marker ? copy(op.regions[0], op.all()) : keep_control(op, copy);
  };
  return rewrite(function, unmarked, {}, without_rule, [](Op op, const Values& operands) {
    return calls(op, ir::kOnRanks) ? operands : keep_call(op, operands);
  });
}

}  // namespace tangram::passes
