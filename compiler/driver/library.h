#ifndef COMPILER_DRIVER_LIBRARY_H_
#define COMPILER_DRIVER_LIBRARY_H_

#include <span>

#include "compiler/aot/library.h"
#include "compiler/driver/options.h"

namespace tangram::driver {

absl::StatusOr<aot::Library> compile_library(std::span<const aot::Export> exports,
                                             const aot::Options& library, const TargetInfo& target,
                                             const Options& options);

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_LIBRARY_H_
