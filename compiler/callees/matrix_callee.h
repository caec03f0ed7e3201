// What the callees that run a runtime::MatrixJob share.

#ifndef COMPILER_CALLEES_MATRIX_CALLEE_H_
#define COMPILER_CALLEES_MATRIX_CALLEE_H_

#include <limits>
#include <utility>

#include "compiler/callees/callee.h"
#include "runtime/matrix_job.h"

namespace tangram::callees {

// It acts on the matrices in the last two axes.
class MatrixCallee : public Callee {
 public:
  MatrixCallee(Traits traits, runtime::MatrixRoutine routine)
      : Callee(std::move(traits)), routine_(routine) {}

  Ints batch_axes(ir::Op call) const final { return ir::all_axes(call.input().rank() - 2); }

  absl::StatusOr<ir::Values> batch(const ad::Batcher& batcher, const ir::OpSpec& call,
                                   const ad::BatchedValues& operands) const override {
    return create(call, batcher.all_mapped(operands));
  }

  // The evaluator's factorizations are neither as quick nor as robust as LAPACK's.
  double evaluation_cost(ir::Op) const final { return std::numeric_limits<double>::infinity(); }

  // Pads the last operand with an identity, which changes nothing else.
  absl::StatusOr<ir::Values> on_padded(ir::Op call, ir::Values operands,
                                       ir::PaddedExtents& extents) const override;

  CpuCall on_cpu(const ir::OpSpec& call, const ir::CallTypes& types,
                 const TargetInfo& target) const final;

 protected:
  runtime::MatrixRoutine routine() const { return routine_; }
  virtual runtime::MatrixJob job_for(const ir::OpSpec& call, const ir::Types& operands) const;

 private:
  runtime::MatrixRoutine routine_;
};

}  // namespace tangram::callees

#endif  // COMPILER_CALLEES_MATRIX_CALLEE_H_
