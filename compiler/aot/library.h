// Functions compiled ahead of time, for programs that have no Tangram. See docs/libraries.md.

#ifndef COMPILER_AOT_LIBRARY_H_
#define COMPILER_AOT_LIBRARY_H_

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "compiler/aot/interface.h"
#include "compiler/codegen/cpu/plan.h"
#include "compiler/codegen/cuda/program.h"
#include "compiler/ir/graph.h"

namespace tangram::aot {

enum class Form : uint8_t { kShared, kStatic, kObject };

struct Options {
  std::string name;  // It starts each C name.
  std::string file_name;
  Form form;
};

struct Library {
  std::string binary;
  std::string header;
};

// With a plan or a program for each of the interface's functions.
absl::StatusOr<Library> build(Interface interface, std::span<const cpu::Plan> plans,
                              const Options& options);
absl::StatusOr<Library> build(Interface interface, std::span<const cuda::Program> programs,
                              const Options& options);

}  // namespace tangram::aot

#endif  // COMPILER_AOT_LIBRARY_H_
