#ifndef COMPILER_IR_NESTING_H_
#define COMPILER_IR_NESTING_H_

#include <absl/status/status.h>

#include <string_view>

namespace tangram::ir {

inline constexpr int kMaxNesting = 200;

// Refuses MLIR or JSON whose brackets nest so deep that a recursive parser would overflow the
// stack.
absl::Status check_nesting(std::string_view text);

}  // namespace tangram::ir

#endif  // COMPILER_IR_NESTING_H_
