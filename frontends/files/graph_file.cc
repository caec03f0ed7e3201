#include "frontends/files/graph_file.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <llvm/Support/JSON.h>

#include "compiler/ir/saved_form.h"
#include "compiler/passes/shapes/bounded_extents.h"
#include "compiler/support/status.h"
#include "frontends/files/array_files.h"
#include "frontends/files/file.h"
#include "frontends/stablehlo/reader.h"
#include "frontends/stablehlo/serialized.h"
#include "runtime/stack.h"

namespace tangram::files {
namespace {

constexpr int64_t kMaxGraphBytes = int64_t{2} << 30;

absl::Status require_graph_name(std::string_view path) {
  if (!is_npy(path) && !is_archive(path)) return absl::OkStatus();
  return at(path, error("this is the name of a file of arrays, where a graph's is expected"));
}

}  // namespace

absl::StatusOr<std::string> read_graph_file(std::string_view path) {
  TG_RETURN_IF_ERROR(require_graph_name(path));
  TG_ASSIGN_OR_RETURN(std::string contents, read_file(path, kMaxGraphBytes));
  if (ir::is_bytecode(contents) || stablehlo::is_serialized(contents)) return contents;
  if (size_t offset = 0; !llvm::json::isUTF8(contents, &offset)) {
    return at(path == "-" ? "<stdin>" : path,
              error(ErrorKind::file, "line {} is not UTF-8 text; save the file as UTF-8",
                    1 + llvm::StringRef(contents).take_front(offset).count('\n')));
  }
  return std::string(absl::StripPrefix(contents, "\uFEFF"));
}

bool is_stablehlo(std::string_view contents) {
  if (stablehlo::is_serialized(contents)) return true;
  if (ir::is_bytecode(contents)) return !absl::StrContains(contents, "tg.version");
  return !ir::declared_version(contents) && !absl::StrContains(contents, "= tg.");
}

absl::StatusOr<ir::Graph> load_graph(std::string_view path, std::string_view entry) {
  TG_ASSIGN_OR_RETURN(const std::string contents, read_graph_file(path));
  return runtime::with_stack(runtime::kStackToCompile, [&] {
    return as_kind(ErrorKind::file, parse_graph(contents, path == "-" ? "<stdin>" : path, entry));
  });
}

absl::StatusOr<ir::Graph> parse_graph(std::string_view contents, std::string_view name,
                                      std::string_view entry) {
  if (stablehlo::is_serialized(contents)) return stablehlo::read_serialized(contents, name, entry);
  if (!is_stablehlo(contents)) {
    TG_ASSIGN_OR_RETURN(ir::Graph graph, ir::parse_saved(contents, name, entry));
    if (!passes::has_bounded_extents(graph.entry())) return graph;
    return at(name, passes::pad_to_bounds(graph.entry()));
  }
  const auto refuse = [&](std::string_view cause) {
    return at(name, error("{}; StableHLO is read as text, which jax.jit(f).lower(...).as_text() "
                          "gives, or as jax.export serializes it",
                          cause));
  };
  if (ir::is_bytecode(contents)) return refuse("this bytecode is not a Tangram graph");
  if (contents.starts_with("HloModule")) return refuse("this is XLA's HLO");
  if (contents.starts_with("{ lambda")) return refuse("this is a jaxpr");
  return stablehlo::read(contents, name, entry);
}

absl::Status save_graph(const ir::Graph& graph, std::string_view path) {
  TG_RETURN_IF_ERROR(require_graph_name(path));
  const auto encoding =
      absl::EndsWithIgnoreCase(path, ".mlirbc") ? ir::Encoding::kBytecode : ir::Encoding::kText;
  return write_file(path, runtime::with_stack(runtime::kStackToCompile,
                                              [&] { return serialize(graph, encoding); }));
}

}  // namespace tangram::files
