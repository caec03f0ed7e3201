// Functions compiled ahead of time, for programs that have no Tangram. See docs/libraries.md.

#ifndef COMPILER_LIBRARY_LIBRARY_H_
#define COMPILER_LIBRARY_LIBRARY_H_

#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "compiler/codegen/cuda/program.h"
#include "compiler/ir/graph.h"

namespace tangram::library {

struct Member {
  std::string name;
  ir::Function function;  // Static.
};

enum class Form : uint8_t { kShared, kStatic, kObject };

struct Target {
  std::string cpu;                                  // As clang's -march takes it.
  int threads;                                      // 0: one for each processor of this machine.
  std::optional<cuda::Options> gpu = std::nullopt;  // In place of those.
};

struct Options {
  std::string name;  // It starts each C name.
  std::string file_name;
  Form form;
  Target target;
};

struct Library {
  std::string binary;
  std::string header;
};

absl::StatusOr<Library> compile(std::span<const Member> members, const Options& options);

}  // namespace tangram::library

#endif  // COMPILER_LIBRARY_LIBRARY_H_
