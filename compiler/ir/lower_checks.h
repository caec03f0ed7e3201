#ifndef COMPILER_IR_LOWER_CHECKS_H_
#define COMPILER_IR_LOWER_CHECKS_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::ir {

// Whether it has any op of checks.td, or a collective without its token.
bool has_checks(Function function);

// Turns those ops of a static function into requires, and prints of real values, for a graph that
// will not be differentiated again. They pass a token along, which is always true, and the one
// tg.check that is left takes the last token. So to any later pass they are ordinary data flow.
// Collectives pass the same token, which keeps them in order.
//
// An index that cannot be out of range is not checked. One that a select or a branch may discard
// only raises a flag; if a call ends with the flag raised, it works out which elements it needed.
absl::StatusOr<Graph> lower_checks(Function function);

}  // namespace tangram::ir

#endif  // COMPILER_IR_LOWER_CHECKS_H_
