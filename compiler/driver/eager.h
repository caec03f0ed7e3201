#ifndef COMPILER_DRIVER_EAGER_H_
#define COMPILER_DRIVER_EAGER_H_

#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/passes/shapes/layouts.h"

namespace tangram::driver {

// Runs the function once on the CPU, by whichever of evaluating and compiling is quicker. The code
// of the functions that were last compiled for this is kept.
absl::StatusOr<std::vector<Array>> run_once(ir::Function function, std::vector<Array> arguments,
                                            const passes::Layouts& layouts);

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_EAGER_H_
