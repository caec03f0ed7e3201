#include <optional>

#include "compiler/composites/matrix_calls.h"
#include "compiler/passes/legalize/legalize.h"
#include "compiler/passes/rewrite.h"
#include "compiler/target/callee_lowering.h"

namespace tangram::passes {

absl::StatusOr<ir::Graph> legalize_calls(ir::Function function, const TargetInfo& target) {
  const auto legalize = [&](ir::Op op, const ir::Values& operands) -> absl::StatusOr<ir::Values> {
    TG_RETURN_IF_ERROR(require_complex_whole(op.spec()));
    const std::optional<ir::LeanerCall> leaner = without_vectors(op);
    const ir::OpSpec call = leaner ? leaner->spec : op.spec();
    TG_ASSIGN_OR_RETURN(ir::Values made,
                        ir::callee_as<CalleeLowering>(call).legalize(call, operands, target));
    if (!leaner) return made;
    ir::Values results = map(op.results(), [](ir::Value x) { return ir::full(x.type(), 0); });
    results[leaner->result] = made[0];
    return results;
  };
  return rewrite(function, keep_op, {}, keep_control, legalize);
}

}  // namespace tangram::passes
