#include "compiler/ir/shape_rules.h"

#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

using Operands = std::span<const Type>;

absl::Status check_domain(Domain domain, DType dtype) {
  const auto require = [&](bool holds, std::string_view wanted) {
    return holds ? absl::OkStatus() : error("needs {} elements, not {}", wanted, name_of(dtype));
  };
  switch (domain) {
    case Domain::Number: return require(dtype != DType::boolean, "numeric");
    case Domain::Real: return require(is_integer(dtype) || is_float(dtype), "real numeric");
    case Domain::Inexact: return require(is_inexact(dtype), "floating-point");
    case Domain::Float:
      return require(is_float(dtype), is_complex(dtype) ? "real" : "floating-point");
    case Domain::Complex: return require(is_complex(dtype), "complex");
    case Domain::Integer: return require(is_integer(dtype), "integer");
    case Domain::Bits: return require(!is_inexact(dtype), "bool or integer");
    case Domain::Any: break;
  }
  return absl::OkStatus();
}

absl::Status check_same_dtype(Operands types) {
  for (const Type& type : types) {
    if (type.dtype != types[0].dtype) {
      return error("needs operands of one element type, not {} and {}", name_of(types[0].dtype),
                   name_of(type.dtype));
    }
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

absl::Status check_range(const OpSpec& spec, Key<int64_t> key, int64_t least, int64_t most) {
  const int64_t value = spec.get(key);
  if (value >= least && value <= most) return absl::OkStatus();
  return error("needs `{}` from {} to {}, not {}", key.name, least, most, value);
}

absl::StatusOr<DType> elementwise_dtype(const OpSpec& spec, DType input) {
  const DType asked = spec.result.dtype;
  switch (spec.kind) {
    case OpKind::Convert: return asked;
    case OpKind::IsFinite: return DType::boolean;
    case OpKind::Imag: return real_of(input);
    case OpKind::Complex:
      if (is_half(input)) return error("needs parts of f32 or f64, not {}", name_of(input));
      return complex_of(input);
    case OpKind::Bitcast:
      if (size_of(asked) == size_of(input) && check_domain(Domain::Real, asked).ok()) return asked;
      return error("cannot read {} as {}", name_of(input), name_of(asked));
    case OpKind::Polygamma:
      TG_RETURN_IF_ERROR(check_range(spec, attr::order, 0, kMaxPolygammaOrder));
      return input;
    case OpKind::ReducePrecision:
      TG_RETURN_IF_ERROR(check_range(spec, attr::exponent_bits, 1, 64));
      TG_RETURN_IF_ERROR(check_range(spec, attr::fraction_bits, 0, 128));
      return input;
    default: return info(spec.kind).form == Form::Compare ? DType::boolean : input;
  }
}

absl::StatusOr<Type> elementwise(const OpSpec& spec, Operands operands) {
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
  TG_ASSIGN_OR_RETURN(const DType dtype, elementwise_dtype(spec, operands[0].dtype));
  return operands[0].with(dtype);
}

absl::StatusOr<Type> reduce(const OpSpec& spec, const Type& input) {
  const Ints& axes = spec.get(attr::axes);
  TG_RETURN_IF_ERROR(check_axes(axes, input));
  if (!std::ranges::is_sorted(axes)) return error("needs ascending axes, not {}", axes);
  return Type{input.dtype, pick(input.shape, other_axes(input.rank(), axes))};
}

absl::StatusOr<Type> dot_general(const DotAxes& axes, const Type& lhs, const Type& rhs) {
  TG_RETURN_IF_ERROR(check_axes(concat(axes.lhs_batch, axes.lhs_contracting), lhs));
  TG_RETURN_IF_ERROR(check_axes(concat(axes.rhs_batch, axes.rhs_contracting), rhs));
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
  return Type{lhs.dtype, concat(pick(lhs.shape, concat(axes.lhs_batch, axes.lhs_free(lhs.rank()))),
                                pick(rhs.shape, axes.rhs_free(rhs.rank())))};
}

absl::StatusOr<Type> einsum(const OpSpec& spec, Operands operands) {
  if (operands.empty()) return error("needs at least one tensor");
  TG_RETURN_IF_ERROR(check_range(spec, attr::output, 0, std::ssize(operands)));
  Type result = spec.result.with(operands[0].dtype);
  std::vector<Type> terms(operands.begin(), operands.end());
  terms.insert(terms.begin() + spec.get(attr::output), result);

  Ints ranks;
  Shape extents;
  for (const Type& term : terms) {
    ranks.push_back(term.rank());
    extents.insert(extents.end(), term.shape.begin(), term.shape.end());
  }
  const Ints& labels = spec.get(attr::labels);
  if (ranks != spec.get(attr::ranks) || labels.size() != extents.size()) {
    return error("needs one label for each axis of terms of ranks {}", ranks);
  }
  std::map<int64_t, Extent> known;
  for (size_t i = 0; i < labels.size(); ++i) {
    const Extent& first = known.try_emplace(labels[i], extents[i]).first->second;
    if (first == extents[i]) continue;
    return error("has the label {} on axes of sizes {} and {}", labels[i], first, extents[i]);
  }
  return result;
}

// Whether the walks along `axis` stay inside it, from a start of 0.
absl::Status check_walks(const Indexing& indexing, int64_t axis, const Type& input,
                         const Type& walker) {
  const bool is_indexed = contains(indexing.indexed, axis);
  const Extent& extent = input.shape[axis];
  std::vector<Indexing::Walk> walks = indexing.walks;
  std::erase_if(walks, [&](const Indexing::Walk& walk) { return walk.axis != axis; });
  if (walks.empty() && is_indexed) return absl::OkStatus();
  // Other extents are checked once they have sizes.
  if (!extent.is_static()) return absl::OkStatus();

  double span = 1;  // Not an integer, which could overflow.
  for (const Indexing::Walk& walk : walks) {
    const Extent& length = walker.shape[walk.follows];
    if (!length.is_static()) return absl::OkStatus();
    span += static_cast<double>(walk.step) * static_cast<double>(std::abs(length.size() - 1));
  }
  // An empty tensor's walks may leave the axis, so long as Indexing::reach() can add them up.
  const int64_t room = is_empty(walker.shape) ? int64_t{1} << 62 : extent.size();
  if (span <= static_cast<double>(room)) return absl::OkStatus();
  return error("cannot fit a window of {} elements into axis {} of {}", span, axis, input);
}

// `walker` is the gather's result or the scatter's updates.
absl::Status check_indexing(const OpSpec& spec, const Type& input, const Type& walker,
                            Operands indices) {
  const size_t walks = spec.get(attr::axes).size();
  if (spec.get(attr::follow).size() != walks || spec.get(attr::steps).size() != walks) {
    return error("needs as many entries of `follow` and `steps` as of `axes`");
  }
  const Indexing indexing = Indexing::of(spec);
  TG_RETURN_IF_ERROR(check_axes(indexing.indexed, input));
  if (indices.size() != indexing.indexed.size()) {
    return error("needs one tensor of indices for each of the axes {}", indexing.indexed);
  }
  for (const Type& index : indices) {
    if (index == walker.with(DType::i32) || index == walker.with(DType::i64)) continue;
    return error("needs indices of i32 or i64 in the shape of {}, not {}", walker, index);
  }
  for (const Indexing::Walk& walk : indexing.walks) {
    TG_RETURN_IF_ERROR(check_axes({walk.axis}, input));
    TG_RETURN_IF_ERROR(check_axes({walk.follows}, walker));
    if (walk.step < 1 || walk.step > kMaxElements) {
      return error("needs a step from 1 to 2^44, not {}", walk.step);
    }
  }
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    TG_RETURN_IF_ERROR(check_walks(indexing, axis, input, walker));
  }
  return absl::OkStatus();
}

absl::StatusOr<Type> gather(const OpSpec& spec, Operands operands) {
  Type result = spec.result.with(operands[0].dtype);
  TG_RETURN_IF_ERROR(check_indexing(spec, operands[0], result, operands.subspan(1)));
  return result;
}

absl::StatusOr<Type> scatter(const OpSpec& spec, Operands operands) {
  TG_RETURN_IF_ERROR(check_same_dtype(operands.first(2)));
  TG_RETURN_IF_ERROR(check_indexing(spec, operands[0], operands[1], operands.subspan(2)));
  return operands[0];
}

absl::StatusOr<Type> unchanged(const Ints& axes, const Type& input) {
  TG_RETURN_IF_ERROR(check_axes(axes, input));
  return input;
}

absl::StatusOr<Type> iota(const OpSpec& spec) {
  TG_RETURN_IF_ERROR(check_axes({spec.get(attr::axis)}, spec.result));
  return spec.result;
}

absl::StatusOr<Type> transpose(const OpSpec& spec, const Type& input) {
  TG_RETURN_IF_ERROR(check_one_per_axis(spec, input));
  TG_RETURN_IF_ERROR(check_axes(spec.get(attr::permutation), input));
  return Type{input.dtype, pick(input.shape, spec.get(attr::permutation))};
}

absl::StatusOr<Type> reshape(const OpSpec& spec, const Type& input) {
  Type result = spec.result.with(input.dtype);
  Shape before = input.shape;
  Shape after = result.shape;
  cancel_common(before, after);
  if (!count_of(before) || count_of(before) != count_of(after)) {
    return error("cannot turn {} into {}: their element counts differ", input, result);
  }
  return result;
}

absl::StatusOr<Type> broadcast_in_dim(const OpSpec& spec, const Type& input) {
  const Ints& axes = spec.get(attr::axes);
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
    const int64_t start = spec.get(attr::start)[axis];
    const int64_t stride = spec.get(attr::stride)[axis];
    int64_t limit = spec.get(attr::limit)[axis];
    if (start == 0 && limit == kToEnd && stride == 1) continue;
    if (!input.shape[axis].is_static())
      return error("cannot cut axis {} of {}, whose extent is not static; gather it", axis, input);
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
    const int64_t low = spec.get(attr::low)[axis];
    const int64_t high = spec.get(attr::high)[axis];
    const int64_t interior = spec.get(attr::interior)[axis];
    if (low == 0 && high == 0 && interior == 0) continue;
    if (interior < 0) return error("cannot have negative interior padding, {}", interior);
    const Extent& extent = input.shape[axis];
    const int64_t gaps = std::max<int64_t>(extent.bound().value_or(0) - 1, 0);
    if (std::min(low, high) < -kMaxElements || std::max(low, high) > kMaxElements ||
        interior > kMaxElements / std::max<int64_t>(gaps, 1)) {
      return error("was given more than 2^44 elements of padding on axis {}", axis);
    }
    if (extent.is_static()) {
      result.shape[axis] = low + extent.size() + gaps * interior + high;
    } else {
      TG_ASSIGN_OR_RETURN(const Extent spread, or_too_large(extent.times(interior + 1)));
      TG_ASSIGN_OR_RETURN(result.shape[axis], or_too_large(spread.plus(low + high - interior)));
    }
    if (result.shape[axis].bound().value_or(0) < 0)
      return error("crops more than there is of axis {} of {}", axis, input);
  }
  return result;
}

