#ifndef COMPILER_IR_STATUS_H_
#define COMPILER_IR_STATUS_H_

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

#define TG_RETURN_IF_ERROR(expression)                                      \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

#define TG_PASTE_EXPANDED(a, b) a##b
#define TG_PASTE(a, b) TG_PASTE_EXPANDED(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` is a declaration.
#define TG_ASSIGN_OR_RETURN(target, expression)                                       \
  auto TG_PASTE(outcome, __LINE__) = (expression);                                    \
  if (!TG_PASTE(outcome, __LINE__).ok()) return TG_PASTE(outcome, __LINE__).status(); \
  target = *std::move(TG_PASTE(outcome, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace tangram {

// A cause, to which a caller that knows more may add a place.
template <typename... Arguments>
absl::Status error(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

inline constexpr absl::StatusCode kPlaced = absl::StatusCode::kFailedPrecondition;
inline bool is_placed(const absl::Status& status) { return status.code() == kPlaced; }

// "place: error: cause". The innermost place is the most precise, so the first one given stays.
inline absl::Status at(std::string_view place, const absl::Status& status) {
  if (status.ok() || is_placed(status) || place.empty()) return status;
  return absl::Status(kPlaced, fmt::format("{}: error: {}", place, status.message()));
}

template <typename T>
absl::StatusOr<T> at(std::string_view place, absl::StatusOr<T> outcome) {
  if (outcome.ok()) return outcome;
  return at(place, outcome.status());
}

}  // namespace tangram

#endif  // COMPILER_IR_STATUS_H_
