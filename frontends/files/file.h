#ifndef FRONTENDS_FILES_FILE_H_
#define FRONTENDS_FILES_FILE_H_

#include <absl/status/statusor.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tangram::files {

// "-" is standard input. A file of more than `max_bytes` is refused.
absl::StatusOr<std::string> read_file(std::string_view path, int64_t max_bytes);

struct NewFile {
  std::string path;
  std::string_view contents;
};

// Replaces each file whole, and none until all have been written. "-" is standard output.
absl::Status write_files(std::span<const NewFile> files);

inline absl::Status write_file(std::string_view path, std::string_view contents) {
  return write_files({{{std::string(path), contents}}});
}

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_FILE_H_
