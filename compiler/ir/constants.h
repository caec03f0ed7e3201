// The elements of constants. MLIR frees no attribute before its context, and the shared context
// never ends. So there a tg.constant has no `value`, but the number of a slot, which holds the
// elements until the last graph that uses them is gone, and is then used again.

#ifndef COMPILER_IR_CONSTANTS_H_
#define COMPILER_IR_CONSTANTS_H_

#include <mlir/IR/Attributes.h>

#include <optional>
#include <string>

#include "compiler/ir/graph.h"

namespace tangram::ir {

// For a constant that is about to join `function`. Equal elements give equal attributes.
mlir::NamedAttribute constant_attribute(const Array& elements, Function function);

// Has the graph that `op` is in hold the constants that are `op`, or in it.
void hold_constants(Op op);
void release_constants(mlir::Operation* module);

// The elements, which nobody may change, or a scalar if they are all one.
Array stored_elements(Op constant);
// That scalar.
std::optional<Array> stored_splat(Op constant);

// Equal for equal elements and no others, also after their slot has been given up.
std::string identity_of(Op constant);

// Gives a constant's copy in another context its `value`.
void restore_value(Op constant);

}  // namespace tangram::ir

#endif  // COMPILER_IR_CONSTANTS_H_
