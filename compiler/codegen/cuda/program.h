#ifndef COMPILER_CODEGEN_CUDA_PROGRAM_H_
#define COMPILER_CODEGEN_CUDA_PROGRAM_H_

#include <absl/status/statusor.h>

#include <set>
#include <string>
#include <vector>

#include "compiler/codegen/cuda/plan.h"
#include "compiler/ir/graph.h"
#include "runtime/cuda/program.h"

namespace tangram::cuda {

// Making one takes no GPU.
struct Program {
  const runtime::cuda::Program& header() const {
    return *reinterpret_cast<const runtime::cuda::Program*>(words.data());
  }

  Ints words;
  std::vector<codegen::Failure> failures;
  std::set<std::string_view> libraries;  // Such as cuBLAS.
};

absl::StatusOr<Program> make_program(const Plan& plan, const ir::Types& arguments,
                                     const ir::Types& results);

enum class Listing : uint8_t { kKernels, kNvvm, kPtx };
absl::StatusOr<std::string> list_code(const Plan& plan, Listing listing);

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_PROGRAM_H_
