#include "compiler/ir/op_builders.h"

#include <algorithm>
#include <limits>

#include "compiler/ir/scaling.h"
#include "compiler/ir/shape_rules.h"

namespace tangram::ir {
namespace {

Value create(const OpSpec& spec, const Values& operands) {
  return Builder::current().create(spec, operands);
}

// For the ops that are the identity whenever they keep the type of their first operand.
Value create_if_type_changes(const OpSpec& spec, const Values& operands) {
  const std::vector<Type> types = types_of(operands);
  const absl::StatusOr<Type> type = infer_type(spec, types);
  return type.ok() && *type == types[0] ? operands[0] : create(spec, operands);
}

}  // namespace

Value constant(const Array& elements) { return Builder::current().constant(elements); }

Value full(const Shape& shape, const Array& scalar) {
  return broadcast_in_dim(constant(scalar), shape, {});
}

Value full(const Type& type, double number) {
  return full(type.shape, Array::scalar(type.dtype, number));
}

Value iota(const Type& type, int64_t axis) {
  return create({OpKind::Iota, {{attr::axis, axis}}, type}, {});
}

Value extent_value(const Extent& extent, DType dtype) {
  if (extent.is_static()) return full({dtype, {}}, extent.size());
  return convert(sum(full({DType::i64, {extent}}, 1), {0}), dtype);
}

Value apply(OpKind kind, const Values& operands) { return create({kind}, operands); }

Value convert(Value x, DType dtype) {
  return create_if_type_changes({OpKind::Convert, {}, {dtype, {}}}, {x});
}

Value with_tangent(Value value, Value other) {
  return is_inexact(value.dtype()) ? apply(OpKind::WithTangent, {value, other}) : value;
}

Value require(Value x, Value condition, std::string message, Value detail) {
  return create({OpKind::Require, {{attr::message, std::move(message)}}},
                detail ? Values{x, condition, detail} : Values{x, condition});
}

Value polygamma(int64_t order, Value x) {
  return create({OpKind::Polygamma, {{attr::order, order}}}, {x});
}

Value reduce_precision(Value x, int64_t exponent_bits, int64_t fraction_bits) {
  return create({OpKind::ReducePrecision,
                 {{attr::exponent_bits, exponent_bits}, {attr::fraction_bits, fraction_bits}}},
                {x});
}

Value bitcast(Value x, DType dtype) {
  return x.dtype() == dtype ? x : create({OpKind::Bitcast, {}, {dtype, {}}}, {x});
}

// Negative numbers count down, so all their bits but the sign are flipped.
Value with_negatives_flipped(Value bits) {
  return select(less(bits, 0), bits ^ std::numeric_limits<double>::infinity(), bits);
}

Value integer_like(Value model, int64_t number) {
  Array scalar = Array::uninitialized(model.dtype(), {});
  scalar.set_integer(0, number);
  return full(model.shape(), scalar);
}

Value conj(Value x) {
  if (x.is(OpKind::Conj)) return x.producer().input();
  return is_complex(x.dtype()) ? apply(OpKind::Conj, {x}) : x;
}

Value imag(Value x) { return is_complex(x.dtype()) ? apply(OpKind::Imag, {x}) : full_like(x, 0); }

Value abs(Value x) {
  if (!is_complex(x.dtype())) return apply(OpKind::Abs, {x});
  const Value real_part = real(x);
  return hypot(real_part, imag(x));
}

Value sign(Value x) {
  if (!is_complex(x.dtype())) return apply(OpKind::Sign, {x});
  const Value real_part = real(x);
  const ScaledPoint point(real_part, imag(x));
  const auto [cosine, sine] = point.direction();
  const Value direction = complex(cosine, sine);
  return select(equal(point.square, 0), 0, direction);
}

Value is_finite(Value x) {
  if (!is_complex(x.dtype())) return apply(OpKind::IsFinite, {x});
  const Value real_is_finite = is_finite(real(x));
  return real_is_finite & is_finite(imag(x));
}

Value reduce(OpKind kind, Value x, Ints axes) {
  std::ranges::sort(axes);
  return create_if_type_changes({kind, {{attr::axes, std::move(axes)}}}, {x});
}

Value unreduce(Value reduced, const Shape& shape, const Ints& axes) {
  return broadcast_in_dim(reduced, shape, other_axes(std::ssize(shape), axes));
}

Value dot_general(Value lhs, Value rhs, const DotAxes& axes) {
  return create({OpKind::DotGeneral,
                 {{attr::lhs_batch, axes.lhs_batch},
                  {attr::rhs_batch, axes.rhs_batch},
                  {attr::lhs_contracting, axes.lhs_contracting},
                  {attr::rhs_contracting, axes.rhs_contracting}}},
                {lhs, rhs});
}

Value einsum(const Values& operands, const Network& network, const Shape& shape) {
  return create(network.spec({.shape = shape}), operands);
}

Value cumulative(OpKind kind, Value x, int64_t axis) {
  return create({kind, {{attr::axis, axis}}}, {x});
}

Value as_index(Value x) {
  const DType dtype = x.dtype();
  if (!is_integer(dtype)) return x;
  // A huge index has to stay out of range, and not turn negative.
  if (dtype == DType::u64) x = minimum(x, integer_like(x, INT64_MAX));
  return convert(x, size_of(dtype) < 4 || dtype == DType::i32 ? DType::i32 : DType::i64);
}

Value gather(Value x, const Values& indices, const Indexing& indexing, const Shape& shape) {
  return create(indexing.spec(OpKind::Gather, {x.dtype(), shape}),
                concat(Values{x}, map(indices, as_index)));
}

Value scatter(OpKind kind, Value x, Value updates, const Values& indices,
              const Indexing& indexing) {
  return create(indexing.spec(kind, x.type()), concat(Values{x, updates}, map(indices, as_index)));
}

Value reverse(Value x, Ints axes) {
  std::ranges::sort(axes);
  return axes.empty() ? x : create({OpKind::Reverse, {{attr::axes, axes}}}, {x});
}

Value swap_first_axes(Value x) { return transpose(x, with_first(1, x.rank())); }

Value transpose(Value x, const Ints& permutation) {
  if (permutation == all_axes(x.rank())) return x;
  return create({OpKind::Transpose, {{attr::permutation, permutation}}}, {x});
}

Value reshape(Value x, const Shape& shape) {
  return create_if_type_changes({OpKind::Reshape, {}, {x.dtype(), shape}}, {x});
}

Value broadcast_in_dim(Value x, const Shape& shape, const Ints& axes) {
  if (shape == x.shape() && axes == all_axes(x.rank())) return x;
  return create({OpKind::BroadcastInDim, {{attr::axes, axes}}, {x.dtype(), shape}}, {x});
}

Value slice(Value x, const Ints& start, Ints limit, const Ints& stride) {
  const Shape shape = x.shape();
  for (size_t axis = 0; axis < std::min(limit.size(), shape.size()); ++axis) {
    if (limit[axis] == kToEnd && shape[axis].is_static()) limit[axis] = shape[axis].size();
  }
  return create_if_type_changes(
      {OpKind::Slice, {{attr::start, start}, {attr::limit, limit}, {attr::stride, stride}}}, {x});
}

Value slice_axis(Value x, int64_t axis, int64_t start, int64_t limit) {
  Ints starts(x.rank(), 0);
  Ints limits(x.rank(), kToEnd);
  starts[axis] = start;
  limits[axis] = limit;
  return slice(x, starts, limits, Ints(x.rank(), 1));
}

Value pad(Value x, Value fill, const Ints& low, const Ints& high, const Ints& interior) {
  const OpSpec spec{OpKind::Pad,
                    {{attr::low, low}, {attr::high, high}, {attr::interior, interior}}};
  const Ints none(x.rank(), 0);
  const bool may_shift = low != none || interior != none;
  return may_shift ? create(spec, {x, fill}) : create_if_type_changes(spec, {x, fill});
}

Value pad_axis(Value x, const Array& fill, int64_t axis, int64_t low, int64_t high) {
  const Ints none(x.rank(), 0);
  Ints lows = none;
  Ints highs = none;
  lows[axis] = low;
  highs[axis] = high;
  return pad(x, constant(fill), lows, highs, none);
}

Value shifted(Value x, const Array& fill, int64_t axis, int64_t distance) {
  if (x.shape()[axis].is_static()) return pad_axis(x, fill, axis, distance, -distance);
  const Value sources = iota(x.type().with(DType::i64), axis) - static_cast<double>(distance);
  return select(less(sources, 0), full(x.shape(), fill), at_positions(x, axis, sources));
}

Value resize(OpKind kind, Value x, Value count, int64_t axis, const Extent& extent) {
  Type type = x.type();
  type.shape[axis] = extent;
  return create({kind, {{attr::axis, axis}}, type}, {x, count});
}

Value pad_to(Value x, int64_t axis, const Extent& extent) {
  Type type = x.type();
  const Extent own = std::exchange(type.shape[axis], extent);
  if (own == extent) return x;
  if (own.is_bounded() || extent.is_bounded())
    return resize(OpKind::PadToMatch, x, extent_value(own, DType::i64), axis, extent);
  if (own.is_static() && extent.is_static())
    return pad_axis(x, Array::scalar(x.dtype(), 0), axis, 0, extent.size() - own.size());
  return at_positions(x, axis, iota(type.with(DType::i64), axis));
}

Value at_positions(Value x, int64_t axis, Value positions) {
  Indexing indexing{.indexed = {axis}, .clamps = false};
  for (int64_t other : other_axes(x.rank(), Ints{axis})) indexing.walks.push_back({other, other});
  return gather(x, {positions}, indexing, positions.shape());
}

Value concatenate(const Values& parts, int64_t axis) {
  return create_if_type_changes({OpKind::Concatenate, {{attr::axis, axis}}}, parts);
}

}  // namespace tangram::ir
