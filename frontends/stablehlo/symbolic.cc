#include "frontends/stablehlo/symbolic.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <map>
#include <optional>

#include "compiler/composites/indexing.h"

namespace tangram::stablehlo {
namespace {

using ir::Extent;
using ir::Value;
using ir::Values;
using enum ir::OpKind;
using Built = absl::StatusOr<Value>;

// The formulas of integers that are computed from extents. One that only the run knows is a count,
// so that it can cancel.
class Evaluator {
 public:
  Extent element(Value x, int64_t position) {
    constexpr size_t kLongestSpelling = 500;
    const std::pair key(x.opaque(), position);
    if (known_.contains(key)) return known_.at(key);
    std::optional<Extent> value = ++steps_ < kMostSteps ? follow(x, position) : std::nullopt;
    if (!value || format_as(*value).size() > kLongestSpelling)
      value = Extent::count(std::ssize(known_));
    return known_.insert_or_assign(key, *value).first->second;
  }

 private:
  static constexpr int kMostSteps = 1000;

  std::optional<Extent> follow(Value x, int64_t position) {
    const ir::Op op = x.producer();
    if (!op || !is_integer(x.dtype()) || !x.type().is_static() || x.rank() > 1) return std::nullopt;
    const auto operand = [&](int64_t which) { return element(op.operand(which), position); };
    switch (op.kind()) {
      case Constant: {
        const Array all = op.elements();
        return all.integer(all.size() == 1 ? 0 : position);
      }
      case Convert:
      case Reshape: return operand(0);
      case BroadcastInDim:
        return element(op.input(), op.input().type().element_count() == 1 ? 0 : position);
      case Add: return operand(0).plus(operand(1));
      case Sub: return operand(0).minus(operand(1));
      case Mul: return operand(0).times(operand(1));
      case Concatenate:
        for (const Value part : op.operands()) {
          if (position < part.type().element_count()) return element(part, position);
          position -= part.type().element_count();
        }
        return std::nullopt;
      case ReduceSum:  // As extent_value() spells it.
        if (op.input().rank() != 1 || x.rank() != 0 || !is_splat(op.input(), 1))
          return std::nullopt;
        return op.input().shape()[0];
      default: return std::nullopt;
    }
  }

  std::map<std::pair<void*, int64_t>, Extent> known_;
  int steps_ = 0;
};

absl::StatusOr<ir::Type> result_shaped(const SourceOp& op, Value sizes) {
  TG_ASSIGN_OR_RETURN(const ir::Shape shape, extents_in(sizes));
  ir::Type type{op.result.dtype, shape};
  TG_RETURN_IF_ERROR(validate(type));
  return type;
}

Built import_size(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const int64_t axis, op.get<int64_t>({"dimension", "dim"}));
  TG_RETURN_IF_ERROR(check_axes({axis}, op.operands[0].type()));
  return extent_value(op.operands[0].shape()[axis], op.result.dtype);
}

Built import_iota(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const int64_t axis, op.get<int64_t>({"iota_dimension", "dim"}));
  TG_ASSIGN_OR_RETURN(const ir::Type type, result_shaped(op, op.operands[0]));
  return ir::iota(type, axis);
}

Built import_reshape(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const ir::Type type, result_shaped(op, op.operands[1]));
  return reshape(op.operands[0], type.shape);
}

Built import_broadcast(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Ints axes, op.list({"broadcast_dimensions", "dims"}));
  TG_ASSIGN_OR_RETURN(const ir::Type type, result_shaped(op, op.operands[1]));
  return broadcast_in_dim(op.operands[0], type.shape, axes);
}

Built import_slice(const SourceOp& op) {
  const Value x = op.operands[0];
  TG_ASSIGN_OR_RETURN(const ir::Shape steps, extents_in(op.operands[3]));
  TG_ASSIGN_OR_RETURN(ir::Shape shape, extents_in(op.operands[2], op.operands[1]));
  if (std::ssize(steps) != x.rank() || std::ssize(shape) != x.rank())
    return error("needs a start, a limit and a stride for each axis of {}", x.type());
  ir::Indexing indexing{.unique = true};
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t step = steps[axis].size();
    if (!steps[axis].is_static() || step < 1 || step > ir::kMaxElements)
      return error("needs a static stride from 1 to 2^44");
    if (shape[axis] != x.shape()[axis]) indexing.indexed.push_back(axis);
    TG_ASSIGN_OR_RETURN(shape[axis], ir::count_of_steps(shape[axis], step));
    if (shape[axis] != 1 || x.shape()[axis].is_static())
      indexing.walks.push_back({axis, axis, step});
  }
  const Values starts = ir::map(indexing.indexed, [&](int64_t axis) {
    return broadcast_in_dim(reshape(slice_axis(op.operands[1], 0, axis, axis + 1), {}), shape, {});
  });
  return gather(x, starts, indexing, shape);
}

}  // namespace

