#ifndef COMPILER_SUPPORT_STATUS_H_
#define COMPILER_SUPPORT_STATUS_H_

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/format.h>

#include <concepts>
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

#include "tangram/error_kind.h"

namespace tangram {

// A file, and a position in it if the line is not 0.
struct Place {
  Place() = default;
  template <std::convertible_to<std::string_view> Name>
  Place(const Name& file, unsigned line = 0, unsigned column = 0)
      : file(std::string_view(file)), line(line), column(column) {}

  bool is_known() const { return !file.empty(); }
  bool operator==(const Place&) const = default;

  std::string file;
  unsigned line = 0;
  unsigned column = 0;
};
// For fmt: "file:line:column".
std::string format_as(const Place& place);

// An error's message is its cause alone. Its kind and its place are payloads, which a caller that
// knows more may add. The innermost are the most precise, so the first that are given stay.
absl::Status at(const Place& place, absl::Status status);
absl::Status as_kind(ErrorKind kind, absl::Status status);

template <typename T>
absl::StatusOr<T> at(const Place& place, absl::StatusOr<T> outcome) {
  if (outcome.ok()) return outcome;
  return at(place, outcome.status());
}

template <typename T>
absl::StatusOr<T> as_kind(ErrorKind kind, absl::StatusOr<T> outcome) {
  if (outcome.ok()) return outcome;
  return as_kind(kind, outcome.status());
}

template <typename... Arguments>
absl::Status error(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <typename... Arguments>
absl::Status error(ErrorKind kind, fmt::format_string<Arguments...> format,
                   Arguments&&... arguments) {
  return as_kind(kind, error(format, std::forward<Arguments>(arguments)...));
}

// An error that was given no kind is an invalid argument.
ErrorKind kind_of(const absl::Status& status);
Place place_of(const absl::Status& status);
inline bool is_placed(const absl::Status& status) { return place_of(status).is_known(); }

// The same kind and place, with another message.
absl::Status reworded(const absl::Status& status, std::string_view message);
// "place: error: cause", or the cause alone.
std::string text_of(const absl::Status& status);

}  // namespace tangram

#endif  // COMPILER_SUPPORT_STATUS_H_
