// The op builders of checks.td.

#ifndef COMPILER_IR_CHECKS_H_
#define COMPILER_IR_CHECKS_H_

#include <span>
#include <string>
#include <string_view>

#include "compiler/ir/op_builders.h"

namespace tangram::ir {

// The indices that an op may be given.
struct IndexBounds {
  Value size;           // An i64 scalar. They are less than it,
  bool from_end;        // and no less than its negative, or else than 0.
  std::string message;  // The index, and the range if it is known, will follow it.
};

// `x`. A call fails if it needs an element whose `index`, of the same shape, is out of bounds.
Value checked_each(Value x, Value index, const IndexBounds& bounds);
// The same if it needs any element, and any of `indices`, of whatever shape, is out of bounds.
Value checked_all(Value x, Value indices, const IndexBounds& bounds);

// The call fails with `message` if any element of `fails` is true.
void fail_if(Value fails, std::string message);

// Gives `after`, which can order prints by their uses.
Value print(Value after, std::string message, const Values& values);
// What that does when it runs, on real values.
void write_line(std::string_view message, std::span<const Array> values);
// For a target that cannot. `where` is such as "on the GPU".
absl::Status print_is_unsupported(Location location, std::string_view where);

}  // namespace tangram::ir

#endif  // COMPILER_IR_CHECKS_H_
