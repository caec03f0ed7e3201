#ifndef COMPILER_IR_NESTING_H_
#define COMPILER_IR_NESTING_H_

#include <absl/status/status.h>

#include <string_view>

namespace tangram::ir {

inline constexpr int kMaxNesting = 200;

// Refuses MLIR or JSON that would overflow the stack of a recursive parser or printer, or whose
// aliases stand for far more text than it has.
absl::Status check_nesting(std::string_view text);

}  // namespace tangram::ir

#endif  // COMPILER_IR_NESTING_H_
