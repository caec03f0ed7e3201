#ifndef COMPILER_CODEGEN_CPU_EXECUTABLE_H_
#define COMPILER_CODEGEN_CPU_EXECUTABLE_H_

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "compiler/codegen/executable.h"
#include "runtime/workspace.h"

namespace tangram::cpu {

struct Options {
  int threads = 0;            // 0: every processor that the process may use.
  int vector_bytes = 0;       // 0: the host's widest. Any width runs on any host.
  bool may_use_cache = true;  // See code_cache.h.
};

class Executable final : public codegen::Executable {
 public:
  static absl::StatusOr<std::unique_ptr<Executable>> compile(ir::Function function,
                                                             const Options& options);

  using codegen::Executable::run;
  // Allocates nothing, but for a workspace when all earlier ones are in use.
  absl::Status run(const void* const* arguments, void* const* results) const override;

  int64_t workspace_bytes() const override { return workspaces_.bytes(); }

 private:
  Executable(ir::Function function, std::vector<codegen::Failure> failures, int64_t workspace_bytes)
      : codegen::Executable(function, std::move(failures)), workspaces_(workspace_bytes) {}

  void (*entry_)(const void* const*, void* const*, void*, int64_t*) = nullptr;
  std::shared_ptr<void> code_;
  mutable runtime::Workspaces workspaces_;
};

// Runs the function for about `seconds`, with a clock around each kernel, and returns a table.
absl::StatusOr<std::string> profile(ir::Function function, const Options& options,
                                    const void* const* arguments, void* const* results,
                                    double seconds);

enum class Stage { kFused, kKernels, kLlvm, kAssembly };

// The function as text, at a stage of its compilation.
absl::StatusOr<std::string> dump(ir::Function function, Stage stage, const Options& options);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_EXECUTABLE_H_
