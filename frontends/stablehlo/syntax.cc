#include "frontends/stablehlo/syntax.h"

#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/OpImplementation.h>

#include <array>

#include "frontends/stablehlo/ops.h"

namespace tangram::stablehlo {
namespace {

using mlir::AsmParser;
using mlir::failure;
using mlir::OpAsmParser;
using mlir::OperationState;
using mlir::ParseResult;
using mlir::success;
using Delimiter = AsmParser::Delimiter;
using Operands = llvm::SmallVector<OpAsmParser::UnresolvedOperand>;

ParseResult parse_fields(AsmParser& parser, mlir::NamedAttrList& fields, Delimiter delimiter);

// An integer, a keyword, `[values]`, `<fields>`, or any attribute of MLIR's.
ParseResult parse_value(AsmParser& parser, mlir::Attribute& value) {
  mlir::Builder& builder = parser.getBuilder();
  if (llvm::StringRef keyword; succeeded(parser.parseOptionalKeyword(&keyword))) {
    const bool is_flag = keyword == "true" || keyword == "false";
    value = is_flag ? mlir::Attribute(builder.getI64IntegerAttr(keyword == "true"))
                    : builder.getStringAttr(keyword);
    return success();
  }
  int64_t integer = 0;
  if (const auto parsed = parser.parseOptionalInteger(integer); parsed.has_value()) {
    value = builder.getI64IntegerAttr(integer);
    return *parsed;
  }
  if (succeeded(parser.parseOptionalLess())) {
    mlir::NamedAttrList fields;
    if (parser.parseOptionalGreater() &&
        (parse_fields(parser, fields, Delimiter::None) || parser.parseGreater()))
      return failure();
    value = fields.getDictionary(parser.getContext());
    return success();
  }
  if (parser.parseOptionalLSquare()) return parser.parseAttribute(value);
  llvm::SmallVector<mlir::Attribute> items;
  if (parser.parseOptionalRSquare() && (parser.parseCommaSeparatedList([&] {
        return parse_value(parser, items.emplace_back());
      }) || parser.parseRSquare())) {
    return failure();
  }
  value = builder.getArrayAttr(items);
  return success();
}

// `name = value, …`
ParseResult parse_fields(AsmParser& parser, mlir::NamedAttrList& fields, Delimiter delimiter) {
  const auto parse_field = [&]() -> ParseResult {
    llvm::StringRef name;
    mlir::Attribute value;
    if (parser.parseKeyword(&name) || parser.parseEqual() || parse_value(parser, value))
      return failure();
    fields.set(name, value);
    return success();
  };
  return parser.parseCommaSeparatedList(delimiter, parse_field);
}

// `{attributes} : (T, T) -> T`, or a short form: `: T -> T`, `: T`, or select's `: P, T`.
ParseResult parse_types(OpAsmParser& parser, const Operands& operands, OperationState& state) {
  llvm::SmallVector<mlir::Type> types;
  if (parser.parseOptionalAttrDict(state.attributes) || parser.parseColonTypeList(types))
    return failure();
  if (const auto function = mlir::dyn_cast<mlir::FunctionType>(types[0])) {
    state.addTypes(function.getResults());
    types = llvm::to_vector(function.getInputs());
  } else if (parser.parseOptionalArrowTypeList(state.types)) {
    return failure();
  } else if (state.types.empty()) {
    state.addTypes(types.back());
    types.resize(operands.size(), state.types[0]);
    // That of `complex` is its result's, and its operands are the parts.
    const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(state.types[0]);
    const auto complex =
        tensor ? mlir::dyn_cast<mlir::ComplexType>(tensor.getElementType()) : nullptr;
    if (complex && state.name.getStringRef() == "stablehlo.complex")
      types.assign(operands.size(),
                   mlir::RankedTensorType::get(tensor.getShape(), complex.getElementType()));
  }
  return parser.resolveOperands(operands, types, parser.getNameLoc(), state.operands);
}

// What most ops look like: a list of operands, keywords, `name = value` and `name = value x value`.
// top_k has it in parentheses.
ParseResult parse_regular(OpAsmParser& parser, OperationState& state) {
  Operands operands;
  int keywords = 0;
  const auto parse_item = [&]() -> ParseResult {
    llvm::StringRef name;
    if (parser.parseOptionalKeyword(&name)) return parser.parseOperand(operands.emplace_back());
    if (parser.parseOptionalEqual()) {
      state.attributes.set("keyword" + std::to_string(keywords++),
                           parser.getBuilder().getStringAttr(name));
      return success();
    }
    mlir::Attribute value;
    if (parse_value(parser, value)) return failure();
    if (parser.parseOptionalKeyword("x")) {
      state.attributes.set(name, value);
      return success();
    }
    state.attributes.set("lhs_" + name.str(), value);
    if (parse_value(parser, value)) return failure();
    state.attributes.set("rhs_" + name.str(), value);
    return success();
  };
  return failure(parser.parseCommaSeparatedList(Delimiter::OptionalParen, parse_item) ||
                 (operands.empty() && parser.parseCommaSeparatedList(parse_item)) ||
                 parse_types(parser, operands, state));
}

ParseResult parse_constant(OpAsmParser& parser, OperationState& state) {
  mlir::ElementsAttr value;
  if (parser.parseOptionalAttrDict(state.attributes) || parser.parseAttribute(value))
    return failure();
  state.attributes.set("value", value);
  state.addTypes(value.getType());
  return success();
}

// `%x [start:limit:stride, …]`
ParseResult parse_slice(OpAsmParser& parser, OperationState& state) {
  Operands operands(1);
  Ints start;
  Ints limit;
  Ints stride;
  const auto parse_range = [&]() -> ParseResult {
    stride.push_back(1);
    return failure(parser.parseInteger(start.emplace_back()) || parser.parseColon() ||
                   parser.parseInteger(limit.emplace_back()) ||
                   (succeeded(parser.parseOptionalColon()) && parser.parseInteger(stride.back())));
  };
  if (parser.parseOperand(operands[0]) ||
      parser.parseCommaSeparatedList(Delimiter::Square, parse_range)) {
    return failure();
  }
  state.addAttribute("start_indices", parser.getBuilder().getDenseI64ArrayAttr(start));
  state.addAttribute("limit_indices", parser.getBuilder().getDenseI64ArrayAttr(limit));
  state.addAttribute("strides", parser.getBuilder().getDenseI64ArrayAttr(stride));
  return parse_types(parser, operands, state);
}

// `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`
ParseResult parse_convolution_roles(AsmParser& parser, mlir::NamedAttrList& attributes) {
  const auto parse_roles = [&](std::string_view name) -> ParseResult {
    Ints roles;
    const auto parse_role = [&]() -> ParseResult {
      if (llvm::StringRef letter;
          succeeded(parser.parseOptionalKeyword(&letter, {"b", "o", "f", "i"}))) {
        roles.push_back(letter == "b" || letter == "o" ? 0 : 1);
        return success();
      }
      uint16_t number = 0;
      if (parser.parseInteger(number)) return failure();
      roles.push_back(number + 2);
      return success();
    };
    if (parser.parseCommaSeparatedList(Delimiter::Square, parse_role)) return failure();
    attributes.set(name, parser.getBuilder().getDenseI64ArrayAttr(roles));
    return success();
  };
  return failure(parse_roles(kConvolutionRoles[0]) || parser.parseKeyword("x") ||
                 parse_roles(kConvolutionRoles[1]) || parser.parseArrow() ||
                 parse_roles(kConvolutionRoles[2]));
}

// `(%x, %k) dim_numbers = roles, window = {fields}`
ParseResult parse_convolution(OpAsmParser& parser, OperationState& state) {
  Operands operands;
  return failure(parser.parseOperandList(operands, Delimiter::Paren) ||
                 parser.parseKeyword("dim_numbers") || parser.parseEqual() ||
                 parse_convolution_roles(parser, state.attributes) || parser.parseComma() ||
                 parser.parseKeyword("window") || parser.parseEqual() ||
                 parse_fields(parser, state.attributes, Delimiter::Braces) ||
                 parse_types(parser, operands, state));
}

// The region that `applies NAME` is short for.
void add_short_body(llvm::StringRef name, mlir::Type scalar, OperationState& state) {
  mlir::Block& block = state.addRegion()->emplaceBlock();
  block.addArguments({scalar, scalar}, {state.location, state.location});
  block.push_back(
      mlir::Operation::create(OperationState(state.location, name, block.getArguments(), scalar)));
  block.push_back(mlir::Operation::create(
      OperationState(state.location, "stablehlo.return", block.back().getResults(), {})));
}

// `(%x init: %c), … [applies OP] across dimensions = […] : types [reducer(%a: T, %b: T) … {…}]`
ParseResult parse_reduce(OpAsmParser& parser, OperationState& state) {
  Operands inputs;
  Operands starts;
  const auto parse_input = [&]() -> ParseResult {
    return failure(parser.parseLParen() || parser.parseOperand(inputs.emplace_back()) ||
                   parser.parseKeyword("init") || parser.parseColon() ||
                   parser.parseOperand(starts.emplace_back()) || parser.parseRParen());
  };
  if (parser.parseCommaSeparatedList(parse_input)) return failure();
  llvm::StringRef applied;
  const bool is_short = succeeded(parser.parseOptionalKeyword("applies"));
  if (is_short && parser.parseKeyword(&applied)) return failure();
  mlir::Attribute value;
  if (parser.parseKeyword("across") || parser.parseKeyword("dimensions") || parser.parseEqual() ||
      parse_value(parser, value)) {
    return failure();
  }
  state.addAttribute("dimensions", value);
  inputs.append(starts);
  if (parse_types(parser, inputs, state)) return failure();
  if (is_short) {
    if (!applied.starts_with("stablehlo."))
      return parser.emitError(parser.getNameLoc(), "a reduce applies a stablehlo op");
    add_short_body(applied, state.operands.back().getType(), state);
    return success();
  }

  if (parser.parseKeyword("reducer")) return failure();
  std::array<llvm::SmallVector<OpAsmParser::Argument>, 2> sides;
  for (size_t i = 0; i < starts.size(); ++i) {
    if (parser.parseLParen() || parser.parseArgument(sides[0].emplace_back(), /*allowType=*/true) ||
        parser.parseComma() || parser.parseArgument(sides[1].emplace_back(), /*allowType=*/true) ||
        parser.parseRParen()) {
      return failure();
    }
  }
  sides[0].append(sides[1]);
  return parser.parseRegion(*state.addRegion(), sides[0]);
}

// `(%a = %x, …) : types [attributes {…}] cond {…} do {…}`
ParseResult parse_while(OpAsmParser& parser, OperationState& state) {
  llvm::SmallVector<OpAsmParser::Argument> carries;
  Operands starts;
  if (parser.parseAssignmentList(carries, starts) ||
      parser.parseOptionalColonTypeList(state.types) ||
      parser.resolveOperands(starts, state.types, parser.getNameLoc(), state.operands))
    return failure();
  for (auto [carry, type] : llvm::zip_equal(carries, state.types)) carry.type = type;
  return failure(parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
                 parser.parseKeyword("cond") || parser.parseRegion(*state.addRegion(), carries) ||
                 parser.parseKeyword("do") || parser.parseRegion(*state.addRegion(), carries));
}

// `@target(%x, …) {attributes} : types`
ParseResult parse_custom_call(OpAsmParser& parser, OperationState& state) {
  mlir::StringAttr target;
  if (parser.parseSymbolName(target)) return failure();
  if (const absl::Status status = check_custom_call(target.getValue()); !status.ok())
    return mlir::emitError(state.location, status.message());
  state.addAttribute("call_target_name", target);
  Operands operands;
  return failure(parser.parseOperandList(operands, Delimiter::Paren) ||
                 parse_types(parser, operands, state));
}

// `"name" %x, … {attributes} : types`
ParseResult parse_composite(OpAsmParser& parser, OperationState& state) {
  std::string name;
  if (parser.parseString(&name)) return failure();
  state.addAttribute("name", parser.getBuilder().getStringAttr(name));
  Operands operands;
  return failure(parser.parseOperandList(operands) || parse_types(parser, operands, state));
}

ParseResult parse_return(OpAsmParser& parser, OperationState& state) {
  Operands operands;
  llvm::SmallVector<mlir::Type> types;
  return failure(parser.parseOperandList(operands) || parser.parseOptionalColonTypeList(types) ||
                 parser.resolveOperands(operands, types, parser.getNameLoc(), state.operands));
}

// Its results have its operands' types.
ParseResult parse_barrier(OpAsmParser& parser, OperationState& state) {
  if (parse_return(parser, state)) return failure();
  for (mlir::Value operand : state.operands) state.addTypes(operand.getType());
  return success();
}

// `@name = <["axis" = size, …], fields> {attributes}`, which says only where tensors are kept.
ParseResult parse_mesh(OpAsmParser& parser, OperationState& state) {
  const auto parse_axis = [&]() -> ParseResult {
    std::string axis;
    int64_t size = 0;
    return failure(parser.parseString(&axis) || parser.parseEqual() || parser.parseInteger(size));
  };
  mlir::StringAttr name;
  return failure(parser.parseSymbolName(name) || parser.parseEqual() || parser.parseLess() ||
                 parser.parseCommaSeparatedList(Delimiter::Square, parse_axis) ||
                 (succeeded(parser.parseOptionalComma()) &&
                  parse_fields(parser, state.attributes, Delimiter::None)) ||
                 parser.parseGreater() || parser.parseOptionalAttrDict(state.attributes));
}

// `%x <@mesh, [{"axis", ?}, {}]> : type`, which changes no value.
ParseResult parse_sharding_constraint(OpAsmParser& parser, OperationState& state) {
  const auto parse_axis = [&]() -> ParseResult {
    std::string name;
    return failure(parser.parseOptionalQuestion() && parser.parseString(&name));
  };
  const auto parse_axes = [&] {
    return parser.parseCommaSeparatedList(Delimiter::Braces, parse_axis);
  };
  Operands operands(1);
  mlir::StringAttr mesh;
  return failure(parser.parseOperand(operands[0]) || parser.parseLess() ||
                 parser.parseSymbolName(mesh) || parser.parseComma() ||
                 parser.parseCommaSeparatedList(Delimiter::Square, parse_axes) ||
                 parser.parseGreater() || parse_types(parser, operands, state));
}

ParseResult parse_op(OpAsmParser& parser, OperationState& state) {
  const llvm::StringRef name = state.name.getStringRef();
  if (name == "sdy.mesh") return parse_mesh(parser, state);
  if (name == "sdy.sharding_constraint") return parse_sharding_constraint(parser, state);
  if (name == "stablehlo.return") return parse_return(parser, state);
  if (name == "stablehlo.custom_call") return parse_custom_call(parser, state);
  if (const auto import = find_import(name); !import.ok()) {
    return mlir::emitError(state.location, import.status().message());
  }
  if (name == "stablehlo.composite") return parse_composite(parser, state);
  if (name == "stablehlo.constant") return parse_constant(parser, state);
  if (name == "stablehlo.convolution") return parse_convolution(parser, state);
  if (name == "stablehlo.optimization_barrier") return parse_barrier(parser, state);
  if (name == "stablehlo.while") return parse_while(parser, state);
  if (name == "stablehlo.slice") return parse_slice(parser, state);
  if (name == "stablehlo.reduce") return parse_reduce(parser, state);
  return parse_regular(parser, state);
}

constexpr std::array kNamespaces = {"stablehlo", "chlo", "sdy"};

template <size_t kIndex>
class Syntax : public mlir::Dialect {
 public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Syntax)

