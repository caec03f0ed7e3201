#ifndef COMPILER_CODEGEN_CPU_EMIT_MATMUL_H_
#define COMPILER_CODEGEN_CPU_EMIT_MATMUL_H_

#include "compiler/codegen/code.h"
#include "compiler/codegen/cpu/routine.h"

namespace tangram::cpu {

// The body of a routine that is a matmul.
void emit_matmul(const Routine& routine, const codegen::Regs& pointers, const codegen::Regs& tile);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_EMIT_MATMUL_H_