absl::StatusOr<Type> concatenate(const OpSpec& spec, Operands inputs) {
  if (inputs.empty()) return error("needs at least one tensor");
  const int64_t axis = spec.get(attr::axis);
  Type result = inputs[0];
  TG_RETURN_IF_ERROR(check_axes({axis}, result));
  const Ints others = other_axes(result.rank(), Ints{axis});
  int64_t total = 0;
  Extent named = 0;
  for (const Type& input : inputs) {
    if (input.rank() != result.rank() || pick(input.shape, others) != pick(result.shape, others)) {
      return error("cannot join {} and {} along axis {}: their other axes differ", result, input,
                   axis);
    }
    if (input.shape[axis].is_static()) {
      total = std::min(total + input.shape[axis].size(), 2 * kMaxElements);
    } else {
      TG_ASSIGN_OR_RETURN(named, or_too_large(named.plus(input.shape[axis])));
    }
  }
  TG_ASSIGN_OR_RETURN(result.shape[axis],
                      named == 0 ? Extent(total) : or_too_large(named.plus(total)));
  return result;
}

absl::StatusOr<Type> resize(const OpSpec& spec, const Type& input, const Type& count) {
  const int64_t axis = spec.get(attr::axis);
  TG_RETURN_IF_ERROR(check_axes({axis}, input));
  if (count != Type{DType::i64, {}})
    return error("needs an i64 scalar as its count, not {}", count);
  Type result = input;
  if (spec.result.rank() == input.rank()) result.shape[axis] = spec.result.shape[axis];
  if (!result.shape[axis].is_bounded() && !input.shape[axis].is_bounded())
    return error("needs a bounded extent on axis {}, of {} or of its result", axis, input);
  return result;
}

