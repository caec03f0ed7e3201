#include "compiler/ir/graph.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>

#include <algorithm>

#include "compiler/ir/constants.h"
#include "compiler/ir/dialect.h"
#include "compiler/ir/effects.h"
#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

mlir::Block& body_of(mlir::Operation* function) { return function->getRegion(0).front(); }

Parameter parameter(mlir::Value value, mlir::DictionaryAttr attributes) {
  if (!attributes) return {from_mlir(value)};
  const auto name = attributes.getAs<mlir::StringAttr>(kNameAttribute);
  return {from_mlir(value), name ? name.str() : "", attributes.contains(kLinearAttribute)};
}

}  // namespace

Location Location::at(std::string_view file, unsigned line, unsigned column) {
  return from_mlir(mlir::FileLineColLoc::get(&shared_context(), file, line, column));
}

Location Location::labelled(std::string_view label) const {
  mlir::Location inner = to_mlir(*this, &shared_context());
  if (const auto named = mlir::dyn_cast<mlir::NameLoc>(inner)) inner = named.getChildLoc();
  return from_mlir(mlir::NameLoc::get(mlir::StringAttr::get(inner.getContext(), label), inner));
}

std::string Location::label() const {
  const auto named = mlir::dyn_cast<mlir::NameLoc>(to_mlir(*this, &shared_context()));
  return named ? named.getName().str() : "";
}

Place Location::place() const {
  const auto line = to_mlir(*this, &shared_context())->findInstanceOf<mlir::FileLineColRange>();
  if (!line) return {};
  return {line.getFilename().str(), line.getStartLine(), line.getStartColumn()};
}

Type Value::type() const { return *from_mlir(to_mlir(*this).getType()); }
DType Value::dtype() const {
  return dtype_of(mlir::cast<mlir::RankedTensorType>(to_mlir(*this).getType()).getElementType())
      .value();
}
int64_t Value::rank() const {
  return mlir::cast<mlir::RankedTensorType>(to_mlir(*this).getType()).getRank();
}
Op Value::producer() const { return Op(to_mlir(*this).getDefiningOp()); }
bool Value::is(OpKind kind) const { return producer() && producer().kind() == kind; }

bool Value::has_uses() const { return !to_mlir(*this).use_empty(); }

bool Value::has_one_use() const { return to_mlir(*this).hasOneUse(); }

OpKind Op::kind() const {
  const auto* dialect = mlir::dyn_cast_if_present<tg::TgDialect>(op_->getDialect());
  if (!dialect) return OpKind::Foreign;
  return static_cast<OpKind>(
      dialect->positions.lookup_or(op_->getName(), static_cast<int>(OpKind::Foreign)));
}

std::string_view Op::name() const { return op_->getName().getStringRef(); }

OpSpec Op::spec() const {
  OpSpec spec{.kind = kind(), .result = result().type()};
  if (spec.kind == OpKind::Constant) return spec;
  if (spec.kind == OpKind::CustomCall) spec.results = types_of(results());
  for (const mlir::NamedAttribute attribute : op_->getAttrs()) {
    const std::string_view name = attribute.getName().getValue();
    const mlir::Attribute value = attribute.getValue();
    if (const auto list = mlir::dyn_cast<mlir::DenseI64ArrayAttr>(value)) {
      spec.attributes.emplace_back(Key<Ints>{name}, list.asArrayRef().vec());
    } else if (const auto number = mlir::dyn_cast<mlir::IntegerAttr>(value);
               number && number.getType().isSignlessInteger(64)) {
      spec.attributes.emplace_back(Key<int64_t>{name}, number.getInt());
    } else if (const auto text = mlir::dyn_cast<mlir::StringAttr>(value)) {
      spec.attributes.emplace_back(Key<std::string>{name}, text.str());
    } else if (const auto real = mlir::dyn_cast<mlir::FloatAttr>(value);
               real && real.getType().isF64()) {
      spec.attributes.emplace_back(Key<double>{name}, real.getValueAsDouble());
    }
  }
  return spec;
}

