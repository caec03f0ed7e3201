#ifndef COMPILER_PASSES_LOWER_STAGES_H_
#define COMPILER_PASSES_LOWER_STAGES_H_

#include "compiler/passes/nest.h"

namespace tangram::passes {

// Gives each stage of a prepared function a buffer, and the nests that write it.
Nests lower_stages(ir::Function function);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_LOWER_STAGES_H_
