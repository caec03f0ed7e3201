#include <algorithm>
#include <vector>

#include "compiler/ir/effects.h"
#include "compiler/passes/control/loops.h"
#include "compiler/passes/rewrite.h"

namespace tangram::passes {
namespace {

using ir::Op;
using ir::Values;
using enum ir::OpKind;

// The function, or a region that is being built inside the level before it.
struct Level {
  ir::Builder* builder;
  ir::OpKind owner;
};

bool may_leave(Op op, const Level& level, const Values& operands) {
  if (std::ranges::any_of(operands,
                          [&](ir::Value x) { return level.builder->function().defines(x); }))
    return false;
  if (has_effects(op)) return false;
  // A loop that may make no iteration must not start what may fail, or never end.
  return level.owner == Scan ||
         (level.owner == While && !ir::is_control(op.kind()) && !may_fail(op));
}

// Builds each op at the outermost level that has its operands.
absl::StatusOr<Values> copy_outwards(ir::Function function, const Values& arguments,
                                     const std::vector<Level>& levels) {
  return interpret(
      function, arguments, [&](Op op, const Values& operands) -> absl::StatusOr<Values> {
        std::vector<Level> own = levels;
        while (may_leave(op, own.back(), operands)) own.pop_back();
        ir::Builder& builder = *own.back().builder;
        if (!ir::is_control(op.kind())) return builder.clone(op, operands);
        const ir::Builder::Scope scope(builder);
        builder.set_location(op.location());
        return keep_control(
            ir::Control(op, operands), [&](ir::Function region, const Values& given) {
              return copy_outwards(
                  region, given,
                  ir::concat(own, std::vector<Level>{{&ir::Builder::current(), op.kind()}}));
            });
      });
}

}  // namespace

absl::StatusOr<ir::Graph> hoist_invariants(ir::Function function) {
  return rebuild(function, [&](const Values& arguments) {
    return copy_outwards(function, arguments, {{&ir::Builder::current(), Foreign}});
  });
}

}  // namespace tangram::passes
