// The values of a spectrum that lie too close for the plain rules of eigh and svd. Those divide a
// difference by the gap, and so magnify its rounding, or drop the term.

#ifndef COMPILER_AD_LIMITS_CLUSTERS_H_
#define COMPILER_AD_LIMITS_CLUSTERS_H_

#include "compiler/composites/marks.h"

namespace tangram::ad {

// How far a nearby run lies from the true one. All are scalars.
struct Offset {
  ir::Value step;  // An f64 of either sign, as a share of each cluster's scale.
  // A function that takes exp(λ) has the scale 1, and one that takes log(λ) the scale λ. This
  // chooses the first.
  ir::Value is_wide;
  ir::Value unit;  // An f64: the scale of zeros, which show none.
  double longest_step;
};

// Of a suspect eigh or svd in the function that is being built.
class Clusters {
 public:
  Clusters(ir::Op factorization, const ir::Note& note);

  // An f64 scalar: the relative error that they may cause. It is 0 if there are none.
  ir::Value doubt() const;
  // A bool scalar: whether one lies so near zero that its two scales differ much.
  ir::Value any_is_small() const;
  ir::Value any_matrix_is_zero() const;
  // An f64 scalar. A shorter step would leave gaps that the rules take for rounding.
  ir::Value shortest_step() const;

  // The factors of `operands`, whose matrix is at or near this one's, with the clusters spread.
  ir::Values spread(ir::Op factorization, ir::Values operands, const Offset& offset) const;

 private:
  ir::Value nearest_gaps() const;
  ir::Value shifts(const Offset& offset) const;

  ir::Op op_;
  ir::Note note_;
  bool is_svd_;
  ir::Value values_;   // NaN in the padding.
  ir::Value largest_;  // The matrix's, for each value.
  ir::Value radius_;   // Another value within this is in the same cluster.
};

}  // namespace tangram::ad

#endif  // COMPILER_AD_LIMITS_CLUSTERS_H_
