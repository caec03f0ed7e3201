#include "compiler/ir/vocabulary.h"

#include <algorithm>

#include "compiler/ir/shape_rules.h"

namespace tangram::ir {
namespace {

Value create(const OpSpec& spec, const Values& operands) {
  return Builder::current().create(spec, operands);
}

// For the ops that are the identity whenever they keep the type of their first operand.
Value create_if_type_changes(const OpSpec& spec, const Values& operands) {
  std::vector<Type> types(operands.size());
  std::ranges::transform(operands, types.begin(), &Value::type);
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
  return create({OpKind::Iota, {{"axis", axis}}, type}, {});
}

Value extent_value(const Extent& extent, DType dtype) {
  if (extent.is_static()) return full({dtype, {}}, extent.size());
  return convert(sum(full({DType::i64, {extent}}, 1), {0}), dtype);
}

Value apply(OpKind kind, const Values& operands) { return create({kind}, operands); }

Value convert(Value x, DType dtype) {
  return create_if_type_changes({OpKind::Convert, {}, {dtype, {}}}, {x});
}

Value reduce(OpKind kind, Value x, Ints axes) {
  std::ranges::sort(axes);
  return create_if_type_changes({kind, {{"axes", std::move(axes)}}}, {x});
}

Value unreduce(Value reduced, const Shape& shape, const Ints& axes) {
  return broadcast_in_dim(reduced, shape, other_axes(std::ssize(shape), axes));
}

Value dot_general(Value lhs, Value rhs, const DotAxes& axes) {
  return create({OpKind::DotGeneral,
                 {{"lhs_batch", axes.lhs_batch},
                  {"rhs_batch", axes.rhs_batch},
                  {"lhs_contracting", axes.lhs_contracting},
                  {"rhs_contracting", axes.rhs_contracting}}},
                {lhs, rhs});
}

Value transpose(Value x, const Ints& permutation) {
  if (permutation == all_axes(x.rank())) return x;
  return create({OpKind::Transpose, {{"permutation", permutation}}}, {x});
}

Value reshape(Value x, const Shape& shape) {
  return create_if_type_changes({OpKind::Reshape, {}, {x.dtype(), shape}}, {x});
}

Value broadcast_in_dim(Value x, const Shape& shape, const Ints& axes) {
  if (shape == x.shape() && axes == all_axes(x.rank())) return x;
  return create({OpKind::BroadcastInDim, {{"axes", axes}}, {x.dtype(), shape}}, {x});
}

Value slice(Value x, const Ints& start, Ints limit, const Ints& stride) {
  const Shape shape = x.shape();
  for (size_t axis = 0; axis < std::min(limit.size(), shape.size()); ++axis) {
    if (limit[axis] == kToEnd && shape[axis].is_static()) limit[axis] = shape[axis].size();
  }
  return create_if_type_changes(
      {OpKind::Slice, {{"start", start}, {"limit", limit}, {"stride", stride}}}, {x});
}

Value slice_axis(Value x, int64_t axis, int64_t start, int64_t limit) {
  Ints starts(x.rank(), 0);
  Ints limits(x.rank(), kToEnd);
  starts[axis] = start;
  limits[axis] = limit;
  return slice(x, starts, limits, Ints(x.rank(), 1));
}

Value pad(Value x, Value fill, const Ints& low, const Ints& high, const Ints& interior) {
  const OpSpec spec{OpKind::Pad, {{"low", low}, {"high", high}, {"interior", interior}}};
  const Ints none(x.rank(), 0);
  const bool may_shift = low != none || interior != none;
  return may_shift ? create(spec, {x, fill}) : create_if_type_changes(spec, {x, fill});
}

Value concatenate(const Values& parts, int64_t axis) {
  return create_if_type_changes({OpKind::Concatenate, {{"axis", axis}}}, parts);
}

}  // namespace tangram::ir
