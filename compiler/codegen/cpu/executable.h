#ifndef COMPILER_CODEGEN_CPU_EXECUTABLE_H_
#define COMPILER_CODEGEN_CPU_EXECUTABLE_H_

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "compiler/codegen/cpu/plan.h"
#include "compiler/codegen/executable.h"
#include "runtime/workspace.h"

namespace tangram::cpu {

// All that running a function takes.
struct Code {
  static absl::StatusOr<Code> of(const Plan& plan);

  std::vector<std::string> objects;
  int64_t workspace_bytes;
  std::vector<codegen::Failure> failures;
  std::set<std::string> symbols;
};

// The processor that such code is for, and its features.
std::string host_description();

class Executable final : public codegen::Executable {
 public:
  static absl::StatusOr<std::unique_ptr<Executable>> load(const Code& code, ir::Types results);

  using codegen::Executable::run;
  // Allocates nothing, but for a workspace when all earlier ones are in use.
  absl::Status run(const void* const* arguments, void* const* results) const override;

  int64_t workspace_bytes() const override { return workspaces_.bytes(); }

 private:
  Executable(const Code& code, ir::Types results)
      : codegen::Executable(std::move(results), code.failures), workspaces_(code.workspace_bytes) {}

  void (*entry_)(const void* const*, void* const*, void*, int64_t*) = nullptr;
  std::shared_ptr<void> code_;
  mutable runtime::Workspaces workspaces_;
};

// Runs the function for about `seconds`, with a clock around each kernel, and returns a table.
absl::StatusOr<std::string> profile(const Plan& plan, const void* const* arguments,
                                    void* const* results, double seconds);

enum class Listing : uint8_t { kKernels, kLlvm, kAssembly };
absl::StatusOr<std::string> list_code(const Plan& plan, Listing listing);

}  // namespace tangram::cpu

#endif  // COMPILER_CODEGEN_CPU_EXECUTABLE_H_
