// The words that kernels have beside those of code.h. They build `gpu` ops.

#ifndef COMPILER_CODEGEN_CUDA_THREADS_H_
#define COMPILER_CODEGEN_CUDA_THREADS_H_

#include <absl/status/status.h>

#include "compiler/codegen/code.h"

namespace tangram::cuda {

using codegen::Reg;
using codegen::Regs;

// Makes the function that is being defined a kernel, for blocks of so many threads.
void mark_as_kernel(int64_t threads);

// These two are i64.
Reg thread_number();
Reg block_number();

void barrier();
// The scalar `x` of the thread whose number differs from this one's in the bits of `mask`, which is
// below 32. The whole warp has to ask.
Reg exchange(Reg x, int64_t mask);
// New memory that a block shares.
Reg shared_memory(std::string_view name, int64_t bytes);

// Add, Max or Min. `dtype` says whether integers have a sign.
void update_atomically(ir::OpKind op, Reg pointer, DType dtype, Reg term);

// In place, to the `nvvm` and `llvm` dialects.
absl::Status lower_to_nvvm(codegen::CodeModule& code);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_THREADS_H_
