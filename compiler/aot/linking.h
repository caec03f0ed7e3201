// From an object file to a library, without the system's tools.

#ifndef COMPILER_AOT_LINKING_H_
#define COMPILER_AOT_LINKING_H_

#include <absl/status/statusor.h>

#include <string>

#include "compiler/aot/library.h"
#include "compiler/target/architecture.h"

namespace tangram::aot {

struct Dependencies {
  Architecture architecture = Architecture::kX86;
  // Beyond the C library, with its mathematics and its threads.
  bool needs_openblas = false;
  bool loads_libraries = false;

  std::string link_flags() const;
};

absl::StatusOr<Dependencies> dependencies_of(const std::string& object);

absl::StatusOr<std::string> link(const std::string& object, const Dependencies& dependencies,
                                 const Options& options);

}  // namespace tangram::aot

#endif  // COMPILER_AOT_LINKING_H_
