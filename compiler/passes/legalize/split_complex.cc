#include <algorithm>
#include <limits>

#include "compiler/composites/folding.h"
#include "compiler/passes/legalize/complex_math.h"
#include "compiler/passes/legalize/legalize.h"
#include "compiler/passes/rewrite.h"
#include "compiler/support/status.h"
#include "compiler/target/callee_lowering.h"

namespace tangram::passes {
namespace {

using ir::Op;
using ir::OpSpec;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// Every complex value is rewritten as a tg.complex of its parts. Users take the parts from it, so
// that none of those ops is left.
Value whole(const Parts& z) { return complex(z.re, z.im); }
Parts parts_of(Value z) { return {z.producer().lhs(), z.producer().rhs()}; }

// From and to a real tensor whose last axis has the two parts.
Parts deinterleaved(Value pairs) {
  const int64_t last = pairs.rank() - 1;
  const ir::Shape shape = ir::pick(pairs.shape(), ir::all_axes(last));
  return {reshape(slice_axis(pairs, last, 0, 1), shape),
          reshape(slice_axis(pairs, last, 1, 2), shape)};
}

Value interleaved(const Parts& z) {
  const ir::Shape shape = ir::concat(z.re.shape(), ir::Shape{1});
  return ir::concatenate({reshape(z.re, shape), reshape(z.im, shape)}, z.re.rank());
}

Parts split_constant(Op op) {
  const ir::Shape shape = op.result().shape();
  const std::optional<Array> splat = splat_of(op.result());
  const Array elements = splat ? *splat : op.elements();
  const Array pairs = elements.reinterpreted(real_of(elements.dtype()));
  const auto part = [&](int64_t which) {
    Array array = Array::uninitialized(pairs.dtype(), elements.shape());
    for (int64_t i = 0, size = array.size(); i < size; ++i) array.set_from(i, pairs, 2 * i + which);
    return splat ? ir::full(shape, array) : ir::constant(array);
  };
  return {part(0), part(1)};
}

Value split_conversion(Value x, DType to) {
  if (!is_complex(x.dtype())) {
    const Value re = convert(x, real_of(to));
    return whole({re, full_like(re, 0)});
  }
  const Parts z = parts_of(x);
  if (to == DType::boolean) return convert(z.re, to) | convert(z.im, to);
  return is_complex(to) ? whole({convert(z.re, real_of(to)), convert(z.im, real_of(to))})
                        : convert(z.re, to);
}

// An op that is linear over the reals, and so treats each part alone.
Parts on_each_part(OpSpec spec, const Values& operands) {
  spec.result.dtype = real_of(spec.result.dtype);
  const auto on = [&](Value Parts::* part) {
    Values values = operands;
    for (Value& value : values) value = is_complex(value.dtype()) ? parts_of(value).*part : value;
    return ir::Builder::current().create(spec, values);
  };
  return {on(&Parts::re), on(&Parts::im)};
}

Parts split_product(const Parts& a, const Parts& b, const ir::DotAxes& axes) {
  return {dot_general(a.re, b.re, axes) - dot_general(a.im, b.im, axes),
          dot_general(a.re, b.im, axes) + dot_general(a.im, b.re, axes)};
}

// A reduction or a cumulative op that mixes the parts.
Parts split_fold(const OpSpec& spec, const Parts& z) {
  if (is_empty(z.re.shape())) {
    const Array identity = identity_of(spec.kind, spec.result.dtype);
    const ir::Type type = spec.result.with(z.re.dtype());
    return {ir::full(type, identity.real(0)), ir::full(type, identity.complex(0).imag())};
  }
  const auto combine = [&](const Values& a, const Values& b) {
    const Parts total = apply_to_parts(combiner_of(spec.kind), {a[0], a[1]}, {b[0], b[1]});
    return Values{total.re, total.im};
  };
  const Values totals = ir::is_reduction(spec.kind)
                            ? ir::fold({z.re, z.im}, spec.get(ir::attr::axes), combine)
                            : ir::running_fold({z.re, z.im}, spec.get(ir::attr::axis), combine);
  return {totals[0], totals[1]};
}

// The real parts choose, and the imaginary parts of those that tie choose next.
Parts split_extreme_scatter(const OpSpec& spec, const Values& operands) {
  const auto indexing = ir::Indexing::of(spec);
  const Values indices(operands.begin() + 2, operands.end());
  const Parts x = parts_of(operands[0]);
  const Parts updates = parts_of(operands[1]);
  const Value re = scatter(spec.kind, x.re, updates.re, indices, indexing);
  const double loser = identity_of(spec.kind, re.dtype()).real(0);
  const Value ties = equal(updates.re, gather(re, indices, indexing, updates.re.shape()));
  return {re, scatter(spec.kind, select(equal(x.re, re), x.im, loser),
                      select(ties, updates.im, loser), indices, indexing)};
}

// Null for an op with no complex value.
absl::StatusOr<Value> split(Op op, const Values& operands) {
  const auto has_parts = [](Value x) { return is_complex(x.dtype()); };
  const ir::OpKind kind = op.kind();
  if (kind == Complex || (!has_parts(op.result()) && std::ranges::none_of(operands, has_parts)))
    return Value();

  const OpSpec spec = op.spec();
  switch (kind) {
    case Constant: return whole(split_constant(op));
    case Iota:
      return split_conversion(
          iota(spec.result.with(real_of(spec.result.dtype)), spec.get(ir::attr::axis)),
          spec.result.dtype);
    case Convert: return split_conversion(operands[0], spec.result.dtype);
    case Imag: return parts_of(operands[0]).im;
    case DotGeneral:
      return whole(
          split_product(parts_of(operands[0]), parts_of(operands[1]), ir::DotAxes::of(spec)));
    case ScatterMax:
    case ScatterMin: return whole(split_extreme_scatter(spec, operands));
    case ReduceProd:
    case ReduceMax:
    case ReduceMin:
    case Cumprod:
    case Cummax:
    case Cummin: return whole(split_fold(spec, parts_of(operands[0])));
    case Require:
    case Select:
    case ReduceSum:
    case Cumsum:
    case Transpose:
    case Reshape:
    case BroadcastInDim:
    case Reverse:
    case Slice:
    case Pad:
    case Concatenate:
    case Gather:
    case ScatterSet:
    case ScatterAdd: return whole(on_each_part(spec, operands));
    default: break;
  }
  if (ir::is_elementwise(kind)) {
    const Parts a = parts_of(operands.front());
    const Parts b = parts_of(operands.back());
    if (ir::info(kind).form == ir::Form::Compare) return compare_parts(kind, a, b);
    if (const Parts result = apply_to_parts(kind, a, b); result.re) return whole(result);
  }
  return error("{} has no lowering for complex numbers", op.name());
}

Values in_parts(const Values& values) {
  Values parts;
  for (Value x : values)
    parts = concat(std::move(parts), is_complex(x.dtype()) ? x.producer().operands() : Values{x});
  return parts;
}

// The reverse, for values with the element types of `models`.
Values from_parts(const Values& parts, const Values& models) {
  auto next = parts.begin();
  return map(models, [&](Value model) {
    const Value first = *next++;
    return is_complex(model.dtype()) ? whole({first, *next++}) : first;
  });
}

// The parts are carried and stacked separately, so each can be updated in place.
absl::StatusOr<Values> split_control(const ir::Control& op, CopyRegion copy) {
  const auto split_region = [&](int64_t region, const Values& own) -> absl::StatusOr<Values> {
    TG_ASSIGN_OR_RETURN(const Values results,
                        copy(op.regions[region],
                             concat(op.invariants, from_parts(own, own_arguments(op.op, region)))));
    return in_parts(results);
  };
  TG_ASSIGN_OR_RETURN(const Values parts,
                      control(op.spec, in_parts(op.carries), in_parts(op.inputs),
                              std::ssize(op.regions), split_region));
  return from_parts(parts, op.op.results());
}

absl::StatusOr<Values> split_call(Op op, const Values& operands, const TargetInfo& target) {
  const Values models = op.results();
  const Ints positions =
      positions_where(concat(operands, models), [](Value x) { return is_complex(x.dtype()); });
  if (positions.empty()) return keep_call(op, operands);
  const bool interleaves = ir::callee_as<CalleeLowering>(op.spec()).interleaves_complex(target);
  OpSpec call = op.spec().with({interleaves ? ir::attr::interleaved : ir::attr::split, positions});
  call.results.clear();
  for (const ir::Type& type : types_of(models)) {
    const bool has_parts = is_complex(type.dtype);
    const ir::Type real{real_of(type.dtype),
                        has_parts && interleaves ? concat(type.shape, ir::Shape{2}) : type.shape};
    call.results.insert(call.results.end(), has_parts && !interleaves ? 2 : 1, real);
  }
  const auto as_pairs = [](Value x) {
    return is_complex(x.dtype()) ? interleaved(parts_of(x)) : x;
  };
  TG_ASSIGN_OR_RETURN(Values results,
                      ir::Builder::current().create_call(
                          call, interleaves ? map(operands, as_pairs) : in_parts(operands)));
  if (!interleaves) return from_parts(results, models);
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_complex(models[i].dtype())) results[i] = whole(deinterleaved(results[i]));
  }
  return results;
}

Value enter(int64_t, const ir::Parameter& parameter) {
  ir::Builder& builder = ir::Builder::current();
  const ir::Type type = parameter.value.type();
  if (!is_complex(type.dtype)) return builder.add_argument(type, parameter.name);
  return whole(deinterleaved(builder.add_argument(
      {real_of(type.dtype), ir::concat(type.shape, ir::Shape{2})}, parameter.name)));
}

Value leave(int64_t, Value result) {
  return is_complex(result.dtype()) ? interleaved(parts_of(result)) : result;
}

}  // namespace

absl::StatusOr<ir::Graph> split_complex(ir::Function function, const TargetInfo& target) {
  return rewrite(function, split, {enter, leave}, split_control,
                 [&](Op op, const Values& operands) { return split_call(op, operands, target); });
}

}  // namespace tangram::passes