  explicit Syntax(mlir::MLIRContext* context)
      : Dialect(getDialectNamespace(), context, mlir::TypeID::get<Syntax>()) {
    allowUnknownOperations();
    allowUnknownTypes();
  }

  static llvm::StringRef getDialectNamespace() { return kNamespaces[kIndex]; }

  std::optional<ParseOpHook> getParseOperationHook(llvm::StringRef) const override {
    return ParseOpHook(parse_op);
  }

  // `#stablehlo<kind KEYWORD>` becomes a string, and dimension numbers a dictionary. The
  // rest are shardings, or belong to ops that are refused by name later, so they are skipped.
  mlir::Attribute parseAttribute(mlir::DialectAsmParser& parser, mlir::Type) const override {
    llvm::StringRef kind;
    llvm::StringRef keyword;
    if (parser.parseKeyword(&kind)) return {};
    if (succeeded(parser.parseOptionalKeyword(&keyword)))
      return parser.getBuilder().getStringAttr(keyword);
    if (mlir::NamedAttrList roles; kind == "conv") {
      if (parser.parseLess() || parse_convolution_roles(parser, roles) || parser.parseGreater())
        return {};
      return roles.getDictionary(getContext());
    }
    if (kind == "result_accuracy") {
      const bool is_default = parser.getFullSymbolSpec().contains("<DEFAULT>");
      return parser.getBuilder().getStringAttr(is_default ? "DEFAULT" : parser.getFullSymbolSpec());
    }
    if (kind != "dot" && kind != "dot_algorithm" && kind != "gather" && kind != "scatter")
      return parser.getBuilder().getUnitAttr();
    mlir::Attribute fields;
    return parse_value(parser, fields) ? mlir::Attribute() : fields;
  }
};

}  // namespace

void load_syntax(mlir::MLIRContext& context) {
  context.loadDialect<Syntax<0>, Syntax<1>, Syntax<2>>();
}

}  // namespace tangram::stablehlo
