#ifndef COMPILER_AD_CALLEE_RULES_H_
#define COMPILER_AD_CALLEE_RULES_H_

#include "compiler/ad/batching/batcher.h"
#include "compiler/ad/rules.h"
#include "compiler/ir/callee.h"

namespace tangram::ad {

// What the transforms need of a callee (ir/callee.h).
class CalleeRules {
 public:
  virtual ~CalleeRules() = default;

  // The tangents of its results, up to the last inexact one. Some operand's tangent is not zero.
  virtual absl::StatusOr<Tangents> linearize(ir::Op call, const Tangents& operands) const = 0;
  // Called only if its traits say that it is linear in some way. It then has one result.
  virtual absl::Status transpose(const LinearOp& call, const Cotangent& /*result*/) const {
    return error(ErrorKind::no_derivative, "{} has no transpose rule",
                 call.spec.get(ir::attr::callee));
  }
  // Its results, each with the batch as a new first axis. Some operand has one.
  virtual absl::StatusOr<ir::Values> batch(const Batcher& batcher, const ir::OpSpec& call,
                                           const BatchedValues& operands) const = 0;
};

}  // namespace tangram::ad

#endif  // COMPILER_AD_CALLEE_RULES_H_