Location Op::location() const { return from_mlir(op_->getLoc()); }

Values Op::operands() const {
  Values operands;
  for (mlir::Value operand : op_->getOperands()) operands.push_back(from_mlir(operand));
  return operands;
}

Value Op::operand(int64_t position) const { return from_mlir(op_->getOperand(position)); }
Value Op::result() const { return from_mlir(op_->getResult(0)); }

Values Op::results() const {
  Values results;
  for (mlir::Value result : op_->getResults()) results.push_back(from_mlir(result));
  return results;
}

Roles<Value> Op::roles() const {
  const auto counts = op_->getAttrOfType<mlir::DenseI32ArrayAttr>(kRolesAttribute);
  return Roles<Value>{Values(counts[0]), Values(counts[1])}.cut(operands());
}

std::vector<Function> Op::regions() const {
  std::vector<Function> regions;
  regions.reserve(op_->getNumRegions());
  for (unsigned i = 0; i < op_->getNumRegions(); ++i) regions.emplace_back(op_, i);
  return regions;
}

Function Op::parent() const {
  return Function(op_->getParentOp(), op_->getParentRegion()->getRegionNumber());
}

Array Op::elements() const {
  Array stored = stored_elements(*this);
  const Ints shape = result().type().sizes();
  if (stored.shape() == shape) return stored;
  Array expanded = Array::uninitialized(stored.dtype(), shape);
  for (int64_t i = 0, size = expanded.size(); i < size; ++i) expanded.set_from(i, stored, 0);
  return expanded;
}

std::optional<Array> splat_of(Value value) {
  while (value.is(OpKind::BroadcastInDim)) value = value.producer().input();
  return value.is(OpKind::Constant) ? stored_splat(value.producer()) : std::nullopt;
}

bool is_splat(Value value, double number) {
  const std::optional<Array> splat = splat_of(value);
  return splat && splat->complex(0) == number;
}

Values values_of(const std::vector<Parameter>& parameters) {
  Values values(parameters.size());
  std::ranges::transform(parameters, values.begin(), &Parameter::value);
  return values;
}

std::vector<Parameter> with_values(std::vector<Parameter> parameters, const Values& values) {
  for (size_t i = 0; i < parameters.size(); ++i) parameters[i].value = values[i];
  return parameters;
}

mlir::Block& Function::block() const { return function_->getRegion(region_).front(); }

std::string Function::name() const {
  auto function = mlir::dyn_cast<mlir::func::FuncOp>(function_);
  return function ? function.getName().str() : "region";
}

Location Function::location() const { return from_mlir(function_->getLoc()); }

std::vector<Parameter> Function::arguments() const {
  auto function = mlir::dyn_cast<mlir::func::FuncOp>(function_);
  std::vector<Parameter> parameters;
  for (mlir::BlockArgument argument : block().getArguments()) {
    parameters.push_back(
        parameter(argument, function ? function.getArgAttrDict(parameters.size()) : nullptr));
  }
  return parameters;
}

std::vector<Parameter> Function::results() const {
  auto function = mlir::dyn_cast<mlir::func::FuncOp>(function_);
  std::vector<Parameter> parameters;
  for (mlir::Value result : block().back().getOperands()) {
    parameters.push_back(
        parameter(result, function ? function.getResultAttrDict(parameters.size()) : nullptr));
  }
  return parameters;
}

std::vector<Op> Function::ops() const {
  std::vector<Op> ops;
  for (mlir::Operation& op : block()) {
    if (!op.hasTrait<mlir::OpTrait::IsTerminator>()) ops.emplace_back(&op);
  }
  return ops;
}

std::vector<Op> Function::nested_ops() const {
  std::vector<Op> ops;
  block().walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation* op) {
    if (!op->hasTrait<mlir::OpTrait::IsTerminator>()) ops.emplace_back(op);
  });
  return ops;
}

