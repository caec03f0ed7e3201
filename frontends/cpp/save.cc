#include "tangram/save.h"

#include <algorithm>

#include "compiler/ir/builder.h"
#include "compiler/passes/control/loops.h"
#include "compiler/passes/shapes/binding.h"
#include "compiler/passes/shapes/bounded_extents.h"
#include "frontends/cpp/captures.h"
#include "frontends/files/graph_file.h"

namespace tangram::detail {

void save_closure(const Closure& closure, const PathAtSite& file) {
  guard_memory(file.site, [&] {
    ir::Graph graph = with_captured_inside(closure, file.site);
    if (passes::has_bounded_extents(graph.entry()))
      graph = unwrap(passes::with_counts_renumbered(graph.entry()), file.site);
    check(files::save_graph(graph, file.value.string()), file.site);
  });
}

Closure load_closure(const std::filesystem::path& path, const LoadOptions& options, Site site) {
  return guard_memory(site, [&] {
    ir::Graph graph = unwrap(files::load_graph(path.string(), options.entry), site);
    if (options.max_trips)
      graph = unwrap(passes::bound_while_loops(graph.entry(), *options.max_trips), site);
    return Closure{program_of(std::move(graph)), {}};
  });
}

std::size_t result_count(const Closure& closure) {
  return closure.program->function.results().size();
}

}  // namespace tangram::detail
