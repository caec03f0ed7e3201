#include "compiler/loop_ir/pipeline.h"

#include <array>

#include "compiler/loop_ir/optimize/fusion.h"
#include "compiler/loop_ir/optimize/in_place.h"
#include "compiler/loop_ir/optimize/recompute.h"
#include "compiler/loop_ir/optimize/zero_products.h"

namespace tangram::loop_ir {
namespace {

int64_t most_alternating_bytes(const Control* owner, const BufferReuse& reuse) {
  const bool may_alternate =
      owner && (std::holds_alternative<For>(owner->flow) ||
                (std::holds_alternative<While>(owner->flow) && reuse.alternates_in_whiles));
  return may_alternate ? reuse.most_alternating_bytes : -1;
}

constexpr auto kPipeline = std::to_array<Pass>({
    {"drop-zero-products", "Drop the products with a constant 0 that could bring no new NaN",
     [](Block& block, const Control*, const TargetInfo&) { drop_zero_products(block); }},
    {"recompute", "Copy cheap nests to their readers, rather than store their large values",
     [](Block& block, const Control*, const TargetInfo& target) { recompute(block, target); }},
    {"fuse", "Merge nests, and group those that share outer loops",
     [](Block& block, const Control*, const TargetInfo& target) { fuse(block, target); }},
    {"settle-carries", "Compute each carry in place, or else alternate or copy it",
     [](Block& block, const Control* owner, const TargetInfo& target) {
       settle_carries(block, most_alternating_bytes(owner, target.reuse));
     }},
    {"reuse-buffers", "Write large values over dead inputs",
     [](Block& block, const Control*, const TargetInfo& target) {
       if (target.reuse.overwrites_dead_inputs) reuse_dead_inputs(block, target);
     }},
});

}  // namespace

void Pass::run(Block& function, const TargetInfo& target) const {
  for_each_block(function,
                 [&](Block& block, const Control* owner) { on_block(block, owner, target); });
}

std::span<const Pass> pipeline() { return kPipeline; }

}  // namespace tangram::loop_ir
