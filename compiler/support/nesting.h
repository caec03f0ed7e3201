#ifndef COMPILER_SUPPORT_NESTING_H_
#define COMPILER_SUPPORT_NESTING_H_

#include <absl/status/status.h>

#include <string_view>

namespace tangram {

inline constexpr int kMaxNesting = 200;

// Refuses MLIR or JSON that would overflow the stack of a recursive parser or printer, or whose
// aliases stand for far more text than it has.
absl::Status check_nesting(std::string_view text);

}  // namespace tangram

#endif  // COMPILER_SUPPORT_NESTING_H_