bool Function::has_nested(OpKind kind) const {
  return std::ranges::count(nested_ops(), kind, &Op::kind) > 0;
}

Values Function::values() const {
  Values values = values_of(arguments());
  for (Op op : nested_ops()) {
    for (mlir::Value result : op.mlir()->getResults()) values.push_back(from_mlir(result));
    for (Function region : op.regions())
      values = concat(std::move(values), values_of(region.arguments()));
  }
  return values;
}

bool Function::defines(Value value) const { return to_mlir(value).getParentBlock() == &block(); }

void Function::erase() { function_->erase(); }

void Function::erase_unused_ops() const {
  const std::vector<Op> all = ops();
  for (Op op : llvm::reverse(all)) {
    // Ops may use the extent that a truncation defines, without using its result.
    if (op.mlir()->use_empty() && op.kind() != OpKind::DynamicTruncate && !has_effects(op))
      op.mlir()->erase();
  }
}

std::string Function::fingerprint() const {
  // Names, types and attributes are interned for good, so an address stands for each.
  std::string bytes;
  const auto add = [&](auto word) {
    bytes.append(reinterpret_cast<const char*>(&word), sizeof(uintptr_t));
  };
  llvm::DenseMap<mlir::Value, uintptr_t> numbers;
  const auto define = [&](mlir::Value value) {
    numbers.try_emplace(value, numbers.size());
    add(value.getType().getAsOpaquePointer());
  };
  llvm::for_each(block().getArguments(), define);
  block().walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation* op) {
    add(op->getName().getAsOpaquePointer());
    if (Op(op).kind() == OpKind::Constant) {
      bytes += identity_of(Op(op));
    } else {
      add(op->getRawDictionaryAttrs().getAsOpaquePointer());
    }
    // Its place is part of its message.
    if (may_fail(Op(op))) add(op->getLoc().getAsOpaquePointer());
    for (mlir::Value operand : op->getOperands()) add(numbers.lookup(operand));
    llvm::for_each(op->getResults(), define);
    for (mlir::Region& region : op->getRegions()) llvm::for_each(region.getArguments(), define);
  });
  return bytes;
}

std::string describe_argument(const std::vector<Parameter>& arguments, int64_t position) {
  const std::string& name = arguments[position].name;
  return name.empty() ? fmt::format("argument {}", position)
                      : fmt::format("argument {} ({})", position, name);
}

absl::Status require_static(Function function) {
  for (Value value : function.values()) {
    if (value.type().is_static()) continue;
    return at(from_mlir(to_mlir(value).getLoc()).place(),
              error("cannot run on {}: nothing gives its extents their sizes\nhelp: a placeholder "
                    "is for tangram::save and tangram::trace_once",
                    value.type()));
  }
  return absl::OkStatus();
}

Graph::Graph() : Graph(mlir::ModuleOp::create(mlir::UnknownLoc::get(&shared_context()))) {}

Graph Graph::beside(Function function) {
  return Graph(mlir::ModuleOp::create(mlir::UnknownLoc::get(function.mlir()->getContext())));
}

Graph::Graph(mlir::Operation* module) : module_(module) {}

void Graph::Erase::operator()(mlir::Operation* module) const {
  release_constants(module);
  module->erase();
}

Function Graph::add_function(std::string_view name, Location location) {
  mlir::MLIRContext* context = module_->getContext();
  auto function = mlir::func::FuncOp::create(to_mlir(location, context), name,
                                             mlir::FunctionType::get(context, {}, {}));
  function.addEntryBlock();
  body_of(module_.get()).push_back(function);
  return Function(function);
}

std::vector<Function> Graph::functions() const {
  std::vector<Function> functions;
  for (auto function : body_of(module_.get()).getOps<mlir::func::FuncOp>()) {
    functions.emplace_back(function);
  }
  return functions;
}

}  // namespace tangram::ir
