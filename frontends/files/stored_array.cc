#include "frontends/files/stored_array.h"

#include <fmt/ranges.h>
#include <llvm/ADT/APFloat.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <ranges>

#include "compiler/ir/status.h"
#include "compiler/ir/type.h"

namespace tangram::files {
namespace {

using Kind = StoredArray::Kind;

static_assert(std::endian::native == std::endian::little);

std::string element_name(const StoredArray& stored) {
  const int64_t bits = 8 * stored.element_bytes;
  switch (stored.kind) {
    case Kind::kBool: return "bool";
    case Kind::kSigned: return fmt::format("i{}", bits);
    case Kind::kUnsigned: return fmt::format("u{}", bits);
    case Kind::kFloat: return fmt::format("f{}", bits);
    case Kind::kBrainFloat: break;
  }
  return "bf16";
}

// A long double holds every value of every stored type exactly.
long double decode(const StoredArray& stored, int64_t position) {
  const int64_t size = stored.element_bytes;
  uint64_t bits = 0;
  std::memcpy(&bits, stored.bytes.data() + position * size, size);
  if (stored.big_endian) bits = llvm::byteswap(bits) >> (64 - 8 * size);
  switch (stored.kind) {
    case Kind::kBool: return bits != 0;
    case Kind::kSigned: return llvm::SignExtend64(bits, 8 * size);
    case Kind::kUnsigned: return bits;
    case Kind::kBrainFloat: return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case Kind::kFloat: break;
  }
  if (size == 8) return std::bit_cast<double>(bits);
  if (size == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return llvm::APFloat(llvm::APFloat::IEEEhalf(), llvm::APInt(16, bits)).convertToFloat();
}

int64_t column_major_position(int64_t row_major, const Ints& shape) {
  int64_t position = 0;
  for (int64_t size : std::views::reverse(shape)) {
    position = position * size + row_major % size;
    row_major /= size;
  }
  return position;
}

// Returns whether the value is unchanged.
bool store_exactly(Array& array, int64_t position, long double value) {
  if (is_float(array.dtype())) {
    array.set_real(position, static_cast<double>(value));
    return array.real(position) == value || std::isnan(value);
  }
  const bool is_in_range = value >= -0x1p63L && value < 0x1p63L;
  array.set_integer(position, is_in_range ? static_cast<int64_t>(value) : 0);
  return array.integer(position) == value;
}

}  // namespace

std::string StoredArray::describe() const {
  return fmt::format("{}[{}]", element_name(*this), fmt::join(shape, ", "));
}

absl::Status StoredArray::validate() const {
  const int64_t least = kind == Kind::kFloat ? 2 : 1;
  if (element_bytes < least || element_bytes > 8 || !std::has_single_bit<uint64_t>(element_bytes)) {
    return error("elements of {} bytes are not supported", element_bytes);
  }
  if (!ir::validate({DType::f64, ir::shape_of(shape)}).ok()) {
    return error("the shape of {} is not a possible one", describe());
  }
  if (std::ssize(bytes) != product(shape) * element_bytes) {
    return error("{} takes {} bytes, but there are {}", describe(), product(shape) * element_bytes,
                 bytes.size());
  }
  return absl::OkStatus();
}

absl::StatusOr<Array> StoredArray::as(DType dtype) const {
  if (element_name(*this) == name_of(dtype) && kind != Kind::kBool && !big_endian &&
      !column_major) {
    return Array::copy_of(dtype, shape, bytes.data());
  }
  Array array = Array::uninitialized(dtype, shape);
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    const long double value = decode(*this, column_major ? column_major_position(i, shape) : i);
    if (!store_exactly(array, i, value)) {
      return error("it is {}, and its value {} would change as {}; save it as {}", describe(),
                   static_cast<double>(value), name_of(dtype), name_of(dtype));
    }
  }
  return array;
}

}  // namespace tangram::files
