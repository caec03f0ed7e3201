#include <llvm/Support/Endian.h>
#include <llvm/Support/JSON.h>

#include "compiler/ir/nesting.h"
#include "compiler/ir/status.h"
#include "frontends/files/array_files.h"

namespace tangram::files {
namespace {

using Kind = StoredArray::Kind;

absl::StatusOr<StoredArray> read_entry(const llvm::json::Value& entry, std::string_view data) {
  static const std::map<std::string_view, std::pair<Kind, int64_t>> types = {
      {"BOOL", {Kind::kBool, 1}},       {"I8", {Kind::kSigned, 1}},
      {"I16", {Kind::kSigned, 2}},      {"I32", {Kind::kSigned, 4}},
      {"I64", {Kind::kSigned, 8}},      {"U8", {Kind::kUnsigned, 1}},
      {"U16", {Kind::kUnsigned, 2}},    {"U32", {Kind::kUnsigned, 4}},
      {"U64", {Kind::kUnsigned, 8}},    {"F16", {Kind::kFloat, 2}},
      {"F32", {Kind::kFloat, 4}},       {"F64", {Kind::kFloat, 8}},
      {"BF16", {Kind::kBrainFloat, 2}}, {"C64", {Kind::kComplex, 8}}};
  StoredArray array;
  std::string type;
  Ints offsets;
  llvm::json::Path::Root root;
  llvm::json::ObjectMapper fields(entry, root);
  if (!fields || !fields.map("dtype", type) || !fields.map("shape", array.shape) ||
      !fields.map("data_offsets", offsets)) {
    return error("its header is malformed: {}", llvm::toString(root.getError()));
  }
  if (!types.contains(type)) return error("the element type {} is not supported", type);
  std::tie(array.kind, array.element_bytes) = types.at(type);
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[0] > offsets[1] ||
      offsets[1] > std::ssize(data)) {
    return error("its data lie outside the file");
  }
  array.bytes = data.substr(offsets[0], offsets[1] - offsets[0]);
  TG_RETURN_IF_ERROR(array.validate());
  return array;
}

}  // namespace

absl::StatusOr<Archive> parse_safetensors(std::string_view contents) {
  if (contents.size() < 8 ||
      llvm::support::endian::read64le(contents.data()) > contents.size() - 8) {
    return error("this is not a .safetensors file, or it ends inside its header");
  }
  const size_t length = llvm::support::endian::read64le(contents.data());
  TG_RETURN_IF_ERROR(ir::check_nesting(contents.substr(8, length)));
  llvm::Expected<llvm::json::Value> header = llvm::json::parse(contents.substr(8, length));
  if (!header) return error("the header is not JSON: {}", llvm::toString(header.takeError()));
  if (!header->getAsObject()) return error("the header is not a JSON object");
  Archive archive;
  for (const auto& [name, entry] : *header->getAsObject()) {
    if (name.str() != "__metadata__")
      archive[name.str()] = read_entry(entry, contents.substr(8 + length));
  }
  return archive;
}

}  // namespace tangram::files
