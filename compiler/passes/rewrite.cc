#include "compiler/passes/rewrite.h"

#include <vector>

namespace tangram::passes {
namespace {

using ir::Values;

absl::StatusOr<Values> copy_ops(ir::Function function, const Values& arguments, Replace replace,
                                ReplaceControl replace_control, ReplaceCall replace_call) {
  const auto copy_region = [&](ir::Function region, const Values& given) {
    return copy_ops(region, given, replace, replace_control, replace_call);
  };
  ir::Builder& builder = ir::Builder::current();
  return interpret(function, arguments,
                   [&](ir::Op op, const Values& operands) -> absl::StatusOr<Values> {
                     builder.set_location(op.location());
                     if (ir::is_control(op.kind()))
                       return replace_control(ir::Control(op, operands), copy_region);
                     if (op.kind() == ir::OpKind::CustomCall) return replace_call(op, operands);
                     TG_ASSIGN_OR_RETURN(const ir::Value replacement, replace(op, operands));
                     // The ops after it could not rely on the shapes of their operands.
                     if (const auto failure = builder.take_failure()) return failure->status();
                     return replacement ? Values{replacement} : builder.clone(op, operands);
                   });
}

}  // namespace

absl::StatusOr<Values> keep_control(const ir::Control& op, CopyRegion copy) {
  return op.with_regions([&](int64_t region, const Values& own) {
    return copy(op.regions[region], concat(op.invariants, own));
  });
}

absl::StatusOr<ir::Graph> rebuild(ir::Function function, ir::Body body, const Boundary& boundary) {
  ir::Graph graph = ir::Graph::beside(function);
  ir::Function copy = graph.add_function(function.name(), function.location());
  ir::Builder builder(copy);
  const ir::Builder::Scope scope(builder);

  Values arguments;
  for (const ir::Parameter& parameter : function.arguments()) {
    arguments.push_back(boundary.enter ? boundary.enter(std::ssize(arguments), parameter)
                                       : builder.add_argument(parameter.value.type(),
                                                              parameter.name, parameter.linear));
  }
  TG_ASSIGN_OR_RETURN(Values results, body(arguments));
  for (int64_t i = 0; boundary.leave && i < std::ssize(results); ++i) {
    if (const ir::Op producer = results[i].producer()) builder.set_location(producer.location());
    results[i] = boundary.leave(i, results[i]);
  }
  TG_RETURN_IF_ERROR(builder.finish(with_values(function.results(), results)));
  copy.erase_unused_ops();
  return graph;
}

absl::StatusOr<ir::Graph> rewrite(ir::Function function, Replace replace, const Boundary& boundary,
                                  ReplaceControl replace_control, ReplaceCall replace_call) {
  return rebuild(
      function,
      [&](const Values& arguments) {
        return copy_ops(function, arguments, replace, replace_control, replace_call);
      },
      boundary);
}

absl::StatusOr<ir::Graph> rewrite_regions_apart(ir::Function function, Replace replace) {
  return rewrite(
      function, replace, {}, [&](const ir::Control& op, CopyRegion) -> absl::StatusOr<Values> {
        std::vector<ir::Graph> regions;
        for (ir::Function region : op.regions) {
          TG_ASSIGN_OR_RETURN(ir::Graph rewritten, rewrite_regions_apart(region, replace));
          regions.push_back(std::move(rewritten));
        }
        return ir::Builder::current().create(op.spec, op, map(regions, &ir::Graph::entry),
                                             types_of(op.op.results()));
      });
}

}  // namespace tangram::passes
