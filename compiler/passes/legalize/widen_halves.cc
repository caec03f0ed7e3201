#include <algorithm>

#include "compiler/ir/op_builders.h"
#include "compiler/passes/legalize/legalize.h"
#include "compiler/passes/rewrite.h"
#include "runtime/float_format.h"

namespace tangram::passes {
namespace {

using enum ir::OpKind;

// As opposed to moving elements, or working on their bits.
bool computes(ir::OpKind kind) {
  switch (kind) {
    case Select:
    case Convert:
    case Bitcast:
    case NextAfter:
    case ReducePrecision:
    case ScatterSet: return false;
    case Iota:
    case DotGeneral:
    case Einsum: return true;
    default: return ir::info(kind).form != ir::Form::Other;
  }
}

ir::Value widen(ir::Op op, ir::Values operands) {
  const DType dtype = op.result().dtype();
  if (!computes(op.kind()) || !is_half(operands.empty() ? dtype : operands[0].dtype())) return {};
  for (ir::Value& operand : operands) operand = convert(operand, accumulator_of(operand.dtype()));
  ir::OpSpec spec = op.spec();
  spec.result.dtype = accumulator_of(dtype);
  return convert(ir::Builder::current().create(spec, operands), dtype);
}

}  // namespace

absl::StatusOr<ir::Graph> widen_halves(ir::Function function) { return rewrite(function, widen); }

}  // namespace tangram::passes
