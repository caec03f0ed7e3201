// Reads the numbers, lists and sections of MLIR's bytecode, and trusts none of them.

#ifndef COMPILER_IR_CURSOR_H_
#define COMPILER_IR_CURSOR_H_

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace tangram::ir {

// Whoever starts to read catches it.
struct Malformed {
  const char* cause;
};

inline void expect(bool condition, const char* cause) {
  if (!condition) throw Malformed{cause};
}

template <typename Items>
auto& checked_at(Items& items, uint64_t index) {
  expect(index < items.size(), "an index is out of range");
  return items[index];
}

class Cursor {
 public:
  using Text = std::string_view;
  struct Flagged {
    uint64_t number;
    bool flag;
  };
  struct Section {
    int id;
    Text contents;
  };

  explicit Cursor(Text bytes = {}) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }
  void finish() const { expect(is_done(), "a part has bytes left over"); }

  Text bytes(uint64_t count) {
    expect(count <= rest_.size(), "a part ends early");
    const Text taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  void skip_rest() { rest_ = {}; }
  Text through_null() { return bytes(std::min(rest_.find('\0'), rest_.size()) + 1); }

  uint64_t little_endian(uint64_t count) {
    uint64_t value = 0;
    std::memcpy(&value, bytes(count).data(), count);
    return value;
  }

  // The zeros at the low end of its first byte count the others.
  uint64_t number() {
    const auto first = static_cast<uint8_t>(little_endian(1));
    const int more = std::countr_zero(first);
    const uint64_t rest = little_endian(more);
    return more == 8 ? rest : (rest << 8 | first) >> (more + 1);
  }
  int64_t signed_number() {
    const auto [magnitude, is_negative] = flagged();
    return static_cast<int64_t>(is_negative ? ~magnitude : magnitude);
  }
  Flagged flagged() {
    const uint64_t both = number();
    return {both >> 1, (both & 1) != 0};
  }

  // Only resources are aligned, and a graph has none.
  Section section() {
    const auto id = static_cast<int>(little_endian(1));
    expect(id < 0x80, "it has resources");
    return {id, bytes(number())};
  }

  // Each of the items takes at least a byte, so a false count soon meets the end.
  template <typename Read>
  std::string list(Read read) {
    std::string text;
    for (uint64_t count = number(), i = 0; i < count; ++i)
      absl::StrAppend(&text, i == 0 ? "" : ", ", read());
    return text;
  }

  // A tensor's, as its type spells them: "2x?x".
  std::string sizes() {
    std::string text;
    for (uint64_t rank = number(); rank > 0; --rank) {
      const int64_t size = signed_number();
      text += size == INT64_MIN ? "?x" : absl::StrCat(size, "x");
    }
    return text;
  }

 private:
  Text rest_;
};

}  // namespace tangram::ir

#endif  // COMPILER_IR_CURSOR_H_
