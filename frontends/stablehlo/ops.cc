#include "frontends/stablehlo/ops.h"

#include <absl/container/flat_hash_map.h>

#include "compiler/ir/status.h"
#include "compiler/ir/vocabulary.h"

namespace tangram::stablehlo {

template <typename T>
absl::StatusOr<T> SourceOp::get(Names names) const {
  for (std::string_view name : names) {
    const auto found = attributes.find(name);
    if (found == attributes.end()) continue;
    if (const T* value = std::get_if<T>(&found->second)) return *value;
    return error("has an attribute `{}` of the wrong kind", name);
  }
  return error("lacks the attribute `{}`", *names.begin());
}

namespace {

using ir::OpKind;
using ir::Value;
using Built = absl::StatusOr<Value>;
using enum ir::OpKind;

// On bools, StableHLO's add and multiply are or and and.
Value combine(OpKind kind, const ir::Values& operands) {
  const bool on_bools = operands[0].dtype() == DType::boolean;
  if (on_bools && (kind == Add || kind == Mul)) kind = kind == Add ? Or : And;
  return ir::apply(kind, operands);
}

Import elementwise(OpKind kind) {
  return {ir::info(kind).form == ir::Form::Binary ? 2 : 1,
          [kind](const SourceOp& op) { return combine(kind, op.operands); }};
}

Built import_constant(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Array elements, op.get<Array>({"value"}));
  return elements.shape().empty() ? ir::full(op.result.shape, elements) : ir::constant(elements);
}

Built import_iota(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const int64_t axis, op.get<int64_t>({"iota_dimension", "dim"}));
  return ir::iota(op.result, axis);
}

Built import_compare(const SourceOp& op) {
  static const auto* const directions = new absl::flat_hash_map<std::string_view, OpKind>{
      {"EQ", Eq}, {"NE", Ne}, {"LT", Lt}, {"LE", Le}, {"GT", Gt}, {"GE", Ge}};
  TG_ASSIGN_OR_RETURN(const auto direction,
                      op.get<std::string>({"comparison_direction", "keyword0"}));
  if (!directions->contains(direction)) return error("has the unknown direction {}", direction);
  const std::string order = op.get<std::string>({"compare_type", "keyword1"}).value_or("");
  if (order == "TOTALORDER" || (order == "UNSIGNED" && is_integer(op.operands[0].dtype()))) {
    return error("is not supported with the comparison type {}", order);
  }
  return ir::apply(directions->at(direction), op.operands);
}

Built import_select(const SourceOp& op) {
  Value condition = op.operands[0];
  if (condition.rank() == 0) condition = broadcast_in_dim(condition, op.result.shape, {});
  return select(condition, op.operands[1], op.operands[2]);
}

Built import_dot_general(const SourceOp& op) {
  // Either form leaves an empty list out.
  const auto axes = [&](SourceOp::Names names) { return op.get<Ints>(names).value_or(Ints()); };
  const Value lhs = convert(op.operands[0], op.result.dtype);
  return dot_general(lhs, convert(op.operands[1], op.result.dtype),
                     {axes({"lhs_batching_dimensions", "lhs_batching_dims"}),
                      axes({"rhs_batching_dimensions", "rhs_batching_dims"}),
                      axes({"lhs_contracting_dimensions", "lhs_contracting_dims"}),
                      axes({"rhs_contracting_dimensions", "rhs_contracting_dims"})});
}

Built import_reduce(const SourceOp& op) {
  static const auto* const reductions = new absl::flat_hash_map<std::string_view, OpKind>{
      {"stablehlo.add", ReduceSum},     {"stablehlo.multiply", ReduceProd},
      {"stablehlo.maximum", ReduceMax}, {"stablehlo.minimum", ReduceMin},
      {"stablehlo.or", ReduceMax},      {"stablehlo.and", ReduceMin}};
  const std::string applies = op.get<std::string>({"applies"}).value_or("");
  const bool on_bools = op.result.dtype == DType::boolean;
  const bool is_logic = applies == "stablehlo.or" || applies == "stablehlo.and";
  if (!reductions->contains(applies) || (is_logic && !on_bools)) {
    return error(
        "is supported only with one add, multiply, maximum or minimum as its body, or "
        "one `and` or `or` of bools");
  }
  OpKind kind = reductions->at(applies);
  if (on_bools && kind == ReduceSum) kind = ReduceMax;
  if (on_bools && kind == ReduceProd) kind = ReduceMin;

  TG_ASSIGN_OR_RETURN(const Ints axes, op.get<Ints>({"dimensions"}));
  const Value total = reduce(kind, convert(op.operands[0], op.result.dtype), axes);
  const Value start = convert(op.operands[1], op.result.dtype);
  const std::optional<Array> splat = splat_of(start);
  const Array identity = identity_of(kind, op.result.dtype);
  if (splat && splat->real(0) == identity.real(0) && splat->integer(0) == identity.integer(0)) {
    return total;
  }
  return combine(combiner_of(kind), {total, broadcast_in_dim(start, total.shape(), {})});
}

