// The types in which a product or a convolution is computed.

#ifndef FRONTENDS_STABLEHLO_PRECISION_H_
#define FRONTENDS_STABLEHLO_PRECISION_H_

#include "frontends/stablehlo/ops.h"

namespace tangram::stablehlo {

// The op's two operands, rounded as its `algorithm` says if it has one, in a type with the range
// of both, of its result and of its accumulation. The product is then rounded once, to the result's
// type.
absl::StatusOr<ir::Values> factors_of(const SourceOp& op);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_PRECISION_H_
