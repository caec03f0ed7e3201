// What jax.export's serialize() writes, and the portable bytecode of StableHLO that is inside it.

#ifndef FRONTENDS_STABLEHLO_SERIALIZED_H_
#define FRONTENDS_STABLEHLO_SERIALIZED_H_

#include <absl/status/statusor.h>

#include <string_view>

#include "compiler/ir/graph.h"

namespace tangram::stablehlo {

bool is_serialized(std::string_view contents);

absl::StatusOr<ir::Graph> read_serialized(std::string_view contents, std::string_view file_name,
                                          std::string_view entry);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_SERIALIZED_H_
