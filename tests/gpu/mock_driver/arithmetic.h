// What PTX's instructions compute.

#ifndef TESTS_GPU_MOCK_DRIVER_ARITHMETIC_H_
#define TESTS_GPU_MOCK_DRIVER_ARITHMETIC_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace mock_driver {

struct Type {
  char kind = 'b';  // Or u, s or f.
  int bits = 64;

  // The low bits of `value`, extended.
  uint64_t fit(uint64_t value) const {
    value <<= 64 - bits;
    return kind == 's' ? static_cast<int64_t>(value) >> (64 - bits) : value >> (64 - bits);
  }
};

std::optional<Type> type_named(const std::string& word);

// An instruction's name, such as cvt.rn.f32.s64.
struct Form {
  Form() = default;
  explicit Form(const std::string& name);
  bool has(std::string_view word) const { return std::ranges::count(words, word) > 0; }

  std::vector<std::string> words;
  Type type;
  Type from;  // The last type that is named.
};

// An atomic one takes what is in memory first.
using Operation = std::function<uint64_t(const std::array<uint64_t, 4>& sources, bool& carry)>;

// Throws for an instruction that it does not know.
Operation operation_for(const Form& form);

}  // namespace mock_driver

#endif  // TESTS_GPU_MOCK_DRIVER_ARITHMETIC_H_
