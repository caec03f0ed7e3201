#include "compiler/ir/shape_rules.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "compiler/ir/status.h"

namespace tangram::ir {
namespace {

using Types = std::span<const Type>;

absl::Status check_domain(Domain domain, DType dtype) {
  const auto refuse = [&](std::string_view wanted) {
    return error("needs {} elements, not {}", wanted, name_of(dtype));
  };
  if (domain == Domain::Float && !is_float(dtype)) return refuse("floating-point");
  if (domain == Domain::Number && dtype == DType::boolean) return refuse("numeric");
  if (domain == Domain::Bits && is_float(dtype)) return refuse("bool or integer");
  return absl::OkStatus();
}

absl::Status check_same_dtype(Types types) {
  for (const Type& type : types) {
    if (type.dtype != types[0].dtype) {
      return error("needs operands of one element type, not {} and {}", name_of(types[0].dtype),
                   name_of(type.dtype));
    }
  }
  return absl::OkStatus();
}

// Distinct, and axes of `type`.
absl::Status check_axes(const Ints& axes, const Type& type) {
  for (int64_t axis : axes) {
    if (axis < 0 || axis >= type.rank()) return error("finds no axis {} in {}", axis, type);
    if (std::ranges::count(axes, axis) > 1) return error("was given axis {} twice", axis);
  }
  return absl::OkStatus();
}

absl::Status check_one_per_axis(const OpSpec& spec, const Type& type) {
  for (const auto& [name, attribute] : spec.attributes) {
    const Ints& values = std::get<Ints>(attribute);
    if (std::ssize(values) != type.rank()) {
      return error("needs one entry of `{}` for each axis of {}, not {}", name, type, values);
    }
  }
  return absl::OkStatus();
}

absl::Status needs_static(int64_t axis, const Type& type) {
  return error("cannot change axis {} of {}, whose extent is not static", axis, type);
}

absl::StatusOr<Type> elementwise(const OpSpec& spec, Types operands) {
  for (const Type& type : operands) {
    if (type.shape != operands[0].shape) {
      return error("needs operands of one shape, not {} and {}", operands[0], type);
    }
  }
  if (spec.kind == OpKind::Select) {
    if (operands[0].dtype != DType::boolean) {
      return error("needs a bool condition, not {}", operands[0]);
    }
    operands = operands.subspan(1);
  }
  TG_RETURN_IF_ERROR(check_same_dtype(operands));
  if (spec.kind == OpKind::Convert) return operands[0].with(spec.result.dtype);
  const bool is_test = info(spec.kind).form == Form::Compare || spec.kind == OpKind::IsFinite;
  return is_test ? operands[0].with(DType::boolean) : operands[0];
}

absl::StatusOr<Type> reduce(const OpSpec& spec, const Type& input) {
  const Ints& axes = spec.ints("axes");
  TG_RETURN_IF_ERROR(check_axes(axes, input));
  if (!std::ranges::is_sorted(axes)) return error("needs ascending axes, not {}", axes);
  return Type{input.dtype, pick(input.shape, other_axes(input.rank(), axes))};
}

absl::StatusOr<Type> dot_general(const DotAxes& axes, const Type& lhs, const Type& rhs) {
  TG_RETURN_IF_ERROR(check_axes(join(axes.lhs_batch, axes.lhs_contracting), lhs));
  TG_RETURN_IF_ERROR(check_axes(join(axes.rhs_batch, axes.rhs_contracting), rhs));
  const auto check_pairs = [&](std::string_view verb, const Ints& left, const Ints& right) {
    if (left.size() != right.size()) {
      return error("cannot {} axes {} with axes {}: their numbers differ", verb, left, right);
    }
    for (size_t i = 0; i < left.size(); ++i) {
      if (lhs.shape[left[i]] == rhs.shape[right[i]]) continue;
      return error(
          "cannot {} an axis of size {} (axis {} on the left) with one of size {} "
          "(axis {} on the right)",
          verb, lhs.shape[left[i]], left[i], rhs.shape[right[i]], right[i]);
    }
    return absl::OkStatus();
  };
  TG_RETURN_IF_ERROR(check_pairs("batch", axes.lhs_batch, axes.rhs_batch));
  TG_RETURN_IF_ERROR(check_pairs("contract", axes.lhs_contracting, axes.rhs_contracting));
  return Type{lhs.dtype, join(pick(lhs.shape, join(axes.lhs_batch, axes.lhs_free(lhs.rank()))),
                              pick(rhs.shape, axes.rhs_free(rhs.rank())))};
}

absl::StatusOr<Type> iota(const OpSpec& spec) {
  TG_RETURN_IF_ERROR(check_axes({spec.integer("axis")}, spec.result));
  return spec.result;
}

absl::StatusOr<Type> transpose(const OpSpec& spec, const Type& input) {
  TG_RETURN_IF_ERROR(check_one_per_axis(spec, input));
  TG_RETURN_IF_ERROR(check_axes(spec.ints("permutation"), input));
  return Type{input.dtype, pick(input.shape, spec.ints("permutation"))};
}

absl::StatusOr<Type> reshape(const OpSpec& spec, const Type& input) {
  // The element count, as a number times the named extents.
  const auto factors = [](const Type& type) {
    std::pair<int64_t, std::vector<std::string>> count(1, {});
    for (const Extent& extent : type.shape) {
      if (extent.is_static()) {
        count.first *= extent.size();
      } else {
        count.second.push_back(format_as(extent));
      }
    }
    std::ranges::sort(count.second);
    return count;
  };
  Type result = spec.result.with(input.dtype);
  if (factors(input) != factors(result)) {
    return error("cannot turn {} into {}: their element counts differ", input, result);
  }
  return result;
}

absl::StatusOr<Type> broadcast_in_dim(const OpSpec& spec, const Type& input) {
  const Ints& axes = spec.ints("axes");
  Type result = spec.result.with(input.dtype);
  TG_RETURN_IF_ERROR(check_one_per_axis(spec, input));
  TG_RETURN_IF_ERROR(check_axes(axes, result));
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    if (input.shape[axis] != 1 && input.shape[axis] != result.shape[axes[axis]]) {
      return error("cannot stretch axis {} of {} to axis {} of {}", axis, input, axes[axis],
                   result);
    }
  }
  return result;
}

absl::StatusOr<Type> slice(const OpSpec& spec, const Type& input) {
  TG_RETURN_IF_ERROR(check_one_per_axis(spec, input));
  Type result = input;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    const int64_t start = spec.ints("start")[axis];
    const int64_t stride = spec.ints("stride")[axis];
    int64_t limit = spec.ints("limit")[axis];
    if (start == 0 && limit == kToEnd && stride == 1) continue;
    if (!input.shape[axis].is_static()) return needs_static(axis, input);
    const int64_t size = input.shape[axis].size();
    if (limit == kToEnd) limit = size;
    if (stride < 1 || stride > kMaxElements) {
      return error("needs a stride from 1 to 2^44, not {}", stride);
    }
    if (start < 0 || start > limit || limit > size) {
      return error("cannot take {}:{} from axis {} of {}", start, limit, axis, input);
    }
    result.shape[axis] = (limit - start + stride - 1) / stride;
  }
  return result;
}

