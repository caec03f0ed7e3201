#ifndef FRONTENDS_FILES_LIBRARY_FILE_H_
#define FRONTENDS_FILES_LIBRARY_FILE_H_

#include <absl/status/status.h>

#include <filesystem>
#include <span>
#include <string>

#include "compiler/library/library.h"

namespace tangram::files {

// Compiles `members` into libNAME.so, libNAME.a or NAME.o, and writes NAME.h beside it.
absl::Status save_library(std::span<const library::Member> members,
                          const std::filesystem::path& path, const library::Target& target);

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_LIBRARY_FILE_H_
