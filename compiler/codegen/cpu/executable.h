#ifndef COMPILER_CODEGEN_CPU_EXECUTABLE_H_
#define COMPILER_CODEGEN_CPU_EXECUTABLE_H_

#include <absl/status/statusor.h>

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/graph.h"
#include "runtime/workspace.h"

namespace tangram::cpu {

struct Options {
  int threads = 0;            // 0: every processor that the process may use.
  int vector_bytes = 0;       // 0: the host's widest. Any width runs on any host.
  bool may_use_cache = true;  // See code_cache.h.
};

// A function as native code. It may be called from several threads at once.
class Executable {
 public:
  static absl::StatusOr<std::unique_ptr<Executable>> compile(ir::Function function,
                                                             const Options& options);

  // Each pointer is to row-major elements of the function's type. No result overlaps an argument
  // or another result. Allocates nothing, but for a workspace when all earlier ones are in use.
  // It fails where a tg.require does, and the results then mean nothing.
  absl::Status run(const void* const* arguments, void* const* results) const {
    std::array<int64_t, 2> failure = {};
    workspaces_.lend(
        [&](void* workspace) { entry_(arguments, results, workspace, failure.data()); });
    return failure[0] == 0 ? absl::OkStatus() : describe_failure_(failure[0], failure[1]);
  }
  absl::StatusOr<std::vector<Array>> run(std::span<const Array> arguments) const;

  int64_t workspace_bytes() const { return workspaces_.bytes(); }

 private:
  explicit Executable(int64_t workspace_bytes) : workspaces_(workspace_bytes) {}

  void (*entry_)(const void* const*, void* const*, void*, int64_t*) = nullptr;
  std::function<absl::Status(int64_t number, int64_t detail)> describe_failure_;
  std::shared_ptr<void> code_;
  std::vector<ir::Type> result_types_;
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
