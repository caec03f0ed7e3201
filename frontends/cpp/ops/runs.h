#ifndef FRONTENDS_CPP_OPS_RUNS_H_
#define FRONTENDS_CPP_OPS_RUNS_H_

#include <absl/status/statusor.h>

#include <cstdint>

#include "compiler/ir/op_builders.h"
#include "tangram/indexing.h"

namespace tangram::detail {

// A Range on an axis, as the ascending run of its elements.
struct Run {
  ir::Extent start = 0;
  ir::Extent count = 0;
  int64_t step = 1;
  // A range is clamped to a static axis. Any other has to turn out at least this long, and one that
  // descends is a run on that axis reversed.
  int64_t least_size = 0;

  static absl::StatusOr<Run> of(const Range& range, const ir::Extent& extent);

  ir::Value taken_from(ir::Value x, int64_t axis) const;
};

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_OPS_RUNS_H_
