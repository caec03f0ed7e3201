#include "compiler/codegen/cpu/families.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace tangram::cpu {
namespace {

using loop_ir::Node;

// The constants that the code is no better for knowing, as it is for a divisor or an exponent.
Ints passable_constants(const loop_ir::Nest& nest) {
  std::vector<bool> is_passable = ir::map(nest.nodes, [](const Node& node) {
    return node.kind == Node::Kind::kConstant && node.dtype != DType::boolean;
  });
  for (const Node& node : nest.nodes) {
    if (node.op == ir::OpKind::Div || node.op == ir::OpKind::Rem || node.op == ir::OpKind::Pow)
      is_passable[node.operands[1]] = false;
  }
  return ir::positions_where(is_passable, std::identity());
}

// The positions of each family's members, in the order of the first ones.
std::vector<Ints> families_of(const std::vector<Routine>& routines) {
  std::vector<Ints> families;
  absl::flat_hash_map<Routine, size_t> numbers;
  for (int64_t i = 0; i < std::ssize(routines); ++i) {
    Routine form = routines[i];
    for (int64_t id : passable_constants(form.nest)) form.nest.nodes[id].bits = 0;
    const auto [entry, is_new] = numbers.try_emplace(std::move(form), families.size());
    if (is_new) families.emplace_back();
    families[entry->second].push_back(i);
  }
  return families;
}

}  // namespace

void merge_families(Plan& plan) {
  std::vector<Routine> merged;
  std::vector<uint64_t> table;
  Ints family_of(plan.routines.size());
  Ints first_passed(plan.routines.size());
  for (const Ints& members : families_of(plan.routines)) {
    Routine shared = plan.routines[members[0]];
    const auto bits = [&](int64_t member, int64_t id) {
      return plan.routines[member].nest.nodes[id].bits;
    };
    for (int64_t id : passable_constants(shared.nest)) {
      const auto differs = [&](int64_t member) { return bits(member, id) != bits(members[0], id); };
      if (std::ranges::any_of(members, differs)) shared.passed.push_back(id);
    }
    for (int64_t member : members) {
      family_of[member] = std::ssize(merged);
      first_passed[member] = std::ssize(table);
      for (int64_t id : shared.passed) table.push_back(bits(member, id));
    }
    merged.push_back(std::move(shared));
  }
  if (table.empty()) return;

  plan.routines = std::move(merged);
  plan.passed_constants = std::ssize(plan.constants);
  plan.constants.push_back(Array::copy_of(DType::u64, {std::ssize(table)}, table.data()));
  for (Body& body : plan.bodies) {
    for_each_call(body, [&](RoutineCall& call) {
      call.first_passed = first_passed[call.routine];
      call.routine = family_of[call.routine];
    });
  }
}

}  // namespace tangram::cpu
