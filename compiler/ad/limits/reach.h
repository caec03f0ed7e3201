// A step that is long for the function may land where it is flat, as in the tail of a tanh. Several
// such steps agree with each other, and pass for a limit. So do steps that rounding swallows.
// Both are made to give NaN, and the search goes on to others.

#ifndef COMPILER_AD_LIMITS_REACH_H_
#define COMPILER_AD_LIMITS_REACH_H_

#include "compiler/ad/limits/clusters.h"
#include "compiler/ir/graph.h"

namespace tangram::ad {

class Reach {
 public:
  // `after_spectra` has all that depends on a suspect eigh or svd.
  Reach(ir::Function function, const ir::ValueSet& after_spectra);

  // The `result` of `op` in a nearby run, or NaN where its operands are too far from the truth, or
  // too near.
  ir::Value guarded(ir::Op op, const ir::Values& truth, const ir::Values& nearby, ir::Value result,
                    const Offset& offset) const;

 private:
  void follow_spectra(ir::Op op, const ir::ValueSet& after_spectra);
  bool is_multiple_of_a_length(ir::Value x) const;
  bool is_softened_square(ir::Value x) const;
  bool is_power_of_a_spectrum(ir::Value x) const;

  ir::ValueSet spectra_;
  // What a cone, or a spectrum's values alone, move. Vectors may jump, however short the step.
  ir::ValueSet gradual_;
};

}  // namespace tangram::ad

#endif  // COMPILER_AD_LIMITS_REACH_H_
