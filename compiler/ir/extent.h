#ifndef COMPILER_IR_EXTENT_H_
#define COMPILER_IR_EXTENT_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tangram::ir {

// Far above any memory, and low enough that sizes in bytes, and sums of them, cannot overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 44;

// The length of an axis: the least of some products of a number and names, such as 3, batch,
// 2*batch or min(#1, 8). It has one spelling, so equal extents compare equal.
//
// A word is a symbolic name, which has its size at compile time. #1 is a count that only the run
// knows. An extent with a count is bounded: its other terms say how much memory it takes.
class Extent {
 public:
  struct Term {
    std::vector<std::string> names;  // Sorted.
    int64_t factor;

    auto operator<=>(const Term&) const = default;
  };

  Extent(int64_t size) : size_(size) {}
  static absl::StatusOr<Extent> symbolic(std::string_view name);
  // Not an extent of any tensor by itself, since it has no bound.
  static Extent count(int64_t number);
  // The inverse of format_as().
  static absl::StatusOr<Extent> parse(std::string_view text);
  static bool is_count(std::string_view name) { return name.starts_with('#'); }

  bool is_static() const { return terms_.empty(); }
  bool is_bounded() const;
  // Only for a static extent.
  int64_t size() const { return size_; }
  // A number that it never exceeds.
  std::optional<int64_t> bound() const;
  // The most that it can be, whatever its counts are.
  Extent capacity() const;
  std::set<std::string> names() const;
  std::vector<Term> all_terms() const;

  // These give nothing where the result would be too large, or no extent.
  std::optional<Extent> times(const Extent& other) const;
  std::optional<Extent> divided_by(int64_t divisor) const;
  std::optional<Extent> substituted(absl::FunctionRef<Extent(const std::string&)> value_of) const;

  friend Extent least(const Extent& a, const Extent& b);
  friend std::string format_as(const Extent& extent);
  auto operator<=>(const Extent&) const = default;

 private:
  static Extent least_of(std::vector<Term> terms);

  int64_t size_;             // The term without names, or -1.
  std::vector<Term> terms_;  // The others, sorted.
};

}  // namespace tangram::ir

#endif  // COMPILER_IR_EXTENT_H_
