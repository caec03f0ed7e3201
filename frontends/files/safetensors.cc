#include <absl/strings/ascii.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/JSON.h>

#include <algorithm>
#include <memory>

#include "compiler/support/nesting.h"
#include "compiler/support/status.h"
#include "frontends/files/array_files.h"

namespace tangram::files {
namespace {

namespace json = llvm::json;

constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.
constexpr std::string_view kMetadata = "__metadata__";

std::string code_of(DType dtype) { return absl::AsciiStrToUpper(name_of(dtype)); }

// The elements of all entries are what follows `first` in the file.
absl::StatusOr<StoredArray> read_entry(const json::Value& entry,
                                       const std::shared_ptr<const std::string>& file,
                                       int64_t first) {
  StoredArray array;
  std::string type;
  Ints offsets;
  json::Path::Root root;
  json::ObjectMapper fields(entry, root);
  if (!fields || !fields.map("dtype", type) || !fields.map("shape", array.shape) ||
      !fields.map("data_offsets", offsets)) {
    return error("its header is malformed: {}", llvm::toString(root.getError()));
  }
  const auto* const dtype = std::ranges::find(all_dtypes, type, code_of);
  if (dtype == all_dtypes.end()) return error("the element type {} is not supported", type);
  array.dtype = *dtype;
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[0] > offsets[1] ||
      offsets[1] > std::ssize(*file) - first) {
    return error("its data lie outside the file");
  }
  TG_RETURN_IF_ERROR(array.validate(offsets[1] - offsets[0]));
  array.read = [=](std::byte* elements) {
    file->copy(reinterpret_cast<char*>(elements), offsets[1] - offsets[0], first + offsets[0]);
    return absl::OkStatus();
  };
  return array;
}

}  // namespace

absl::StatusOr<Archive> parse_safetensors(std::string contents) {
  const uint64_t length =
      contents.size() < 8 ? 0 : llvm::support::endian::read64le(contents.data());
  if (length == 0 || length > contents.size() - 8)
    return error("this is not a .safetensors file, or it ends inside its header");
  if (length > kMaxHeaderBytes)
    return error("the header has {} bytes, and the format's limit is 100 MB", length);
  const auto file = std::make_shared<const std::string>(std::move(contents));
  const std::string_view text = std::string_view(*file).substr(8, length);
  TG_RETURN_IF_ERROR(check_nesting(text));
  llvm::Expected<json::Value> header = json::parse(text);
  if (!header) return error("the header is not JSON: {}", llvm::toString(header.takeError()));
  if (!header->getAsObject()) return error("the header is not a JSON object");

  const int64_t first = 8 + std::ssize(text);
  int64_t unclaimed = std::ssize(*file) - first;
  Archive archive;
  for (const auto& [name, entry] : *header->getAsObject()) {
    if (name.str() == kMetadata) continue;
    const auto& array = archive[name.str()] = read_entry(entry, file, first);
    if (array.ok()) unclaimed -= array->byte_size();
    if (unclaimed < 0) return error("its arrays overlap");
  }
  return archive;
}

absl::StatusOr<std::string> serialize_safetensors(const NamedArrays& arrays) {
  // With the widest elements first, all are aligned for readers that map the file.
  NamedArrays sorted = arrays;
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& entry) { return size_of(entry.second.dtype()); });
  json::Object entries;
  int64_t end = 0;
  for (const auto& [name, array] : sorted) {
    if (array.dtype() == DType::c128)
      return error("`{}` is c128, which .safetensors does not have; use .npz", name);
    if (name == kMetadata) return error(".safetensors keeps the name `{}` for itself", name);
    entries[name] = json::Object{{"dtype", code_of(array.dtype())},
                                 {"shape", json::Array(array.shape())},
                                 {"data_offsets", json::Array{end, end + array.byte_size()}}};
    end += array.byte_size();
  }
  std::string contents(8, '\0');
  llvm::raw_string_ostream(contents) << json::Value(std::move(entries));
  contents.append(-contents.size() % 8, ' ');
  llvm::support::endian::write64le(contents.data(), contents.size() - 8);
  contents.reserve(contents.size() + end);
  for (const auto& [name, array] : sorted)
    contents.append(reinterpret_cast<const char*>(array.data()), array.byte_size());
  return contents;
}

}  // namespace tangram::files
