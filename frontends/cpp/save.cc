#include "tangram/save.h"

#include <algorithm>

#include "compiler/ir/builder.h"
#include "compiler/passes/binding.h"
#include "compiler/passes/loops.h"
#include "frontends/cpp/state.h"
#include "frontends/files/graph_file.h"

namespace tangram::detail {

void save_closure(const Closure& closure, const PathAtSite& file) {
  const ir::Function function = closure.program->function;
  ir::Graph graph;
  ir::Function closed = graph.add_function("main", function.location());
  ir::Builder builder(closed);
  ir::Values arguments = builder.add_arguments(explicit_arguments(closure));
  for (const Tensor& tensor : closure.captured)
    arguments.push_back(builder.constant(array_of(tensor, file.site)));
  check(builder.finish(with_values(function.results(), builder.inline_call(function, arguments))),
        file.site);
  closed.erase_unused_ops();
  check(files::save_graph(graph, file.path.string()), file.site);
}

Closure load_closure(const std::filesystem::path& path, const LoadOptions& options, Site site) {
  ir::Graph graph = unwrap(files::load_graph(path.string(), options.entry), site);

  if (options.max_trips)
    graph = unwrap(passes::bound_while_loops(graph.entry(), *options.max_trips), site);
  return {program_of(std::move(graph)), {}};
}

Tensors call_loaded(const Closure& closure, const Tensors& arguments, Site site) {
  const std::vector<ir::Port> ports = explicit_arguments(closure);
  const bool is_static = std::ranges::all_of(types_of(values_of(ports)), &ir::Type::is_static);
  if (is_static || ports.size() != arguments.size()) return call(closure, arguments, site);
  passes::Binding binding;
  for (size_t i = 0; i < ports.size(); ++i) {
    const absl::Status status = binding.take(ports[i].value.type(), arguments[i].shape(site));
    if (!status.ok())
      fail(error("{} has to be {}, but {}", describe_argument(ports, i), ports[i].value.type(),
                 status.message()),
           site);
  }
  return call({program_of(unwrap(binding.apply(closure.program->function), site)), {}}, arguments,
              site);
}

std::size_t result_count(const Closure& closure) {
  return closure.program->function.results().size();
}

}  // namespace tangram::detail
