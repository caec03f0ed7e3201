#include "compiler/codegen/cpu/seams.h"

#include <algorithm>

#include "compiler/support/integers.h"

namespace tangram::cpu {
namespace {

using loop_ir::Nest;
using loop_ir::Node;

bool is_seam(const Nest& nest, int64_t id) {
  const Node& node = nest.nodes[id];
  return node.kind == Node::Kind::kNonNegative ||
         (node.op == ir::OpKind::And && is_seam(nest, node.operands[1]));
}

// The counter at which `index` changes its sign, if no other loop moves it.
std::optional<int64_t> seam_of(const loop_ir::Index& index, int64_t loop) {
  const auto& [offset, steps] = index;
  if (steps[loop] == 0 || std::ranges::count(steps, 0) != std::ssize(steps) - 1)
    return std::nullopt;
  return steps[loop] > 0 ? ceil_div(-offset, steps[loop]) : offset / -steps[loop] + 1;
}

}  // namespace

absl::btree_set<int64_t> seams_of(const Nest& nest, int64_t loop) {
  absl::btree_set<int64_t> seams;
  for (const Node& node : nest.nodes) {
    if (node.kind != Node::Kind::kNonNegative) continue;
    if (const std::optional<int64_t> seam = seam_of(node.index(), loop)) seams.insert(*seam);
  }
  return seams;
}

std::optional<bool> Piece::known(int64_t condition) const {
  if (!is_seam(nest, condition)) return std::nullopt;
  const Node& node = nest.nodes[condition];
  if (node.kind == Node::Kind::kNonNegative) {
    const auto [least, greatest] = node.index().range(begin, end);
    return least >= 0 || greatest < 0 ? std::optional(least >= 0) : std::nullopt;
  }
  const std::optional<bool> a = known(node.operands[0]);
  const std::optional<bool> b = known(node.operands[1]);
  if (a == false || b == false) return false;
  return a && b ? std::optional(true) : std::nullopt;
}

std::optional<Range> Piece::range_where(int64_t condition, int64_t loop) const {
  if (!is_seam(nest, condition)) return std::nullopt;
  const Node& node = nest.nodes[condition];
  if (node.kind != Node::Kind::kNonNegative) {
    const std::optional<Range> a = range_where(node.operands[0], loop);
    const std::optional<Range> b = range_where(node.operands[1], loop);
    if (!a || !b) return std::nullopt;
    return Range{std::max(a->begin, b->begin), std::min(a->end, b->end)};
  }
  const int64_t extent = nest.extents[loop];
  const int64_t step = node.index().steps[loop];
  if (step == 0) return known(condition) == true ? std::optional(Range{0, extent}) : std::nullopt;
  const std::optional<int64_t> seam = seam_of(node.index(), loop);
  if (!seam) return std::nullopt;
  return step > 0 ? Range{*seam, extent} : Range{0, *seam};
}

}  // namespace tangram::cpu
