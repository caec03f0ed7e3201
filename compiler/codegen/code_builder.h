// What the words of code.h are made with, for a target that adds its own.

#ifndef COMPILER_CODEGEN_CODE_BUILDER_H_
#define COMPILER_CODEGEN_CODE_BUILDER_H_

#include <mlir/IR/Builders.h>

#include <utility>

#include "compiler/codegen/code.h"

namespace tangram::codegen {

// That of the current CodeModule.
mlir::OpBuilder& builder();

inline mlir::Value raw(Reg x) { return mlir::Value::getFromOpaquePointer(x.opaque()); }
inline Reg reg(mlir::Value value) { return Reg(value.getAsOpaquePointer()); }

template <typename Op, typename... Arguments>
Op create(Arguments&&... arguments) {
  return builder().create<Op>(builder().getUnknownLoc(), std::forward<Arguments>(arguments)...);
}

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_CODE_BUILDER_H_
