#include <algorithm>
#include <vector>

#include "compiler/ir/flow.h"
#include "compiler/passes/control/loops.h"
#include "compiler/passes/rewrite.h"

namespace tangram::passes {
namespace {

using ir::Control;
using ir::Op;
using ir::Value;
using ir::Values;

// One op, or scans that will be one.
using Unit = std::vector<Op>;

Values scanned_outputs_of(Op scan) {
  return all_after(scan.results(), scan.roles().carries.size());
}

// Adds `scan` to the unit at `position`, and moves that after all else that the scan needs.
bool try_to_join(std::vector<Unit>& units, int64_t position, Op scan) {
  ir::ValueSet waiting;
  Values scanned;
  for (Op part : units[position]) {
    for (Value result : part.results()) waiting.insert(result);
    scanned = concat(scanned, scanned_outputs_of(part));
  }
  const auto waits = [&](Op op) { return !positions_among(op.operands(), waiting).empty(); };
  for (const Unit& unit : std::span(units).subspan(position + 1)) {
    if (std::ranges::none_of(unit, waits)) continue;
    for (Op op : unit) {
      for (Value result : op.results()) waiting.insert(result);
    }
  }
  ir::Roles<Value> others = scan.roles();
  std::erase_if(others.inputs, [&](Value input) { return std::ranges::count(scanned, input) > 0; });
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
        std::ranges::count(scanned_outputs_of(source), input) == 0)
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

absl::Status emit_merged(const Unit& unit, ir::ValueMap<Value>& mapped) {
  Values carries;
  Values given;  // The inputs that no scan of the unit makes.
  Values ends;
  Values scanned;
  for (Op part : unit) {
    const ir::Roles<Value> roles = part.roles();
    carries = concat(carries, lookup(mapped, roles.carries));
    std::ranges::copy_if(roles.inputs, std::back_inserter(given),
                         [&](Value input) { return mapped.contains(input); });
    ends = concat(ends, first_of(part.results(), roles.carries.size()));
    scanned = concat(scanned, scanned_outputs_of(part));
  }
  const auto step = [&](const Values& own) {
    ir::ValueMap<Value> rows;
    assign(rows, given, all_after(own, carries.size()));
    Values next;
    for (Op part : unit) {
      const Control loop(part);
      const Values state = first_of(all_after(own, next.size()), loop.carries.size());
      const Values outputs = ir::Builder::current().inline_call(
          loop.regions[0],
          concat(lookup(mapped, loop.invariants), state, lookup(rows, loop.inputs)));
      next = concat(next, first_of(outputs, state.size()));
      assign(rows, scanned_outputs_of(part), all_after(outputs, state.size()));
    }
    return concat(next, lookup(rows, scanned));
  };
  const Control first(unit[0]);
  TG_ASSIGN_OR_RETURN(const Values merged, scan(carries, lookup(mapped, given), first.length(),
                                                first.is_reversed(), step));
  assign(mapped, concat(ends, scanned), merged);
  return absl::OkStatus();
}

absl::StatusOr<Values> copy_merging(ir::Function function, const Values& arguments) {
  ir::Builder& builder = ir::Builder::current();
  ir::ValueMap<Value> mapped;
  assign(mapped, values_of(function.arguments()), arguments);
  for (const Unit& unit : units_of(function)) {
    const Op op = unit[0];
    builder.set_location(op.location());
    if (unit.size() > 1) {
      TG_RETURN_IF_ERROR(emit_merged(unit, mapped));
      continue;
    }
    const Values operands = lookup(mapped, op.operands());
    TG_ASSIGN_OR_RETURN(const Values results,
                        ir::is_control(op.kind())
                            ? keep_control(Control(op, operands), copy_merging)
                            : builder.clone(op, operands));
    assign(mapped, op.results(), results);
  }
  return lookup(mapped, values_of(function.results()));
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
