#include "runtime/array.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <new>
#include <utility>

namespace tangram {
namespace {

template <typename Integer>
Integer saturate(double value) {
  using Limits = std::numeric_limits<Integer>;
  constexpr auto kLowest = static_cast<double>(Limits::min());
  if (std::isnan(value)) return 0;
  if (value <= kLowest) return Limits::min();
  if (value >= -kLowest) return Limits::max();
  return static_cast<Integer>(value);
}

}  // namespace

std::shared_ptr<std::byte> allocate_bytes(int64_t count) {
  // Streaming through a large array misses the TLB on every small page.
  constexpr int64_t kHugePage = 2 << 20;
  const bool is_large = count >= 2 * kHugePage;
  const std::align_val_t alignment{static_cast<size_t>(is_large ? kHugePage : kAlignment)};
  void* bytes = ::operator new(count, alignment);
  if (is_large) madvise(bytes, count, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(bytes),
          [alignment](std::byte* unused) { ::operator delete(unused, alignment); }};
}

int64_t product(std::span<const int64_t> values) {
  int64_t result = 1;
  for (int64_t value : values) result *= value;
  return result;
}

Ints row_major_strides(std::span<const int64_t> shape) {
  Ints strides(shape.size(), 1);
  for (int64_t axis = std::ssize(shape) - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Array::Array(DType dtype, Ints shape, std::shared_ptr<std::byte> data)
    : dtype_(dtype), shape_(std::move(shape)), data_(std::move(data)) {}

Array Array::uninitialized(DType dtype, Ints shape) {
  auto data = allocate_bytes(product(shape) * size_of(dtype));
  return Array(dtype, std::move(shape), std::move(data));
}

Array Array::copy_of(DType dtype, Ints shape, const void* elements) {
  Array array = uninitialized(dtype, std::move(shape));
  std::copy_n(static_cast<const std::byte*>(elements), array.byte_size(), array.data());
  return array;
}

Array Array::scalar(DType dtype, double value) {
  Array array = uninitialized(dtype, {});
  array.set_real(0, value);
  return array;
}

double Array::real(int64_t position) const {
  if (dtype_ == DType::f32) return element<float>(position);
  if (dtype_ == DType::f64) return element<double>(position);
  return static_cast<double>(integer(position));
}

int64_t Array::integer(int64_t position) const {
  if (dtype_ == DType::boolean) return element<uint8_t>(position) != 0;
  if (dtype_ == DType::i32) return element<int32_t>(position);
  if (dtype_ == DType::i64) return element<int64_t>(position);
  return saturate<int64_t>(real(position));
}

void Array::set_real(int64_t position, double value) {
  switch (dtype_) {
    case DType::boolean: element<uint8_t>(position) = value != 0; break;
    case DType::i32: element<int32_t>(position) = saturate<int32_t>(value); break;
    case DType::i64: element<int64_t>(position) = saturate<int64_t>(value); break;
    case DType::f32: element<float>(position) = static_cast<float>(value); break;
    case DType::f64: element<double>(position) = value; break;
  }
}

void Array::set_integer(int64_t position, int64_t value) {
  switch (dtype_) {
    case DType::boolean: element<uint8_t>(position) = value != 0; break;
    case DType::i32: element<int32_t>(position) = static_cast<int32_t>(value); break;
    case DType::i64: element<int64_t>(position) = value; break;
    case DType::f32: element<float>(position) = static_cast<float>(value); break;
    case DType::f64: element<double>(position) = static_cast<double>(value); break;
  }
}

void Array::set_from(int64_t position, const Array& source, int64_t source_position) {
  if (is_float(source.dtype())) {
    set_real(position, source.real(source_position));
  } else {
    set_integer(position, source.integer(source_position));
  }
}

}  // namespace tangram
