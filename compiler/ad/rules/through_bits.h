#ifndef COMPILER_AD_RULES_THROUGH_BITS_H_
#define COMPILER_AD_RULES_THROUGH_BITS_H_

#include <absl/status/status.h>

#include "compiler/ir/graph.h"

namespace tangram::ad {

// Integers have no tangents, so a derivative that passes through the bits of a float's fraction, as
// in frexp, would be zero. This refuses one from the arguments `wrt` to the results `of`. The sign
// and the exponent may be used freely, and so may comparisons and indices: those only step.
absl::Status refuse_derivative_through_bits(ir::Function function, const Ints& wrt, const Ints& of);

}  // namespace tangram::ad

#endif  // COMPILER_AD_RULES_THROUGH_BITS_H_
