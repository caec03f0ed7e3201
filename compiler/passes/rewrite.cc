#include "compiler/passes/rewrite.h"

#include "compiler/ir/builder.h"
#include "compiler/ir/status.h"

namespace tangram::passes {

absl::StatusOr<ir::Graph> rewrite(ir::Function function, Replace replace,
                                  const Boundary& boundary) {
  ir::Graph graph = ir::Graph::beside(function);
  ir::Function copy = graph.add_function(function.name(), function.location());
  ir::Builder builder(copy);
  const ir::Builder::Scope scope(builder);

  ir::ValueMap<ir::Value> images;
  int64_t position = 0;
  for (const ir::Port& port : function.arguments()) {
    images[port.value] = boundary.enter
                             ? boundary.enter(position++, port)
                             : builder.add_argument(port.value.type(), port.name, port.linear);
  }
  for (ir::Op op : function.ops()) {
    const ir::Values operands = lookup(images, op.operands());
    builder.set_location(op.location());
    TG_ASSIGN_OR_RETURN(const ir::Value replacement,
                        at(op.location().place(), replace(op, operands)));
    images[op.result()] = replacement ? replacement : builder.clone(op, operands);
  }
  std::vector<ir::Port> results = function.results();
  position = 0;
  for (ir::Port& result : results) {
    result.value = images.at(result.value);
    if (!boundary.leave) continue;
    if (const ir::Op producer = result.value.producer()) builder.set_location(producer.location());
    result.value = boundary.leave(position++, result.value);
  }
  TG_RETURN_IF_ERROR(builder.finish(results));
  copy.erase_unused_ops();
  return graph;
}

}  // namespace tangram::passes
