// What the reshapes of plain and of shaped tensors share.

#ifndef FRONTENDS_CPP_OPS_REGROUPING_H_
#define FRONTENDS_CPP_OPS_REGROUPING_H_

#include <cstdint>

#include "frontends/cpp/ops/apply.h"

namespace tangram::detail {

// `sizes`, with any -1 replaced so that they have as many elements as `shape`.
absl::StatusOr<ir::Shape> regrouped(const ir::Shape& shape, const Shape& sizes);

// `x`, with `shape` in place of its axes from `first` through `last`. Unless both are known to have
// as many elements, the call checks that.
Built with_shape(ir::Value x, int64_t first, int64_t last, const ir::Shape& shape);

}  // namespace tangram::detail

#endif  // FRONTENDS_CPP_OPS_REGROUPING_H_
