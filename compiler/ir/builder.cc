#include "compiler/ir/builder.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/IRMapping.h>

#include <algorithm>

#include "compiler/ir/callee.h"
#include "compiler/ir/constants.h"
#include "compiler/ir/dialect.h"
#include "compiler/ir/ranks.h"
#include "compiler/ir/shape_rules.h"
#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

thread_local Builder* current_builder = nullptr;

llvm::SmallVector<mlir::DictionaryAttr> attributes_of(const std::vector<Parameter>& parameters,
                                                      mlir::Builder builder) {
  llvm::SmallVector<mlir::DictionaryAttr> all;
  for (const Parameter& parameter : parameters) {
    mlir::NamedAttrList attributes;
    if (!parameter.name.empty())
      attributes.set(kNameAttribute, builder.getStringAttr(parameter.name));
    if (parameter.linear) attributes.set(kLinearAttribute, builder.getUnitAttr());
    all.push_back(attributes.getDictionary(builder.getContext()));
  }
  return all;
}

void copy_into(mlir::Region& region, Function source) {
  mlir::IRMapping mapped;
  source.block().getParent()->cloneInto(&region, mapped);
  mlir::Operation& end = region.front().back();
  region.front().push_back(mlir::Operation::create(
      mlir::OperationState(end.getLoc(), "tg.yield", end.getOperands(), {})));
  end.erase();
}

}  // namespace

Builder::Scope::Scope(Builder& builder) : outer_(std::exchange(current_builder, &builder)) {}
Builder::Scope::~Scope() { current_builder = outer_; }

Builder& Builder::current() { return *current_builder; }

Value Builder::add_argument(const Type& type, std::string name, bool linear) {
  mlir::MLIRContext* context = function_.mlir()->getContext();
  const Value value =
      from_mlir(function_.block().addArgument(to_mlir(type, context), function_.mlir()->getLoc()));
  arguments_.push_back({value, std::move(name), linear});
  return value;
}

Values Builder::add_arguments(const std::vector<Parameter>& parameters) {
  Values values;
  for (const Parameter& parameter : parameters) {
    values.push_back(add_argument(parameter.value.type(), parameter.name, parameter.linear));
  }
  return values;
}

Value Builder::create(const OpSpec& spec, std::span<const Value> operands) {
  std::vector<Type> types;
  for (Value operand : operands) types.push_back(operand.type());
  const absl::StatusOr<Type> type = infer_type(spec, types);
  if (!type.ok()) {
    if (!failure_) failure_ = {spec.kind, type.status(), location_};
    return operands.empty() ? constant(Array::scalar(spec.result.dtype, 0)) : operands.back();
  }

  mlir::OperationState state = state_for(spec, operands);
  state.addTypes(to_mlir(*type, state.getContext()));
  return insert(state).result();
}

Values Builder::create(const OpSpec& spec, const Roles<Value>& operands,
                       const std::vector<Function>& regions, const std::vector<Type>& results) {
  mlir::OperationState state = state_for(spec, operands.all());
  const auto count = [](const Values& values) { return static_cast<int32_t>(values.size()); };
  state.addAttribute(kRolesAttribute,
                     mlir::DenseI32ArrayAttr::get(
                         state.getContext(), {count(operands.invariants), count(operands.carries),
                                              count(operands.inputs)}));
  for (const Type& type : results) state.addTypes(to_mlir(type, state.getContext()));
  return insert(state, regions).results();
}

absl::StatusOr<Values> Builder::create_call(const OpSpec& spec, const Values& operands) {
  TG_ASSIGN_OR_RETURN(const std::vector<Type> types, infer_call(spec, types_of(operands)));
  mlir::OperationState state = state_for(spec, operands);
  for (const Type& type : types) state.addTypes(to_mlir(type, state.getContext()));
  return insert(state).results();
}

