#include "compiler/passes/legalize/legalize.h"
#include "compiler/passes/rewrite.h"
#include "compiler/target/callee_lowering.h"

namespace tangram::passes {

absl::StatusOr<ir::Graph> legalize_calls(ir::Function function, const TargetInfo& target) {
  return rewrite(function, keep_op, {}, keep_control,
                 [&](ir::Op op, const ir::Values& operands) -> absl::StatusOr<ir::Values> {
                   const ir::OpSpec call = op.spec();
                   TG_RETURN_IF_ERROR(require_complex_whole(call));
                   return ir::callee_as<CalleeLowering>(call).legalize(call, operands, target);
                 });
}

}  // namespace tangram::passes
