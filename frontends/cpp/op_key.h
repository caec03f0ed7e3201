#ifndef FRONTENDS_CPP_OP_KEY_H_
#define FRONTENDS_CPP_OP_KEY_H_

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string_view>
#include <type_traits>
#include <variant>

#include "tangram/ops.h"

namespace tangram::detail {

// All that the graph of an op depends on, as words: the code that builds it, that code's
// parameters, and the operands' types. The code comes first and fixes the types of what follows,
// and each list starts with its length, so two keys are equal only if all their parts are.
class OpKey {
 public:
  // Nothing can tell what a lambda has captured, so the key of one that captures is incomplete.
  template <typename Build, typename... Parameters>
  explicit OpKey(const Build& build, const Parameters&... parameters) {
    if constexpr (std::is_empty_v<Build>) {
      add_type<void(Build, Parameters...)>();
      add(parameters...);
    } else {
      static_assert(sizeof...(Parameters) == 0,
                    "pass all that the lambda needs, or capture it all");
      is_complete_ = false;
    }
  }

  template <typename... Parts>
  void add(const Parts&... parts) {
    (add_part(parts), ...);
  }

  // It is also incomplete if it has grown too long.
  bool is_complete() const { return is_complete_; }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words_.data()), size_ * sizeof(int64_t)};
  }

 private:
  // Its address stands for T. It is not constant, so no linker merges two.
  template <typename T>
  static inline char tag_ = 0;

  template <typename T>
  void add_type() {
    add_word(reinterpret_cast<intptr_t>(&tag_<T>));
  }

  void add_word(int64_t word) {
    if (size_ == words_.size()) {
      is_complete_ = false;
    } else {
      words_[size_++] = word;
    }
  }

  template <typename T>
  void add_part(const T& part) {
    if constexpr (std::integral<T> || std::is_enum_v<T>) {
      add_word(static_cast<int64_t>(part));
    } else if constexpr (std::same_as<T, double>) {
      add_word(std::bit_cast<int64_t>(part));
    } else if constexpr (std::ranges::sized_range<T>) {
      add_word(std::ssize(part));
      for (const auto& item : part) add(item);
    } else if constexpr (!std::is_empty_v<T>) {
      add_fields(part);
    }
  }
  template <typename T>
  void add_part(const std::optional<T>& part) {
    add(part.has_value());
    if (part) add(*part);
  }
  template <typename... Ts>
  void add_part(const std::variant<Ts...>& part) {
    add(part.index());
    std::visit([this](const auto& held) { this->add(held); }, part);
  }
  void add_part(const Axes& axes) { add(axes.list); }

  // A binding compiles only if it names every field, so none can be left out.
  template <typename T>
    requires std::is_aggregate_v<T>
  void add_fields(const T& options) {
    if constexpr (requires { T{{}, {}, {}, {}}; }) {
      const auto& [a, b, c, d] = options;
      add(a, b, c, d);
    } else if constexpr (requires { T{{}, {}, {}}; }) {
      const auto& [a, b, c] = options;
      add(a, b, c);
    } else if constexpr (requires { T{{}, {}}; }) {
      const auto& [a, b] = options;
      add(a, b);
    } else {
      const auto& [a] = options;
      add(a);
    }
  }

  std::array<int64_t, 256> words_;
  size_t size_ = 0;
  bool is_complete_ = true;
};

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_OP_KEY_H_