mlir::OperationState Builder::state_for(const OpSpec& spec, std::span<const Value> operands) const {
  mlir::Builder builder(function_.mlir());
  mlir::OperationState state(to_mlir(location_, builder.getContext()),
                             fmt::format("tg.{}", info(spec.kind).name));
  for (Value operand : operands) state.addOperands(to_mlir(operand));
  for (const auto& [name, attribute] : spec.attributes) {
    if (const auto* list = std::get_if<Ints>(&attribute)) {
      state.addAttribute(name, builder.getDenseI64ArrayAttr(*list));
    } else if (const auto* text = std::get_if<std::string>(&attribute)) {
      state.addAttribute(name, builder.getStringAttr(*text));
    } else if (const auto* number = std::get_if<double>(&attribute)) {
      state.addAttribute(name, builder.getF64FloatAttr(*number));
    } else {
      state.addAttribute(name, builder.getI64IntegerAttr(std::get<int64_t>(attribute)));
    }
  }
  return state;
}

Value Builder::constant(const Array& elements) {
  mlir::MLIRContext* context = function_.mlir()->getContext();
  mlir::OperationState state(to_mlir(location_, context), "tg.constant");
  state.attributes.push_back(constant_attribute(elements, function_));
  state.addTypes(to_mlir(type_of(elements), context));
  return insert(state).result();
}

Values Builder::clone(Op op, std::span<const Value> operands) {
  mlir::OperationState state(op.mlir()->getLoc(), op.mlir()->getName());
  for (Value operand : operands) state.addOperands(to_mlir(operand));
  state.addAttributes(op.mlir()->getAttrs());
  state.addTypes(op.mlir()->getResultTypes());
  return insert(state, op.regions()).results();
}

Values Builder::inline_call(Function function, std::span<const Value> arguments) {
  return *interpret(function, Values(arguments.begin(), arguments.end()),
                    [&](Op op, const Values& operands) { return clone(op, operands); });
}

Op Builder::insert(mlir::OperationState& state, const std::vector<Function>& regions) {
  std::vector<const void*> words = {
      state.name.getAsOpaquePointer(),
      state.attributes.getDictionary(state.getContext()).getAsOpaquePointer()};
  for (mlir::Type type : state.types) words.push_back(type.getAsOpaquePointer());
  for (mlir::Value operand : state.operands) words.push_back(operand.getAsOpaquePointer());
  std::string bodies;
  for (Function region : regions) bodies += region.fingerprint();

  // A user's rule need not be linear, so each call has to get its own cotangent.
  const auto has_own_rule = [&](OpKind kind) {
    return state.name.stripDialect() == llvm::StringRef(info(kind).name) ||
           std::ranges::any_of(regions, [&](Function region) { return region.has_nested(kind); });
  };
  if (!regions.empty() && (has_own_rule(OpKind::CustomJvp) || has_own_rule(OpKind::LinearMap)))
    bodies += std::to_string(existing_.size());
  // Two equal prints write two lines, and two equal collectives may be unequal on another rank.
  const auto callee =
      llvm::dyn_cast_or_null<mlir::StringAttr>(state.attributes.get(attr::callee.name));
  if (has_own_rule(OpKind::Print) || (callee && is_collective_name(callee.getValue())) ||
      std::ranges::any_of(regions, [](Function region) { return runs_collectives(region); }))
    bodies += std::to_string(existing_.size());

  mlir::Operation*& op = existing_[{std::move(words), std::move(bodies)}];
  if (!op) {
    for (Function region : regions) copy_into(*state.addRegion(), region);
    op = mlir::Operation::create(state);
    function_.block().push_back(op);
    hold_constants(Op(op));
  }
  return Op(op);
}

absl::Status Builder::finish(const std::vector<Parameter>& results) {
  if (failure_) return failure_->status();
  auto function = mlir::cast<mlir::func::FuncOp>(function_.mlir());
  auto builder = mlir::OpBuilder::atBlockEnd(&function_.block());
  llvm::SmallVector<mlir::Value> values;
  for (const Parameter& result : results) values.push_back(to_mlir(result.value));
  builder.create<mlir::func::ReturnOp>(function.getLoc(), values);
  function.setType(builder.getFunctionType(function_.block().getArgumentTypes(),
                                           mlir::ValueRange(values).getTypes()));
  function.setAllArgAttrs(attributes_of(arguments_, builder));
  function.setAllResultAttrs(attributes_of(results, builder));
  return absl::OkStatus();
}

}  // namespace tangram::ir
