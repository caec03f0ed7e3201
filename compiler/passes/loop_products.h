#ifndef COMPILER_PASSES_LOOP_PRODUCTS_H_
#define COMPILER_PASSES_LOOP_PRODUCTS_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::passes {

// A sum of products over a scan's steps, as a weight's gradient is, becomes one product after the
// scan. With `packs_panels`, a factor that all steps share is put into panels, which hoisting then
// does once.
absl::StatusOr<ir::Graph> arrange_loop_products(ir::Function function, bool packs_panels);

}  // namespace tangram::passes

#endif  // COMPILER_PASSES_LOOP_PRODUCTS_H_
