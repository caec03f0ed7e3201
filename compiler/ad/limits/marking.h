#ifndef COMPILER_AD_LIMITS_MARKING_H_
#define COMPILER_AD_LIMITS_MARKING_H_

#include <absl/status/statusor.h>

#include <optional>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// A function that is about to be differentiated, with marks (ir/marks.h) on the kinks and spectra
// that the derivative passes through. Those from earlier derivatives go up one order. Its
// results state their spread across ranks (across_ranks.h).
class Marked {
 public:
  static absl::StatusOr<Marked> create(ir::Function function, const Ints& wrt, const Ints& of);

  ir::Function function() const { return copy_ ? copy_->entry() : source_; }

 private:
  explicit Marked(ir::Function source) : source_(source) {}

  ir::Function source_;
  std::optional<ir::Graph> copy_;
};

// Whether the plain derivative may be wrong at this op: an eigh or an svd whose vectors have been
// differentiated, an edge, or the mark of a corner that has been differentiated twice.
bool is_suspect(ir::Op op);
bool has_suspects(ir::Function function);
bool suspects_edges_alone(ir::Function function);

// Whether `x` is the mark of a kink or of an edge.
bool is_kink(ir::Value x);

// Whether `op` puts a limit in the place of a plain derivative, which is its second operand.
bool is_limit(ir::Op op);

}  // namespace tangram::ad

#endif  // COMPILER_AD_LIMITS_MARKING_H_