absl::StatusOr<Type> require(Operands operands) {
  if (operands[1] != Type{DType::boolean, {}})
    return error("needs a bool scalar as its condition, not {}", operands[1]);
  if (operands.size() > 2 && operands[2] != Type{DType::i64, {}})
    return error("needs an i64 scalar as its detail, not {}", operands[2]);
  return operands[0];
}

absl::StatusOr<Type> check_index(const Type& input, const Type& index, const Type& size) {
  if ((index.dtype != DType::i32 && index.dtype != DType::i64) || index.shape != input.shape)
    return error("needs an i32 or i64 index for each element of {}, not {}", input, index);
  if (size.dtype != DType::i64 || size.rank() > input.rank() ||
      size.shape != first_of(input.shape, size.rank()))
    return error("needs an i64 size with the first axes of {}, or none, not {}", input, size);
  return input;
}

absl::StatusOr<Type> check(const Type& fails) {
  if (fails.dtype == DType::boolean) return fails;
  return error("needs a condition of bools, not {}", fails);
}

absl::StatusOr<Type> print(const OpSpec& spec, Operands operands) {
  const std::vector<std::string_view> parts = absl::StrSplit(spec.get(attr::message), kPlaceholder);
  if (parts.size() == operands.size()) return operands[0];
  return error(
      "needs a {} in its message for each of its {} values, but has {}; the braces take no format "
      "specifier",
      kPlaceholder, operands.size() - 1, parts.size() - 1);
}

