#ifndef COMPILER_IR_BYTECODE_H_
#define COMPILER_IR_BYTECODE_H_

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

namespace tangram::ir {

// MLIR's last before properties, whose layout may change with any of its releases.
inline constexpr int kBytecodeVersion = 4;

// The same module in MLIR's generic text form. MLIR's own reader of bytecode trusts its input, and
// its parser of text does not; so this checks each count and index, and leaves the rest to that.
absl::StatusOr<std::string> bytecode_as_text(std::string_view bytecode);

}  // namespace tangram::ir

#endif  // COMPILER_IR_BYTECODE_H_
