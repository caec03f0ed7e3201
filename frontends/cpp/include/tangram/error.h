#ifndef TANGRAM_ERROR_H_
#define TANGRAM_ERROR_H_

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "tangram/error_kind.h"

namespace tangram {

// All that Tangram throws. The message has the user's line and the cause.
class Error : public std::runtime_error {
 public:
  // In the user's source, or in a file that was read. What is not known is empty, or 0.
  struct Location {
    std::string file;
    unsigned line;
    unsigned column;
  };

  explicit Error(const std::string& message, ErrorKind kind = ErrorKind::invalid_argument,
                 Location location = {})
      : std::runtime_error(message),
        kind_(kind),
        location_(std::make_shared<const Location>(std::move(location))) {}

  ErrorKind kind() const { return kind_; }
  const Location& location() const { return *location_; }

 private:
  ErrorKind kind_;
  std::shared_ptr<const Location> location_;  // So that a copy cannot throw.
};

}  // namespace tangram

#endif  // TANGRAM_ERROR_H_
