#include <algorithm>
#include <vector>

#include "compiler/ir/flow.h"
#include "compiler/passes/loops.h"
#include "compiler/passes/rewrite.h"

namespace tangram::passes {
namespace {

using ir::Control;
using ir::Op;
using ir::Value;
using ir::Values;

// One op, or scans that will be one.
using Unit = std::vector<Op>;

Values stacks_of(Op scan) { return all_after(scan.results(), scan.roles().carries.size()); }

// Adds `scan` to the unit at `position`, and moves that after all else that the scan needs.
bool try_to_join(std::vector<Unit>& units, int64_t position, Op scan) {
  ir::ValueSet waiting;
  Values stacks;
  for (Op member : units[position]) {
    for (Value result : member.results()) waiting.insert(result);
    stacks = join(stacks, stacks_of(member));
  }
  const auto waits = [&](Op op) { return !positions_among(op.operands(), waiting).empty(); };
  for (const Unit& unit : std::span(units).subspan(position + 1)) {
    if (std::ranges::none_of(unit, waits)) continue;
    for (Op op : unit) {
      for (Value result : op.results()) waiting.insert(result);
    }
  }
  ir::Roles<Value> others = scan.roles();
  std::erase_if(others.inputs, [&](Value input) { return std::ranges::count(stacks, input) > 0; });
  if (!positions_among(others.all(), waiting).empty()) return false;

  units[position].push_back(scan);
  std::stable_partition(units.begin() + position, units.end(),
                        [&](const Unit& unit) { return !waiting.contains(unit[0].result()); });
  return true;
}

bool try_to_merge(std::vector<Unit>& units, Op scan) {
  for (Value input : scan.roles().inputs) {
    const Op source = input.producer();
    if (!input.is(ir::OpKind::Scan) || source.spec().attributes != scan.spec().attributes ||
        std::ranges::count(stacks_of(source), input) == 0)
      continue;
    const auto unit = std::ranges::find_if(units, [&](const Unit& ops) {
      return std::ranges::count(ops, source.mlir(), &Op::mlir) > 0;
    });
    if (try_to_join(units, unit - units.begin(), scan)) return true;
  }
  return false;
}

// In an order in which they can run.
std::vector<Unit> units_of(ir::Function function) {
  std::vector<Unit> units;
  for (Op op : function.ops()) {
    if (op.kind() != ir::OpKind::Scan || !try_to_merge(units, op)) units.push_back({op});
  }
  return units;
}

absl::Status emit_merged(const Unit& unit, ir::ValueMap<Value>& images) {
  Values carries;
  Values given;  // The inputs that no member makes.
  Values ends;
  Values stacks;
  for (Op member : unit) {
    const ir::Roles<Value> roles = member.roles();
    carries = join(carries, lookup(images, roles.carries));
    std::ranges::copy_if(roles.inputs, std::back_inserter(given),
                         [&](Value input) { return images.contains(input); });
    ends = join(ends, first_of(member.results(), roles.carries.size()));
    stacks = join(stacks, stacks_of(member));
  }
  const auto step = [&](const Values& own) {
    ir::ValueMap<Value> rows;
    assign(rows, given, all_after(own, carries.size()));
    Values next;
    for (Op member : unit) {
      const Control loop(member);
      const Values state = first_of(all_after(own, next.size()), loop.carries.size());
      const Values outputs = ir::Builder::current().inline_call(
          loop.regions[0], join(lookup(images, loop.invariants), state, lookup(rows, loop.inputs)));
      next = join(next, first_of(outputs, state.size()));
      assign(rows, stacks_of(member), all_after(outputs, state.size()));
    }
    return join(next, lookup(rows, stacks));
  };
  const Control first(unit[0]);
  TG_ASSIGN_OR_RETURN(const Values merged, scan(carries, lookup(images, given), first.length(),
                                                first.is_reversed(), step));
  assign(images, join(ends, stacks), merged);
  return absl::OkStatus();
}

absl::StatusOr<Values> copy_merging(ir::Function function, const Values& arguments) {
  ir::Builder& builder = ir::Builder::current();
  ir::ValueMap<Value> images;
  assign(images, values_of(function.arguments()), arguments);
  for (const Unit& unit : units_of(function)) {
    const Op op = unit[0];
    builder.set_location(op.location());
    if (unit.size() > 1) {
      TG_RETURN_IF_ERROR(emit_merged(unit, images));
      continue;
    }
    const Values operands = lookup(images, op.operands());
    TG_ASSIGN_OR_RETURN(const Values results,
                        ir::is_control(op.kind())
                            ? keep_control(Control(op, operands), copy_merging)
                            : builder.clone(op, operands));
    assign(images, op.results(), results);
  }
  return lookup(images, values_of(function.results()));
}

}  // namespace

absl::StatusOr<ir::Graph> merge_scans(ir::Function function) {
  return rebuild(function,
                 [&](const Values& arguments) { return copy_merging(function, arguments); });
}

bool has_scans_to_merge(ir::Function function) {
  const std::vector<Op> ops = function.ops();
  return units_of(function).size() < ops.size() ||
         std::ranges::any_of(
             ops, [](Op op) { return std::ranges::any_of(op.regions(), has_scans_to_merge); });
}

}  // namespace tangram::passes
