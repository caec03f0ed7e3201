#ifndef TANGRAM_DTYPE_H_
#define TANGRAM_DTYPE_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tangram {

// The type of a tensor's elements.
enum class DType : std::uint8_t { boolean, i32, i64, f32, f64 };

constexpr bool is_float(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }
constexpr bool is_integer(DType dtype) { return dtype == DType::i32 || dtype == DType::i64; }

// Bytes per element.
constexpr std::int64_t size_of(DType dtype) {
  switch (dtype) {
    case DType::boolean: return 1;
    case DType::i32:
    case DType::f32: return 4;
    case DType::i64:
    case DType::f64: return 8;
  }
  return 0;
}

constexpr std::string_view name_of(DType dtype) {
  switch (dtype) {
    case DType::boolean: return "bool";
    case DType::i32: return "i32";
    case DType::i64: return "i64";
    case DType::f32: return "f32";
    case DType::f64: return "f64";
  }
  return "";
}

// The C++ types that a tensor can store.
template <typename T>
concept Element = std::same_as<T, bool> || std::same_as<T, float> || std::same_as<T, double> ||
                  (std::signed_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8));

template <Element T>
constexpr DType dtype_of() {
  if (std::same_as<T, bool>) return DType::boolean;
  if (std::floating_point<T>) return sizeof(T) == 4 ? DType::f32 : DType::f64;
  return sizeof(T) == 4 ? DType::i32 : DType::i64;
}

}  // namespace tangram

#endif  // TANGRAM_DTYPE_H_
