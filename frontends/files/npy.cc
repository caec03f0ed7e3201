#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <array>
#include <memory>

#include "compiler/ir/type.h"
#include "compiler/support/status.h"
#include "frontends/files/array_files.h"

namespace tangram::files {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

// The header is a Python dictionary. Returns the one group of `pattern`, matched on a key's value.
absl::StatusOr<std::string_view> field(std::string_view header, std::string_view key,
                                       std::string_view pattern) {
  llvm::SmallVector<llvm::StringRef> groups;
  if (llvm::Regex(fmt::format("['\"]{}['\"][[:space:]]*:[[:space:]]*{}", key, pattern))
          .match(header, &groups)) {
    return groups[1];
  }
  return error("the .npy header has no plain `{}`", key);
}

// NumPy's, without the byte order: "f8".
std::string code_of(DType dtype) { return fmt::format("{}{}", name_of(dtype)[0], size_of(dtype)); }

// What else numpy.dtype() takes for each code, on 64-bit Linux.
constexpr auto kOtherSpellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"b1", "? bool bool_"},
    {"i1", "b int8 byte"},
    {"i2", "h int16 short"},
    {"i4", "i int32 intc"},
    {"i8", "l q n p int64 int int_ intp long longlong"},
    {"u1", "B uint8 ubyte"},
    {"u2", "H uint16 ushort"},
    {"u4", "I uint32 uintc"},
    {"u8", "L Q N P uint64 uint uintp ulong ulonglong"},
    {"f2", "e float16 half"},
    {"f4", "f float32 single"},
    {"f8", "d float64 float double"},
    {"c8", "F complex64 csingle"},
    {"c16", "D complex128 complex cdouble"},
});

absl::StatusOr<DType> dtype_described_by(std::string_view text) {
  std::string_view code = text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const auto& [usual, others] : kOtherSpellings) {
    for (const std::string_view other : absl::StrSplit(others, ' ')) {
      if (code == other) code = usual;
    }
  }
  for (const DType dtype : all_dtypes) {
    if (dtype != DType::bf16 && code == code_of(dtype)) return dtype;
  }
  return error("the NumPy type {} is not supported; save bools or numbers, and bf16 as float32",
               text);
}

}  // namespace

absl::StatusOr<NpyHeader> parse_npy_header(std::string_view start, int64_t file_bytes) {
  if (start.starts_with("PK")) return error("this is a zip file, such as a .npz, and no .npy file");
  if (start.size() < 12 || !start.starts_with(kMagic)) return error("this is not a .npy file");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) return error("version {} of .npy is not supported", version);
  const int64_t first = version == 1 ? 10 : 12;
  const int64_t length = version == 1 ? llvm::support::endian::read16le(&start[8])
                                      : llvm::support::endian::read32le(&start[8]);
  if (first + length > kMaxNpyHeaderBytes)
    return error("the .npy header is longer than the limit of {} bytes", kMaxNpyHeaderBytes);
  if (first + length > std::ssize(start)) return error("the .npy file ends inside its header");
  const std::string_view header = start.substr(first, length);

  TG_ASSIGN_OR_RETURN(const auto type, field(header, "descr", "u?['\"]([^'\"]*)"));
  TG_ASSIGN_OR_RETURN(const DType dtype, dtype_described_by(type));
  TG_ASSIGN_OR_RETURN(const auto order, field(header, "fortran_order", "(True|False)"));
  StoredArray array{.dtype = dtype, .big_endian = type[0] == '>', .column_major = order == "True"};
  TG_ASSIGN_OR_RETURN(const auto shape, field(header, "shape", "\\(([0-9L,[:space:]]*)\\)"));
  for (std::string_view size :
       absl::StrSplit(shape, absl::ByAnyChar("L, \t\r\n\f\v"), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(size, &array.shape.emplace_back()))
      return error("the extent {} is too large", size);
  }
  // As np.load does, it leaves whatever follows the array.
  TG_RETURN_IF_ERROR(ir::validate(ir::Type{dtype, ir::shape_of(array.shape)}));
  TG_RETURN_IF_ERROR(array.validate(std::min(file_bytes - first - length, array.byte_size())));
  return NpyHeader{std::move(array), first + length};
}

absl::StatusOr<StoredArray> parse_npy(std::string contents) {
  TG_ASSIGN_OR_RETURN(NpyHeader header, parse_npy_header(contents, std::ssize(contents)));
  header.array.read = [file = std::make_shared<std::string>(std::move(contents)),
                       first = header.bytes,
                       bytes = header.array.byte_size()](std::byte* elements) {
    file->copy(reinterpret_cast<char*>(elements), bytes, first);
    return absl::OkStatus();
  };
  return header.array;
}

std::string serialize_npy(const Array& array) {
  const DType dtype = array.dtype();
  if (dtype == DType::bf16) {  // NumPy has none.
    Array wide = Array::uninitialized(DType::f32, array.shape());
    for (int64_t i = 0, size = wide.size(); i < size; ++i) wide.set_from(i, array, i);
    return serialize_npy(wide);
  }
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': (",
                                   size_of(dtype) == 1 ? '|' : '<', code_of(dtype));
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
