#include "compiler/passes/control/loops.h"
#include "compiler/passes/rewrite.h"

namespace tangram::passes {

absl::StatusOr<ir::Graph> bound_while_loops(ir::Function function, int64_t max_trips) {
  if (max_trips < 0) return error("`max_trips` cannot be negative");
  return rewrite(function, keep_op, {}, [&](ir::Control loop, CopyRegion copy) {
    if (loop.spec.kind == ir::OpKind::While && !loop.max_trips())
      loop.spec.attributes = {{ir::attr::max_trips, max_trips}};
    return keep_control(loop, copy);
  });
}

}  // namespace tangram::passes
