#include "tangram/library.h"

#include "compiler/passes/bounded_extents.h"
#include "frontends/cpp/state.h"
#include "frontends/files/library_file.h"

namespace tangram {

Library& Library::add_closure(const Name& name, const detail::Closure& closure) {
  ir::Graph graph = detail::with_captured_inside(closure, name.site);
  if (passes::has_bounded_extents(graph.entry()))
    graph = detail::unwrap(passes::with_padded_results(graph.entry()), name.site);
  functions_.emplace_back(name.value, detail::program_of(std::move(graph)));
  return *this;
}

void Library::save(const std::filesystem::path& path, const LibraryOptions& options,
                   Site site) const {
  std::vector<library::Member> members;
  members.reserve(functions_.size());
  for (const auto& [name, program] : functions_) members.push_back({name, program->function});
  if (options.target == Target::reference) detail::fail("a library's target is cpu or cuda", site);
  library::Target target{options.cpu, options.threads};
  if (options.target == Target::cuda) target.gpu = {options.allow_tf32};
  detail::check(files::save_library(members, path, target), site);
}

}  // namespace tangram
