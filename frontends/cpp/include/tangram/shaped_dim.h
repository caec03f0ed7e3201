// An extent, as a template argument of Shaped.

#ifndef TANGRAM_SHAPED_DIM_H_
#define TANGRAM_SHAPED_DIM_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace tangram {

// A number, a name such as "batch", or `dynamic`.
struct Dim {
  static constexpr std::size_t kLongestName = 23;

  constexpr Dim() = default;
  template <std::integral T>
  constexpr Dim(T number) : size(static_cast<std::int64_t>(number)) {}
  template <std::size_t kBytes>
  constexpr Dim(const char (&text)[kBytes])  // NOLINT(modernize-avoid-c-arrays)
      : Dim(text, std::make_index_sequence<(kBytes <= kLongestName + 1 ? kBytes : 1)>()) {
    static_assert(kBytes > 1 && kBytes <= kLongestName + 1,
                  "the name of an extent has 1 to 23 characters");
  }

  constexpr bool is_number() const { return size >= 0; }
  constexpr bool is_name() const { return name[0] != 0; }
  constexpr bool is_dynamic() const { return !is_number() && !is_name(); }

  friend constexpr bool operator==(const Dim& a, const Dim& b) {
    std::size_t i = 0;
    while (a.name[i] != 0 && a.name[i] == b.name[i]) ++i;
    return a.size == b.size && a.name[i] == b.name[i];
  }

  std::int64_t size = -1;
  // Compilers print this as a string, which they do not for a std::array.
  char name[kLongestName + 1] = {};  // NOLINT(modernize-avoid-c-arrays)

 private:
  // Clang prints a name as numbers unless it was initialized in one go.
  template <std::size_t... kPlaces>
  constexpr Dim(const char* text, std::index_sequence<kPlaces...>) : name{text[kPlaces]...} {}
};

// An extent that is checked only when the function is traced. It equals -1.
inline constexpr Dim dynamic;

}  // namespace tangram

#endif  // TANGRAM_SHAPED_DIM_H_
