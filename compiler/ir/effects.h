// Ops that run whether or not anything uses their results: see is_effect() in op_spec.h. They run
// in the order of their function, each time that it does.

#ifndef COMPILER_IR_EFFECTS_H_
#define COMPILER_IR_EFFECTS_H_

#include "compiler/ir/graph.h"

namespace tangram::ir {

// Whether it is an effect, or runs a region that has one. A derivative's rule is not run.
bool has_effects(Op op);
bool has_effects(Function function);

// What the effects take, in the regions too, and what decides whether they run.
Values effect_inputs(Function function);

// For a function that repeats work whose effects have happened already.
void erase_effects(Function function);

}  // namespace tangram::ir

#endif  // COMPILER_IR_EFFECTS_H_