absl::StatusOr<Type> apply_rule(const OpSpec& spec, Operands operands) {
  if (is_elementwise(spec.kind)) return elementwise(spec, operands);
  if (is_reduction(spec.kind)) return reduce(spec, operands[0]);
  if (is_cumulative(spec.kind)) return unchanged({spec.get(attr::axis)}, operands[0]);
  if (is_scatter(spec.kind)) return scatter(spec, operands);
  if (spec.kind == OpKind::Gather) return gather(spec, operands);
  if (spec.kind == OpKind::Require) return require(operands);
  if (spec.kind == OpKind::CheckIndex) return check_index(operands[0], operands[1], operands[2]);
  if (spec.kind == OpKind::Check) return check(operands[0]);
  if (spec.kind == OpKind::Print) return print(spec, operands);
  if (is_resize(spec.kind)) return resize(spec, operands[0], operands[1]);
  TG_RETURN_IF_ERROR(check_same_dtype(operands));
  switch (spec.kind) {
    case OpKind::Constant: return spec.result;
    case OpKind::Iota: return iota(spec);
    case OpKind::DotGeneral: return dot_general(DotAxes::of(spec), operands[0], operands[1]);
    case OpKind::Einsum: return einsum(spec, operands);

    case OpKind::Reverse: return unchanged(spec.get(attr::axes), operands[0]);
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

absl::StatusOr<Extent> or_too_large(const std::optional<Extent>& extent) {
  if (extent) return *extent;
  return error("would make an extent of more than 2^44 elements, or with too long a formula");
}

absl::StatusOr<Type> infer_type(const OpSpec& spec, Operands operands) {
  TG_RETURN_IF_ERROR(check_result(spec.result));
  const DType dtype = operands.empty() ? spec.result.dtype : operands[0].dtype;
  TG_RETURN_IF_ERROR(check_domain(info(spec.kind).domain, dtype));
  TG_ASSIGN_OR_RETURN(Type result, apply_rule(spec, operands));
  TG_RETURN_IF_ERROR(check_result(result));
  return result;
}

}  // namespace tangram::ir
