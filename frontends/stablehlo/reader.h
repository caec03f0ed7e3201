#ifndef FRONTENDS_STABLEHLO_READER_H_
#define FRONTENDS_STABLEHLO_READER_H_

#include <absl/status/statusor.h>

#include <string_view>

#include "compiler/ir/graph.h"

namespace tangram::stablehlo {

// The entry function (see ir::read_entry) of StableHLO text, in the pretty or the generic form.
absl::StatusOr<ir::Graph> read(std::string_view text, std::string_view file_name,
                               std::string_view entry);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_READER_H_
