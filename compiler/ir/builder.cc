#include "compiler/ir/builder.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Builders.h>

#include "compiler/ir/dialect.h"
#include "compiler/ir/shape_rules.h"
#include "compiler/ir/status.h"

namespace tangram::ir {
namespace {

thread_local Builder* current_builder = nullptr;

mlir::Block& body_of(Function function) { return function.mlir()->getRegion(0).front(); }

llvm::SmallVector<mlir::DictionaryAttr> attributes_of(const std::vector<Port>& ports,
                                                      mlir::Builder builder) {
  llvm::SmallVector<mlir::DictionaryAttr> all;
  for (const Port& port : ports) {
    mlir::NamedAttrList attributes;
    if (!port.name.empty()) attributes.set(kNameAttribute, builder.getStringAttr(port.name));
    if (port.linear) attributes.set(kLinearAttribute, builder.getUnitAttr());
    all.push_back(attributes.getDictionary(builder.getContext()));
  }
  return all;
}

}  // namespace

Builder::Scope::Scope(Builder& builder) : outer_(std::exchange(current_builder, &builder)) {}
Builder::Scope::~Scope() { current_builder = outer_; }

Builder& Builder::current() { return *current_builder; }

Value Builder::add_argument(const Type& type, std::string name, bool linear) {
  mlir::MLIRContext* context = function_.mlir()->getContext();
  const Value value =
      from_mlir(body_of(function_).addArgument(to_mlir(type, context), function_.mlir()->getLoc()));
  arguments_.push_back({value, std::move(name), linear});
  return value;
}

Values Builder::add_arguments(const std::vector<Port>& ports) {
  Values values;
  for (const Port& port : ports) {
    values.push_back(add_argument(port.value.type(), port.name, port.linear));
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

  mlir::Builder builder(function_.mlir());
  mlir::OperationState state(to_mlir(location_, builder.getContext()),
                             fmt::format("tg.{}", info(spec.kind).name));
  for (Value operand : operands) state.addOperands(to_mlir(operand));
  for (const auto& [name, attribute] : spec.attributes) {
    if (const auto* list = std::get_if<Ints>(&attribute)) {
      state.addAttribute(name, builder.getDenseI64ArrayAttr(*list));
    } else {
      state.addAttribute(name, builder.getI64IntegerAttr(std::get<int64_t>(attribute)));
    }
  }
  state.addTypes(to_mlir(*type, builder.getContext()));
  return insert(state);
}

Value Builder::constant(const Array& elements) {
  mlir::MLIRContext* context = function_.mlir()->getContext();
  mlir::OperationState state(to_mlir(location_, context), "tg.constant");
  const mlir::DenseElementsAttr value = to_mlir(elements, context);
  state.addAttribute("value", value);
  state.addTypes(value.getType());
  return insert(state);
}

Value Builder::clone(Op op, std::span<const Value> operands) {
  mlir::OperationState state(op.mlir()->getLoc(), op.mlir()->getName());
  for (Value operand : operands) state.addOperands(to_mlir(operand));
  state.addAttributes(op.mlir()->getAttrs());
  state.addTypes(op.mlir()->getResultTypes());
  return insert(state);
}

Values Builder::inline_call(Function function, std::span<const Value> arguments) {
  ValueMap<Value> clones;
  for (const auto& [port, value] : llvm::zip_equal(function.arguments(), arguments)) {
    clones[port.value] = value;
  }
  for (Op op : function.ops())
    clones.emplace(op.result(), clone(op, lookup(clones, op.operands())));
  return lookup(clones, values_of(function.results()));
}

Value Builder::insert(const mlir::OperationState& state) {
  std::vector<const void*> key = {
      state.name.getAsOpaquePointer(), state.types[0].getAsOpaquePointer(),
      state.attributes.getDictionary(state.getContext()).getAsOpaquePointer()};
  for (mlir::Value operand : state.operands) key.push_back(operand.getAsOpaquePointer());
  Value& value = existing_[std::move(key)];
  if (!value) {
    mlir::Operation* op = mlir::Operation::create(state);
    body_of(function_).push_back(op);
    value = from_mlir(op->getResult(0));
  }
  return value;
}

absl::Status Builder::finish(const std::vector<Port>& results) {
  if (failure_) {
    return at(failure_->location.place(),
              error("tg.{} {}", info(failure_->kind).name, failure_->cause.message()));
  }
  auto function = mlir::cast<mlir::func::FuncOp>(function_.mlir());
  auto builder = mlir::OpBuilder::atBlockEnd(&body_of(function_));
  llvm::SmallVector<mlir::Value> values;
  for (const Port& result : results) values.push_back(to_mlir(result.value));
  builder.create<mlir::func::ReturnOp>(function.getLoc(), values);
  function.setType(builder.getFunctionType(body_of(function_).getArgumentTypes(),
                                           mlir::ValueRange(values).getTypes()));
  function.setAllArgAttrs(attributes_of(arguments_, builder));
  function.setAllResultAttrs(attributes_of(results, builder));
  return absl::OkStatus();
}

}  // namespace tangram::ir
