#include <algorithm>

#include "compiler/ir/op_builders.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/tune/tune.h"

namespace tangram::passes {
namespace {

using ir::Op;
using ir::Value;
using ir::Values;
using enum ir::OpKind;

// Whether `later` adds to the result of `earlier`, in the same manner but at other places.
bool continues(Op later, const TargetInfo& target) {
  if (later.kind() != ScatterAdd || !later.input().is(ScatterAdd) || !later.input().has_one_use())
    return false;
  const Op earlier = later.input().producer();
  const auto varies = [](Value indices) { return !splat_of(indices); };
  return later.operand(1).type().element_count() >= target.layouts.many_updates &&
         std::ranges::any_of(all_after(later.operands(), 2), varies) &&
         earlier.spec().attributes == later.spec().attributes &&
         types_of(earlier.operands()) == types_of(later.operands());
}

// Along new last axes, each short enough to be unrolled. Their number is a power of two, or short.
Value stacked(const Values& parts, int64_t short_extent) {
  const int64_t count = std::ssize(parts);
  if (count > short_extent) {
    return stacked({stacked(first_of(parts, count / 2), short_extent),
                    stacked(all_after(parts, count / 2), short_extent)},
                   short_extent);
  }
  const ir::Shape shape = concat(parts[0].shape(), ir::Shape{1});
  return concatenate(map(parts, [&](Value part) { return reshape(part, shape); }), parts[0].rank());
}

// `last` is the latest of `count` scatters in a row.
Value joined(Op last, int64_t count, const TargetInfo& target) {
  std::vector<Op> run = {last};
  while (std::ssize(run) < count) run.insert(run.begin(), run[0].input().producer());
  const Values operands = ir::map(ir::axes_between(1, std::ssize(last.operands())), [&](int64_t i) {
    return stacked(map(run, [&](Op op) { return op.operand(i); }), target.unrolling.short_extent);
  });
  ir::Indexing indexing = ir::Indexing::of(last.spec());
  indexing.unique = false;
  return scatter(ScatterAdd, run[0].input(), operands[0], all_after(operands, 1), indexing);
}

// For the scatter that ends each run, the length of that.
ir::ValueMap<int64_t> find_runs(ir::Function function, const TargetInfo& target) {
  const int64_t short_extent = target.unrolling.short_extent;
  ir::ValueMap<int64_t> runs;
  ir::ValueSet taken;
  std::vector<Op> ops = function.nested_ops();
  std::ranges::reverse(ops);
  for (Op last : ops) {
    if (last.kind() != ScatterAdd || taken.contains(last.result())) continue;
    std::vector<Op> run = {last};
    while (std::ssize(run) < 2 * short_extent && continues(run.back(), target))
      run.push_back(run.back().input().producer());
    if (std::ssize(run) < 2 * short_extent)
      run = first_of(run, std::min(std::ssize(run), short_extent));
    for (Op op : run) taken.insert(op.result());
    if (run.size() > 1 && last.operand(1).rank() + 2 <= ir::kMaxRank)
      runs[last.result()] = std::ssize(run);
  }
  return runs;
}

}  // namespace

absl::StatusOr<ir::Graph> join_scatters(ir::Function function, const TargetInfo& target) {
  const ir::ValueMap<int64_t> runs = find_runs(function, target);
  return rewrite(function, [&](Op op, const Values& operands) {
    const auto run = runs.find(op.result());
    if (run == runs.end()) return Value();
    return joined(ir::Builder::current().clone(op, operands)[0].producer(), run->second, target);
  });
}

bool has_scatters_in_a_row(ir::Function function) {
  return std::ranges::any_of(function.nested_ops(), [](Op op) {
    return op.kind() == ScatterAdd && op.input().is(ScatterAdd);
  });
}

}  // namespace tangram::passes
