#ifndef FRONTENDS_FILES_FILE_H_
#define FRONTENDS_FILES_FILE_H_

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

namespace tangram::files {

// "-" is standard input.
absl::StatusOr<std::string> read_file(std::string_view path);

// Replaces the file whole or not at all. "-" is standard output.
absl::Status write_file(std::string_view path, std::string_view contents);

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_FILE_H_
