#include "frontends/files/array_files.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <llvm/Support/JSON.h>

#include "compiler/support/status.h"
#include "frontends/files/file.h"

namespace tangram::files {
namespace {

constexpr int64_t kMaxFileBytes = int64_t{256} << 30;

bool is_npz(std::string_view path) { return absl::EndsWithIgnoreCase(path, ".npz"); }

absl::Status require_npy(std::string_view path) {
  if (is_npy(path)) return absl::OkStatus();
  return at(path, error("a file of one array has to end in .npy"));
}

absl::Status require_archive(std::string_view path) {
  if (is_archive(path)) return absl::OkStatus();
  return at(path, error("a file of named arrays has to end in .npz or .safetensors"));
}

absl::Status check_names(const NamedArrays& arrays) {
  absl::flat_hash_set<std::string_view> taken;
  for (const auto& [name, array] : arrays) {
    if (!llvm::json::isUTF8(name) || name.find('\0') != std::string::npos)
      return error("the name {:?} is not UTF-8 text", name);
    if (!taken.insert(name).second) return error("two arrays are called `{}`", name);
  }
  return absl::OkStatus();
}

}  // namespace

bool is_npy(std::string_view path) { return absl::EndsWithIgnoreCase(path, ".npy"); }

bool is_archive(std::string_view path) {
  return is_npz(path) || absl::EndsWithIgnoreCase(path, ".safetensors");
}

absl::StatusOr<StoredArray> read_npy(std::string_view path) {
  TG_RETURN_IF_ERROR(require_npy(path));
  TG_ASSIGN_OR_RETURN(std::string contents, read_file(path, kMaxFileBytes));
  return at(path, as_kind(ErrorKind::file, parse_npy(std::move(contents))));
}

absl::StatusOr<Archive> read_archive(std::string_view path) {
  TG_RETURN_IF_ERROR(require_archive(path));
  TG_ASSIGN_OR_RETURN(std::string contents, read_file(path, kMaxFileBytes));
  return at(path, as_kind(ErrorKind::file,
                          (is_npz(path) ? parse_npz : parse_safetensors)(std::move(contents))));
}

absl::Status write_npy(std::string_view path, const Array& array) {
  TG_RETURN_IF_ERROR(require_npy(path));
  return write_file(path, serialize_npy(array));
}

absl::Status write_archive(std::string_view path, const NamedArrays& arrays) {
  TG_RETURN_IF_ERROR(require_archive(path));
  TG_RETURN_IF_ERROR(at(path, check_names(arrays)));
  TG_ASSIGN_OR_RETURN(const std::string contents,
                      at(path, (is_npz(path) ? serialize_npz : serialize_safetensors)(arrays)));
  return write_file(path, contents);
}

}  // namespace tangram::files
