#include "compiler/loop_ir/lower/carries.h"

#include <absl/container/btree_set.h>

#include <algorithm>
#include <utility>

#include "compiler/composites/matrix_calls.h"
#include "compiler/ir/builder.h"
#include "compiler/loop_ir/lower/small_matrices.h"

namespace tangram::loop_ir {
namespace {

using ir::Op;
using ir::Value;

// For each result, the argument that it is a series of updates of, or -1.
Ints origins_of(ir::Function region) {
  ir::ValueMap<int64_t> origins;
  const ir::Values arguments = values_of(region.arguments());
  assign(origins, arguments, ir::all_axes(std::ssize(arguments)));
  const auto origin_of = [&](Value value) {
    const auto found = origins.find(without_reshapes(value));
    return found == origins.end() ? int64_t{-1} : found->second;
  };
  for (Op op : region.ops()) {
    for (const auto& [operand, result] : carries_of(op)) {
      const int64_t origin = origin_of(op.operand(operand));
      origins[op.results()[result]] = origin;
    }
  }
  return map(values_of(region.results()), origin_of);
}

// Steps that give their first operand.
bool passes_on(Op op) { return op.kind() == ir::OpKind::Require || op.kind() == ir::OpKind::Print; }

}  // namespace

bool is_step(Op op, const TargetInfo& target) {
  if (op.kind() == ir::OpKind::CustomCall) return !is_small_matrix_call(op, target);
  return ir::is_control(op.kind()) || passes_on(op);
}

Carries carries_of(Op op) {
  if (ir::is_scatter(op.kind()) || passes_on(op) || works_in_place(op)) return {{0, 0}};
  if (!ir::is_control(op.kind())) return {};
  Carries carries;
  const ir::Roles<Value> roles = op.roles();
  for (int64_t i = 0; i < std::ssize(roles.carries); ++i)
    carries.push_back({std::ssize(roles.invariants) + i, i});
  if (ir::is_loop(op.kind())) return carries;

  const ir::Values results = op.results();
  for (const Ints& origins : map(op.regions(), origins_of)) {
    for (int64_t result = 0; result < std::ssize(origins); ++result) {
      const int64_t operand = origins[result];
      const auto clashes = [&](const Carry& carry) {
        return carry.operand == operand || carry.result == result;
      };
      if (operand >= 0 && op.operand(operand).type() == results[result].type() &&
          std::ranges::none_of(carries, clashes))
        carries.push_back({operand, result});
    }
  }
  return carries;
}

std::vector<Op> with_readers_first(const std::vector<Op>& ops, const TargetInfo& target) {
  const auto priority = [&](int64_t i) {
    return std::pair(ir::is_scatter(ops[i].kind()) || is_step(ops[i], target), i);
  };
  ir::ValueMap<Ints> users;
  Ints awaited(ops.size(), 0);
  absl::btree_set<std::pair<bool, int64_t>> ready;
  for (int64_t i = 0; i < std::ssize(ops); ++i) {
    for (Value operand : ops[i].operands()) {
      users[operand].push_back(i);
      awaited[i] += operand.producer() ? 1 : 0;
    }
    if (awaited[i] == 0) ready.insert(priority(i));
  }
  std::vector<Op> ordered;
  while (!ready.empty()) {
    ordered.push_back(ops[ready.extract(ready.begin()).value().second]);
    for (Value result : ordered.back().results()) {
      for (int64_t user : users[result]) {
        if (--awaited[user] == 0) ready.insert(priority(user));
      }
    }
  }
  return ordered;
}

Value without_reshapes(Value value) {
  while (value.is(ir::OpKind::Reshape)) value = value.producer().input();
  return value;
}

}  // namespace tangram::loop_ir
