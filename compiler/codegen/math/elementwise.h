#ifndef COMPILER_CODEGEN_MATH_ELEMENTWISE_H_
#define COMPILER_CODEGEN_MATH_ELEMENTWISE_H_

#include "compiler/codegen/code.h"

namespace tangram::codegen {

struct ElementOp {
  ir::OpKind kind;
  DType from;  // Of the last operand.
  DType to;
  int64_t attribute = 0;
};

// The code of an elementwise op of a function that has been through passes/pipeline.h, for scalars
// or vectors. Null if the op has none.
Reg emit_elementwise(const ElementOp& op, const Regs& operands);

// The min and the max of floats, for x86's vectors. LLVM does better only if one is a constant.
Reg least_of(Reg a, Reg b);
Reg greatest_of(Reg a, Reg b);

}  // namespace tangram::codegen

#endif  // COMPILER_CODEGEN_MATH_ELEMENTWISE_H_
