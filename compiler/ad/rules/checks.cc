#include "compiler/ad/rules.h"

namespace tangram::ad {

void add_check_rules(Rules& rules) {
  // The check stays with the derivative, which may be all that a call needs. It goes inside the
  // cotangent's mask, so that what a select discards is still discarded.
  rules.linear(ir::OpKind::CheckIndex, [](const LinearOp& op, const Cotangent& dy) {
    op.send(0, [&] {
      return dy.changed([&](ir::Value y) {
        return ir::Builder::current().create(op.spec,
                                             concat(ir::Values{y}, op.coefficients_from(1)));
      });
    });
  });
}

}  // namespace tangram::ad
