#include "compiler/ir/dialect.h"

#include <fmt/ranges.h>
#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Support/ThreadPool.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include <algorithm>
#include <array>

#include "compiler/ir/callee.h"
#include "compiler/ir/control_rules.h"
#include "compiler/ir/shape_rules.h"
#include "compiler/support/status.h"

namespace tangram::tg {
namespace {

absl::StatusOr<ir::Types> types_from(mlir::TypeRange written) {
  ir::Types types;
  for (mlir::Type type : written) {
    TG_ASSIGN_OR_RETURN(types.emplace_back(), ir::from_mlir(type));
  }
  return types;
}

absl::StatusOr<ir::Types> infer_control(ir::Op op, const ir::Types& flat) {
  const ir::OpSpec spec = op.spec();
  const ir::Roles<ir::Type> operands = op.roles().cut(flat);
  std::vector<ir::Types> yielded;
  for (const ir::Function region : op.regions()) {
    mlir::Block& block = region.block();
    if (block.empty() || block.back().getName().getStringRef() != "tg.yield")
      return error("needs regions that end in tg.yield");
    const int64_t number = std::ssize(yielded);
    TG_ASSIGN_OR_RETURN(yielded.emplace_back(), types_from(block.back().getOperandTypes()));
    TG_ASSIGN_OR_RETURN(const ir::Types own, own_arguments(spec, operands, number, yielded[0]));
    TG_ASSIGN_OR_RETURN(const ir::Types taken, types_from(block.getArgumentTypes()));
    if (const ir::Types wanted = ir::concat(operands.invariants, own); taken != wanted) {
      return error("needs region {} to take ({}), not ({})", number, fmt::join(wanted, ", "),
                   fmt::join(taken, ", "));
    }
  }
  return infer_results(spec, operands, yielded);
}

absl::StatusOr<ir::Types> infer(ir::Op op, const ir::Types& operands) {
  if (ir::is_control(op.kind())) return infer_control(op, operands);
  if (op.kind() == ir::OpKind::CustomCall) return infer_call(op.spec(), operands);
  TG_ASSIGN_OR_RETURN(const ir::Type result, ir::infer_type(op.spec(), operands));
  return ir::Types{result};
}

absl::Status check_shape_rule(mlir::Operation* op) {
  const ir::Op view(op);
  TG_ASSIGN_OR_RETURN(const ir::Types operands, types_from(op->getOperandTypes()));
  TG_ASSIGN_OR_RETURN(const ir::Types declared, types_from(op->getResultTypes()));
  if (auto value = op->getAttr("value");
      value && !mlir::isa<mlir::DenseIntOrFPElementsAttr>(value)) {
    return error("tg.constant needs dense<...> elements");
  }
  if (declared.empty()) return error("{} needs a result", view.name());
  const bool is_call = view.kind() == ir::OpKind::CustomCall;
  const std::string name = is_call ? fmt::format("{} {:?}", view.name(), view.get(ir::attr::callee))
                                   : std::string(view.name());
  // Ignoring an attribute from a later release could change what the op means.
  for (const mlir::NamedAttribute attribute : op->getAttrs()) {
    if (llvm::is_contained(op->getName().getAttributeNames(), attribute.getName())) continue;
    if (!is_call) return error("{} has no attribute \"{}\"", name, attribute.getName().str());
    if (!view.spec().find(attribute.getName().getValue()))
      return error("{} has an attribute \"{}\" of a type that no callee takes", name,
                   attribute.getName().str());
  }
  const absl::StatusOr<ir::Types> inferred = infer(view, operands);
  if (!inferred.ok()) return error("{} {}", name, inferred.status().message());
  if (*inferred == declared) return absl::OkStatus();
  return error("{} gives {}, not {}", name, fmt::join(*inferred, ", "), fmt::join(declared, ", "));
}

mlir::LogicalResult verify_shape_rule(mlir::Operation* op) {
  const absl::Status status = check_shape_rule(op);
  return status.ok() ? mlir::success() : op->emitError(status.message());
}

}  // namespace
}  // namespace tangram::tg

#define GET_ATTRDEF_CLASSES
#include "compiler/ir/attributes.h.inc"
#define GET_OP_CLASSES
#include "compiler/ir/ops.h.inc"

#include "compiler/ir/dialect.cc.inc"
#define GET_ATTRDEF_CLASSES
#include "compiler/ir/attributes.cc.inc"
#define GET_OP_CLASSES
#include "compiler/ir/ops.cc.inc"

namespace tangram::tg {

void TgDialect::initialize() {
  addAttributes<ExtentsAttr>();
  addOperations<
#define GET_OP_LIST
#include "compiler/ir/ops.cc.inc"
      >();
  for (int i = 0; i < static_cast<int>(ir::OpKind::Foreign); ++i) {
    const std::string name = fmt::format("tg.{}", ir::info(static_cast<ir::OpKind>(i)).name);
    positions[mlir::OperationName(name, getContext())] = i;
  }
}

}  // namespace tangram::tg

