#ifndef FRONTENDS_STABLEHLO_VHLO_H_
#define FRONTENDS_STABLEHLO_VHLO_H_

#include "compiler/ir/bytecode.h"

namespace tangram::stablehlo {

// Spells VHLO, the versioned dialect in which StableHLO is serialized, as the StableHLO that the
// reader takes.
const ir::Codec& vhlo_codec();

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_VHLO_H_
