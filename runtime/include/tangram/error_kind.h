#ifndef TANGRAM_ERROR_KIND_H_
#define TANGRAM_ERROR_KIND_H_

#include <cstdint>

namespace tangram {

enum class ErrorKind : std::uint8_t {
  invalid_argument,  // A shape, a type or an option is wrong, or the API is misused.
  no_derivative,     // The function cannot be differentiated in the way that was asked.
  unsupported,       // The function is valid, but the target cannot run it.
  file,              // A file cannot be read or written, or its contents are refused.
  failed_check,      // At run time: a `check`, an index out of range, `max_trips` or `debug_nans`.
  custom_call,       // A function of the user's has failed, or is not registered.
  out_of_memory,
  device,    // There is no suitable GPU, or it has failed.
  internal,  // A fault in Tangram.
};

}  // namespace tangram

#endif  // TANGRAM_ERROR_KIND_H_
