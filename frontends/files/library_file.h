#ifndef FRONTENDS_FILES_LIBRARY_FILE_H_
#define FRONTENDS_FILES_LIBRARY_FILE_H_

#include <absl/status/status.h>

#include <filesystem>
#include <span>
#include <string>

#include "compiler/driver/library.h"

namespace tangram::files {

// Compiles `exports` into libNAME.so, libNAME.a or NAME.o, and writes NAME.h beside it.
absl::Status save_library(std::span<const aot::Export> exports, const std::filesystem::path& path,
                          const TargetInfo& target, const driver::Options& options,
                          aot::Abi abi = aot::Abi::kC);

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_LIBRARY_FILE_H_
