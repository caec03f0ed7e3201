#ifndef FRONTENDS_FILES_GRAPH_FILE_H_
#define FRONTENDS_FILES_GRAPH_FILE_H_

#include <absl/status/statusor.h>

#include <string>
#include <string_view>

#include "compiler/ir/graph.h"

namespace tangram::files {

// A graph file's bytecode, or its text in UTF-8. "-" is standard input.
absl::StatusOr<std::string> read_graph_file(std::string_view path);

// Rather than a Tangram graph.
bool is_stablehlo(std::string_view contents);

// A Tangram graph or StableHLO. An empty `entry` means @main, or the only public function.
absl::StatusOr<ir::Graph> load_graph(std::string_view path, std::string_view entry);

// The same, from the contents of the file `name`.
absl::StatusOr<ir::Graph> parse_graph(std::string_view contents, std::string_view name,
                                      std::string_view entry);

// As bytecode if the path ends in .mlirbc, and otherwise as text.
absl::Status save_graph(const ir::Graph& graph, std::string_view path);

}  // namespace tangram::files

#endif  // FRONTENDS_FILES_GRAPH_FILE_H_
