#include "frontends/stablehlo/reader.h"

#include <fmt/ranges.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>

#include <algorithm>

#include "compiler/ir/builder.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/dialect.h"
#include "compiler/ir/reading.h"
#include "compiler/passes/control/loops.h"
#include "compiler/support/status.h"
#include "frontends/stablehlo/masks.h"
#include "frontends/stablehlo/ops.h"
#include "frontends/stablehlo/pivots.h"
#include "frontends/stablehlo/symbolic.h"
#include "frontends/stablehlo/syntax.h"

namespace tangram::stablehlo {
namespace {

std::optional<int64_t> integer_of(mlir::Attribute attribute) {
  const auto integer = mlir::dyn_cast<mlir::IntegerAttr>(attribute);
  return integer ? integer.getValue().trySExtValue() : std::nullopt;
}

// A string, a function's name, or a list of one of those.
std::optional<std::string> text_of(mlir::Attribute attribute) {
  if (const auto list = mlir::dyn_cast<mlir::ArrayAttr>(attribute); list && list.size() == 1)
    attribute = list[0];
  if (const auto symbol = mlir::dyn_cast<mlir::FlatSymbolRefAttr>(attribute))
    attribute = symbol.getAttr();
  const auto text = mlir::dyn_cast<mlir::StringAttr>(attribute);
  return text ? std::optional(text.str()) : std::nullopt;
}

void append_flat(mlir::Attribute item, Ints& integers) {
  if (const auto list = mlir::dyn_cast<mlir::ArrayAttr>(item)) {
    for (mlir::Attribute inner : list) append_flat(inner, integers);
  } else if (const auto dense = mlir::dyn_cast<mlir::DenseIntElementsAttr>(item);
             dense && dense.size() <= ir::kMaxRank) {
    for (const llvm::APInt& integer : dense)
      integers.push_back(integer.trySExtValue().value_or(INT64_MIN));
  } else {
    integers.push_back(integer_of(item).value_or(INT64_MIN));
  }
}

// A name with a dot, and all under it, is another dialect's annotation.
void add_attributes(mlir::Attribute dictionary, SourceOp& op, bool are_own = true) {
  const auto entries = mlir::dyn_cast_if_present<mlir::DictionaryAttr>(dictionary);
  if (!entries) return;
  for (const mlir::NamedAttribute entry : entries) {
    const mlir::Attribute value = entry.getValue();
    const std::string name = entry.getName().str();
    const bool is_own = are_own && name.find('.') == std::string::npos;
    if (is_own && !mlir::isa<mlir::DictionaryAttr>(value)) op.unread.insert(name);
    if (const auto integer = integer_of(value)) {
      op.attributes[name] = *integer;
    } else if (const auto text = text_of(value)) {
      op.attributes[name] = *text;
    } else if (const auto packed = mlir::dyn_cast<mlir::DenseI64ArrayAttr>(value)) {
      op.attributes[name] = packed.asArrayRef().vec();
    } else if (const auto flags = mlir::dyn_cast<mlir::DenseBoolArrayAttr>(value)) {
      op.attributes[name] = Ints(flags.asArrayRef().begin(), flags.asArrayRef().end());
    } else if (mlir::isa<mlir::ArrayAttr>(value)) {
      Ints integers;
      append_flat(value, integers);
      op.attributes[name] = integers;
    } else if (const auto elements = mlir::dyn_cast<mlir::DenseIntOrFPElementsAttr>(value);
               elements && ir::from_mlir(elements.getType()).ok()) {
      op.attributes[name] = ir::from_mlir(elements);
    } else {
      op.attributes[name] = std::monostate();
      add_attributes(value, op, is_own && name != "backend_config");
    }
  }
}

absl::StatusOr<ir::Type> declared_type(mlir::Type written) {
  const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(written);
  if (!tensor || tensor.hasStaticShape() || tensor.getEncoding()) return ir::from_mlir(written);
  TG_ASSIGN_OR_RETURN(ir::Type type, ir::from_mlir(tensor.clone(llvm::ArrayRef<int64_t>())));
  for (const int64_t size : tensor.getShape())
    type.shape.push_back(mlir::ShapedType::isDynamic(size) ? unknown_extent() : size);
  TG_RETURN_IF_ERROR(validate(type));
  return type;
}

absl::StatusOr<ir::Values> translate(mlir::Operation* op, const ir::Values& operands,
                                     const ir::Regions& regions) {
  const std::string_view name = op->getName().getStringRef();
  const auto fail = [&](std::string_view cause) { return error("{} {}", name, cause); };
  TG_ASSIGN_OR_RETURN(const Import* import, find_import(name));
  if (op->getNumResults() == 0 && import->is_control_flow) return ir::Values();
  if ((op->getNumResults() == 0 && name != "stablehlo.custom_call") ||
      (op->getNumResults() > 1 && std::holds_alternative<Import::BuildOne>(import->build))) {
    return fail(fmt::format("is not supported with {} results", op->getNumResults()));
  }
  if (import->operands != Import::kAnyNumber && import->operands != std::ssize(operands)) {
    return fail(fmt::format("takes {} operands, not {}", import->operands, operands.size()));
  }
  if (import->regions != Import::kAnyNumber &&
      std::cmp_not_equal(import->regions, op->getNumRegions())) {
    return fail(fmt::format("takes {} regions, not {}", import->regions, op->getNumRegions()));
  }

  SourceOp source{.operands = operands,
                  .region_count = op->getNumRegions(),
                  .inline_region = regions.inline_one,
                  .read_function = regions.read_function,
                  .inline_function = regions.inline_function};
  for (mlir::Type type : op->getResultTypes()) {
    TG_ASSIGN_OR_RETURN(source.declared.emplace_back(), declared_type(type));
  }
  if (!import->is_control_flow) {
    TG_ASSIGN_OR_RETURN(source.regions, regions.as_functions());
  }
  add_attributes(op->getPropertiesAsAttribute(), source);
  add_attributes(op->getAttrDictionary(), source);

  if (const absl::Status status = resolve_results(source); !status.ok())
    return fail(status.message());

  absl::StatusOr<ir::Values> values = import->apply(source);
  if (const auto failure = ir::Builder::current().take_failure())
    return fail(failure->cause.message());
  // An error inside a region has its own op's name and place.
  if (!values.ok())
    return is_placed(values.status()) ? values.status() : fail(values.status().message());
  if (const absl::Status status = source.check_all_read(); !status.ok())
    return fail(status.message());
  const ir::Types types = types_of(*values);
  if (!std::ranges::equal(source.declared, types, fits))
    return fail(
        fmt::format("gives {}, not {}", fmt::join(types, ", "), fmt::join(source.declared, ", ")));
  return values;
}

// Of a stack of calls, the innermost line.
ir::Location locate(mlir::Location location) {
  const auto line = location->findInstanceOf<mlir::FileLineColRange>();
  if (!line) return {};
  return ir::Location::at(line.getFilename().getValue(), line.getStartLine(),
                          line.getStartColumn());
}

// Only the messages of jax.export's checks have the names of the symbolic extents.
absl::StatusOr<ir::Type> argument_type(mlir::BlockArgument argument) {
  const auto is_symbolic = [](mlir::Type type) {
    const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(type);
    return tensor && !tensor.hasStaticShape();
  };
  TG_ASSIGN_OR_RETURN(ir::Type declared, declared_type(argument.getType()));
  if (declared.is_static()) return declared;
  mlir::Block& body = *argument.getOwner();
  const auto position = llvm::count_if(
      mlir::TypeRange(body.getArguments().take_front(argument.getArgNumber())), is_symbolic);
  for (mlir::Operation& op : body) {
    const auto message = op.getAttrOfType<mlir::StringAttr>("error_message");
    if (!message) continue;
    TG_ASSIGN_OR_RETURN(const auto shapes, shapes_in_assertion(message.getValue()));
    if (position < std::ssize(shapes) && fits(declared, {declared.dtype, shapes[position]}))
      return ir::Type{declared.dtype, shapes[position]};
    break;
  }
  return error(
      "argument {} has a `?` without a name; symbolic shapes are read as jax.export writes them",
      argument.getArgNumber());
}

// With debug information, JAX names each argument by its location.
std::pair<std::vector<ir::Parameter>, std::vector<ir::Parameter>> describe(ir::Function function) {
  std::vector<ir::Parameter> arguments = function.arguments();
  for (ir::Parameter& argument : arguments) {
    if (argument.name.empty())
      argument.name = ir::from_mlir(ir::to_mlir(argument.value).getLoc()).label();
  }
  std::vector<ir::Parameter> results = function.results();
  for (size_t i = 0; i < results.size(); ++i) {
    const auto name = mlir::cast<mlir::func::FuncOp>(function.mlir())
                          .getResultAttrOfType<mlir::StringAttr>(i, "jax.result_info");
    if (name) results[i].name = name.str();
  }
  return {arguments, results};
}

}  // namespace

absl::StatusOr<ir::Graph> read(std::string_view text, std::string_view file_name,
                               std::string_view entry) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<mlir::func::FuncDialect>();
  context.allowUnregisteredDialects();  // For other tools' annotations.
  context.printOpOnDiagnostic(false);
  load_syntax(context);
  TG_ASSIGN_OR_RETURN(const auto module,
                      ir::parse_module(with_packed_masks(text), file_name, context));
  TG_ASSIGN_OR_RETURN(
      ir::Graph graph,
      at(file_name, ir::read_entry(*module, entry, {locate, describe, translate, argument_type})));
  if (!graph.entry().has_nested(ir::OpKind::While)) return graph;
  TG_ASSIGN_OR_RETURN(graph, at(file_name, passes::raise_counted_loops(graph.entry())));
  const auto is_lu = [](ir::Op op) { return calls(op, ir::kLu); };
  if (std::ranges::none_of(graph.entry().nested_ops(), is_lu)) return graph;
  TG_ASSIGN_OR_RETURN(graph, at(file_name, without_pivot_loops(graph.entry())));
  return at(file_name, without_idle_eliminations(graph.entry()));
}

}  // namespace tangram::stablehlo
