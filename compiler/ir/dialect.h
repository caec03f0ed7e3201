// The `tg` dialect as MLIR sees it, and the way between MLIR's types and graph.h's. Only code that
// has to call MLIR includes this.

#ifndef COMPILER_IR_DIALECT_H_
#define COMPILER_IR_DIALECT_H_

#include <absl/status/statusor.h>
#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Dialect.h>

#include "compiler/ir/dialect.h.inc"
#include "compiler/ir/graph.h"

namespace tangram::ir {

// Attributes of arguments and results, and of the module.
inline constexpr llvm::StringLiteral kNameAttribute = "tg.name";
inline constexpr llvm::StringLiteral kLinearAttribute = "tg.linear";
inline constexpr llvm::StringLiteral kVersionAttribute = "tg.version";
// How many operands of an op with regions have each role.
inline constexpr llvm::StringLiteral kRolesAttribute = "operandSegmentSizes";

// The context that graphs live in. It is safe to use from several threads, and never freed.
mlir::MLIRContext& shared_context();

inline mlir::Value to_mlir(Value value) {
  return mlir::Value::getFromOpaquePointer(value.opaque());
}
inline Value from_mlir(mlir::Value value) { return Value(value.getAsOpaquePointer()); }

mlir::Location to_mlir(Location location, mlir::MLIRContext* context);
inline Location from_mlir(mlir::Location location) {
  return Location(location.getAsOpaquePointer());
}

mlir::RankedTensorType to_mlir(const Type& type, mlir::MLIRContext* context);
std::optional<DType> dtype_of(mlir::Type element);
// Fails on a type that Tangram does not have.
absl::StatusOr<Type> from_mlir(mlir::Type type);

mlir::DenseElementsAttr to_mlir(const Array& array, mlir::MLIRContext* context);
// A splat becomes a scalar.
Array from_mlir(mlir::DenseElementsAttr elements);

}  // namespace tangram::ir

#endif  // COMPILER_IR_DIALECT_H_
