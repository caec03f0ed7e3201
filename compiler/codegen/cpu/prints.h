// A tg.print is a call to this process, with the signature of runtime/call.h.

#ifndef COMPILER_CODEGEN_CPU_PRINTS_H_
#define COMPILER_CODEGEN_CPU_PRINTS_H_

#include "compiler/loop_ir/program.h"

namespace tangram::cpu {

inline constexpr std::string_view kRunPrint = "tangram_run_print";

Ints job_for(const loop_ir::Print& print);
void run_print(const int64_t* table, const void* const* operands, void* const* results,
               void* scratch);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_PRINTS_H_
