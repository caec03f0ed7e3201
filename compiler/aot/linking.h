// From an object file to a library, without the system's tools.

#ifndef COMPILER_AOT_LINKING_H_
#define COMPILER_AOT_LINKING_H_

#include <absl/status/statusor.h>

#include <string>

#include "compiler/aot/library.h"

namespace tangram::aot {

// Beyond the C library, with its mathematics and its threads.
struct Dependencies {
  bool needs_openblas = false;
  bool loads_libraries = false;

  std::string link_flags() const;
};

absl::StatusOr<Dependencies> dependencies_of(const std::string& object);

absl::StatusOr<std::string> link(const std::string& object, const Dependencies& dependencies,
                                 const Options& options);

}  // namespace tangram::aot

#endif  // COMPILER_AOT_LINKING_H_
