#ifndef COMPILER_DRIVER_EAGER_H_
#define COMPILER_DRIVER_EAGER_H_

#include <optional>
#include <vector>

#include "compiler/driver/prepared/function.h"
#include "compiler/ir/graph.h"
#include "compiler/passes/shapes/layouts.h"

namespace tangram::driver {

// Runs the function once on the CPU, by whichever of evaluating and compiling is quicker. The code
// of the functions that were last compiled for this is kept.
absl::StatusOr<std::vector<Array>> run_once(ir::Function function, std::vector<Array> arguments,
                                            const passes::Layouts& layouts);

// For running a function again and again that `run_once` would evaluate, with the same results.
// There is none for any other, or for one that cannot be prepared.
std::optional<PreparedFunction> prepare(ir::Function function, const passes::Layouts& layouts);

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_EAGER_H_
