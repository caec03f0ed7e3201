#ifndef COMPILER_CODEGEN_ELEMENTWISE_H_
#define COMPILER_CODEGEN_ELEMENTWISE_H_

#include "compiler/codegen/code.h"

namespace tangram::codegen {

// The code of an elementwise op whose result has the type `dtype`, for scalars or vectors. Null if
// the op has none.
Reg emit_elementwise(ir::OpKind op, DType dtype, const Regs& operands);

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_ELEMENTWISE_H_
