#ifndef FRONTENDS_FILES_GRAPH_FILE_H_
#define FRONTENDS_FILES_GRAPH_FILE_H_

#include <absl/status/statusor.h>

#include <string_view>

#include "compiler/ir/graph.h"

namespace tangram::files {

// Rather than a Tangram graph.
bool is_stablehlo(std::string_view contents);

// A Tangram graph or StableHLO. An empty `entry` means @main, or the only public function.
absl::StatusOr<ir::Graph> load_graph(std::string_view path, std::string_view entry);

// As bytecode if the path ends in .mlirbc, and otherwise as text.
absl::Status save_graph(const ir::Graph& graph, std::string_view path);

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_GRAPH_FILE_H_
