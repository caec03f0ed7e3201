#ifndef COMPILER_CODEGEN_CUDA_PROGRAM_H_
#define COMPILER_CODEGEN_CUDA_PROGRAM_H_

#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "compiler/codegen/steps.h"
#include "compiler/ir/graph.h"
#include "runtime/cuda/program.h"

namespace tangram::cuda {

struct Options {
  bool allows_tf32 = false;  // In the f32 products that go to cuBLAS.
};

// Making one takes no GPU.
struct Program {
  const runtime::cuda::Program& header() const {
    return *reinterpret_cast<const runtime::cuda::Program*>(words.data());
  }

  Ints words;
  std::vector<codegen::Failure> failures;
  bool calls_blas = false;
  bool calls_solver = false;
};

absl::StatusOr<Program> compile_program(ir::Function function, const Options& options);

enum class Stage : uint8_t { kFused, kKernels, kNvvm, kPtx };

// The function as text, at a stage of its compilation.
absl::StatusOr<std::string> dump(ir::Function function, Stage stage);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_PROGRAM_H_
