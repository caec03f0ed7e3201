#ifndef COMPILER_CODEGEN_CPU_SHARED_BASES_H_
#define COMPILER_CODEGEN_CPU_SHARED_BASES_H_

#include "compiler/codegen/cpu/plan.h"

namespace tangram::cpu {

// Long scalar code has hundreds of buffers in a routine. Passing a pointer for each, and reloading
// it for each access, would cost as much as the arithmetic. So those that lie at the same distances
// in all calls are reached from one: see Routine::derived. The workspace has to be laid out.
void share_bases(Plan& plan);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_SHARED_BASES_H_
