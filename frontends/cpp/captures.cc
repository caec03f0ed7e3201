#include "frontends/cpp/captures.h"

#include "compiler/ir/builder.h"

namespace tangram::detail {

ir::Graph with_captured_inside(const Closure& closure, Site site,
                               absl::FunctionRef<bool(const Tensor&)> is_chosen) {
  const ir::Function function = closure.program->function;
  ir::Graph graph;
  ir::Builder builder(graph.add_function("main", function.location()));
  ir::Values arguments = builder.add_arguments(explicit_arguments(closure));
  for (const Tensor& tensor : closure.captured) {
    arguments.push_back(is_chosen(tensor) ? builder.constant(array_of(tensor, site))
                                          : builder.add_argument(tensor.state(site).type));
  }
  check(builder.finish(with_values(function.results(), builder.inline_call(function, arguments))),
        site);
  graph.entry().erase_unused_ops();
  return graph;
}

}  // namespace tangram::detail
