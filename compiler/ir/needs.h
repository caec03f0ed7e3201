// Which elements a call needs, and which a select or a branch discards.

#ifndef COMPILER_IR_NEEDS_H_
#define COMPILER_IR_NEEDS_H_

#include "compiler/ir/graph.h"

namespace tangram::ir {

// The values of `live` that are needed whole, whenever their function or region runs: some way
// leads from them to one of `roots` past no select and into no branch. A loop needs its carries and
// its invariants whole.
ValueSet wholly_needed(Function function, const Values& roots, const ValueSet& live);

// A bool for each element of an operand: whether any element of a result that `need` marks is made
// from it. The op is static and has no regions. `mapped` stand for its operands.
Value need_of_operand(Op op, const Values& mapped, int64_t position, Value need);

}  // namespace tangram::ir

#endif  // COMPILER_IR_NEEDS_H_
