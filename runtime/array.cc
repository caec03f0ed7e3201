#include "runtime/array.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <new>
#include <utility>

#include "runtime/float_format.h"

namespace tangram {
namespace {

class Refusal : public std::bad_alloc {
 public:
  explicit Refusal(int64_t bytes) {
    std::snprintf(text_.data(), text_.size(), "%.4g GiB in one block",
                  static_cast<double>(bytes) / (1 << 30));
  }
  const char* what() const noexcept override { return text_.data(); }

 private:
  std::array<char, 48> text_;
};

// The bits of the integer of `dtype` that is nearest to `value`, towards zero.
int64_t saturate(double value, DType dtype) {
  if (std::isnan(value)) return 0;
  const int64_t spare_bits = 64 - 8 * size_of(dtype) + (is_unsigned(dtype) ? 0 : 1);
  const uint64_t highest = UINT64_MAX >> spare_bits;
  const int64_t lowest = is_unsigned(dtype) ? 0 : static_cast<int64_t>(~highest);
  if (value <= static_cast<double>(lowest)) return lowest;
  if (value >= static_cast<double>(highest)) return static_cast<int64_t>(highest);
  return value < 0 ? static_cast<int64_t>(value)
                   : static_cast<int64_t>(static_cast<uint64_t>(value));
}

}  // namespace

std::shared_ptr<std::byte> allocate_bytes(int64_t count) {
  // An aligned block costs several ordinary ones. ASan needs it to see where the elements end.
  constexpr int64_t kSmall = 512;
  if (count <= kSmall && !__has_feature(address_sanitizer)) {
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): the size is not a constant.
    auto block = std::make_shared_for_overwrite<std::byte[]>(count + kAlignment);
    const auto gap = -reinterpret_cast<uintptr_t>(block.get()) % kAlignment;
    std::byte* const aligned = block.get() + gap;
    return {std::move(block), aligned};
  }
  // Streaming through a large array misses the TLB on every small page.
  constexpr int64_t kHugePage = 2 << 20;
  const bool is_large = count >= 2 * kHugePage;
  const std::align_val_t alignment{static_cast<size_t>(is_large ? kHugePage : kAlignment)};
  void* bytes = ::operator new(count, alignment, std::nothrow);
  if (!bytes) throw Refusal(count);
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

std::complex<double> Array::complex(int64_t position) const {
  if (dtype_ == DType::c64) return element<std::complex<float>>(position);
  if (dtype_ == DType::c128) return element<std::complex<double>>(position);
  return real(position);
}

double Array::real(int64_t position) const {
  switch (dtype_) {
    case DType::f16:
    case DType::bf16: return decode_half(element<uint16_t>(position), dtype_);
    case DType::f32: return element<float>(position);
    case DType::f64: return element<double>(position);
    case DType::c64: return element<float>(2 * position);
    case DType::c128: return element<double>(2 * position);
    case DType::u64: return static_cast<double>(element<uint64_t>(position));
    default: return static_cast<double>(integer(position));
  }
}

int64_t Array::integer(int64_t position) const {
  switch (dtype_) {
    case DType::boolean: return element<uint8_t>(position) != 0;
    case DType::i8: return element<int8_t>(position);
    case DType::i16: return element<int16_t>(position);
    case DType::i32: return element<int32_t>(position);
    case DType::u8: return element<uint8_t>(position);
    case DType::u16: return element<uint16_t>(position);
    case DType::u32: return element<uint32_t>(position);
    case DType::i64:
    case DType::u64: return element<int64_t>(position);
    default: return saturate(real(position), DType::i64);
  }
}

void Array::set_complex(int64_t position, std::complex<double> value) {
  switch (dtype_) {
    case DType::boolean: element<uint8_t>(position) = value != 0.0; break;
    case DType::f16:
    case DType::bf16: element<uint16_t>(position) = encode_half(value.real(), dtype_); break;
    case DType::f32: element<float>(position) = static_cast<float>(value.real()); break;
    case DType::f64: element<double>(position) = value.real(); break;
    case DType::c64: element<std::complex<float>>(position) = value; break;
    case DType::c128: element<std::complex<double>>(position) = value; break;
    default: set_integer(position, saturate(value.real(), dtype_));
  }
}

void Array::set_integer(int64_t position, int64_t value) {
  if (is_integer(dtype_)) {
    std::memcpy(data() + position * size_of(dtype_), &value, size_of(dtype_));
  } else {
    // Through a double, a large integer would be rounded twice.
    set_real(position, real_of(dtype_) == DType::f32 ? static_cast<float>(value)
                                                     : static_cast<double>(value));
  }
}

void Array::set_from(int64_t position, const Array& source, int64_t source_position) {
  if (source.dtype() == dtype_) {
    const int64_t bytes = size_of(dtype_);
    std::memmove(data() + position * bytes, source.data() + source_position * bytes, bytes);
  } else if (source.dtype() == DType::u64 && real_of(dtype_) == DType::f32) {
    set_real(position, static_cast<float>(source.element<uint64_t>(source_position)));
  } else if (is_inexact(source.dtype()) || (source.dtype() == DType::u64 && is_inexact(dtype_))) {
    set_complex(position, source.complex(source_position));
  } else {
    set_integer(position, source.integer(source_position));
  }
}

}  // namespace tangram