absl::StatusOr<ir::Shape> extents_in(Value sizes, Value subtracted) {
  const ir::Type type = sizes.type();
  if (!is_integer(type.dtype) || type.rank() != 1 || !type.is_static() ||
      type.element_count() > ir::kMaxRank || (subtracted && subtracted.shape() != type.shape))
    return error("needs a short vector of integers as a shape, not {}", type);
  Evaluator evaluator;
  ir::Shape shape;
  for (int64_t i = 0; i < type.element_count(); ++i) {
    const std::optional<Extent> extent =
        evaluator.element(sizes, i).minus(subtracted ? evaluator.element(subtracted, i) : 0);
    if (!extent || extent->is_bounded() || extent->bound().value_or(0) < 0) {
      return error(
          "gives axis {} an extent that is no polynomial in the symbolic extents, as 2*batch and "
          "n - 1 are; export that axis with a static size",
          i);
    }
    shape.push_back(*extent);
  }
  return shape;
}

absl::StatusOr<std::vector<ir::Shape>> shapes_in_assertion(std::string_view message) {
  std::vector<ir::Shape> shapes;
  const std::vector<std::string_view> parts = absl::StrSplit(message, ".shape = (");
  for (const std::string_view part : ir::all_after(parts, 1)) {
    ir::Type type;
    for (const std::string_view size :
         absl::StrSplit(part.substr(0, part.find(')')), ',', absl::SkipWhitespace())) {
      TG_ASSIGN_OR_RETURN(const Extent extent, Extent::parse(absl::StripAsciiWhitespace(size)));
      type.shape.push_back(extent);
    }
    TG_RETURN_IF_ERROR(validate(type));
    if (!type.is_static()) shapes.push_back(type.shape);
  }
  return shapes;
}

absl::Status resolve_results(SourceOp& op) {
  op.results = op.declared;
  if (op.has({"indices_of_shape_operands"})) {
    if (op.operands.size() < op.results.size()) return error("lacks its results' shapes");
    const size_t own = op.operands.size() - op.results.size();
    TG_ASSIGN_OR_RETURN(const Ints positions,
                        op.list({"indices_of_shape_operands"}, std::ssize(op.results), 0));
    if (positions != ir::all_after(ir::all_axes(std::ssize(op.operands)), own))
      return error("is supported only with its results' shapes as its last operands");
    for (size_t i = 0; i < op.results.size(); ++i) {
      TG_ASSIGN_OR_RETURN(op.results[i].shape, extents_in(op.operands[own + i]));
      TG_RETURN_IF_ERROR(validate(op.results[i]));
    }
    op.operands.resize(own);
  }
  for (ir::Type& type : op.results) {
    for (int64_t axis = 0; axis < type.rank(); ++axis) {
      if (type.shape[axis] != unknown_extent()) continue;
      const auto model = std::ranges::find_if(
          op.operands, [&](Value x) { return x.rank() > axis && !x.shape()[axis].is_static(); });
      if (model != op.operands.end()) type.shape[axis] = model->shape()[axis];
    }
  }
  if (!op.results.empty()) op.result = op.results[0];
  return absl::OkStatus();
}

Imports symbolic_imports() {
  return {
      {"stablehlo.dynamic_broadcast_in_dim", {2, import_broadcast}},
      {"stablehlo.dynamic_iota", {1, import_iota}},
      {"stablehlo.dynamic_reshape", {2, import_reshape}},
      {"stablehlo.get_dimension_size", {1, import_size}},
      {"stablehlo.real_dynamic_slice", {4, import_slice}},
  };
}

}  // namespace tangram::stablehlo
