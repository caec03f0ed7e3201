// NumPy's and safetensors' formats.

#ifndef FRONTENDS_FILES_ARRAY_FILES_H_
#define FRONTENDS_FILES_ARRAY_FILES_H_

#include <absl/status/statusor.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "frontends/files/stored_array.h"

namespace tangram::files {

// An entry that cannot be read is an error only for whoever needs it.
using Archive = std::map<std::string, absl::StatusOr<StoredArray>>;
using NamedArrays = std::vector<std::pair<std::string, Array>>;

// ---- Files, whose extensions give their formats

bool is_npy(std::string_view path);
// A .npz or a .safetensors file.
bool is_archive(std::string_view path);

absl::StatusOr<StoredArray> read_npy(std::string_view path);
absl::StatusOr<Archive> read_archive(std::string_view path);
absl::Status write_npy(std::string_view path, const Array& array);
absl::Status write_archive(std::string_view path, const NamedArrays& arrays);

// ---- Their contents

absl::StatusOr<StoredArray> parse_npy(std::string contents);
absl::StatusOr<Archive> parse_npz(std::string contents);
absl::StatusOr<Archive> parse_safetensors(std::string contents);

std::string serialize_npy(const Array& array);
absl::StatusOr<std::string> serialize_npz(const NamedArrays& arrays);
absl::StatusOr<std::string> serialize_safetensors(const NamedArrays& arrays);

// The most that a .npy file has before its elements.
inline constexpr int64_t kMaxNpyHeaderBytes = 1 << 16;

struct NpyHeader {
  StoredArray array;  // With no way to read it yet.
  int64_t bytes;
};
// `start` is the first kMaxNpyHeaderBytes of the file, or all.
absl::StatusOr<NpyHeader> parse_npy_header(std::string_view start, int64_t file_bytes);

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_ARRAY_FILES_H_