Built import_transpose(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Ints permutation, op.get<Ints>({"permutation", "dims"}));
  return transpose(op.operands[0], permutation);
}

Built import_broadcast_in_dim(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Ints axes, op.get<Ints>({"broadcast_dimensions", "dims"}));
  return broadcast_in_dim(op.operands[0], op.result.shape, axes);
}

Built import_slice(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Ints start, op.get<Ints>({"start_indices"}));
  TG_ASSIGN_OR_RETURN(const Ints limit, op.get<Ints>({"limit_indices"}));
  TG_ASSIGN_OR_RETURN(const Ints stride, op.get<Ints>({"strides"}));
  return slice(op.operands[0], start, limit, stride);
}

Built import_pad(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const Ints low, op.get<Ints>({"edge_padding_low", "low"}));
  TG_ASSIGN_OR_RETURN(const Ints high, op.get<Ints>({"edge_padding_high", "high"}));
  TG_ASSIGN_OR_RETURN(const Ints interior, op.get<Ints>({"interior_padding", "interior"}));
  return pad(op.operands[0], op.operands[1], low, high, interior);
}

Built import_concatenate(const SourceOp& op) {
  TG_ASSIGN_OR_RETURN(const int64_t axis, op.get<int64_t>({"dimension", "dim"}));
  return concatenate(op.operands, axis);
}

absl::flat_hash_map<std::string_view, Import> make_table() {
  return {
      {"chlo.erf", elementwise(Erf)},
      {"chlo.square", {1, [](auto& op) { return op.operands[0] * op.operands[0]; }}},
      {"stablehlo.abs", elementwise(Abs)},
      {"stablehlo.add", elementwise(Add)},
      {"stablehlo.and", elementwise(And)},
      {"stablehlo.broadcast_in_dim", {1, import_broadcast_in_dim}},
      {"stablehlo.compare", {2, import_compare}},
      {"stablehlo.concatenate", {Import::kAnyNumber, import_concatenate}},
      {"stablehlo.constant", {0, import_constant}},
      {"stablehlo.convert", {1, [](auto& op) { return convert(op.operands[0], op.result.dtype); }}},
      {"stablehlo.cosine", elementwise(Cos)},
      {"stablehlo.divide", elementwise(Div)},
      {"stablehlo.dot_general", {2, import_dot_general}},
      {"stablehlo.exponential", elementwise(Exp)},
      {"stablehlo.exponential_minus_one", elementwise(Expm1)},
      {"stablehlo.iota", {0, import_iota}},
      {"stablehlo.is_finite", elementwise(IsFinite)},
      {"stablehlo.log", elementwise(Log)},
      {"stablehlo.log_plus_one", elementwise(Log1p)},
      {"stablehlo.logistic", elementwise(Logistic)},
      {"stablehlo.maximum", elementwise(Max)},
      {"stablehlo.minimum", elementwise(Min)},
      {"stablehlo.multiply", elementwise(Mul)},
      {"stablehlo.negate", elementwise(Neg)},
      {"stablehlo.not", elementwise(Not)},
      {"stablehlo.or", elementwise(Or)},
      {"stablehlo.pad", {2, import_pad}},
      {"stablehlo.power", elementwise(Pow)},
      {"stablehlo.reduce", {2, import_reduce}},
      {"stablehlo.reshape", {1, [](auto& op) { return reshape(op.operands[0], op.result.shape); }}},
      {"stablehlo.rsqrt", elementwise(Rsqrt)},
      {"stablehlo.select", {3, import_select}},
      {"stablehlo.sign", elementwise(Sign)},
      {"stablehlo.sine", elementwise(Sin)},
      {"stablehlo.slice", {1, import_slice}},
      {"stablehlo.sqrt", elementwise(Sqrt)},
      {"stablehlo.subtract", elementwise(Sub)},
      {"stablehlo.tanh", elementwise(Tanh)},
      {"stablehlo.transpose", {1, import_transpose}},
      {"stablehlo.xor", elementwise(Xor)},
  };
}

}  // namespace

absl::StatusOr<const Import*> find_import(std::string_view name) {
  static const auto* const table = new auto(make_table());
  const auto found = table->find(name);
  if (found == table->end())
    return error("the op {} is not supported; docs/graphs.md lists those that are", name);
  return &found->second;
}

}  // namespace tangram::stablehlo
