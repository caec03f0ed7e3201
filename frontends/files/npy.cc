#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/Regex.h>

#include "compiler/ir/status.h"
#include "frontends/files/array_files.h"

namespace tangram::files {
namespace {

using Kind = StoredArray::Kind;

constexpr std::string_view kMagic = "\x93NUMPY";

// The header is a Python dictionary. Returns the one group of `pattern`, matched on a key's value.
absl::StatusOr<std::string_view> field(std::string_view header, std::string_view key,
                                       std::string_view pattern) {
  llvm::SmallVector<llvm::StringRef> groups;
  if (llvm::Regex(fmt::format("['\"]{}['\"] *: *{}", key, pattern)).match(header, &groups)) {
    return groups[1];
  }
  return error("the .npy header has no plain `{}`", key);
}

absl::Status read_element_type(std::string_view text, StoredArray& array) {
  static const std::map<char, Kind> kinds = {{'b', Kind::kBool},
                                             {'i', Kind::kSigned},
                                             {'u', Kind::kUnsigned},
                                             {'f', Kind::kFloat},
                                             {'c', Kind::kComplex}};
  if (text.size() < 3 || !kinds.contains(text[1]) ||
      !absl::SimpleAtoi(text.substr(2), &array.element_bytes)) {
    return error("the NumPy type {} is not supported; save bools or numbers, and bf16 as float32",
                 text);
  }
  array.kind = kinds.at(text[1]);
  array.big_endian = text[0] == '>';
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<StoredArray> parse_npy(std::string_view contents) {
  if (contents.size() < 12 || !contents.starts_with(kMagic))
    return error("this is not a .npy file");
  const int version = static_cast<unsigned char>(contents[6]);
  if (version < 1 || version > 3) return error("version {} of .npy is not supported", version);
  const size_t start = version == 1 ? 10 : 12;
  const size_t length = version == 1 ? llvm::support::endian::read16le(&contents[8])
                                     : llvm::support::endian::read32le(&contents[8]);
  if (length > contents.size() - start) return error("the .npy file ends inside its header");
  const std::string_view header = contents.substr(start, length);

  StoredArray array{.bytes = std::string(contents.substr(start + length))};
  TG_ASSIGN_OR_RETURN(const auto type, field(header, "descr", "['\"]([^'\"]*)"));
  TG_RETURN_IF_ERROR(read_element_type(type, array));
  TG_ASSIGN_OR_RETURN(const auto order, field(header, "fortran_order", "(True|False)"));
  array.column_major = order == "True";
  TG_ASSIGN_OR_RETURN(const auto shape, field(header, "shape", "\\(([0-9L, ]*)\\)"));
  for (std::string_view size : absl::StrSplit(shape, absl::ByAnyChar("L, "), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(size, &array.shape.emplace_back()))
      return error("the extent {} is too large", size);
  }
  TG_RETURN_IF_ERROR(array.validate());
  return array;
}

std::string serialize_npy(const Array& array) {
  const DType dtype = array.dtype();
  if (dtype == DType::bf16) {  // NumPy has none.
    Array wide = Array::uninitialized(DType::f32, array.shape());
    for (int64_t i = 0, size = wide.size(); i < size; ++i) wide.set_from(i, array, i);
    return serialize_npy(wide);
  }
  const std::string type =
      fmt::format("{}{}{}", size_of(dtype) == 1 ? '|' : '<', name_of(dtype)[0], size_of(dtype));
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': (", type);
  for (int64_t size : array.shape()) header += fmt::format("{},", size);
  header += ")}";
  // The elements start at a multiple of 64.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ').push_back('\n');

  std::string contents(kMagic);
  contents += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  contents += header;
  contents.append(reinterpret_cast<const char*>(array.data()), array.byte_size());
  return contents;
}

}  // namespace tangram::files
