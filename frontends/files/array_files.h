// NumPy's and safetensors' formats, from and to a file's contents.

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

absl::StatusOr<StoredArray> parse_npy(std::string_view contents);
absl::StatusOr<Archive> parse_npz(std::string_view contents);
absl::StatusOr<Archive> parse_safetensors(std::string_view contents);

std::string serialize_npy(const Array& array);
absl::StatusOr<std::string> serialize_npz(const std::vector<std::pair<std::string, Array>>& arrays);

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_ARRAY_FILES_H_
