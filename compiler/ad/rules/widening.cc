#include "compiler/ad/rules/widening.h"

namespace tangram::ad {
namespace {

// A broadcast stays outermost, so that a loop keeps only what it repeats.
ir::Value widened(ir::Value x, DType wide) {
  if (!x.is(ir::OpKind::BroadcastInDim)) return convert(x, wide);
  return broadcast_in_dim(convert(x.producer().input(), wide), x.shape(),
                          x.producer().get(ir::attr::axes));
}

}  // namespace

Tangent linearize_in(DType wide, ir::Op op, const Tangents& tangents,
                     absl::FunctionRef<Tangent(ir::Op, const Tangents&)> rule) {
  const DType own = op.result().dtype();
  if (own == wide) return rule(op, tangents);
  const ir::Values operands = map(op.operands(), [&](ir::Value x) { return widened(x, wide); });
  const ir::Op twin = ir::Builder::current().create(op.spec(), operands).producer();
  return convert(rule(twin, ir::map(tangents, [&](const Tangent& d) { return convert(d, wide); })),
                 own);
}

}  // namespace tangram::ad
