#ifndef COMPILER_AD_LIMITS_SIGHTINGS_H_
#define COMPILER_AD_LIMITS_SIGHTINGS_H_

#include <absl/status/statusor.h>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// What a run has met at the suspects of marking.h. All are scalars.
struct Sightings {
  ir::Value corner;         // A bool.
  ir::Value doubt;          // The largest of Clusters::doubt.
  ir::Value small_cluster;  // A bool.
  ir::Value zero_matrix;    // A bool.
  ir::Value shortest_step;  // The largest of Clusters::shortest_step.
  // The run has collectives, so all ranks pool what they have met, and search together.
  bool is_pooled = false;
};

struct Watched {
  ir::Values results;
  Sightings seen;
};

// Inlines `function`, and looks out for corners and clusters, inside its loops and branches too.
absl::StatusOr<Watched> watch(ir::Function function, const ir::Values& arguments);

}  // namespace tangram::ad

#endif  // COMPILER_AD_LIMITS_SIGHTINGS_H_
