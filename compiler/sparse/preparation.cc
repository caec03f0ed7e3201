#include "compiler/sparse/preparation.h"

#include "compiler/ad/batching/batch.h"
#include "compiler/ad/custom.h"
#include "compiler/ir/flow.h"
#include "compiler/passes/rewrite.h"

namespace tangram::sparse {
namespace {

using ir::Value;
using ir::Values;
using enum ir::OpKind;

// As are the substeps of an integrator.
constexpr int64_t kMostUnrolledSteps = 16;
constexpr int64_t kMostUnrolledOps = 4096;

int64_t unrolled_size(ir::Function function) {
  int64_t size = 0;
  for (ir::Op op : function.ops()) {
    const int64_t length = op.kind() == Scan ? ir::Control(op).length().size() : 1;
    for (ir::Function region :
         ir::is_control(op.kind()) ? op.regions() : std::vector<ir::Function>())
      size += unrolled_size(region) * (length <= kMostUnrolledSteps ? length : 1);
    size = std::min(size + 1, kMostUnrolledOps + 1);
  }
  return size;
}

absl::StatusOr<Values> unrolled(const ir::Control& scan, passes::CopyRegion copy) {
  const int64_t length = scan.length().size();
  Values carries = scan.carries;
  std::vector<Values> stacks(scan.op.results().size() - carries.size(), Values(length));
  for (int64_t done = 0; done < length; ++done) {
    const int64_t number = scan.is_reversed() ? length - 1 - done : done;
    const Values rows = map(scan.inputs, [&](Value x) {
      return reshape(slice_axis(x, 0, number, number + 1), all_after(x.shape(), 1));
    });
    TG_ASSIGN_OR_RETURN(const Values next,
                        copy(scan.regions[0], concat(scan.invariants, carries, rows)));
    for (size_t i = 0; i < stacks.size(); ++i) {
      const Value row = next[carries.size() + i];
      stacks[i][number] = reshape(row, concat(ir::Shape{1}, row.shape()));
    }
    carries = first_of(next, carries.size());
  }
  return concat(carries, map(stacks, [](const Values& rows) { return concatenate(rows, 0); }));
}

absl::StatusOr<Values> prepare_control(const ir::Control& op, passes::CopyRegion copy) {
  // Its solver may need the stand-ins to come to an end.
  if (op.spec.kind == LinearMap) return ir::Builder::current().clone(op.op, op.all());
  if (op.spec.kind == Checkpoint) return copy(op.regions[0], op.all());
  const int64_t length = op.spec.kind == Scan ? op.length().size() : 0;
  const bool is_short = length > 0 && length <= kMostUnrolledSteps &&
                        length * unrolled_size(op.regions[0]) <= kMostUnrolledOps;
  return is_short ? unrolled(op, copy) : passes::keep_control(op, copy);
}

// Under vmap, a batch element that sits a step out runs it on the operands of another, and its
// results are discarded. So its tangents may as well be its own.
Value with_own_tangents(ir::Op op, Values operands, bool is_tangent) {
  if (op.kind() != Gather || operands.size() == 1) return {};
  const Value index = operands.back();
  const bool is_broadcast = index.is(BroadcastInDim);
  const Value own = ad::without_stand_ins(is_broadcast ? index.producer().input() : index);
  if (!own) return {};
  ir::Builder& builder = ir::Builder::current();
  const Value value = builder.clone(op, operands)[0];
  operands.back() = is_broadcast ? builder.clone(index.producer(), {{own}})[0] : own;
  const Value of_own = builder.clone(op, operands)[0];
  return is_tangent ? of_own : with_tangent(value, of_own);
}

// Those of the custom rules.
ir::ValueSet tangents_in(ir::Function function) {
  ir::ValueSet tangents;
  for (ir::Op op : function.nested_ops()) {
    if (op.kind() == CustomJvp)
      tangents.merge(ir::Flow(op.regions()[1].ops()).downstream(ad::rule_tangents(op)));
  }
  return tangents;
}

}  // namespace

absl::StatusOr<ir::Graph> prepare(ir::Function function) {
  const ir::ValueSet tangents = tangents_in(function);
  const auto replace = [&](ir::Op op, const Values& operands) {
    return with_own_tangents(op, operands, tangents.contains(op.result()));
  };
  return passes::rewrite(function, replace, {}, prepare_control);
}

}  // namespace tangram::sparse