namespace tangram::ir {
namespace {

mlir::Type element_type(DType dtype, mlir::MLIRContext* context) {
  switch (dtype) {
    case DType::boolean: return mlir::IntegerType::get(context, 1);
    case DType::f16: return mlir::Float16Type::get(context);
    case DType::bf16: return mlir::BFloat16Type::get(context);
    case DType::f32: return mlir::Float32Type::get(context);
    case DType::f64: return mlir::Float64Type::get(context);
    case DType::c64:
    case DType::c128: return mlir::ComplexType::get(element_type(real_of(dtype), context));
    default:
      return mlir::IntegerType::get(
          context, 8 * size_of(dtype),
          is_unsigned(dtype) ? mlir::IntegerType::Unsigned : mlir::IntegerType::Signless);
  }
}

template <typename Printable>
std::string printed(Printable printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return text;
}

}  // namespace

std::optional<DType> dtype_of(mlir::Type element) {
  if (element.isF32()) return DType::f32;
  if (element.isF64()) return DType::f64;
  if (element.isF16()) return DType::f16;
  if (element.isBF16()) return DType::bf16;
  if (element.isSignlessInteger(1)) return DType::boolean;
  if (const auto complex = mlir::dyn_cast<mlir::ComplexType>(element)) {
    if (complex.getElementType().isF32()) return DType::c64;
    if (complex.getElementType().isF64()) return DType::c128;
  }
  for (int bytes : {1, 2, 4, 8}) {
    if (element.isSignlessInteger(8 * bytes)) return signed_of(bytes);
    if (element.isUnsignedInteger(8 * bytes)) return unsigned_of(bytes);
  }
  return std::nullopt;
}

mlir::MLIRContext& shared_context() {
  static mlir::MLIRContext* const context = [] {
    // MLIR locks its tables only if it has a pool. This one starts no threads.
    auto* created = new mlir::MLIRContext(mlir::MLIRContext::Threading::DISABLED);
    created->setThreadPool(*new llvm::SingleThreadExecutor(llvm::hardware_concurrency(1)));
    created->loadDialect<tg::TgDialect, mlir::func::FuncDialect>();
    created->printOpOnDiagnostic(false);
    return created;
  }();
  return *context;
}

mlir::Location to_mlir(Location location, mlir::MLIRContext* context) {
  if (!location.opaque()) return mlir::UnknownLoc::get(context);
  return mlir::Location::getFromOpaquePointer(location.opaque());
}

mlir::RankedTensorType to_mlir(const Type& type, mlir::MLIRContext* context) {
  llvm::SmallVector<int64_t> sizes;
  llvm::SmallVector<mlir::StringAttr> spellings;
  for (const Extent& extent : type.shape) {
    sizes.push_back(extent.is_static() ? extent.size() : mlir::ShapedType::kDynamic);
    if (!extent.is_static()) spellings.push_back(mlir::StringAttr::get(context, format_as(extent)));
  }
  mlir::Attribute encoding;
  if (!spellings.empty()) encoding = tg::ExtentsAttr::get(context, spellings);
  return mlir::RankedTensorType::get(sizes, element_type(type.dtype, context), encoding);
}

absl::StatusOr<Type> from_mlir(mlir::Type type) {
  const auto tensor = mlir::dyn_cast<mlir::RankedTensorType>(type);
  if (!tensor) return error("{} is not a tensor of known rank", printed(type));
  const std::optional<DType> dtype = dtype_of(tensor.getElementType());
  if (!dtype) {
    return error(
        "the element type {} is not supported; use i1, i8 to i64, ui8 to ui64, f16, bf16, "
        "f32, f64, complex<f32> or complex<f64>",
        printed(tensor.getElementType()));
  }
  const auto extents = mlir::dyn_cast_if_present<tg::ExtentsAttr>(tensor.getEncoding());
  const size_t named = extents ? extents.getSpellings().size() : 0;
  if (named != tensor.getNumDynamicDims() || (named == 0 && tensor.getEncoding())) {
    return error("{} needs one name for each `?`, as in tensor<?xf32, #tg.extents<\"n\">>",
                 printed(type));
  }

  Type result{*dtype, {}};
  size_t next = 0;
  for (int64_t size : tensor.getShape()) {
    if (!mlir::ShapedType::isDynamic(size)) {
      result.shape.emplace_back(size);
      continue;
    }
    TG_ASSIGN_OR_RETURN(const Extent extent,
                        Extent::parse(extents.getSpellings()[next++].getValue()));
    if (extent.is_static())
      return error("{} has a `?` for the static extent {}", printed(type), extent);
    result.shape.push_back(extent);
  }
  TG_RETURN_IF_ERROR(validate(result));
  return result;
}

mlir::DenseElementsAttr to_mlir(const Array& array, mlir::MLIRContext* context) {
  const mlir::RankedTensorType type = to_mlir(type_of(array), context);
  if (array.dtype() == DType::boolean) {  // MLIR packs these into bits.
    llvm::SmallVector<bool> flags(array.size());
    for (int64_t i = 0; i < array.size(); ++i) flags[i] = array.integer(i) != 0;
    return mlir::DenseElementsAttr::get(type, flags);
  }
  return mlir::DenseElementsAttr::getFromRawBuffer(
      type, llvm::ArrayRef(reinterpret_cast<const char*>(array.data()), array.byte_size()));
}

Array from_mlir(mlir::DenseElementsAttr elements) {
  const Type type = *from_mlir(elements.getType());
  const Ints shape = elements.isSplat() && !elements.empty() ? Ints() : type.sizes();
  if (type.dtype != DType::boolean) {
    return Array::copy_of(type.dtype, shape, elements.getRawData().data());
  }
  Array array = Array::uninitialized(type.dtype, shape);
  for (int64_t i = 0; i < array.size(); ++i) array.set_integer(i, elements.getValues<bool>()[i]);
  return array;
}

}  // namespace tangram::ir
