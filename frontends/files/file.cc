#include "frontends/files/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <memory>
#include <random>
#include <system_error>

#include "compiler/support/host.h"
#include "compiler/support/status.h"

namespace tangram::files {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File open_file(const std::string& path, const char* mode) {
  if (path == "-") return {*mode == 'r' ? stdin : stdout, [](std::FILE*) { return 0; }};
  return {std::fopen(path.c_str(), mode), std::fclose};
}

absl::Status failed_to(std::string_view verb, std::string_view path) {
  const std::string cause = cause_of(errno);
  if (path == "-") path = verb == "read" ? "<stdin>" : "<stdout>";
  if (path.empty()) return error(ErrorKind::file, "cannot {} a file whose name is empty", verb);
  return at(path, error(ErrorKind::file, "cannot {} the file: {}", verb, cause));
}

bool write_all(const File& file, std::string_view contents) {
  return file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
         std::fflush(file.get()) == 0;
}

// A file's new contents, which wait beside it. Its functions leave the cause of a failure in errno.
class Replacement {
 public:
  Replacement() = default;
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!temporary_.empty()) std::remove(temporary_.c_str());
  }

  bool prepare(const NewFile& next) {
    if (next.path == "-") return write_all(open_file(next.path, "we"), next.contents);
    struct stat old = {};
    const bool exists = stat(next.path.c_str(), &old) == 0;
    if (exists ? access(next.path.c_str(), W_OK) != 0 : errno != ENOENT) return false;
    std::error_code ignored;
    for (target_ = next.path; fs::is_symlink(target_, ignored);)
      target_ = target_.parent_path() / fs::read_symlink(target_, ignored);
    // A device or a pipe cannot be replaced, nor an open file that has lost its name.
    if (exists && (!S_ISREG(old.st_mode) || !fs::exists(target_, ignored)))
      return write_all(open_file(next.path, "we"), next.contents);

    if (!is_within_file_limit(next.contents.size())) return false;
    const std::string temporary =
        target_.parent_path() / fmt::format(".tangram-{:08x}", std::random_device()());
    const File file = open_file(temporary, "wxe");
    if (!file) return false;
    temporary_ = temporary;
    if (exists) fchmod(fileno(file.get()), old.st_mode & 0777);
    // Some file systems report a full disk only when they are made to write.
    return write_all(file, next.contents) && fsync(fileno(file.get())) == 0;
  }

  bool commit() {
    if (!temporary_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) return false;
    temporary_.clear();
    return true;
  }

 private:
  fs::path target_;  // Where any links lead.
  std::string temporary_;
};

}  // namespace

absl::StatusOr<std::string> read_file(std::string_view path, int64_t max_bytes) {
  const File file = open_file(std::string(path), "re");
  struct stat facts = {};
  if (!file || fstat(fileno(file.get()), &facts) != 0) return failed_to("read", path);
  const std::string_view name = path == "-" ? "<stdin>" : path;
  const auto too_large = [&] {
    return at(name, error(ErrorKind::file, "the file is larger than the limit of {} GiB",
                          max_bytes >> 30));
  };
  if (facts.st_size > max_bytes) return too_large();

  std::string contents;
  try {
    contents.reserve(facts.st_size);
    std::string piece(1 << 16, '\0');
    while (!std::feof(file.get())) {
      const size_t count = std::fread(piece.data(), 1, piece.size(), file.get());
      if (std::ferror(file.get())) return failed_to("read", path);
      if (std::cmp_greater(contents.size() + count, max_bytes)) return too_large();
      contents.append(piece, 0, count);
    }
  } catch (const std::bad_alloc&) {
    return at(name, facts.st_size > 0
                        ? no_memory_for("the file", facts.st_size)
                        : no_memory_for("more than the part that was read", std::ssize(contents)));
  }
  return contents;
}

absl::Status write_files(std::span<const NewFile> files) {
  std::deque<Replacement> replacements;
  for (const NewFile& file : files) {
    if (!replacements.emplace_back().prepare(file)) return failed_to("write", file.path);
  }
  for (size_t i = 0; i < files.size(); ++i) {
    if (!replacements[i].commit()) return failed_to("write", files[i].path);
  }
  return absl::OkStatus();
}

}  // namespace tangram::files
