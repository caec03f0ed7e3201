#include "frontends/files/stored_array.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <ranges>

#include "compiler/ir/type.h"
#include "compiler/support/host.h"
#include "compiler/support/status.h"
#include "frontends/files/array_text.h"

namespace tangram::files {
namespace {

static_assert(std::endian::native == std::endian::little);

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

absl::StatusOr<Array> allocate(DType dtype, const Ints& shape) {
  try {
    return Array::uninitialized(dtype, shape);
  } catch (const std::bad_alloc&) {
    const ir::Type type{dtype, ir::shape_of(shape)};
    return no_memory_for(format_as(type), type.byte_size());
  }
}

}  // namespace

std::string StoredArray::describe() const {
  return format_as(ir::Type{dtype, ir::shape_of(shape)});
}

absl::Status StoredArray::validate(int64_t bytes) const {
  const ir::Type type{dtype, ir::shape_of(shape)};
  TG_RETURN_IF_ERROR(ir::validate(type));
  if (bytes == type.byte_size()) return absl::OkStatus();
  return error("the file is damaged or cut short: {} takes {} bytes, but there are {}", type,
               type.byte_size(), bytes);
}

absl::StatusOr<Array> StoredArray::as(DType wanted) const {
  TG_ASSIGN_OR_RETURN(Array source, allocate(dtype, shape));
  TG_RETURN_IF_ERROR(read(source.data()));
  const int64_t part = size_of(real_of(dtype));
  for (int64_t start = 0, end = big_endian ? source.byte_size() : 0; start < end; start += part)
    std::reverse(source.data() + start, source.data() + start + part);
  if (dtype == wanted && dtype != DType::boolean && !column_major) return source;

  TG_ASSIGN_OR_RETURN(Array array, allocate(wanted, shape));
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    const int64_t from = column_major ? column_major_position(i, shape) : i;
    array.set_from(i, source, from);
    if (wanted == DType::boolean)
      array.set_integer(i, array.integer(i));  // Any byte but 0 is true.
    const bool is_rounded =
        wanted == DType::bf16 && is_float(dtype) && std::isfinite(array.real(i));
    if (is_rounded || is_same(exact(array, i), exact(source, from))) continue;
    return error("it is {}, and its value {} would change as {}; convert it first if that is meant",
                 describe(), format_element(source, from), name_of(wanted));
  }
  return array;
}

}  // namespace tangram::files
