#include "compiler/codegen/cpu/shared_bases.h"

#include <absl/container/flat_hash_map.h>

#include <optional>

namespace tangram::cpu {
namespace {

struct Use {
  const Body* body;
  const RoutineCall* call;
};

// It is equal for two pointers that move together. Nothing, if one is not always in the workspace.
std::optional<Ints> motion_of(int64_t slot, const std::vector<Use>& uses) {
  Ints motion;
  for (const auto& [body, call] : uses) {
    const Pointer& pointer = call->pointers[slot];
    if (body->buffers[pointer.buffer].storage_class != loop_ir::StorageClass::kWorkspace)
      return std::nullopt;
    motion.insert(motion.end(), {pointer.offset - uses[0].call->pointers[slot].offset,
                                 pointer.per_block, pointer.per_worker, pointer.per_row});
  }
  return motion;
}

}  // namespace

void share_bases(Plan& plan) {
  std::vector<std::vector<Use>> uses(plan.routines.size());
  for (Body& body : plan.bodies)
    for_each_call(body, [&](RoutineCall& call) { uses[call.routine].push_back({&body, &call}); });

  for (size_t i = 0; i < uses.size(); ++i) {
    Routine& routine = plan.routines[i];
    if (routine.pointers <= plan.target.cpu_schedule.most_pointers || uses[i].empty()) continue;
    const std::vector<Pointer>& pointers = uses[i][0].call->pointers;
    absl::flat_hash_map<Ints, int64_t> bases;
    for (int64_t slot = 0; slot < routine.pointers; ++slot) {
      const std::optional<Ints> motion = motion_of(slot, uses[i]);
      const int64_t base = motion ? bases.try_emplace(*motion, slot).first->second : slot;
      if (base != slot)
        routine.derived[slot] = {base, pointers[slot].offset - pointers[base].offset};
    }
  }
}

}  // namespace tangram::cpu
