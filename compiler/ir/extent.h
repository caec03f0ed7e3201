#ifndef COMPILER_IR_EXTENT_H_
#define COMPILER_IR_EXTENT_H_

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tangram::ir {

// Far above any memory, and low enough that sizes in bytes, and sums of them, cannot overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 44;

struct Formula;

// The length of an axis: a number, or a formula of names, such as 2*batch, m + n - 1, n/2,
// floor(n/2) or min(#1, 8). It has one normal form, so equal extents compare equal.
//
// A word is a symbolic name, which has its size at compile time. #1 is a count that only the run
// knows. An extent with a count is bounded: its capacity says how much memory it takes. Sizes that
// would make an extent negative, or a quotient such as n/2 no whole number, are an error.
class Extent {
 public:
  Extent(int64_t size) : size_(size) {}
  explicit Extent(Formula formula);
  static absl::StatusOr<Extent> symbolic(std::string_view name);
  // Not an extent of any tensor by itself, since it has no bound.
  static Extent count(int64_t number);
  // The inverse of format_as().
  static absl::StatusOr<Extent> parse(std::string_view text);
  static bool is_count(std::string_view name) { return name.starts_with('#'); }

  bool is_static() const { return !formula_; }
  bool is_bounded() const;
  // Only for a static extent.
  int64_t size() const { return size_; }
  // A number that it never exceeds.
  std::optional<int64_t> bound() const;
  // The most that it can be, whatever its counts are.
  Extent capacity() const;
  std::set<std::string> names() const;
  // Only for an extent that is not static. See formula.h.
  const Formula& formula() const { return *formula_; }

  // These give nothing where the result would be too large or too long. It may be negative.
  std::optional<Extent> plus(const Extent& other) const;
  std::optional<Extent> minus(const Extent& other) const;
  std::optional<Extent> times(const Extent& other) const;
  // Nothing, too, for a number that is no multiple of `divisor`.
  std::optional<Extent> divided_by(int64_t divisor) const;
  std::optional<Extent> floor_divided_by(int64_t divisor) const;
  std::optional<Extent> substituted(absl::FunctionRef<Extent(const std::string&)> value_of) const;

  friend Extent least(const Extent& a, const Extent& b);
  friend std::string format_as(const Extent& extent);
  bool operator==(const Extent& other) const {
    return size_ == other.size_ && (formula_ == other.formula_ || (*this <=> other) == 0);
  }
  std::strong_ordering operator<=>(const Extent& other) const;

 private:
  int64_t size_;  // With a formula, its bound, or -1.
  std::shared_ptr<const Formula> formula_;
};

}  // namespace tangram::ir

#endif  // COMPILER_IR_EXTENT_H_
