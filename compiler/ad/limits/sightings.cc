#include "compiler/ad/limits/sightings.h"

#include <algorithm>

#include "compiler/ad/limits/clusters.h"
#include "compiler/ad/limits/marking.h"
#include "compiler/ir/control.h"
#include "compiler/ir/ranks.h"

namespace tangram::ad {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// Here sightings are a list, in the order of the struct's members, so that regions can carry them.
void note(Value& seen, Value more) { seen = is_splat(seen, 0) ? more : maximum(seen, more); }

absl::StatusOr<Values> run(ir::Function function, const Values& arguments, Values& seen);

absl::StatusOr<Values> run_control(const ir::Control& op, Values& seen) {
  // A derivative in a custom function takes its own limits. A linear_map's were taken out.
  if (ir::has_rule(op.spec.kind)) {
    if (op.spec.kind == LinearMap) TG_RETURN_IF_ERROR(run(op.regions[0], op.all(), seen).status());
    return ir::Builder::current().clone(op.op, op.all());
  }
  const size_t carried = ir::is_loop(op.spec.kind) ? seen.size() : 0;
  const auto watched = [&](int64_t region, const Values& own) -> absl::StatusOr<Values> {
    const Values arguments = concat(op.invariants, all_after(own, carried));
    if (op.spec.kind == While && region == 1)
      return ir::Builder::current().inline_call(op.regions[1], arguments);
    Values inside = carried > 0 ? first_of(own, carried) : seen;
    TG_ASSIGN_OR_RETURN(const Values results, run(op.regions[region], arguments, inside));
    return concat(inside, results);
  };
  TG_ASSIGN_OR_RETURN(const Values all,
                      control(op.spec, concat(first_of(seen, carried), op.carries), op.inputs,
                              std::ssize(op.regions), watched));
  seen = first_of(all, seen.size());
  return all_after(all, seen.size());
}

absl::StatusOr<Values> run(ir::Function function, const Values& arguments, Values& seen) {
  ir::Builder& builder = ir::Builder::current();
  return interpret(function, arguments, [&](Op op, const Values& x) -> absl::StatusOr<Values> {
    builder.set_location(op.location());
    if (ir::is_control(op.kind()) && std::ranges::any_of(op.regions(), has_suspects))
      return run_control(ir::Control(op, x), seen);
    Values results = builder.clone(op, x);
    if (!is_suspect(op)) return results;
    if (op.kind() == Mark) {
      note(seen[0], any_of(equal(x[0], x[1])));
      return results;
    }
    const Clusters clusters(results[0].producer(), ir::note_of(op.input()));
    note(seen[1], clusters.doubt());
    note(seen[2], clusters.any_is_small());
    note(seen[3], clusters.any_matrix_is_zero());
    note(seen[4], clusters.shortest_step());
    return results;
  });
}

}  // namespace

absl::StatusOr<Watched> watch(ir::Function function, const Values& arguments) {
  const Value no = ir::full({DType::boolean, {}}, 0);
  const Value zero = ir::full({DType::f64, {}}, 0);
  Values seen = {no, zero, no, no, zero};
  TG_ASSIGN_OR_RETURN(Values results, run(function, arguments, seen));
  const bool is_pooled = runs_collectives(function);
  for (Value& own : seen) {
    if (is_pooled && !is_splat(own, 0)) own = all_max(own);
  }
  return Watched{std::move(results), {seen[0], seen[1], seen[2], seen[3], seen[4], is_pooled}};
}

}  // namespace tangram::ad
