#include "frontends/files/stored_array.h"

#include <fmt/ranges.h>
#include <llvm/ADT/APFloat.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <ranges>

#include "compiler/ir/status.h"
#include "compiler/ir/type.h"
#include "frontends/files/array_text.h"

namespace tangram::files {
namespace {

using Kind = StoredArray::Kind;

static_assert(std::endian::native == std::endian::little);

// Only for a validated array.
DType stored_dtype(const StoredArray& stored) {
  const int64_t bytes = stored.element_bytes;
  switch (stored.kind) {
    case Kind::kBool: return DType::boolean;
    case Kind::kSigned: return signed_of(bytes);
    case Kind::kUnsigned: return unsigned_of(bytes);
    case Kind::kBrainFloat: return DType::bf16;
    case Kind::kComplex: return bytes == 8 ? DType::c64 : DType::c128;
    case Kind::kFloat: break;
  }
  if (bytes == 2) return DType::f16;
  return bytes == 4 ? DType::f32 : DType::f64;
}

// A long double holds every value of every type exactly.
std::complex<long double> exact(const Array& array, int64_t position) {
  if (is_inexact(array.dtype())) return array.complex(position);
  const int64_t integer = array.integer(position);
  return is_unsigned(array.dtype()) ? static_cast<long double>(static_cast<uint64_t>(integer))
                                    : integer;
}

bool is_same(std::complex<long double> a, std::complex<long double> b) {
  const auto same = [](long double x, long double y) {
    return x == y || (std::isnan(x) && std::isnan(y));
  };
  return same(a.real(), b.real()) && same(a.imag(), b.imag());
}

int64_t column_major_position(int64_t row_major, const Ints& shape) {
  int64_t position = 0;
  for (int64_t size : std::views::reverse(shape)) {
    position = position * size + row_major % size;
    row_major /= size;
  }
  return position;
}

}  // namespace

std::string StoredArray::describe() const {
  return fmt::format("{}[{}]", name_of(stored_dtype(*this)), fmt::join(shape, ", "));
}

absl::Status StoredArray::validate() const {
  if (size_of(stored_dtype(*this)) != element_bytes) {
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
  const DType own = stored_dtype(*this);
  Array source = Array::copy_of(own, shape, bytes.data());
  const int64_t part = size_of(real_of(own));
  for (int64_t start = 0; big_endian && start < std::ssize(bytes); start += part) {
    std::reverse(source.data() + start, source.data() + start + part);
  }
  if (own == dtype && own != DType::boolean && !column_major) return source;

  Array array = Array::uninitialized(dtype, shape);
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    const int64_t from = column_major ? column_major_position(i, shape) : i;
    array.set_from(i, source, from);
    if (dtype == DType::boolean) array.set_integer(i, array.integer(i));  // Any byte but 0 is true.
    if (is_same(exact(array, i), exact(source, from)) || (dtype == DType::bf16 && is_float(own)))
      continue;
    return error("it is {}, and its value {} would change as {}; save it as {}", describe(),
                 format_element(source, from), name_of(dtype), name_of(dtype));
  }
  return array;
}

}  // namespace tangram::files