absl::StatusOr<Type> pad(const OpSpec& spec, const Type& input, const Type& fill) {
  TG_RETURN_IF_ERROR(check_one_per_axis(spec, input));
  if (fill.rank() != 0) return error("needs a scalar to fill with, not {}", fill);
  Type result = input;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    const int64_t low = spec.ints("low")[axis];
    const int64_t high = spec.ints("high")[axis];
    const int64_t interior = spec.ints("interior")[axis];
    if (low == 0 && high == 0 && interior == 0) continue;
    if (!input.shape[axis].is_static()) return needs_static(axis, input);
    if (interior < 0) return error("cannot have negative interior padding, {}", interior);
    const int64_t size = input.shape[axis].size();
    const int64_t gaps = std::max<int64_t>(size - 1, 0);
    if (std::min(low, high) < -kMaxElements || std::max(low, high) > kMaxElements ||
        interior > kMaxElements / std::max<int64_t>(gaps, 1)) {
      return error("was given more than 2^44 elements of padding on axis {}", axis);
    }
    const int64_t padded = low + size + gaps * interior + high;
    if (padded < 0) return error("crops more than there is of axis {} of {}", axis, input);
    result.shape[axis] = padded;
  }
  return result;
}

absl::StatusOr<Type> concatenate(const OpSpec& spec, Types inputs) {
  if (inputs.empty()) return error("needs at least one tensor");
  const int64_t axis = spec.integer("axis");
  Type result = inputs[0];
  TG_RETURN_IF_ERROR(check_axes({axis}, result));
  const Ints others = other_axes(result.rank(), Ints{axis});
  int64_t total = 0;
  for (const Type& input : inputs) {
    if (input.rank() != result.rank() || pick(input.shape, others) != pick(result.shape, others)) {
      return error("cannot join {} and {} along axis {}: their other axes differ", result, input,
                   axis);
    }
    if (!input.shape[axis].is_static()) return needs_static(axis, input);
    total = std::min(total + input.shape[axis].size(), 2 * kMaxElements);
  }
  result.shape[axis] = total;
  return result;
}

absl::StatusOr<Type> apply_rule(const OpSpec& spec, Types operands) {
  if (is_elementwise(spec.kind)) return elementwise(spec, operands);
  if (is_reduction(spec.kind)) return reduce(spec, operands[0]);
  TG_RETURN_IF_ERROR(check_same_dtype(operands));
  switch (spec.kind) {
    case OpKind::Constant: return spec.result;
    case OpKind::Iota: return iota(spec);
    case OpKind::DotGeneral: return dot_general(DotAxes::of(spec), operands[0], operands[1]);
    case OpKind::Transpose: return transpose(spec, operands[0]);
    case OpKind::Reshape: return reshape(spec, operands[0]);
    case OpKind::BroadcastInDim: return broadcast_in_dim(spec, operands[0]);
    case OpKind::Slice: return slice(spec, operands[0]);
    case OpKind::Pad: return pad(spec, operands[0], operands[1]);
    case OpKind::Concatenate: return concatenate(spec, operands);
    default: return error("has no shape rule");
  }
}

absl::Status check_result(const Type& type) {
  const absl::Status status = validate(type);
  return status.ok() ? status : error("cannot make its result: {}", status.message());
}

}  // namespace

absl::StatusOr<Type> infer_type(const OpSpec& spec, Types operands) {
  TG_RETURN_IF_ERROR(check_result(spec.result));
  const DType dtype = operands.empty() ? spec.result.dtype : operands[0].dtype;
  TG_RETURN_IF_ERROR(check_domain(info(spec.kind).domain, dtype));
  TG_ASSIGN_OR_RETURN(Type result, apply_rule(spec, operands));
  TG_RETURN_IF_ERROR(check_result(result));
  return result;
}

}  // namespace tangram::ir
