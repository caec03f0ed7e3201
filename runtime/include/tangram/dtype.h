#ifndef TANGRAM_DTYPE_H_
#define TANGRAM_DTYPE_H_

#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tangram {

// The type of a tensor's elements.
enum class DType : std::uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  c64,
  c128,
};

inline constexpr std::array all_dtypes = {DType::boolean, DType::i8,  DType::i16,  DType::i32,
                                          DType::i64,     DType::u8,  DType::u16,  DType::u32,
                                          DType::u64,     DType::f16, DType::bf16, DType::f32,
                                          DType::f64,     DType::c64, DType::c128};

constexpr bool is_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::u64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= DType::u8 && dtype <= DType::u64; }
// Real floating point.
constexpr bool is_float(DType dtype) { return dtype >= DType::f16 && dtype <= DType::f64; }
constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }
constexpr bool is_complex(DType dtype) { return dtype >= DType::c64; }
// The types that have derivatives.
constexpr bool is_inexact(DType dtype) { return is_float(dtype) || is_complex(dtype); }

// Bytes per element.
constexpr std::int64_t size_of(DType dtype) {
  constexpr std::array sizes = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return sizes[static_cast<std::size_t>(dtype)];
}

constexpr std::string_view name_of(DType dtype) {
  constexpr std::array names = {"bool", "i8",  "i16",  "i32", "i64", "u8",  "u16", "u32",
                                "u64",  "f16", "bf16", "f32", "f64", "c64", "c128"};
  return names[static_cast<std::size_t>(dtype)];
}

// The type of a complex number's parts; any other type is its own.
constexpr DType real_of(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::c64 ? DType::f32 : DType::f64;
}

constexpr DType complex_of(DType dtype) {
  return real_of(dtype) == DType::f64 ? DType::c128 : DType::c64;
}

// The integer types of 1, 2, 4 or 8 bytes.
constexpr DType signed_of(std::int64_t bytes) {
  if (bytes <= 2) return bytes == 1 ? DType::i8 : DType::i16;
  return bytes == 4 ? DType::i32 : DType::i64;
}

constexpr DType unsigned_of(std::int64_t bytes) {
  if (bytes <= 2) return bytes == 1 ? DType::u8 : DType::u16;
  return bytes == 4 ? DType::u32 : DType::u64;
}

// The bits of an f16 and of a bf16, to describe the caller's memory with.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

namespace detail {
template <typename T, typename... Others>
concept OneOf = (std::same_as<T, Others> || ...);
}  // namespace detail

// The C++ types that a tensor can store.
template <typename T>
concept Element =
    detail::OneOf<T, bool, signed char, short, int, long, long long, unsigned char, unsigned short,
                  unsigned, unsigned long, unsigned long long, Float16, BFloat16, float, double,
                  std::complex<float>, std::complex<double>>;

template <Element T>
constexpr DType dtype_of() {
  if (std::same_as<T, bool>) return DType::boolean;
  if (std::signed_integral<T>) return signed_of(sizeof(T));
  if (std::unsigned_integral<T>) return unsigned_of(sizeof(T));
  if (std::floating_point<T>) return sizeof(T) == 4 ? DType::f32 : DType::f64;
  if (sizeof(T) == 2) return std::same_as<T, Float16> ? DType::f16 : DType::bf16;
  return sizeof(T) == 8 ? DType::c64 : DType::c128;
}

}  // namespace tangram

#endif  // TANGRAM_DTYPE_H_
