#include "frontends/files/graph_file.h"

#include <absl/strings/match.h>

#include "compiler/ir/saved_form.h"
#include "compiler/ir/status.h"
#include "compiler/passes/bounded_extents.h"
#include "frontends/files/file.h"
#include "frontends/stablehlo/reader.h"

namespace tangram::files {

bool is_stablehlo(std::string_view contents) {
  if (ir::is_bytecode(contents)) return !absl::StrContains(contents, "tg.version");
  return !ir::declared_version(contents) && !absl::StrContains(contents, "= tg.");
}

absl::StatusOr<ir::Graph> load_graph(std::string_view path, std::string_view entry) {
  if (path.ends_with(".npy") || path.ends_with(".npz") || path.ends_with(".safetensors")) {
    return at(path, error("this is a file of arrays, where a graph is expected"));
  }
  TG_ASSIGN_OR_RETURN(const std::string contents, read_file(path));
  const std::string_view name = path == "-" ? "<stdin>" : path;
  if (!is_stablehlo(contents)) {
    TG_ASSIGN_OR_RETURN(ir::Graph graph, ir::parse_saved(contents, name, entry));
    if (!passes::has_bounded_extents(graph.entry())) return graph;
    return at(name, passes::pad_to_bounds(graph.entry()));
  }
  if (ir::is_bytecode(contents)) {
    return at(name, error("this bytecode is not a Tangram graph; StableHLO is read as text, which "
                          "jax.jit(f).lower(...).as_text() gives"));
  }
  return stablehlo::read(contents, name, entry);
}

absl::Status save_graph(const ir::Graph& graph, std::string_view path) {
  const auto encoding = path.ends_with(".mlirbc") ? ir::Encoding::kBytecode : ir::Encoding::kText;
  return write_file(path, serialize(graph, encoding));
}

}  // namespace tangram::files
