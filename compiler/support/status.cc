#include "compiler/support/status.h"

#include <absl/strings/cord.h>

#include <optional>
#include <sstream>

namespace tangram {
namespace {

constexpr std::string_view kKindPayload = "tangram/kind";
constexpr std::string_view kPlacePayload = "tangram/place";

absl::Status with_payload(absl::Status status, std::string_view name, std::string_view payload) {
  if (!status.GetPayload(name)) status.SetPayload(name, absl::Cord(payload));
  return status;
}

}  // namespace

std::string format_as(const Place& place) {
  return place.line == 0 ? place.file
                         : fmt::format("{}:{}:{}", place.file, place.line, place.column);
}

absl::Status at(const Place& place, absl::Status status) {
  if (status.ok() || !place.is_known()) return status;
  return with_payload(std::move(status), kPlacePayload,
                      fmt::format("{} {} {}", place.line, place.column, place.file));
}

absl::Status as_kind(ErrorKind kind, absl::Status status) {
  if (status.ok()) return status;
  return with_payload(std::move(status), kKindPayload, std::string(1, static_cast<char>(kind)));
}

ErrorKind kind_of(const absl::Status& status) {
  const std::optional<absl::Cord> payload = status.GetPayload(kKindPayload);
  return payload ? static_cast<ErrorKind>((*payload)[0]) : ErrorKind::invalid_argument;
}

Place place_of(const absl::Status& status) {
  Place place;
  if (const std::optional<absl::Cord> payload = status.GetPayload(kPlacePayload)) {
    std::istringstream fields{std::string(*payload)};
    std::getline((fields >> place.line >> place.column).ignore(), place.file, '\0');
  }
  return place;
}

absl::Status reworded(const absl::Status& status, std::string_view message) {
  absl::Status copy(status.code(), message);
  status.ForEachPayload(
      [&](std::string_view name, const absl::Cord& payload) { copy.SetPayload(name, payload); });
  return copy;
}

std::string text_of(const absl::Status& status) {
  if (!is_placed(status)) return std::string(status.message());
  return fmt::format("{}: error: {}", place_of(status), status.message());
}

}  // namespace tangram
