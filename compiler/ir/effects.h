// Ops that run whether or not anything uses their results: those of is_effect() in op_spec.h, and
// the collectives of ranks.h. They run in the order of their function, each time that it does.

#ifndef COMPILER_IR_EFFECTS_H_
#define COMPILER_IR_EFFECTS_H_

#include "compiler/ir/graph.h"

namespace tangram::ir {

// All but a derivative's rule.
std::vector<Function> running_regions(Op op);

// Whether it is an effect, or runs a region that has one.
bool has_effects(Op op);
bool has_effects(Function function);

// Whether it may end a call with an error, which then names the op's place.
bool may_fail(Op op);

// What the effects take, in the regions too, and what decides whether they run.
Values effect_inputs(Function function);

// For a function that repeats work whose effects have happened already. The collectives whose
// results it uses stay.
void erase_effects(Function function);

}  // namespace tangram::ir

#endif  // COMPILER_IR_EFFECTS_H_
