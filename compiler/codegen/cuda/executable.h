#ifndef COMPILER_CODEGEN_CUDA_EXECUTABLE_H_
#define COMPILER_CODEGEN_CUDA_EXECUTABLE_H_

#include "compiler/codegen/cuda/program.h"
#include "compiler/codegen/executable.h"
#include "runtime/cuda/session.h"

namespace tangram::cuda {

// A function on the GPU. Its pointers may be to the host's memory or the device's, and the arrays
// that it returns are on the device.
class Executable final : public codegen::Executable {
 public:
  // It fails if this machine cannot run the function.
  static absl::StatusOr<std::unique_ptr<Executable>> load(Program program, ir::Types results);
  ~Executable() override;

  using codegen::Executable::run;
  absl::Status run(const void* const* arguments, void* const* results) const override;
  int64_t workspace_bytes() const override { return program_.header().workspace_bytes; }

 private:
  Executable(Program program, ir::Types results)
      : codegen::Executable(std::move(results), program.failures), program_(std::move(program)) {}
  absl::StatusOr<Array> allocate(const ir::Type& type) const override;

  Program program_;
  mutable runtime::cuda::Session* session_ = nullptr;
};

// A copy that stays on the device, from which the host can still read it.
// `array` may be in any memory.
absl::StatusOr<Array> copy_to_device(const Array& array);
// Whether it lies in such a copy, or in a function's result. Asking needs no driver.
bool is_on_device(const void* memory);
// The same, for memory that goes to another library, whose kernels may outlast the array.
bool lend_from_device(const void* memory);

// All that no living array has. Functions load themselves again.
void release_unused_memory();

}  // namespace tangram::cuda

#endif  // COMPILER_CODEGEN_CUDA_EXECUTABLE_H_
